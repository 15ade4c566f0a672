"""Each kind of finding holds its facts as data, which survive JSON."""

import msgspec
import numpy as np
import pytest
from judging import sample_of
from resizecheck import Spec, oracle, resize
from resizecheck.backends.arithmetic import careful
from resizecheck.conformance.judge.derived import judge_derived
from resizecheck.conformance.judge.finding import Finding


def finding_on(x, y, spec, content="noise", layout="HW"):
    finding = judge_derived(sample_of(x, y, spec, layout), (careful(y.dtype.name),), content).finding
    assert msgspec.json.decode(msgspec.json.encode(finding), type=Finding) == finding
    assert finding.total == y.size
    return finding


def test_a_wrong_value():
    found = finding_on(np.uint8([[0, 255]]), np.uint8([[0, 70, 191, 255]]), Spec())
    assert (found.kind, found.index, found.got, found.expected) == ("value", (0, 1), 70, 63.75)
    assert (found.wrong, found.error) == (1, 6.25)
    assert found.message == f"at [0, 1]: got 70, expected 63.8 ± {found.bound:.2g} (1 of 4 values wrong)"


def test_the_error_is_that_of_the_wrong_values():
    x = np.float32([[1e30, 3e30, 0, 0, 0, 0]])
    y = resize(x, (1, 11), spec=Spec())
    y[0, -1] = 2
    assert finding_on(x, y, Spec()).error == 2


def test_the_index_is_in_the_outputs_own_layout_with_alpha():
    x, spec = np.random.default_rng(0).random((4, 5, 6)), Spec(premultiply_alpha=True)
    y = resize(x, (7, 9), spec=spec, layout="CHW")
    y[1, 3, 8] += 1
    assert finding_on(x, y, spec, layout="CHW").index == (1, 3, 8)


def test_only_ties():
    x, spec = np.uint8([[1, 2]]), Spec(kernel="nearest", strict_ties=True)
    assert finding_on(x, np.uint8([[1, 1, 2]]), spec).only_ties
    assert not finding_on(x, np.uint8([[2, 1, 2]]), spec).only_ties


def test_a_pixel_in_no_cell():
    found = finding_on(np.uint8([[0, 240, 0]]), np.uint8([[0, 0]]), Spec(kernel="box", antialias=True))
    assert (found.kind, found.wrong, found.error, found.got, found.expected) == ("tie", 1, 120, 0, 120)


def test_a_flat_image():
    found = finding_on(np.full((2, 2), 9, np.uint8), np.uint8([[9, 9, 8], [9, 6, 9]]), Spec(), "flat")
    assert (found.kind, found.index, found.got, found.expected) == ("flat", (0, 2), 8, 9)
    assert (found.wrong, found.error) == (2, 3)


def test_a_bias():
    x = np.random.default_rng(0).integers(0, 256, (50, 50), np.uint8)
    found = finding_on(x, oracle(x, (71, 67), spec=Spec()).astype(np.uint8), Spec())
    assert found.kind == "bias"
    assert found.error == -found.got == pytest.approx(0.5, abs=0.03)
    assert found.bound < found.error
    assert found.wrong == pytest.approx(found.total / 2, rel=0.1)


def test_a_stray_nan_does_not_hide_a_wrong_value():
    x = np.ones((1, 9), np.float32)
    x[0, 0] = np.nan
    y = resize(x, (1, 18), spec=Spec())
    y[0, 10] = np.nan
    found = finding_on(x, y, Spec())
    assert (found.kind, found.index, found.got, found.expected) == ("non-finite", (0, 10), "nan", 1)
    assert (found.wrong, found.error) == (1, 0)
    y[0, 15] = 4
    found = finding_on(x, y, Spec())
    assert (found.wrong, found.error) == (2, 3)


def test_the_last_value_of_a_large_output_is_the_one_named():
    x = np.random.default_rng(0).integers(0, 200, (30, 30), np.uint8)
    y = resize(x, (41, 43), spec=Spec())
    y[-1, -1] += 50
    assert finding_on(x, y, Spec()).index == (40, 42)


@pytest.mark.parametrize(
    "spec",
    [
        Spec(kernel="nearest"),
        Spec(kernel="nearest", nearest_rounding="round_prefer_floor"),
        Spec(kernel="box", antialias=True),
        Spec(kernel="area_linear"),
    ],
    ids=str,
)
@pytest.mark.parametrize(("source", "target"), [(6, 5), (3, 1), (30, 9), (18, 15)])
def test_a_small_error_at_a_tie_is_measured_from_the_exact_pixel(spec, source, target):
    x = np.random.default_rng(0).integers(0, 250, (source, 1, 1), np.uint8)
    y = resize(x, (target, 1), spec=spec, layout="HWC") + np.uint8(3)
    assert 2 <= finding_on(x, y, spec, layout="HWC").error <= 4
