"""An environment that is named is the one that runs, in every command."""

import json

import pytest

CONFIG = """
matrix = "tiny.toml"
[backends.mine]
function = "my.py:resize"
like = "pillow.nearest"
supports = [{ dtypes = "uint8" }, { dtypes = "float32", except_environments = "other" }]
environments.other = { env.MIRROR = 1, cases_per_family = 0 }
"""
# In that environment it is the same resize from the far corner, so it differs only at ties.
TIES_GO_DOWN = "y = nearest(x[::-1, ::-1], size)[::-1, ::-1]"
ENTRY = '[[known]]\nname = "{}"\nreason = "It is wrong."\nwhen = "in_w == 4"\n'


@pytest.fixture
def mine(project):
    project.write("resizecheck.toml", CONFIG)
    project.plant("y = 255 - y", when="os.getenv('MIRROR')")
    return project


def test_identify_probes_it(mine):
    mine.plant(TIES_GO_DOWN, when="os.getenv('MIRROR')")
    found = [json.loads(mine("identify", name, "--json"))["spec"] for name in ("mine", "mine@other")]
    assert [each["nearest_rounding"] for each in found] == ["round_prefer_ceil", "round_prefer_floor"]


def test_diff_sets_it_beside_the_default(mine):
    output = mine("diff", "mine", "mine@other", "--size", "9x7")
    assert "mine@other" in output
    assert "255" in output


@pytest.mark.parametrize(
    "sides", [("mine", "mine@other"), ("mine@other", "mine"), ("mine@other", "@default")]
)
def test_either_side_of_against_may_name_it(mine, sides):
    mine("run", sides[0], "--against", sides[1], "--dtype", "uint8", status=1)
    assert mine.results()["summary"]["failed"] == 30


def test_it_gets_every_size_in_the_dtypes_that_it_has(mine):
    mine.plant("assert x.dtype == np.uint8", when="os.getenv('MIRROR')")
    assert "30 passed, 0 failed, 0 known, 0 unsupported (matrix tiny, mine@other," in mine(
        "run", "mine@other"
    )


def test_the_smallest_case_stays_in_it(mine):
    mine.plant("y = 255 - y", when="True")
    assert "environment other" in mine("run", "mine@other", status=1)


def test_what_is_accepted_there_is_neither_known_nor_stale_elsewhere(mine):
    mine("run", "mine@other", status=1)
    mine("accept")
    assert "30 known" in mine("run", "mine@other")
    assert "no longer matches" not in mine("run", "mine")
    mine.plant()
    assert "no longer matches" in mine("run", "mine@other")


def test_an_entry_for_the_whole_backend_is_not_stale_in_it(mine):
    mine.plant()
    mine.write("known-failures.toml", ENTRY.format("whole"))
    assert "no longer matches" not in mine("run", "mine@other")
    assert "no longer matches" in mine("run", "mine")


def test_a_known_defect_of_the_other_side_explains_a_difference(mine):
    mine.plant("y = 255 - y", when="os.getenv('MIRROR') and x.shape[1] == 4")
    mine.write("known-failures.toml", ENTRY.format("there") + 'environment = "other"')
    assert "25 passed, 0 failed, 5 known" in mine("run", "mine", "--dtype", "uint8", "--against", "@other")


def test_what_was_accepted_against_it_is_not_stale_in_a_plain_run(mine):
    mine("run", "mine", "--against", "@other", status=1)
    mine("accept")
    assert "no longer matches" not in mine("run", "mine")


def test_shards_of_two_environments_do_not_merge(mine):
    mine.plant()
    mine.write("tiny.toml", '[[family]]\naxis = "1..20 -> 1..20"\nother = "3->4"')
    for number, name in enumerate(["mine@other", "mine@default"], 1):
        mine("run", name, "--shard", f"{number}/2", "--out", number)
    assert "in the same environments" in mine("merge", 1, 2, status=2)


def test_a_profile_may_come_before_it_or_after(project):
    for name in ("torch.nearest@scalar", "torch@scalar.nearest"):
        assert "PASS torch.nearest" in project("run", name, "--matrix", "tiny.toml")
