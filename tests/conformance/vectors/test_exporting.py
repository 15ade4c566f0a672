"""An export is the same in however many processes it is computed."""

from resizecheck.conformance.plan.planning import Request
from resizecheck.conformance.plan.targets import FunctionOptions
from resizecheck.conformance.vectors import exporting


def test_several_processes_write_the_bytes_that_one_does(monkeypatch):
    request = Request(function=FunctionOptions("opencv.linear"), cases=("unit",))
    vectors, _ = exporting.vectors_for(request)
    monkeypatch.setattr(exporting, "PART_CASES", len(vectors.cases) // 20)
    alone, shared = (list(exporting.arrays_of(vectors, jobs)) for jobs in (1, 3))
    assert alone == shared
    assert len(shared) >= exporting.LEAST_PARTS_TO_SHARE
    assert sum(count for count, _ in shared) == len(vectors.cases)
    inputs = b"".join(exporting.input_bytes(vectors.profile, case) for case in vectors.cases)
    assert b"".join(arrays[0] for _, arrays in shared) == inputs
