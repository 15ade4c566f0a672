"""Explaining a run's failures, each profile within its budget, and naming the causes that are found."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import count
from math import inf
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...conformance.cases.case import Case
from ...conformance.judge.finding import NUMERIC, Finding
from ...conformance.results.records import Failure
from ...conformance.run.excuses import Excuses
from ...conformance.run.executor import Executor
from ...conformance.run.loop import Run
from ..probe.budget import Budget, cost_of
from ..probe.prober import Prober
from ..probe.statements import Statement
from .choosing import affordable
from .conditions.experiments import RunCases
from .conditions.survey import of_the_run, surveyed
from .explaining import NOT_CALLED_AGAIN, Explainer
from .grouping import Grouper
from .joining import joined
from .models.other_specs import spec_of_peer
from .records import Explanation
from .reproducers.scripts import ScriptOptions

# A diagnosis may cost this share of what its run did. After a short run it gets these calls all the same.
SHARE_OF_THE_RUN, LEAST_CALLS = 0.7, 8000
LONGEST_NAME = 64


class Diagnosis(NamedTuple):
    """The explanations, and the run's failures, each new one with the name of its explanation."""

    explanations: list[Explanation]
    failures: list[Failure]


class _Scope(NamedTuple):
    """Failures are compared with each other only within one of these."""

    profile: str
    check: str
    operator: str


@np.errstate(all="ignore")  # a wrong output may hold anything
def diagnose(run: Run, executor: Executor, most_calls: float = inf, out: Path | None = None) -> Diagnosis:
    """Explain a run's new failures. Scripts are written to work from the results folder `out`, if given."""
    by_scope: dict[_Scope, list[Failure]] = defaultdict(list)
    for failure in run.results.failures:
        if not failure.known:
            by_scope[_scope_of(failure)].append(failure)
    explanations: dict[str, Explanation] = {}
    names: dict[tuple[_Scope, Case], str] = {}
    # A call that gives no output fails every check, for one cause.
    names_of_calls: dict[tuple[str, Case, Finding], str] = {}
    for scope, failures in by_scope.items():
        unexplained = []
        for failure in failures:
            if name := names_of_calls.get((scope.profile, failure.case, failure.finding)):
                names[scope, failure.case] = name
                explanations[name] = replace(explanations[name], count=explanations[name].count + 1)
            else:
                unexplained.append(failure)
        if not unexplained:
            continue
        try:
            found = list(_explain(run, executor, most_calls, scope, unexplained, out))
        except Exception as error:  # a fault of ours must not cost the user the run's verdict
            remark = Statement("", "diagnosis-failed", {"error": repr(error)})
            found = [
                (replace(each, statements=(*each.statements, remark)), members)
                for each, members in _explain(run, executor, 0, scope, unexplained, out)
            ]
        for explanation, members in sorted(found, key=lambda pair: -pair[0].count):
            name = _unique_name(explanation, explanations)
            explanations[name] = replace(explanation, name=name)
            for failure in members:
                names[scope, failure.case] = name
                if failure.finding.kind not in NUMERIC:
                    names_of_calls[scope.profile, failure.case, failure.finding] = name
    named = [
        replace(each, cause=names.get((_scope_of(each), each.case), "")) for each in run.results.failures
    ]
    return Diagnosis(list(explanations.values()), named)


def _scope_of(failure: Failure) -> _Scope:
    return _Scope(failure.profile, failure.check, failure.case.operator)


def _explain(
    run: Run, executor: Executor, most_calls: float, scope: _Scope, failures: list[Failure], out: Path | None
) -> Iterator[tuple[Explanation, list[Failure]]]:
    chunks = [
        chunk
        for chunk in run.chunks
        if (chunk.profile.name, chunk.operator) == (scope.profile, scope.operator)
        and any(each.name == scope.check for each in chunk.comparisons)
    ]
    backend, profile = chunks[0].backend, chunks[0].profile
    check = next(each for each in chunks[0].comparisons if each.name == scope.check)
    executor.turn_to(backend)
    cases = [case for chunk in chunks for case in chunk.cases]
    budget = Budget(min(budget_for(cases), most_calls))
    target = next(each for each in run.plan.targets if each.backend.name == backend.name)
    prober = Prober(executor, backend, profile, check, budget, keeps_environment=bool(target.environment))
    has_spec = not target.blind or _borrow_spec(prober, failures)
    failed = {each.case for each in run.results.failures if _scope_of(each) == scope}
    passing = [case for case in cases if case not in failed]
    version = next(each.version for each in run.results.backends if each.name == backend.name)
    entries = run.plan.entries[backend.name]
    excuses = Excuses(entries, chunks[0], version, executor) if entries else None
    return explained(
        prober, cases, failures, passing, has_spec, excuses, ScriptOptions(out, run.plan.timeout)
    )


def budget_for(cases: Sequence[Case]) -> float:
    """Return the calls that a diagnosis may make. To call and judge a case counts as two."""
    return max(LEAST_CALLS, SHARE_OF_THE_RUN * 2 * sum(cost_of(case.values) for case in cases))


def explained(
    prober: Prober,
    cases: Sequence[Case],
    failures: Sequence[Failure],
    passing: Sequence[Case],
    has_spec: bool = True,
    excuses: Excuses | None = None,
    options: ScriptOptions | None = None,
) -> Iterator[tuple[Explanation, list[Failure]]]:
    """Group the failures among these cases, and explain each group, the largest first and at most length."""
    explainer = Explainer(prober, cases, excuses, options)
    explainer.try_alone(failures)
    if prober.executor.is_live and not any(each.finding.kind in NOT_CALLED_AGAIN for each in failures):
        with prober.budget.share(0.25):
            failures, passing = surveyed(prober, failures, passing, explainer.likeness_to(failures))
    run = RunCases(passing, len(failures) + len(passing))
    with prober.budget.share(0.75):
        groups = joined(Grouper(prober, passing, has_spec).groups(failures), run)
    groups = sorted(
        (each for each in groups if of_the_run(each.members)), key=lambda each: -len(each.failures)
    )
    for number, group in enumerate(groups, 1):
        with prober.budget.share(1 if number == len(groups) else 0.6):
            yield explainer.explain(group, run), of_the_run(group.failures)


def _borrow_spec(prober: Prober, failures: list[Failure]) -> bool:
    """Give a function that declares no Spec that of its peer, and return whether one was found."""
    cases = [each.case for each in failures if each.finding.kind in NUMERIC and each.case.is_plain]
    spec = spec_of_peer(prober, affordable(cases, 24))
    if spec and prober.check.peer:
        prober.profile = replace(prober.profile, spec=spec, like=prober.check.peer.label)
    return spec is not None


def _unique_name(explanation: Explanation, taken: Collection[str]) -> str:
    """Make a name that is safe for a file, from the profile's name and the main label."""
    profile = re.split(r"[:/\\]", explanation.first.profile)[-1]
    words = f"{profile} {explanation.labels[0].partition(':')[2]}".lower()
    stem = re.sub(r"[^a-z0-9.]+", "-", words)[:LONGEST_NAME].strip("-.")
    if stem not in taken:
        return stem
    return next(f"{stem}-{number}" for number in count(2) if f"{stem}-{number}" not in taken)
