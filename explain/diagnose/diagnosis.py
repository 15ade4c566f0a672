"""Sharing the time for diagnosis among a run's failures, and naming the causes that are found."""

import re
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from msgspec.structs import replace

from ...conformance.cases.case import Case
from ...conformance.judge.finding import NUMERIC, Finding
from ...conformance.known.entries import KnownFailures
from ...conformance.results.causes import Cause
from ...conformance.results.records import Failure, Results
from ...conformance.run.executor import Executor
from ...conformance.run.loop import Run
from ...reference import InputError
from ..probe.prober import Prober
from . import call_faults
from .grouping import Inquiry


@np.errstate(all="ignore")  # wrong outputs hold anything
def diagnose(run: Run, executor: Executor, seconds: float) -> Results:
    """Return the run's results with causes. `seconds` is the time that it may take."""
    plan, chunks = run.plan, run.chunks
    results = replace(run.results, causes=[], failures=[replace(each) for each in run.results.failures])
    groups: dict[tuple[str, str, str], list[Failure]] = defaultdict(list)
    for failure in results.failures:
        groups[failure.profile, failure.check, failure.case.operator].append(failure)
    groups = {key: failures for key, failures in groups.items() if not all(each.known for each in failures)}
    versions, end = {record.name: record.version for record in results.backends}, time.monotonic() + seconds
    explained: dict[tuple[str, Case, Finding], Cause] = {}
    for number, ((name, check, operator), failures) in enumerate(groups.items()):
        for failure in failures:  # a call that gives no output fails every check, for one cause
            failure.cause = ""
            if not failure.known and (same := explained.get((name, failure.case, failure.finding))):
                failure.cause, same.count = same.name, same.count + 1
        own = [chunk for chunk in chunks if chunk.profile.name == name and chunk.operator == operator]
        backend, profile = own[0].backend, own[0].profile
        comparison = next(each for chunk in own for each in chunk.comparisons if each.name == check)
        executor.turn_to(backend)
        if seconds:  # importing a library can take longer than all of this
            began = time.monotonic()
            with suppress(InputError):
                executor.load(backend, profile, failures[0].case.environment)
            end += time.monotonic() - began
        deadline = (
            time.monotonic() + (end - time.monotonic()) / min(len(groups) - number, 3) if seconds else 0
        )
        is_named = any(each.environment for each in plan.targets if each.backend.name == backend.name)
        prober = Prober(executor, backend, profile, comparison, deadline, is_named)
        known = KnownFailures(plan.entries[backend.name], backend.name, name, versions[backend.name])
        cases = [case for chunk in own if comparison in chunk.comparisons for case in chunk.cases]
        found = list(Inquiry(prober, cases, failures, known).causes())
        for cause, members in sorted(found, key=lambda pair: -pair[0].count):
            cause.name = _unique_name(cause, results.causes)
            cause.notes += tuple(call_faults.shared_defects(profile, members))
            results.causes.append(cause)
            for failure in members:
                failure.cause = cause.name
                if failure.finding.kind not in NUMERIC:
                    explained[name, failure.case, failure.finding] = cause
    return results


def _unique_name(cause: Cause, others: Sequence[Cause]) -> str:
    profile = re.split(r"[:/\\]", cause.profile)[-1]
    stem = re.sub(r"[^a-z0-9.]+", "-", f"{profile} {cause.labels[0].partition(':')[2]}".lower())[:64].strip(
        "-."
    )
    taken = {other.name for other in others}
    return next(
        name for name in (stem, *(f"{stem}-{n}" for n in range(2, len(taken) + 2))) if name not in taken
    )
