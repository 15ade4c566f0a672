"""Who is fastest on each job, and by how much."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from statistics import geometric_mean
from typing import NamedTuple

from msgspec.structs import replace

from .groups import job_of, layout_of
from .records import NAMED, BenchResults, Measurement, Timing


class Contest(NamedTuple):
    """Right results of one job, the fastest first."""

    entries: list[Measurement]

    @property
    def fastest(self) -> Measurement:
        return self.entries[0]

    @property
    def rivals(self) -> list[tuple[Measurement, float]]:
        """The others, each with how many times as long it takes."""
        return [(each, each.seconds.value / self.fastest.seconds.value) for each in self.entries[1:]]

    def is_ahead_of(self, rival: Measurement) -> bool:
        """Whether the fastest's interval lies below the rival's. With one round, the times alone decide."""
        # The ratios of one group come from the same turns, so the machine's drift cancels in them.
        is_paired = rival.group == self.fastest.group
        ours, theirs = ((is_paired and each.ratio) or each.seconds for each in (self.fastest, rival))
        return (ours.high or ours.value) < (theirs.low or theirs.value)


class Score(NamedTuple):
    """How one backend or profile did in the contests that it was in."""

    name: str
    entered: int
    wins: int
    # Where it won: how many times as fast as the next it is, in geometric mean.
    lead: float | None


class Standings(NamedTuple):
    contests: list[Contest]
    # The most wins first.
    scores: list[Score]
    # How many contests nobody clearly won.
    close: int
    # The right results of named profiles that had no rival.
    without_rival: list[Measurement]

    @property
    def mixes_specs(self) -> bool:
        return any(len({entry.meaning for entry in each.entries}) > 1 for each in self.contests)

    @property
    def mixes_layouts(self) -> bool:
        return any(len(layouts_of(each.entries)) > 1 for each in self.contests)

    @property
    def leaders(self) -> list[Score]:
        return [each for each in self.scores if each.wins and each.wins == self.scores[0].wins]


def by_job(timing: Timing) -> list[list[Measurement]]:
    """Return the measurements of each job, whatever their Specs, the fastest first.

    Profiles that each did a job in one layout of their own are put together.
    """
    jobs = []
    for job in _grouped(timing.measurements, lambda each: replace(job_of(each.case), layout="")):
        profiles = _grouped([each for each in job if each.role == NAMED], lambda each: each.profile)
        has_several = any(len(layouts_of(each)) > 1 for each in profiles)
        jobs += _grouped(job, lambda each: job_of(each.case)) if has_several else [job]
    return [sorted(job, key=lambda each: each.seconds.value) for job in jobs]


def layouts_of(measured: Sequence[Measurement]) -> list[str]:
    return sorted({layout_of(each.case) for each in measured})


def _grouped(
    measured: Sequence[Measurement], key: Callable[[Measurement], Hashable]
) -> list[list[Measurement]]:
    groups: dict[Hashable, list[Measurement]] = defaultdict(list)
    for each in measured:
        groups[key(each)].append(each)
    return list(groups.values())


def standings(results: BenchResults) -> Standings:
    """Set the named profiles against each other on each job.

    Where libraries bring many profiles, nearest would win every job. So each Spec that two of them share has
    its own contest, to which each library sends its fastest profile.
    """
    jobs = [[each for each in job if each.role == NAMED and each.rank] for job in by_job(results.timing)]
    profiles = {each.profile: each.profile for job in jobs for each in job}
    backends = {each.name: each.backend for each in results.profiles if each.name in profiles}
    if len(set(backends.values())) < len(profiles):
        by_spec = (field for job in jobs for field in _grouped(job, lambda each: each.meaning))
        if shared := [field for field in by_spec if len(_best(field, backends)) > 1]:
            return _scored(jobs, shared, backends)
    return _scored(jobs, [job for job in jobs if len(job) > 1], profiles)


def _best(field: Sequence[Measurement], teams: Mapping[str, str]) -> list[Measurement]:
    best: dict[str, Measurement] = {}
    for each in field:
        best.setdefault(teams[each.profile], each)
    return list(best.values())


def _scored(
    jobs: Sequence[Sequence[Measurement]], fields: Sequence[Sequence[Measurement]], teams: Mapping[str, str]
) -> Standings:
    """Hold a contest in each field. `teams` has the name under which each profile scores."""
    contests = [Contest(_best(field, teams)) for field in fields]
    had_rivals = {(each.profile, each.id) for field in fields for each in field}
    entries = [entry.profile for contest in contests for entry in contest.entries]
    leads: dict[str, list[float]] = defaultdict(list)
    for contest in contests:
        next_fastest, lead = contest.rivals[0]
        if contest.is_ahead_of(next_fastest):
            leads[teams[contest.fastest.profile]].append(lead)
    scores = [
        Score(name, entered, len(leads[name]), geometric_mean(leads[name]) if leads[name] else None)
        for name, entered in Counter(teams[profile] for profile in entries).items()
    ]
    return Standings(
        contests,
        sorted(scores, key=lambda each: -each.wins),
        close=len(contests) - sum(each.wins for each in scores),
        without_rival=[each for job in jobs for each in job if (each.profile, each.id) not in had_rivals],
    )
