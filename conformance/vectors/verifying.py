"""Judging the outputs that a target made of exported cases."""

import io
import time
from collections.abc import Iterator, Sequence
from math import prod
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from ...backends.caller import Outcome
from ...backends.declaration import DEFAULT_ENVIRONMENT, Backend, Environment, Profile
from ...backends.typed_files import read_table
from ...reference import InputError
from ..cases.case import Case
from ..judge.finding import Verdict
from ..judge.policies import parse_policy
from ..judge.strips import Array
from ..matrix.definition import Matrix
from ..plan.config import load_config
from ..plan.planning import Chunk, Comparison, Request, plan_for
from ..plan.targets import Target
from ..results.records import BackendRecord, Results
from ..run.loop import LEAST_DIAGNOSIS_SECONDS, Gatherer, add_causes
from ..run.session import Session
from .exporting import ARRAYS, INDEX, MANIFEST, NAME, OUTPUTS, Vectors, offsets_of, shapes_of


class _Stored:
    """One side of every case, in one file."""

    def __init__(self, path: Path, cases: Sequence[Case], side: int) -> None:
        *starts, self.due = offsets_of(cases, side)
        self._starts, self._side, self._path = dict(zip(cases, starts, strict=True)), side, path
        try:
            with path.open("rb") as file:
                self.length = file.seek(0, io.SEEK_END)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}.") from None

    def of(self, case: Case) -> Array | None:
        shape, dtype = shapes_of(case)[self._side], np.dtype(case.dtype)
        start = self._starts.get(case, self.length)
        if start + prod(shape) * dtype.itemsize > self.length:
            return None
        return (
            np.fromfile(self._path, dtype.newbyteorder("<"), prod(shape), offset=start)
            .astype(dtype)
            .reshape(shape)
        )


class _Replay(Session):
    """Answers from the files, so that even diagnosis works, on the cases that are in them."""

    def __init__(self, inputs: _Stored, outputs: _Stored) -> None:
        super().__init__()
        self._inputs, self._outputs = inputs, outputs

    def load(self, chunk: Chunk) -> BackendRecord:
        return BackendRecord(chunk.backend.name, "ran")

    def outcomes(
        self,
        backend: Backend,
        profile: Profile,
        cases: Sequence[Case],
        inputs: Sequence[Array],
        as_peer: bool = False,
    ) -> Iterator[Outcome]:
        for case, given in zip(cases, inputs, strict=True):
            if (stored := self._inputs.of(case)) is None or not np.array_equal(stored, given, equal_nan=True):
                yield Outcome(None, "not-implemented", "this input was not exported")
            else:
                yield self._returned(case)

    def _returned(self, case: Case) -> Outcome:
        if (output := self._outputs.of(case)) is None:
            return Outcome(None, "unwritten", "the file of outputs ends before this case")
        return Outcome(output)

    def verdicts(self, chunk: Chunk) -> Iterator[tuple[Case, Comparison, Verdict | None, str]]:
        """By the stored inputs, which a later release might not make again."""
        for case in chunk.cases:
            source = self._inputs.of(case)
            assert source is not None
            check, outcome = chunk.comparisons[0], self._returned(case)
            yield case, check, self.verdict(chunk.backend, chunk.profile, check, case, source, outcome), ""


def verify(folder: Path, outputs: Path | None, request: Request) -> Results:
    start = time.perf_counter()
    try:
        vectors = msgspec.convert(read_table(folder / MANIFEST), Vectors)
    except msgspec.ValidationError as error:
        raise InputError(f"{folder / MANIFEST}: {error}") from None
    path, profile = outputs or folder / OUTPUTS, vectors.profile
    given, returned = _Stored(folder / ARRAYS[0], vectors.cases, 0), _Stored(path, vectors.cases, 1)
    if given.length != given.due:
        raise InputError(f"{folder / ARRAYS[0]} has {given.length:,} bytes, but {given.due:,} were exported.")
    if returned.length > returned.due:
        raise InputError(
            f"{path} has {returned.length:,} bytes, but all the outputs take only {returned.due:,}."
        )
    backend = Backend(NAME, (profile,), {DEFAULT_ENVIRONMENT: Environment()}, str(folder))
    families: dict[str, list[Case]] = {}
    for case in vectors.cases:
        families.setdefault(case.family, []).append(case)
    checks = (Comparison("", parse_policy(request.policy or "derived")),)
    chunks = [Chunk(backend, profile, family, checks, cases) for family, cases in families.items()]
    plan = plan_for(
        request, load_config(request.config), [Target(backend, (profile,))], Matrix(vectors.matrix, "", ())
    )
    gatherer = Gatherer(replace(plan, chunks=chunks))
    with _Replay(given, returned) as session:
        for chunk in chunks:
            gatherer.add(session.run(chunk, plan.entries[NAME]))
        results = gatherer.finish()
        add_causes(results, gatherer.plan, chunks, LEAST_DIAGNOSIS_SECONDS, session)
    for cause in results.causes:  # there is no function for a script to call
        cause.script = ""
        cause.example = cause.example.replace("In the matrix: --case", f"In {INDEX}:")
    if returned.length < returned.due:
        _blame_the_length(
            results, vectors.cases, f"{path.name} has {returned.length:,} of {returned.due:,} bytes"
        )
    results.seconds = round(time.perf_counter() - start, 3)
    return results


def _blame_the_length(results: Results, cases: Sequence[Case], shortfall: str) -> None:
    """What the cases after a gap have in common says nothing of the kernel."""
    failed = {each.case for each in results.failures}
    if first := next((case for case in cases if case in failed), None):
        for cause in results.causes:
            is_missing = cause.labels[0] == "conduct:unwritten"
            words = (
                "so these cases are missing"
                if is_missing
                else "so a case may be missing, and the rest shifted"
            )
            cause.notes = (f"The first case that fails is {first.id}.", *[cause.headline] * (not is_missing))
            cause.headline, cause.labels = f"{shortfall}, {words}.", cause.labels[:1]
