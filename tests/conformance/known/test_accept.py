"""What accept adds to a file, what it removes, and what it leaves as it was."""

import codecs
import json
import shutil
from pathlib import Path

import pytest
from resizecheck import InputError
from resizecheck.conformance.plan.targets import FunctionOptions

LAST_ROW = "y[-1] = 0"
STORED = Path(__file__).parents[1] / "results/stored"
TYPED = """\
# Ours.
format = 1

# About the first.
[[known]]  # beside its header
name   = 'elsewhere'
reason = '''
[[known]] is no header here,
# nor is this a comment.'''
backend = "other.py:resize"
when = "in_w == 4"   # why
"""


def listed(mine):
    return sum(len(entry.get("failures", ())) for entry in mine.entries())


def test_twice_is_as_once(mine):
    assert "Added 6 cases to known-failures.toml" in mine.adopt(LAST_ROW)
    text = mine.file.read_text()
    assert "no new failures" in mine.accept()
    mine.run()
    mine.accept()
    assert mine.file.read_text() == text
    lines = [line for line in text.splitlines() if line.startswith('"sizes/')]
    assert lines == sorted(lines)


def test_a_case_that_fails_otherwise_is_replaced(mine):
    mine.adopt(LAST_ROW)
    assert "Replaced 6 cases" in mine.adopt("y[0] = 0")
    text = mine.file.read_text()
    assert "no new failures" in mine.accept()
    assert (mine.file.read_text(), listed(mine), mine.run()) == (text, 6, (0, 6))
    mine.plant(LAST_ROW)
    assert mine.run() == (6, 0)


def test_a_mended_case_is_reported_until_it_is_removed_and_then_fails_again(mine):
    mine.adopt(LAST_ROW)
    mine.plant(LAST_ROW, when="x.shape[2] == 4 and x.dtype == np.uint8")
    assert mine.run() == (0, 3)
    assert "lists 3 cases that mine now passes" in mine.text
    assert "Removed 3 stale cases" in mine.accept()
    mine.plant(LAST_ROW)
    assert mine.run() == (3, 3)
    mine.plant()
    mine.run()
    assert "no longer matches any failure" in mine.text
    assert "Removed the entry" in mine.accept()
    assert mine.file.read_text() == "format = 1\n"


@pytest.mark.parametrize(
    ("request_", "left"),
    [
        ({"function": FunctionOptions(dtypes=("uint8",))}, 3),
        ({"cases": ("sizes/uint8-HWC-13x9-to-17x12-c4-noise",)}, 5),
        ({"matrix": "tiny.toml"}, 6),
        ({"policy": "absolute:300"}, 6),
        ({"against": "pillow.nearest", "function": FunctionOptions(dtypes=("uint8",))}, 6),
    ],
)
def test_only_cases_that_were_judged_are_removed(mine, request_, left):
    mine.adopt(LAST_ROW)
    mine.plant()
    mine.run(**request_)
    assert "no longer matches" not in mine.text
    mine.accept()
    assert listed(mine) == left


def test_shards_agree_with_the_whole(mine):
    mine.project.write("sizes.toml", '[[family]]\naxis = "1..20 -> 1..20"\nother = "3->4"\nchannels = 4\n')
    mine.adopt(LAST_ROW)
    whole = listed(mine)
    mine.plant()
    for number in (1, 2):
        mine.run(shard=(number, 2), out=f"part-{number}")
    assert "no longer matches any failure" in mine.project("merge", "part-1", "part-2", "--out", "all")
    assert "did not take every case" in mine.accept("part-1")
    assert 0 < listed(mine) < whole
    mine.accept("part-2")
    assert mine.entries() == []


def test_typed_text_and_comments_stay(mine):
    mine.file.write_text(TYPED + "\n# The end")
    mine.adopt(LAST_ROW)
    text = mine.file.read_text()
    assert text.startswith(TYPED + "\n# The end\n")
    kept, mended = '"sizes/uint8-HWC-21x15-to-8x7-c4-noise"', '"sizes/float32-HWC-21x15-to-8x7-c4-noise"'
    text = text.replace(kept, f"# Above.\n{kept}").replace(mended, f"# Of a mended one.\n{mended}")
    mine.file.write_text(text.replace('backend = "mine"', 'backend = "mine" # Beside.') + "# After.\n")
    mine.adopt(LAST_ROW, when="x.shape[2] == 4 and x.dtype == np.uint8")
    assert f"# Above.\n{kept}" in mine.file.read_text()
    mine.adopt("pass")
    assert mine.file.read_text().startswith(TYPED)
    comments = mine.file.read_text().removeprefix(TYPED).split("\n")
    assert set(comments) == {"", "# The end", "# Beside.", "# Above.", "# Of a mended one.", "# After."}


