"""Faults of a call as a whole: crashes, exceptions, and results that depend on history or on an address."""

import signal
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...backends.supports import Supports
from ...backends.views import place
from ...conformance.cases.case import Case
from ...conformance.judge.finding import NUMERIC, Finding
from ...conformance.operators.registry import array_operator_of
from ...conformance.results.records import Failure
from ...reference import parse_layout
from ..probe.prober import Example, Prober, Sample
from ..probe.statements import Statement

HISTORY = Statement("conduct:history", "history")
ALIGNMENT = Statement("conduct:alignment", "alignment")
VARIES = Statement("conduct:varies", "varies")
LEAK = Statement("conduct:leak", "leak")
# The kinds of finding that are about the values of an output.
OF_VALUES = (*NUMERIC, "non-finite")
# How far back to look for the call that makes a later one fail.
MOST_EARLIER_CALLS = 40
_SUPPORTS_KEYS = {"dtypes": "dtype", "layouts": "layout", "channels": "channels", "views": "view"}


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
    return Symptom(finding.kind, signal=finding.signal)


def what_happens(finding: Finding, label: str) -> Statement:
    """State a finding's symptom, under this label."""
    topic = symptom(finding).kind
    if topic == "crash" and not finding.signal:
        topic = "exit"
    elif topic == "crash" and finding.signal == signal.SIGABRT:
        topic = "abort"
    elif topic == "exception" and finding.exception == "RuntimeError" and not finding.place:
        topic = "error-status"  # of a C function or a program, since no Python raised it
    return Statement(label, topic, {"exception": finding.exception})


def advice(members: Sequence[Failure], passing: Sequence[Case]) -> list[Statement]:
    """Suggest the `supports` setting that would put the refused calls outside what the backend claims."""
    if members[0].finding.kind not in ("not-implemented", "exception") or not passing:
        return []
    setting = _excluding_setting([failure.case for failure in members], passing)
    if setting is None:
        return []
    key, value = setting
    return [Statement("", "narrower-support", {"key": key, "value": value})]


def _excluding_setting(refused: Sequence[Case], passing: Sequence[Case]) -> tuple[str, Any] | None:
    for key, field in _SUPPORTS_KEYS.items():
        taken = sorted({getattr(case, field) for case in passing})
        # A view of a single row or pixel may be contiguous all the same.
        if field == "view" and all(case.view != "contiguous" for case in refused):
            taken = sorted(set(taken) - {case.view for case in refused})
        if any(getattr(case, field) in taken for case in refused):
            continue
        if taken == ["contiguous"]:
            return "contiguous", True
        if field == "channels" and 4 < taken[-1] < min(case.channels for case in refused):
            return "max_channels", taken[-1]
        return key, taken
    lengths = [length for case in passing for length in case.source + case.size]
    least, most = min(lengths), max(lengths)
    if all(min(case.source + case.size) < least for case in refused):
        return "min_size", least
    if all(max(case.source + case.size) > most for case in refused):
        return "max_size", most
    return None


def disagreement(prober: Prober, members: Sequence[Failure]) -> Statement:
    """Explain right outputs that fail a fixed policy. The peer's may be the wrong ones."""
    worst = sorted(members, key=lambda each: -each.finding.error)
    peer, dtype = prober.check.peer, worst[0].case.dtype
    facts = {"policy": prober.check.policy.kind, "dtype": dtype, "error": worst[0].finding.error}
    if not peer:
        return Statement("arithmetic:rounding", "beyond-policy", facts)
    facts["peer"] = peer.label
    # The largest differences may be mere rounding, of the largest values.
    for failure in worst[:3] + worst[3 :: max(len(worst) // 8, 1)]:
        source = prober.input_for(failure.case)
        theirs = prober.peer_output(failure.case, source)
        if theirs is not None and not prober.passes(Sample(failure.case, source, theirs)):
            facts["error"] = failure.finding.error
            return Statement(f"peer:{dtype}-peer-differs", "peer-is-wrong", facts)
    return Statement("arithmetic:rounding", "beyond-peer", facts)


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
    length = place(case.view, shape, case.facts()["itemsize"], parse_layout(case.layout)).length
    before_the_end = -(-(length + table.padding) // table.alignment) * table.alignment
    return before_the_end & -before_the_end


def depends_on_history(prober: Prober, failing: Sequence[Sample]) -> bool:
    """Whether a fresh process gives other outputs for the same calls in the opposite order."""
    prober.restart()
    first_outputs = {sample.case: sample.output for sample in failing}
    return any(
        not np.array_equal(again.output, first_outputs[again.case], equal_nan=True) and prober.passes(again)
        for again in prober.samples([each.case for each in reversed(failing)])
    )


def runs_alone(prober: Prober, case: Case) -> bool:
    """Whether a fresh process gives an output for the case."""
    prober.restart()
    return prober.budget.has_calls and prober.sample(case) is not None


def culprit(prober: Prober, cases: Sequence[Case], target: Case) -> tuple[Case, Example] | None:
    """Find an earlier case after which the target fails in a fresh process, and return both."""
    for case in sorted(_called_before(cases, target), key=lambda each: -_likeness(each, target))[
        :MOST_EARLIER_CALLS
    ]:
        if not prober.budget.has_calls:
            break
        prober.restart()
        prober.sample(case)
        if example := prober.example(target):
            return case, example
    return None


def _called_before(cases: Sequence[Case], target: Case) -> Iterator[Case]:
    """Yield the earlier cases of the target's environment, the latest first."""
    earlier = reversed(cases[: cases.index(target)])
    return (case for case in earlier if case.environment == target.environment)


def _likeness(a: Case, b: Case) -> int:
    return sum(n == m for n, m in zip(a.source + a.size, b.source + b.size, strict=False))
