import json
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest

SCHEMA = Path(__file__).parents[2] / "docs" / "results.schema.json"
CONFIG = """
matrix = "tiny.toml"
[backends.mine]
function = "my.py:resize"
like = "pillow.nearest"
"""
WRONG_BIT = "y[0, 0, 0] ^= 1"


@pytest.mark.parametrize(
    ("arguments", "nearest"),
    [
        (["pilow"], '"pillow"'),
        (["pillow.bicubc"], '"pillow.bicubic"'),
        (["my.py:resize", "--like", "opencv.linaer"], '"opencv.linear"'),
        (["my.py:resize", "--like", "opencv.linear", "--layout", "NHCX"], "Did you mean"),
        (["my.py:resize", "--like", "opencv.linear", "--dtype", "flaot32"], '"float32"'),
        (["pillow", "--matrix", "quik"], '"quick"'),
        (["pillow", "--policy", "exatc"], '"exact"'),
        (["torch", "--against", "@scaler"], '"scalar"'),
        (["pillow.box", "--case", "tials"], '"tails"'),
        (["my.py:resize"], "--like pillow.bicubic"),
        (["other.py:resize", "--like", "pillow.box"], "no such file"),
        (["pillow", "--shard", "3/2"], "between 1 and"),
        (["mi.py:resize", "--like", "pillow.box"], 'Did you mean "my.py"?'),
        (["my.py:resise", "--like", "pillow.box", "--matrix", "tiny.toml"], "It defines: nearest, resize."),
        (["mine:resize", "--like", "pillow.box", "--matrix", "tiny.toml"], "interpreter with --python"),
        (["my.py:resize", "--like", "bicubic"], "pillow.bicubic, "),
        (["pillow", "--matrix", "tinny.toml"], 'Did you mean "tiny.toml"?'),
        (["pillow", "--size", "22,4"], '"640x480"'),
    ],
)
def test_a_mistake_is_named(project, arguments, nearest):
    project.plant()
    assert nearest in project("run", *arguments, status=2)


def test_a_missing_command_or_run_is_named(project):
    assert "resizecheck run my.py:resize --like x" in project("my.py:resize", "--like", "x", status=2)
    assert "there are no results in resizecheck-out" in project("accept", status=2)


def test_list_keeps_a_long_name_apart_from_its_spec(project):
    name = "a-name-that-is-longer-than-any-of-the-built-in-ones"
    project.plant()
    project.write("resizecheck.toml", CONFIG.replace("mine", name))
    listed = project("list")
    assert f'    {name}  kernel="nearest"' in listed
    assert "; 1 exception by ratio" in listed
    assert max(map(len, listed.splitlines())) < 200


@pytest.mark.parametrize(
    ("text", "due"),
    [
        (CONFIG.replace("like", "liek"), '"like"'),
        (CONFIG + "supports.layout = 'HWC'", '"layouts"'),
        (CONFIG + "supports.layouts = 'HWX'", "Did you mean"),
        (CONFIG + "spec.kernal = 'box'", '"kernel"'),
        (CONFIG + "spec.edge = 'clmap'", '"clamp"'),
        ("format = 2\n" + CONFIG, "format 2"),
        (CONFIG + "[\n", "line 6"),
    ],
)
def test_a_mistake_in_the_config_names_the_file(project, text, due):
    project.plant()
    project.write("resizecheck.toml", text)
    output = project("run", status=2)
    assert due in output
    assert "resizecheck.toml" in output


