"""The outputs that a target made of exported cases, as an executor and a plan for the run loop."""

import hashlib
import io
from collections.abc import Iterator, Sequence
from math import prod
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from ...backends.calls import Outcome
from ...backends.declaration import DEFAULT_ENVIRONMENT, Backend, Environment, Profile
from ...backends.provenance import LoadedCode
from ...reference import InputError
from ..cases.case import Case
from ..judge.policies import parse_policy
from ..judge.sample import Array
from ..matrix.definition import Matrix
from ..plan.chunks import Chunk, Comparison
from ..plan.config import load_config
from ..plan.planning import Plan, Request, known_entries
from ..plan.targets import Target
from ..results.files import read_results_as
from ..run.executor import Executor
from .exporting import INPUTS, MANIFEST, NAME, OUTPUTS, Slot, Vectors, digest_of_inputs, slots_of


class _StoredArrays:
    """One file that holds an array for each case."""

    def __init__(self, path: Path, cases: Sequence[Case], slots: Sequence[Slot]) -> None:
        self.path, self._slots = path, dict(zip(cases, slots, strict=True))
        self.expected_length = slots[-1].end
        try:
            with path.open("rb") as file:
                self.length = file.seek(0, io.SEEK_END)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}.") from None

    def of(self, case: Case) -> Array | None:
        slot = self._slots.get(case)
        if slot is None or slot.end > self.length:
            return None
        stored = np.fromfile(self.path, slot.dtype.newbyteorder("<"), prod(slot.shape), offset=slot.start)
        return stored.astype(slot.dtype).reshape(slot.shape)


class StoredExecutor(Executor):
    """Answers from an export's files, so that even diagnosis works on the cases that are in them."""

    is_live = False

    def __init__(self, folder: Path, outputs: Path | None) -> None:
        self.folder, self.vectors = folder, _read_manifest(folder / MANIFEST)
        input_slots, output_slots = slots_of(self.vectors)
        self.inputs = _StoredArrays(folder / INPUTS, self.vectors.cases, input_slots)
        self.outputs = _StoredArrays(outputs or folder / OUTPUTS, self.vectors.cases, output_slots)
        self._check_inputs()
        if self.outputs.length > self.outputs.expected_length:
            raise InputError(
                f"{self.outputs.path} has {self.outputs.length:,} bytes, "
                f"but all the outputs take only {self.outputs.expected_length:,}."
            )

    def _check_inputs(self) -> None:
        path, length, expected = self.inputs.path, self.inputs.length, self.inputs.expected_length
        if length != expected:
            raise InputError(f"{path} has {length:,} bytes, but {expected:,} were exported.")
        with path.open("rb") as file:
            found = hashlib.file_digest(file, "sha256").hexdigest()
        # An export of the first releases has no checksum, but its inputs can be made again.
        if found != (self.vectors.inputs_sha256 or digest_of_inputs(self.vectors)):
            raise InputError(f"{path} does not hold the inputs that were exported. Export them again.")

    def close(self) -> None:
        pass

    def turn_to(self, backend: Backend) -> None:
        pass

    def load(self, backend: Backend, profile: Profile, environment: str, as_peer: bool = False) -> LoadedCode:
        return LoadedCode()

    def input_for(self, profile: Profile, case: Case) -> Array:
        """Return the stored input, which a later release might not make again."""
        stored = self.inputs.of(case)
        return super().input_for(profile, case) if stored is None else stored

    def outcomes(
        self,
        backend: Backend,
        profile: Profile,
        cases: Sequence[Case],
        inputs: Sequence[Array],
        as_peer: bool = False,
    ) -> Iterator[Outcome]:
        for case, given in zip(cases, inputs, strict=True):
            stored, output = self.inputs.of(case), self.outputs.of(case)
            if stored is None or stored.tobytes() != given.tobytes():
                yield Outcome(None, "not-implemented", "this input was not exported")
            elif output is None:
                yield Outcome(None, "unwritten", "the file of outputs ends before this case")
            else:
                yield Outcome(output)


def _read_manifest(path: Path) -> Vectors:
    if not path.exists():
        raise InputError(f"{path}: no such file. Name a folder that `resizecheck export` wrote.")
    vectors = read_results_as(Vectors, path)
    if not vectors.cases:
        raise InputError(f"{path} lists no case.")
    return vectors


def plan_for_stored(executor: StoredExecutor, request: Request) -> Plan:
    vectors, config = executor.vectors, load_config(request.config)
    profile = vectors.profile
    backend = Backend(NAME, (profile,), {DEFAULT_ENVIRONMENT: Environment()}, str(executor.folder))
    families: dict[str, list[Case]] = {}
    for case in vectors.cases:
        families.setdefault(case.family, []).append(case)
    checks = (Comparison("", parse_policy(request.policy or config.settings.policy or "derived")),)
    chunks = [
        Chunk(backend, profile, name, checks, cases, {}, cases[0].operator)
        for name, cases in families.items()
    ]
    targets = [Target(backend, (profile,))]
    entries = known_entries(request, config, targets)
    return Plan(
        Matrix(vectors.matrix, "", ()), targets, chunks, entries, None, replace(request, cases=()), ""
    )
