"""What was asked for runs, or the command fails and says why."""

import pytest

MINE = '[backends.mine]\nfunction = "my.py:resize"\nlike = "pillow.nearest"\n'
TINY = ("--matrix", "tiny.toml")


@pytest.fixture
def mine(project):
    project.plant()
    project.write("resizecheck.toml", MINE)
    return project


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--dtype", "uint8", "--dtype", "float32"], "in the dtype float32 for mine: it does not support"),
        (["--layout", "HWC,NCHW"], "in the layout NCHW for mine"),
        (["pillow.bicubic", "opencv.cubic", "--dtype", "float64"], "in the dtype float64 for pillow"),
        (["pillow.bicubic", "opencv.cubic", "--channels", "7"], "no case would run for pillow.bicubic"),
        (
            ["my.py:resize", "--against", "pillow.nearest", "--dtype", "uint8,float64"],
            "no peer that takes it",
        ),
        (["--against", "environments"], "nothing to be compared with"),
    ],
)
def test_what_gets_no_case_is_an_error(mine, arguments, message):
    assert message in mine("run", *arguments, *TINY, status=2)


def test_a_backend_of_the_config_with_no_case_is_an_error(mine):
    mine.write("resizecheck.toml", MINE + MINE.replace("mine", "wide") + 'supports.dtypes = "float32"')
    mine.write("m.toml", '[[family]]\nresize = "13x7 -> 6x9"\ndtype = "uint8"')
    assert "for wide: all 1 are unsupported (dtype uint8)" in mine("run", "--matrix", "m.toml", status=2)


def test_a_case_of_one_backend_can_be_run_beside_others(mine):
    mine.write("resizecheck.toml", MINE + MINE.replace("mine", "wide") + 'supports.dtypes = "float32"')
    output = mine("run", *TINY, "--case", "tiny/uint8-HWC-1x3-to-1x4-c3-noise")
    assert "NONE wide: it has none of the cases that were named." in output


def test_profiles_and_libraries_that_nobody_named_are_listed(project):
    output = project("run", "opencv", "--dtype", "float16", *TINY)
    assert "NONE opencv.linear, opencv.linear-exact, opencv.cubic" in output
    assert "opencv.area" in project.results()["not_run"]
    assert "Not run, opencv.linear" in (project.path / "resizecheck-out/summary.md").read_text()


def test_unsupported_cases_have_their_reason_in_every_report(project):
    project.plant()
    arguments = ("run", "my.py:resize", "--like", "pillow.nearest", "--contiguous", "--matrix", "m.toml")
    project.write("m.toml", '[[family]]\nresize = "13x7 -> 6x9"\nview = ["contiguous", "flipped"]')
    assert "views that are flipped (1 case)" in project(*arguments)
    assert project.results()["profiles"][0]["unsupported"] == {"views that are flipped": 1}
    for name in ("summary.md", "report.html"):
        assert "views that are flipped" in (project.path / "resizecheck-out" / name).read_text()


def test_a_named_family_with_no_case_is_an_error(project):
    arguments = ("export", "v", "--like", "pillow.nearest", "--case", "unit", "--case", "views")
    assert 'no case of "views" would run' in project(*arguments, status=2)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ("check.when = \"environment == 'defualt'\"", 'unknown environment "defualt"'),
        ("exclude = \"family == 'tinny'\"", 'unknown family "tinny"'),
        ("exclude = \"operator != 'resise'\"", 'unknown operator "resise"'),
        (
            'check = [{ name = "a" }, { name = "b", when = "channels == 7" }]',
            'check "b" of the family "f" applies to no case',
        ),
        ("check = []", "at least one check"),
        ('[[family]]\nname = "g"\naxis = "2->3"\nexclude = "rank == 2"', 'leaves no case of the family "g"'),
        ("[[family]]\naxis = { to = 4, by = 1e-320 }", "between 1e-9 and 1e9"),
        (f"channels = {'9' * 5000}", "m.toml"),
    ],
    ids=lambda value: value[:20],
)
def test_a_matrix_setting_that_can_have_no_effect_is_refused(mine, matrix, message):
    mine.write("m.toml", f'[[family]]\nname = "f"\naxis = "2->3"\n{matrix}')
    assert message in mine("run", "--matrix", "m.toml", status=2)


def test_defaults_do_not_reach_included_families(mine):
    mine.write("m.toml", 'include = "quick"\n[defaults]\nexclude = "channels == 1"')
    assert "the default exclude has no effect" in mine("run", "--matrix", "m.toml", status=2)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('supports.environments = "scalr"', 'unknown environment in supports "scalr"'),
        ("supports = { min_size = 9, max_size = 8 }", "min_size is more than max_size"),
        ('operators.gradiant = { function = "my.py:resize", supports = {} }', "unknown operator"),
    ],
)
def test_a_backend_setting_that_can_have_no_effect_is_refused(mine, setting, message):
    mine.write("resizecheck.toml", MINE + setting)
    assert message in mine("run", *TINY, status=2)


def test_the_libraries_do_not_stand_in_for_a_project(project):
    project.write("src/kernel/resizecheck.toml", MINE)
    assert "src/kernel/resizecheck.toml" in project("run", *TINY, status=2)
    project.write("resizecheck.toml", "")
    assert "declares no backend" in project("run", *TINY, status=2)
    assert "PASS pillow.bicubic" in project("run", "builtin", "-v", "--dtype", "int32", *TINY)


def test_a_peer_in_the_config_is_relative_to_it(project):
    project.plant(name="sub/my.py")
    project.plant(name="sub/old.py")
    project.plant("y = y ^ 1", name="old.py")
    project.write("sub/resizecheck.toml", 'against = "old.py:resize"\n' + MINE)
    assert "30 passed" in project("run", "--config", "sub/resizecheck.toml", *TINY)


def test_a_meaning_is_read_whatever_the_case_of_its_suffix(project):
    project.plant()
    project.write("F.JSON", '{"spec": {"kernel": "nearest"}, "name": "x"}')
    assert "30 passed" in project("run", "my.py:resize", "--like", "F.JSON", *TINY)


def test_what_is_declared_and_gets_no_case_is_said(mine):
    mine.write("resizecheck.toml", MINE + 'supports = { dtypes = ["uint8", "float32"], channels = [3, 100] }')
    mine.write("m.toml", '[[family]]\nresize = "13x7 -> 6x9"\ndtype = "uint8"')
    output = mine("run", "--matrix", "m.toml")
    assert "NONE mine in float32, mine with channels = 100: the matrix m has no such case." in output


@pytest.mark.parametrize("arguments", [("--against", ""), ("--dtype", " "), ("--against=",), ("",)])
def test_an_empty_argument_is_refused(mine, arguments):
    assert "is empty" in mine("run", *arguments, *TINY, status=2)
