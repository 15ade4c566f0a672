"""Faults of a call as a whole: crashes, exceptions, and results that depend on history or on an address."""

import signal
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ...backends.crashes.crash import Crash
from ...backends.supports import Supports
from ...backends.views import place
from ...conformance.cases.case import Case
from ...conformance.judge.finding import NUMERIC, Finding
from ...conformance.operators.registry import array_operator_of
from ...conformance.results.records import Failure
from ...reference import parse_layout
from ..probe.prober import Example, Prober
from ..probe.statements import Statement

NOT_REPEATED = Statement("conduct:history", "not-repeated")
ALIGNMENT = Statement("conduct:alignment", "alignment")
BY_LUCK = Statement("conduct:unrepeatable", "by-luck")
UNREPEATABLE = Statement("conduct:unrepeatable", "unrepeatable")
VARIES = Statement("conduct:varies", "varies")
UNWRITTEN = Statement("conduct:unwritten", "unwritten")
LEAK = Statement("conduct:leak", "leak")
# The kinds of finding that are about the values of an output.
OF_VALUES = (*NUMERIC, "non-finite")
# The symptoms that one wild index can have.
OF_MEMORY = ("value", "crash", "unrepeatable", "unwritten", "overrun")
# How far back to look for the call that makes a later one fail.
MOST_EARLIER_CALLS = 40
MOST_CRASHES = 3
_CALL_FIELDS = ("source", "size", "channels", "batch", "dtype")


class Symptom(NamedTuple):
    """Failures with different symptoms are different faults."""

    kind: str
    exception: str = ""
    place: str = ""
    signal: int = 0


def symptom(finding: Finding) -> Symptom:
    if finding.kind in NUMERIC:
        return Symptom("value")
    if finding.kind == "exception":
        return Symptom(finding.kind, finding.exception, finding.place)
    # One wild index may land before a buffer, after it or elsewhere, but a read is no write.
    number = signal.SIGSEGV if finding.signal == signal.SIGBUS else finding.signal
    return Symptom(finding.kind, place=finding.crash.access if finding.crash else "", signal=number)


def is_at_ties(finding: Finding) -> bool:
    return finding.only_ties or finding.kind == "tie"


def what_happens(findings: Sequence[Finding], label: str) -> Statement:
    """State the symptom of some findings, under this label. Of crashes, the first of each kind is told."""
    finding = findings[0]
    if finding.kind == "hang":
        return Statement(label, "hang", {"place": finding.crash})
    crashes: dict[tuple[str, ...], Crash] = {}
    for crash in filter(None, (each.crash for each in findings)):
        crashes.setdefault((crash.buffer, crash.function), crash)
    if crashes:
        facts = {
            "crashes": list(crashes.values())[:MOST_CRASHES],
            "is_abort": finding.signal == signal.SIGABRT,
        }
        return Statement(label, "native-crash", facts)
    topic = symptom(finding).kind
    if topic == "crash" and not finding.signal:
        topic = "exit"
    elif topic == "crash" and finding.signal == signal.SIGABRT:
        topic = "abort"
    elif topic == "exception" and finding.exception == "RuntimeError" and not finding.place:
        topic = "error-status"  # of a C function or a program, since no Python raised it
    return Statement(label, topic, {"exception": finding.exception})


def wrong_when_aligned(prober: Prober, members: Sequence[Failure]) -> list[Failure]:
    """Pick the failures of the repeated call, whose input is aligned, and of first calls as well aligned.

    A first call counts if its input was better aligned than that of every first call which was right.
    """
    right_at = [_first_alignment(prober, each.case) for each in members if each.finding.in_repeat]
    if not right_at:
        return []
    best = max(right_at)
    return [each for each in members if each.finding.in_repeat or _first_alignment(prober, each.case) > best]


def _first_alignment(prober: Prober, case: Case) -> int:
    """Return the largest power of two that divides the address of a first call's input, which ends a page."""
    table = case.table_in(prober.profile.supports) or Supports()
    shape = array_operator_of(case).input_shape(case)
    layout, alignment = parse_layout(case.layout), max(table.alignment, table.row_alignment)
    length = place(case.view, shape, case.facts()["itemsize"], layout, table.rows).length
    before_the_end = -(-(length + table.padding) // alignment) * alignment
    return before_the_end & -before_the_end


def runs_alone(prober: Prober, case: Case) -> bool:
    """Whether a fresh process gives an output for the case."""
    prober.restart()
    return prober.budget.allows_calls and prober.sample(case) is not None


def culprit(prober: Prober, cases: Sequence[Case], target: Case) -> tuple[Case, Example] | None:
    """Find an earlier case after which the target fails in a fresh process, and return both."""
    earlier = sorted(_called_before(cases, target), key=lambda each: -_likeness(each, target))
    for before in earlier[:MOST_EARLIER_CALLS]:
        if example := _after(prober, before, target):
            # Keep only the differences that matter.
            for field in _CALL_FIELDS[::-1]:
                nearer = replace(before, **{field: getattr(target, field)})
                if nearer != before and before.layout == target.layout and not before.scale:
                    again = _after(prober, nearer, target)
                    before, example = (nearer, again) if again else (before, example)
            return before, example
    return None


def _after(prober: Prober, before: Case, target: Case) -> Example | None:
    return (
        _in_new_process(prober, before, target) if prober.budget.has_calls and prober.takes(before) else None
    )


def _in_new_process(prober: Prober, before: Case, target: Case) -> Example | None:
    prober.restart()
    prober.sample(before)
    return prober.example(target)


def fails_alike_again(prober: Prober, before: Case, example: Example) -> bool:
    """Whether the same two calls give the same failure in another new process. A race's do not."""
    again = _in_new_process(prober, before, example.case)
    if not again or again.output is None or example.output is None:
        return bool(again)
    return again.output.tobytes() == example.output.tobytes()


def is_unrepeatable(prober: Prober, case: Case) -> bool:
    """Whether the same call gives more than one output in three."""
    once = replace(case, repeat=False)
    samples = (prober.sample(once) for _ in range(3))
    return len({each.output.tobytes() for each in samples if each}) > 1


def history(before: Case, target: Case) -> Statement:
    """State that a case passes in a new process, and fails there after another."""
    shared = [field for field in _CALL_FIELDS[:2] if getattr(before, field) == getattr(target, field)]
    different = [field for field in _CALL_FIELDS if getattr(before, field) != getattr(target, field)]
    return Statement(
        "conduct:history", "history", {"before": before, "shared": shared, "different": different}
    )


def _called_before(cases: Sequence[Case], target: Case) -> Iterator[Case]:
    """Yield the earlier cases of the target's environment, the latest first."""
    earlier = reversed(cases[: cases.index(target)])
    return (case for case in earlier if case.environment == target.environment)


def _likeness(a: Case, b: Case) -> int:
    return sum(n == m for n, m in zip(a.source + a.size, b.source + b.size, strict=False))