def test_a_config_as_windows_saves_it(project):
    project.plant()
    text = CONFIG.replace("like = ", "Like = ").replace("pillow", "Pillow") + 'supports.dtypes = "UINT8"\n'
    (project.path / "resizecheck.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert "30 passed" in project("run")


def test_profiles_environments_and_variables(project):
    project.write("kernels/helper.py", "FLIP = 0")
    project.plant(
        "import helper; y = y ^ (helper.FLIP + int(os.environ['BITS']))", when="True", name="kernels/my.py"
    )
    project.write(
        "resizecheck.toml",
        """
        matrix = "tiny.toml"
        [backends.mine]
        function = "kernels/my.py:resize"
        env.BITS = 0
        environments.broken.env.BITS = 1
        profiles.a.like = "pillow.nearest"
        profiles.b = { spec = { kernel = "nearest" }, supports.dtypes = "int16" }
        """,
    )
    assert "environment is broken" in project("run", status=1)
    assert {each["case"].get("environment") for each in project.results()["failures"]} == {"broken"}
    assert [each["name"] for each in project.results()["profiles"]] == ["mine.a", "mine.b"]
    project("run", "mine.b", "--against", "environments", status=1)
    assert project.results()["summary"]["failed"] == 30


def test_entry_points(project, monkeypatch):
    project.plant(name="site/theirs/__init__.py")
    project.write(
        "site/theirs/backend.toml", 'function = "theirs:resize"\nprofiles.near.like = "pillow.nearest"'
    )
    project.write("site/theirs-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: theirs\nVersion: 1")
    points = "[resizecheck.backends]\ndeclared = theirs\nplain = theirs:resize"
    project.write("site/theirs-1.dist-info/entry_points.txt", points)
    monkeypatch.setenv("PYTHONPATH", str(project.path / "site"))
    assert "declared.near: 30 passed" in project("run", "declared", "--matrix", "tiny.toml").replace(
        " as pillow.nearest", ""
    )
    assert "30 passed" in project("run", "plain", "--like", "pillow.nearest", "--matrix", "tiny.toml")
    assert "declared.near" in project("list")


def test_like_allows_other_bytes_but_against_does_not(project):
    project.write(
        "my.py",
        "import resizecheck\ndef resize(x, size): return resizecheck.resize(x, size, spec='pillow.bicubic')",
    )
    project("run", "my.py:resize", "--like", "pillow.bicubic", "--matrix", "tiny.toml")
    output = project(
        "run",
        "my.py:resize",
        "--against",
        "pillow.bicubic",
        "--policy",
        "exact",
        "--matrix",
        "tiny.toml",
        status=1,
    )
    assert "It is a right resize, but not within the exact policy" in output
    assert project.python(next((project.path / "resizecheck-out/repro").iterdir())).returncode == 1


def test_one_layout_against_another(project):
    project.plant("y = y ^ 1", when="x.ndim == 2")
    output = project.gate(
        "--layout", "HWC", "--layout", "HW", "--channels", "1", "--against", "layouts", status=1
    )
    assert "0 passed, 30 failed" in output


def test_accepting_failures_leaves_new_ones_failing(project):
    project.plant(WRONG_BIT)
    project.write("known-failures.toml", "# ours\n")
    project.gate(status=1)
    project("accept")
    assert (project.path / "known-failures.toml").read_text().startswith("# ours\n")
    assert "29 passed, 0 failed, 1 known" in project.gate()
    project.plant(WRONG_BIT, when="size[1] == 3 and x.shape[1] in (4, 5)")
    assert "1 failed, 1 known" in project.gate(status=1)
    project.plant("y[0, 0, 0] ^= 128")
    assert "1 failed, 0 known" in project.gate(status=1)
    project.plant()
    assert "no longer matches any failure" in project.gate()


def test_like_does_not_inherit_known_failures(project):
    project.write(
        "my.py",
        "import numpy, PIL.Image as I\n"
        "def resize(x, s): return numpy.asarray(I.fromarray(x).resize(s[::-1], I.BOX))",
    )
    project.write("tiny.toml", '[[family]]\nresize = "13x2 -> 6x2"')
    project("run", "pillow.box", "--matrix", "tiny.toml")
    assert "counts in neither" in project(
        "run", "my.py:resize", "--like", "pillow.box", "--matrix", "tiny.toml", status=1
    )


def test_shards_merge_into_the_whole(project):
    project.write("tiny.toml", '[[family]]\naxis = "1..30 -> 1..30"')
    project.plant(WRONG_BIT, when="size[1] == 3")
    project.gate("--out", "whole", status=1)
    for number in (1, 2):
        project.gate("--shard", f"{number}/2", "--out", number, status=1)
    project("merge", 1, 2, "--out", "merged", status=1)
    whole, merged = project.results("whole"), project.results("merged")
    assert [merged[key] for key in ("summary", "profiles")] == [whole[key] for key in ("summary", "profiles")]
    assert [each["id"] for each in merged["failures"]] == [each["id"] for each in whole["failures"]]
    assert "missing shard 2/2" in project("merge", 1, status=2)
    assert "given twice" in project("merge", 1, 1, 2, status=2)


def test_the_files_that_a_run_writes(project):
    project.plant("raise ValueError('<b>&\\x01 ``` | @you')")
    project.write("resizecheck-out/mine.txt", "kept")
    project.gate(status=1)
    out, results = project.path / "resizecheck-out", project.results()
    assert json.loads(project("schema")) == json.loads(SCHEMA.read_text())
    jsonschema.validate(results, json.loads(SCHEMA.read_text()))
    assert results["format"] == 1
    suites = ElementTree.parse(out / "junit.xml").getroot()
    assert (suites.get("tests"), suites.get("failures")) == ("1", "1")
    assert "<b>&\\x01" in suites.find(".//failure").text
    assert "````text" in (out / "summary.md").read_text()
    assert (out / "mine.txt").read_text() == "kept"
    assert "ValueError" in project.python(next((out / "repro").iterdir())).stderr


def test_one_case_can_be_picked(project):
    project.plant(WRONG_BIT)
    project.gate(status=1)
    assert "0 passed, 1 failed" in project.gate("--case", project.results()["failures"][0]["id"], status=1)


def test_a_script_passes_once_the_fault_is_mended(project):
    project.plant(WRONG_BIT, when="size[1] == 3")
    project.gate(status=1)
    script = next((project.path / "resizecheck-out/repro").iterdir())
    assert "AssertionError" in project.python(script).stderr
    project.plant()
    assert project.python(script).stdout == "ok\n"


def test_init_writes_a_config_that_runs(project):
    project.plant()
    project("init", "my.py:resize", "--like", "pillow.nearest", "--dtype", "int16", "--channels", "3,4")
    assert "mine as pillow.nearest: 30 passed" in project("run", "--matrix", "tiny.toml")
    assert "already exists" in project("init", status=2)


def test_what_identify_prints_serves_as_like(project):
    project.plant()
    answer = project("identify", "my.py:resize", "--json", "--plot", "kernel.svg")
    assert json.loads(answer)["spec"]["kernel"] == "nearest"
    assert "pillow.nearest" in json.loads(answer)["profiles"]
    assert ElementTree.parse(project.path / "kernel.svg").getroot().tag.endswith("svg")
    project.write("found.json", answer)
    assert "30 passed" in project("run", "my.py:resize", "--like", "found.json", "--matrix", "tiny.toml")


def test_an_unwritable_folder_is_found_before_the_run(project):
    project.plant()
    assert "cannot write to" in project.gate("--out", "my.py/out", status=2)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("tiny.toml", "[[family]]\ninput = 64x48", "'input = 64x48'"),
        ("tiny.toml", '[[family]]\ninput =\xa0"64x48"', r"'input =\xa0"),
        ("tiny.toml", '[[family]]\nresize = "100000000x1 -> 2x1"', "16,777,216 on the length of an axis"),
        ("tiny.toml", '[[family]]\naxis = "1..1000 -> 1..1000"\nchannels = "1..100"', "100,000,000 cases"),
        ("resizecheck.toml", '[backends.mine]\ndtype = "uint8"', 'Did you mean "supports.dtypes"?'),
        ("resizecheck.toml", "threshold = 5", 'Did you mean "bench.threshold"?'),
        ("resizecheck.toml", "bench.threshold = 0.05", "give per cent"),
    ],
)
def test_a_mistake_in_a_file_is_shown(project, name, text, message):
    project.plant()
    project.write(name, text)
    assert message in project.gate(status=2)


