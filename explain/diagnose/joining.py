"""Joining the symptoms of one fault. A wild index may crash one call, and give wrong values in the next."""

from collections.abc import Sequence
from math import log

from ...conformance.judge.finding import NUMERIC
from ...conformance.results.records import Failure
from .call_faults import OF_MEMORY, symptom
from .conditions.clauses import Clause, columns_of, hold
from .conditions.experiments import RunCases, striking_clauses
from .conditions.survey import of_the_run
from .grouping import Group

# The odds against one symptom's cases meeting another's condition by chance, in nats.
LEAST_EVIDENCE = 4
# A condition that more of the cases meet than this says too little about which code they run.
MOST_COMMON = 0.6


def joined(groups: Sequence[Group], run: RunCases) -> list[Group]:
    """Join groups that no model explains, if they share a narrow condition, or if none has any."""
    mains: list[Group] = []
    for group in sorted(groups, key=_rank):
        number = next((at for at, main in enumerate(mains) if _go_together(main, group, run)), None)
        if number is None:
            mains.append(group)
        else:
            mains[number] = mains[number]._replace(related=(*mains[number].related, group.members))
    return mains


def _rank(group: Group) -> tuple[bool, bool, int]:
    """The main symptom is one that the run saw. Values come first, since only they can be measured."""
    return not of_the_run(group.members), group.members[0].finding.kind not in NUMERIC, -len(group.members)


def _may_join(group: Group) -> bool:
    is_open = group.has_condition and not (group.model or group.in_repeat)
    return is_open and symptom(group.members[0].finding).kind in OF_MEMORY


def _go_together(a: Group, b: Group, run: RunCases) -> bool:
    if not (_may_join(a) and _may_join(b)) or a.members[0].case.operator != b.members[0].case.operator:
        return False
    if _functions(a.members) & _functions(b.members):
        return True
    fewer, more = sorted((a.failures, b.failures), key=len)
    clauses = striking_clauses([each.case for each in more], run)
    if not clauses:
        return not striking_clauses([each.case for each in fewer], run)
    columns = columns_of([each.case for each in fewer])
    share = _share_inside([each for each in clauses if each.holds(columns).all()], len(more), run)
    return share <= MOST_COMMON and -len(fewer) * log(share) >= LEAST_EVIDENCE


def _functions(failures: Sequence[Failure]) -> set[str]:
    return {each.finding.crash.function for each in failures if each.finding.crash} - {""}


def _share_inside(clauses: Sequence[Clause], failing: int, run: RunCases) -> float:
    return (failing + int(hold(clauses, run.columns).sum())) / (failing + len(run.passing))
