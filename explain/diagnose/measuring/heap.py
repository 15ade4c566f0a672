"""Testing whether a result comes from heap memory that the function has not written."""

from collections.abc import Sequence

from msgspec.structs import replace

from ....conformance.cases.case import Case
from ...probe.prober import RESTART_CALLS, Prober
from ...probe.statements import Statement
from ..choosing import LARGEST_PROBE, spread

# The first fill comes again, as a control: a result may differ between processes whatever their heaps hold.
FILLS, MOST_CASES = (0x3C, 0xB1, 0x3C), 6


def heap_fault(prober: Prober, failing: Sequence[Case]) -> list[Statement]:
    """Have glibc fill new and freed memory with one byte, and then another. Each must give one result."""
    cheap = [case for case in failing if case.is_plain and case.values <= LARGEST_PROBE]
    # NumPy keeps small buffers for itself, so the largest cases are the likeliest to show it.
    cheap.sort(key=lambda case: -case.values)
    cases = [replace(case, repeat=False) for case in spread(cheap, MOST_CASES)]
    if not cases or not prober.executor.is_live or not prober.budget.affords(0, len(FILLS) * RESTART_CALLS):
        return []
    first, second, control = (_steady_outputs(prober, cases, fill) for fill in FILLS)
    differs = any(control.get(case) == first[case] != second[case] for case in first if case in second)
    return [Statement("conduct:uninitialised", "uninitialised")] if differs else []


def _steady_outputs(prober: Prober, cases: Sequence[Case], fill: int) -> dict[Case, bytes]:
    """Return the outputs that are the same three times over, in a process whose heap has this fill."""
    # Blocks from the thread's cache are not filled.
    variables = {"GLIBC_TUNABLES": f"glibc.malloc.perturb={fill}:glibc.malloc.tcache_count=0"}
    environments = {
        name: replace(each, env=each.env | variables) for name, each in prober.backend.environments.items()
    }
    backend = replace(prober.backend, environments=environments)
    filled = Prober(prober.executor, backend, prober.profile, budget=prober.budget)
    filled.restart()
    outputs: dict[Case, list[bytes]] = {}
    for sample in filled.samples([*cases] * 3):
        outputs.setdefault(sample.case, []).append(sample.output.tobytes())
    return {case: each[0] for case, each in outputs.items() if each.count(each[0]) == 3}