@pytest.mark.parametrize("text", ["", "known = []", "format = 1\nknown = [ # none\n]\n", "# only this"])
def test_a_file_with_no_entry_takes_some(mine, text):
    mine.file.write_text(text)
    mine.adopt(LAST_ROW)
    assert mine.run() == (0, 6)
    assert text.count("#") == mine.file.read_text().count("#")


def test_a_link_permissions_and_line_ends_stay(mine):
    real = mine.project.path / "real.toml"
    real.write_bytes(codecs.BOM_UTF8 + TYPED.replace("\n", "\r\n").encode())
    real.chmod(0o640)
    before = real.read_bytes()
    mine.file.symlink_to(real)
    mine.adopt(LAST_ROW)
    after = real.read_bytes()
    assert (mine.file.is_symlink(), real.stat().st_mode & 0o777, mine.run()) == (True, 0o640, (0, 6))
    assert after.startswith(before)
    assert after.count(b"\n") == after.count(b"\r\n")


def test_several_at_once_lose_nothing(mine):
    mine.plant(LAST_ROW)
    mine.run()
    for number, failure in enumerate(mine.results.failures):
        mine.run(cases=(failure.id,), out=f"out-{number}")
    processes = [mine.project.start("accept", f"out-{number}") for number in range(6)]
    assert [process.communicate() and process.returncode for process in processes] == [0] * 6
    assert mine.run() == (0, 6)


def test_a_run_that_ended_in_an_error_is_refused(mine):
    mine.adopt(LAST_ROW)
    text = mine.file.read_text()
    mine.project.write("my.py", "import nothing_of_that_name")
    mine.run()
    with pytest.raises(InputError, match="ended in an error"):
        mine.accept()
    assert mine.file.read_text() == text


def test_each_of_the_projects_files_is_pruned(mine):
    mine.adopt(LAST_ROW)
    config = mine.project.path / "resizecheck.toml"
    config.write_text('known_failures = ["first.toml", "known-failures.toml"]\n' + config.read_text())
    mine.project.write("first.toml", "")
    mine.adopt("y[0] = 0")
    assert (mine.entries(), mine.run()) == ([], (0, 6))


def test_a_stale_condition_goes_only_after_a_run_that_took_all_its_cases(mine):
    mine.plant()
    mine.write_entry('backend = "mine"\nwhen = "channels == 4"\nmax_error = 3')
    for request in ({"function": FunctionOptions(dtypes=("uint8",))}, {"policy": "absolute:3"}):
        mine.run(**request)
        mine.accept()
        assert len(mine.entries()) == 1
    mine.run()
    assert 'Removed the entry "typed"' in mine.accept()


def test_an_entry_for_any_backend_stays_until_all_have_run(mine):
    mine.plant()
    config = mine.project.path / "resizecheck.toml"
    config.write_text(
        config.read_text() + '[backends.b]\nfunction = "my.py:nearest"\nlike = "pillow.nearest"'
    )
    mine.write_entry('when = "channels == 4"')
    mine.run("mine")
    assert 'Kept "typed"' in mine.accept()
    mine.run()
    mine.accept()
    assert mine.entries() == []


@pytest.fixture
def stored(mine):
    shutil.copytree(STORED, mine.project.path, dirs_exist_ok=True)
    shutil.copy(STORED.parents[3] / "examples/kernels.py", mine.project.path)
    shutil.copy(STORED / "config.toml", mine.project.path / "resizecheck.toml")
    return mine


def test_a_list_of_the_first_releases_is_flagged_and_then_bounded_in_place(stored):
    [before] = stored.entries()
    assert stored.run() == (0, 2)
    assert "`resizecheck accept` will record" in stored.text
    assert "Bounded 2 cases" in stored.accept()
    assert "no new failures" in stored.accept()
    [after] = stored.entries()
    assert list(after) == ["name", "reason", "backend", "failures"]
    assert (after["reason"], list(after["failures"])) == (before["reason"], before["cases"])
    assert stored.run() == (0, 2)
    assert "UNBOUNDED" not in stored.text


def test_results_of_the_first_releases_can_be_accepted(stored):
    stored.file.unlink()
    results = json.loads((stored.project.path / "results.json").read_text())
    assert f"Added {results['summary']['failed']} cases" in stored.accept("results.json")
    assert stored.run() == (0, 2)
    assert "UNBOUNDED" in stored.text
    assert "Bounded 2 cases" in stored.accept()
    assert stored.file.read_text().count("fingerprint=") == 2
