"""Explaining misconduct: crashes, exceptions, refusals, and results that depend on earlier calls."""

import json
import re
import signal
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from ...backends import catalog
from ...backends.declaration import Profile
from ...conformance.cases.case import Case
from ...conformance.judge.finding import NUMERIC, Finding
from ...conformance.known.entries import KnownFailures, read_entries
from ...conformance.known.evidence import FailedCall
from ...conformance.results.records import Failure
from ..probe.prober import Prober, Sample
from .shrinking import Example

_HEADLINES = {
    "crash": "It crashes. Its buffers lie against unreadable pages, so reaching outside one is a crash too.",
    "hang": "It hangs. If it is only slow, raise --timeout.",
    "memory": "It runs out of memory.",
    "not-implemented": "It raises NotImplementedError on calls that it says it supports.",
    "input-changed": "It changes its input.",
    "unrepeatable": "It is not repeatable.",
    "unwritten": "It leaves part of its output unwritten, or reads it before writing it.",
    "overrun": "It writes outside its output.",
    "non-finite": "A NaN or infinity in the input does not reach the outputs that it should, and only those.",
    "not-refused": "It accepts a call that it should refuse.",
    "value": "Values are out of bounds.",
    "shape": "It returns the wrong shape.",
    "dtype": "It returns the wrong dtype.",
}
# How far back to look for the call that spoils a later one.
MOST_EARLIER_CALLS = 40


def _exception(finding: Finding) -> str:
    return next((line for line in finding.message.splitlines() if line[:1].strip()), "")


def symptom(finding: Finding) -> tuple[str, str]:
    """Failures with different symptoms are different faults."""
    if finding.kind in NUMERIC:
        return "value", ""
    if finding.kind == "exception":
        places = re.findall(r'File "(.*)", line (\d+)', finding.message)
        return finding.kind, f"{_exception(finding).partition(':')[0]} {places[-1:]}"
    return finding.kind, finding.message if finding.kind == "crash" else ""


def headline(finding: Finding) -> str:
    if finding.kind == "crash" and "signal" not in finding.message:
        return "It ends the process."
    if finding.kind == "crash" and f"signal {signal.SIGABRT:d} " in finding.message:
        return "It aborts, as after a failed assertion, a panic, an uncaught C++ exception or a corrupt heap."
    if finding.message.startswith("RuntimeError: "):  # with no frames, so it is not Python's
        return "It reports an error."
    return _HEADLINES.get(symptom(finding)[0]) or f"It raises {_exception(finding).partition(':')[0]}."


def advice(profile: Profile, members: Sequence[Failure], passing: Sequence[Case]) -> list[str]:
    """The `supports` line that would put the refused calls outside what the backend claims."""
    if members[0].finding.kind not in ("not-implemented", "exception") or not passing:
        return []
    refused = [failure.case for failure in members]
    for key, field in (
        ("dtypes", "dtype"),
        ("layouts", "layout"),
        ("channels", "channels"),
        ("views", "view"),
    ):
        taken = sorted({getattr(case, field) for case in passing})
        # A view of a single row or pixel may be contiguous all the same.
        if field == "view" and all(case.view != "contiguous" for case in refused):
            taken = sorted(set(taken) - {case.view for case in refused})
        if not any(getattr(case, field) in taken for case in refused):
            if taken == ["contiguous"]:
                return [_excuse("contiguous = true", "--contiguous")]
            if field == "channels" and taken[-1] < min(case.channels for case in refused) and taken[-1] > 4:
                return [_excuse(f"max_channels = {taken[-1]}")]
            flag = f"--channels {','.join(map(str, taken))}" if field == "channels" else ""
            return [_excuse(f"{key} = {json.dumps(taken)}", flag)]
    least, most = (pick(pick(case.source + case.size) for case in passing) for pick in (min, max))
    if all(min(case.source + case.size) < least for case in refused):
        return [_excuse(f"min_size = {least}")]
    if all(max(case.source + case.size) > most for case in refused):
        return [_excuse(f"max_size = {most}")]
    return []


def _excuse(line: str, flag: str = "") -> str:
    return f"If that is meant, add to its supports table: {line}" + f" (or pass {flag})" * bool(flag)


def disagreement(prober: Prober, members: Sequence[Failure]) -> tuple[str, str]:
    """A label and words for right outputs that fail a fixed policy. The peer's may be the wrong ones."""
    worst = sorted(members, key=lambda each: -each.finding.error)
    check, apart = prober.check, f"values differ by up to {worst[0].finding.error:,.6g}"
    if not check.peer:
        return (
            "arithmetic:rounding",
            f"It is a right resize, but not within the {check.policy.kind} policy: {apart}.",
        )
    dtype = worst[0].case.dtype
    # The largest differences may be mere rounding, of the largest values.
    for failure in worst[:3] + worst[3 :: max(len(worst) // 8, 1)]:
        case, source = failure.case, prober.input_for(failure.case)
        theirs = prober.peer_output(case, source)
        if theirs is not None and not prober.passes(Sample(case, source, theirs)):
            words = f"For {dtype} it is a right resize, and {check.peer.label} is not, or means another"
            return f"peer:{dtype}-peer-differs", f"{words}: values differ by {failure.finding.error:,.6g}."
    words = f"It is a right resize, but not within the {check.policy.kind} policy of {check.peer.label}"
    return "arithmetic:rounding", f"{words}: {dtype} {apart}, by rounding or pass order."


def depends_on_history(prober: Prober, failing: Sequence[Sample]) -> bool:
    """Whether a fresh process gives other outputs for the same calls in the opposite order."""
    prober.executor.close()
    again = {
        sample.case: sample.output for sample in prober.samples([each.case for each in reversed(failing)])
    }
    return any(
        not np.array_equal(sample.output, again[sample.case], equal_nan=True)
        and prober.passes(sample._replace(output=again[sample.case]))
        for sample in failing
        if sample.case in again
    )


def runs_alone(prober: Prober, case: Case) -> bool:
    """Whether a fresh process gives an output for it."""
    prober.executor.close()
    return prober.has_time and prober.sample(case) is not None


def culprit(prober: Prober, cases: Sequence[Case], example: Example) -> Example | None:
    """An earlier call after which the example fails in a fresh process."""
    target = example.case
    earlier = [case for case in cases[: cases.index(target)] if case.environment == target.environment]

    def likeness(case: Case) -> int:
        return sum(a == b for a, b in zip(case.source + case.size, target.source + target.size, strict=False))

    for case in sorted(earlier, key=likeness)[::-1][:MOST_EARLIER_CALLS]:
        if not prober.has_time:
            break
        prober.executor.close()
        prober.sample(case)
        if prober.finding(target, example.source):
            return Example(case, prober.input_for(case), example.finding)
    return None


def shared_defects(profile: Profile, members: Sequence[Failure]) -> Iterator[str]:
    """A wrapper or a port has the defects of the library that it is like, though they do not excuse it."""
    like = profile.like or ""
    if (owner := like.partition(".")[0]) not in catalog.builtin_names():
        return
    for entry in (each for path in catalog.builtin(owner).known_failures for each in read_entries(path)):
        known = KnownFailures([replace(entry, versions=None)], owner, like, None)
        if all(
            known.names_for(FailedCall(profile, each.case, each.finding, np.empty(0), None))
            for each in members
        ):
            yield f'{like} has a known defect on the same cases, "{entry.name}": {entry.reason}'
