"""A pipeline's failure as a program, which checks only what every right port must give."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...backends.worker import pipelines as worker
from ...conformance.cases.case import Case
from ...conformance.judge.envelopes import within
from ...conformance.judge.sample import Array
from ...conformance.operators.pipeline.judging import limits_of
from ...conformance.operators.pipeline.operator import image_for
from ...conformance.operators.pipeline.stages import PipelineProfile, without_batch
from ...conformance.operators.registry import operator_of
from ...conformance.plan.chunks import Chunk
from ...conformance.results.records import Failure
from ...conformance.run.executor import Executor
from ..diagnose.reproducers import runtime
from ..diagnose.reproducers.embedding import Embedder
from ..diagnose.reproducers.scripts import LARGEST_SCRIPTED, ScriptOptions, ScriptWriter
from ..probe.prober import Example, Prober
from .subject import function_of

MOST_CHECKED_VALUES = 12
# A transform that is random one time in ten shows in so many calls.
RANDOM_CALLS = 100


class _Demand(NamedTuple):
    """What a script asserts of the output, once any batch axis is dropped."""

    shape: tuple[int, ...] = ()
    dtype: str = ""
    limits: dict[str, Any] | None = None


def script_for(
    executor: Executor, chunk: Chunk, candidates: Sequence[tuple[Case, Failure]], options: ScriptOptions
) -> str:
    """Write a script with the first of the cases on which a check fails, or return "" if there is none."""
    prober = Prober(executor, chunk.backend, chunk.profile, chunk.comparisons[0])
    for case, failure in candidates:
        if case.values > LARGEST_SCRIPTED:
            continue
        image, finding = image_for(case), failure.finding
        gave_image = (
            finding.index or finding.kind in ("bias", "dtype") or finding.returned.startswith("shape")
        )
        demand = _demand(executor, chunk, failure.case.environment, case, image) if gave_image else _Demand()
        if demand is not None:
            return _Writer(prober, Example(case, image, finding), options, demand).program(None)
    return ""


def _demand(executor: Executor, chunk: Chunk, environment: str, case: Case, image: Array) -> _Demand | None:
    profile, (check,) = chunk.profile, chunk.comparisons
    output = function_of(executor, chunk.backend, profile, environment, is_own=True)(image)
    assert isinstance(profile, PipelineProfile)
    if check.peer and check.peer.profile:
        there = check.peer.environment_for(environment, chunk.backend)
        expected = function_of(executor, check.peer.backend, check.peer.profile, there)(image)
        dtype = expected.dtype.name if check.policy.kind == "exact" else ""
    else:
        assert profile.reference
        expected, dtype = (
            operator_of(case).expected(profile, case, image),
            profile.reference.stages.layout.dtype,
        )
        dtype = "" if dtype.startswith("float") == (output.dtype.kind == "f") else dtype
    expected, output = without_batch(expected, 2), without_batch(output, 2)
    if output.shape != expected.shape or dtype not in ("", output.dtype.name):
        return _Demand(expected.shape, dtype)
    if check.policy.is_derived and profile.reference:
        low, high = (
            each.reshape(output.shape) for each in limits_of(profile.reference.stages, image, output.dtype)
        )
    else:
        tolerance = check.policy.atol + check.policy.rtol * np.abs(expected, dtype=np.float64)
        low, high = expected - tolerance, expected + tolerance
    wrong = np.argwhere(~within(output, low, high))
    allowed = int(max(check.policy.share * output.size, check.policy.count))
    if len(wrong) <= allowed:
        return None
    at = wrong if allowed else wrong[:: -(-len(wrong) // MOST_CHECKED_VALUES)]
    limits = {"low": low[tuple(at.T)], "high": high[tuple(at.T)], "at": at}
    return _Demand(expected.shape, dtype, limits | ({"allowed": allowed} if allowed else {}))


class _Writer(ScriptWriter):
    def __init__(self, prober: Prober, example: Example, options: ScriptOptions, demand: _Demand) -> None:
        super().__init__(prober, example, options)
        self._demand = demand

    def _function(self, embedder: Embedder) -> tuple[str, str]:
        function, source = super()._function(embedder)
        return function, f"{source}\n\n\n{embedder.source(Path(worker.__file__), ['tensor_in'])}"

    def _question(self) -> list[str]:
        shape, dtype, limits = self._demand
        call = f"tensor_in(function(x.copy(), **{self._keywords(self._call)}))"
        lines = [
            f"x = {self._literal(self._example.source)}",
            f"y = {call}",
            'assert y is not None, "it returned no image"',
        ]
        if self._example.finding.kind == "unrepeatable":
            repeats = f"all({call}.tobytes() == y.tobytes() for _ in range({RANDOM_CALLS}))"
            return [*lines, f'assert {repeats}, "the same call gave other bytes"']
        if shape:
            lines.append("while y.ndim > 2 and len(y) == 1:  # a batch axis is no difference\n    y = y[0]")
            lines.append(f'assert y.shape == {shape}, f"it returned shape {{y.shape}}, expected {shape}"')
        if dtype:
            lines.append(f'assert y.dtype == "{dtype}", f"it returned {{y.dtype}}, expected {dtype}"')
        return [*lines, self._use(runtime.check_limits, "y", **limits)] if limits else lines
