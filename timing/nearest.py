"""Choosing the Spec from which the error of a function that was given none is measured."""

from collections.abc import Sequence
from math import prod

from msgspec.structs import replace

from ..backends import catalog
from ..conformance.cases.case import Case
from ..conformance.operators.protocol import Sample
from ..conformance.operators.registry import array_operator_of
from ..conformance.plan.chunks import Chunk
from ..conformance.run.executor import WorkerExecutor
from ..reference import Spec


def nearest_spec(chunks: Sequence[Chunk], timeout: float | None) -> Spec:
    """Return the built-in profiles' Spec that is nearest to one profile's results on its smallest cases."""
    backend, profile = chunks[0].backend, chunks[0].profile
    samples = []
    with WorkerExecutor(timeout) as executor:
        for case in _smallest_of_each_direction([case for chunk in chunks for case in chunk.cases]):
            source = executor.input_for(profile, case)
            output = next(executor.outcomes(backend, profile, [case], [source], as_peer=True)).output
            if output is not None:  # the gate reports a call that fails
                samples.append(Sample(case, source, output.copy()))

    def distance(spec: Spec) -> float:
        as_spec = replace(profile, spec=spec)
        return sum(array_operator_of(each.case).distance(as_spec, each) for each in samples)

    specs = dict.fromkeys(each.spec for each in catalog.library_profiles())
    return min((spec for spec in specs if spec.is_plain and not spec.rank), key=distance)


def _smallest_of_each_direction(cases: Sequence[Case]) -> list[Case]:
    smallest: dict[bool, Case] = {}
    for case in sorted(cases, key=lambda case: case.values):
        smallest.setdefault(prod(case.size) > prod(case.source), case)
    return list(smallest.values())
