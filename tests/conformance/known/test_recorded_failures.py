"""After accept, the same fault stays known, and any other on the same cases fails."""

import pytest
from resizecheck import InputError

LEVEL = "(1 if y.dtype == np.uint8 else 1e-7)"
MIRROR, LAST_ROW = "y = y[::-1].copy()", "y[-1] = 0"
NOISE = "np.random.RandomState(0).randint(0, 2, y.shape)"
SECOND_FAULTS = [
    "y[:] = 0",
    f"y[:] = {NOISE} * y.max()",
    "y[3, 3] = np.where(y[3, 3] > y.max() / 2, 0, y.max())",
    "y = y[..., ::-1].copy()",
    "y[:] = y * 0.9",
    "y = y[1:]",
    "raise ValueError",
]


@pytest.mark.parametrize("first", [MIRROR, LAST_ROW])
def test_a_second_fault_fails(mine, first):
    mine.adopt(first)
    assert mine.run() == (0, 6)
    assert "UNBOUNDED" not in mine.text
    for second in SECOND_FAULTS:
        mine.plant(f"{first}; {second}")
        assert mine.run() == (6, 0), second
    assert "CHANGED" in mine.text
    assert "STALE" not in mine.text


@pytest.mark.parametrize("first", [MIRROR, LAST_ROW])
@pytest.mark.parametrize("rounding", [NOISE, "1"])
def test_other_rounding_stays_known(mine, first, rounding):
    mine.adopt(first)
    rounded = f"np.minimum(y + {LEVEL} * ({rounding} * 1.0), 255).astype(y.dtype)"
    mine.plant(f"{first}; y = np.where(y == nearest(x, size), y, {rounded})")
    assert mine.run() == (0, 6)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (LAST_ROW, "y[0] = 0"),
        ("y[0, 0, 0] = y[0, 0, 0] // 2", "y[0, 0, 0] = np.inf if y.dtype.kind == 'f' else 255"),
        ("raise ValueError('too wide')", "raise TypeError('too wide')"),
        ("raise ValueError('too wide')", "raise ValueError('no memory left')"),
        ("raise ValueError('too wide')", "undefined"),
        ("y = y[1:]", "y = y[2:]"),
        ("y = y.astype(np.float64)", "y = y.astype(np.int16)"),
        ("os.abort()", "os.kill(os.getpid(), 11)"),
        ("os._exit(3)", "os.abort()"),
    ],
)
def test_another_failure_of_the_same_kind_fails(mine, first, second):
    where = "x.shape == (9, 13, 4) and x.dtype == np.uint8"
    mine.adopt(first, when=where)
    assert mine.run() == (0, 1)
    mine.plant(second, when=where)
    assert mine.run() == (1, 0)


def test_an_exception_may_move_and_hold_other_numbers(mine):
    mine.adopt("raise ValueError(f'bad buffer at {id(x):#x} in /tmp/a{os.getpid()}')")
    mine.plant("pass; pass\n        raise ValueError(f'bad buffer at 0x1 in /var/b')")
    assert mine.run() == (0, 6)


def test_values_that_are_not_finite_are_told_apart(mine):
    where = "x.shape[2] == 4 and x.dtype == np.float32"
    mine.adopt("y[0] = np.nan", when=where)
    assert mine.run() == (0, 3)
    for other in ("y[1] = np.nan", "y[0] = np.inf", "y[0] = np.nan; y[1, 1, 1] += 0.5"):
        mine.plant(other, when=where)
        assert mine.run() == (3, 0), other


def test_a_small_float_error_may_not_grow(mine):
    where = "x.shape[2] == 4 and x.dtype == np.float32"
    mine.adopt("y += 1e-5", when=where)
    mine.plant("y += 1e-4", when=where)
    assert mine.run() == (3, 0)


def test_what_was_accepted_under_one_policy_is_not_known_under_another(mine):
    mine.plant(LAST_ROW)
    mine.run(policy="relative:rtol=0.01,atol=0.1")
    mine.accept()
    assert mine.run(policy="relative:rtol=1e-2,atol=0.1") == (0, 6)
    assert mine.run() == (6, 0)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("raise ValueError", "gave a result"),
        ("y = y[1:]", "gave a result"),
        ("y[:] = 0", "most of its values"),
    ],
)
def test_a_function_that_never_works_cannot_be_accepted(mine, fault, message):
    with pytest.raises(InputError, match=message):
        mine.adopt(fault, when="True")
    assert not mine.file.exists()


def test_a_small_fault_on_every_case_can(mine):
    mine.adopt(LAST_ROW, when="True")
    assert mine.run() == (0, 12)


def test_no_entry_makes_a_pass_of_a_function_that_always_raises(mine):
    mine.plant("raise ValueError", when="True")
    mine.write_entry('when = "batch == 1"\nexception = "ValueError"')
    assert mine.run() == (0, 12)
    assert mine.results.exit_status == 2


@pytest.mark.parametrize("keys", ["", 'when = "channels == 4"\nmax_share = 0.15'])
def test_the_repeat_of_a_known_failure_is_checked_too(mine, keys):
    mine.adopt(LAST_ROW)
    if keys:
        mine.write_entry(keys)
    assert mine.run() == (0, 6)
    is_repeat = "sys.__dict__.setdefault((x.shape, x.dtype), x.ctypes.data) != x.ctypes.data"
    mine.plant(f"y[0 if {is_repeat} else -1 :] = 0")
    assert mine.run() == (6, 0)


@pytest.mark.parametrize(
    "first",
    [
        "ctypes.memset(x.ctypes.data, 7, 2)",
        "y = y[1:]",
        "y = y.astype(np.float64)",
        "y[0, 0, 0] = sys.__dict__['calls'] = getattr(sys, 'calls', 0) ^ 1",
    ],
)
def test_the_values_of_a_call_that_breaks_a_rule_are_checked_too(mine, first):
    mine.adopt(f"import ctypes; {first}")
    assert mine.run() == (0, 6)
    mine.plant(f"import ctypes; y[:] = 0; {first}")
    assert mine.run() == (6, 0)