def test_a_known_failure_may_be_typed_in_another_case(project):
    project.plant("y = y ^ 1")
    entry = """name = "a"\nreason = "b"\nbackend = "MY.py:resize"\nwhen = 'layout == "hwc"'"""
    project.write("known-failures.toml", f"[[known]]\n{entry}")
    assert "1 known" in project.gate()


def test_a_function_may_return_a_tensor_that_needs_a_gradient(project):
    project.plant("import torch; y = torch.tensor(y, requires_grad=True)", when="True")
    project.gate("--dtype", "float32")


def test_a_large_failing_case_gets_its_script_in_linear_time(project):
    project.plant("1 / 0", when="x.size >= 4_000_000")
    project.write("tiny.toml", '[[family]]\nresize = "2000x2000 -> 2x2"\nchannels = 1')
    project.gate(status=1)
    (script,) = project.path.glob("resizecheck-out/repro/*.py")
    assert "ZeroDivisionError" in project.python(script).stderr


def test_a_dropped_tap_is_named(project):
    kernels = (Path(__file__).parents[2] / "examples/kernels.py").read_text()
    project.write("my.py", kernels.replace("int(4 * stretch) + 2", "int(4 * stretch)"))
    arguments = ("my.py:bicubic", "--like", "pillow.bicubic", "--case", "whole-ratios")
    assert "Along the width, the last tap is dropped" in project("run", *arguments, status=1)
