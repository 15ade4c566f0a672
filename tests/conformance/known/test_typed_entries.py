"""Entries that people write: what each key bounds, and what an entry without bounds may excuse."""

import pytest
from resizecheck import InputError
from resizecheck.reports.run import report

BYTES = "x.shape[2] == 4 and x.dtype == np.uint8"
WHEN = 'when = "channels == 4"\n'


@pytest.mark.parametrize(
    ("keys", "within", "beyond"),
    [
        ("max_error = 2", "y ^= 2", "y ^= 4"),
        ("max_error = 2", "y ^= 2", "raise ValueError"),
        ("max_relative_error = 0.01", "y ^= 2", "y ^= 4"),
        ("max_wrong = 4", "y[0, 0] ^= 128", "y[0, :2] ^= 128"),
        ("max_share = 0.15", "y[-1] ^= 128", "y[-2:] ^= 128"),
        ("exception = 'ValueError'", "raise ValueError", "raise TypeError"),
        ("message = 'too wide'", "raise ValueError('too wide')", "raise ValueError"),
        ("signal = 6", "os.abort()", "os._exit(1)"),
        ("returned = 'float64'", "y = y.astype(float)", "y = y.astype(int)"),
        (
            "instead = { spec.coords = 'asymmetric', spec.nearest_rounding = 'floor' }",
            "{floor}",
            "y[:] = y[::-1]",
        ),
    ],
)
def test_each_key_is_a_bound(mine, keys, within, beyond):
    floor = "y = x[np.arange(size[0]) * len(x) // size[0]][:, np.arange(size[1]) * x.shape[1] // size[1]]"
    mine.write_entry(WHEN + keys)
    mine.plant(within.format(floor=floor), when=BYTES)
    assert mine.run() == (0, 3)
    assert "UNBOUNDED" not in mine.text
    mine.plant(beyond, when=BYTES)
    assert mine.run() == (3, 0)


@pytest.mark.parametrize("keys", ["", "kinds = 'value'", "max_error = 255"])
def test_every_report_says_that_an_entry_is_unbounded(mine, keys):
    mine.write_entry(WHEN + keys)
    mine.plant("y[0, 0] ^= 128", when=BYTES)
    assert mine.run() == (0, 3)
    assert "the worst had 4 wrong values and an error of 128" in mine.text
    files = report.files(mine.results)
    assert "is unbounded" in files["summary.md"]
    assert "is unbounded" in files["report.html"]


@pytest.mark.parametrize(
    ("fault", "naming"), [("y[:] = 0", "max_share = 1"), ("undefined", "exception = 'NameError'")]
)
def test_a_gross_failure_is_excused_only_by_name(mine, fault, naming):
    mine.plant(fault)
    mine.write_entry(WHEN)
    assert mine.run() == (6, 0)
    mine.write_entry(WHEN + naming)
    assert mine.run() == (0, 6)


def test_a_list_of_the_first_releases_excuses_only_the_exception_in_its_reason(mine):
    entry = 'name = "a"\nreason = "It raises ValueError."\ncases = "sizes/uint8-HWC-21x15-to-8x7-c4-noise"'
    mine.project.write(mine.file.name, f"[[known]]\n{entry}")
    for exception, known in (("ValueError", 1), ("TypeError", 0)):
        mine.plant(f"raise {exception}")
        assert mine.run() == (6 - known, known)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (WHEN + "backend = 'mien'", 'Did you mean "mine"'),
        (WHEN + "backend = 'mine'\nprofiles = 'fast'", "unknown profile of mine"),
        (WHEN + "backend = 'mine'\nenvironment = 'defualt'", 'Did you mean "default"'),
        (WHEN + "backend = 'mine'\nversions = '<2'", "declares no `library`"),
        (WHEN + "kinds = 'value'\nsignal = 11", "`signal` has no effect"),
        (WHEN + "max_share = 5", "max_share"),
        (WHEN + "policy = 'exakt'", 'Did you mean "exact"'),
        (WHEN + "instead = 'nothing'", "nothing"),
        ("""backend = 'mine'\nwhen = 'environment != "defualt"'""", 'Did you mean "default"'),
        ("""matrix = 'sizes'\nwhen = 'family == "size"'""", 'Did you mean "sizes"'),
        ("failures.a = 'value wrong=many'", "not a line that accept writes"),
    ],
)
def test_a_setting_that_can_have_no_effect_is_refused(mine, keys, message):
    mine.plant()
    mine.write_entry(keys)
    with pytest.raises(InputError, match=message):
        mine.run()


@pytest.mark.parametrize(
    "keys",
    [
        WHEN + "checks = 'pilow'",
        WHEN + "profiles = 'fast'",
        WHEN + "environment = 'gpu'",
        WHEN + "versions = '<2'",
        WHEN + "matrix = 'sizes.toml'",
        """when = 'family == "size"'""",
        "cases = 'sizes/misspelt'",
        "backend = 'mine'\ncases = 'sizes/misspelt'",
    ],
)
def test_one_that_may_be_for_another_run_is_reported_and_kept(mine, keys):
    mine.plant()
    mine.write_entry(keys)
    mine.run()
    assert "UNUSED" in mine.text
    mine.accept()
    assert len(mine.entries()) == 1


def test_a_list_of_the_first_releases_excuses_no_blank_output(mine):
    mine.plant("y[-1] = 0")
    mine.run()
    ids = [failure.id for failure in mine.results.failures]
    mine.write_entry(f'backend = "mine"\nkinds = ["value"]\nmax_error = 319\ncases = {ids}')
    assert mine.run() == (0, 6)
    mine.plant("y[...] = 0")
    assert mine.run() == (6, 0)
    mine.accept()
    assert mine.run() == (0, 6)


@pytest.mark.parametrize("machine_dependent", ["true", "false"])
def test_an_entry_that_depends_on_the_machine_is_never_stale(project, machine_dependent):
    entry = f"when = 'out_w == 3'\nmax_error = 1\nmachine_dependent = {machine_dependent}"
    project.write("known-failures.toml", f'[[known]]\nname = "ours"\nreason = "It is ours."\n{entry}')
    project.plant("y[0, 0] ^= 1")
    assert "KNOWN" in project.gate()
    project.plant("y[0, 0] ^= 4")
    project.gate(status=1)
    project.plant()
    assert ("STALE" in project.gate()) == (machine_dependent == "false")
