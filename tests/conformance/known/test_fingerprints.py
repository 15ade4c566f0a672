"""Properties of the fingerprint, on seeded outputs of every size and type."""

import numpy as np
import pytest
from resizecheck.backends import catalog
from resizecheck.conformance.cases.case import Case
from resizecheck.conformance.judge.finding import Finding
from resizecheck.conformance.known.evidence import FailedCall
from resizecheck.conformance.known.fingerprints import error_sums
from resizecheck.conformance.operators.registry import operator_of

PROFILE = catalog.find_profile("opencv.linear")


def mirrored_outputs(dtype, content="noise", count=150):
    """Yield a mirrored result, and a function that measures any output of the same case."""
    random = np.random.RandomState(1)
    for _ in range(count):
        source, size = (tuple(int(2 ** random.uniform(1, 7)) for _ in "hw") for _ in range(2))
        case = Case("f", dtype, "HWC", source, size, channels=3, content=content)
        image = operator_of(case).input(case, PROFILE.spec)
        exact = operator_of(case).expected(PROFILE, case, image)
        output = (exact if "float" in dtype else np.rint(exact)).astype(dtype)[::-1]
        call = FailedCall(PROFILE, case, Finding("value", ""), image, None)
        yield output, lambda values, call=call: error_sums(call._replace(output=values))


@pytest.mark.parametrize("content", ["noise", "wide", "extreme", "tiny", "offset"])
@pytest.mark.parametrize("dtype", ["uint8", "int16", "float16", "float32", "float64"])
def test_one_step_on_every_value_keeps_it(dtype, content):
    random = np.random.RandomState(2)
    for output, measure in mirrored_outputs(dtype, content, count=40):
        up = random.rand(*output.shape) < random.choice([0, 0.5, 1])
        if output.dtype.kind == "f":
            moved = np.nextafter(output, np.where(up, np.inf, -np.inf).astype(dtype))
        else:
            moved = (
                (output + np.where(up, 1, -1)).clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
            )
        assert measure(moved).fits(measure(output).fingerprint())


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float16", "float32"])
def test_another_output_that_is_as_wrong_changes_it(dtype):
    for output, measure in mirrored_outputs(dtype):
        fingerprint = measure(output).fingerprint()
        for other in (np.zeros_like(output), output[..., ::-1], np.roll(output, 1)):
            assert not measure(other).fits(fingerprint)


def test_it_never_changes_between_releases():
    """Users' files hold fingerprints."""
    assert [measure(output).fingerprint() for output, measure in mirrored_outputs("uint8", count=2)] == [
        "LAo4ZjHuUQ7a3V",
        "OAETRe2E1ngpZs",
    ]
