"""From the samples of the timed calls to the records of a bench."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from math import log, prod
from statistics import fmean, geometric_mean, median

from msgspec.structs import replace

from ..backends import catalog
from ..explain import specs
from . import verdicts
from .estimates import Estimate, estimate, median_ratio
from .groups import TimedCall, TimingGroup
from .pairs import Pair, compared_pairs, omissions
from .records import BASELINE, BASELINE_PREFIX, NAMED, REFERENCE, Change, Measurement, SpeedCheck, Summary

# What starting and judging add to any budget.
STARTING_SECONDS = 5


def measurements(groups: Sequence[TimingGroup]) -> Iterator[Measurement]:
    measured = ((group, [c for c in group.timed(NAMED, BASELINE, REFERENCE) if c.rounds]) for group in groups)
    kept = [(group, calls) for group, calls in measured if any(each.role == NAMED for each in calls)]
    for number, (group, calls) in enumerate(kept):
        reference = next(
            (c for c in reversed(calls) if c.role == REFERENCE or c.chunk.backend.name == catalog.REFERENCE),
            None,
        )
        # Within a round all met the same machine, so ratios order them better than times do.
        ratios = {each: _ratio(each, reference or calls[0]) for each in calls}
        order = sorted(calls, key=lambda each: (not each.is_ranked, ratios[each].mean))
        for rank, call in enumerate(order, 1):
            case, seconds = call.case, _median_time(call).interval()
            pixels = case.batch * max(prod(case.source), prod(case.size))
            yield Measurement(
                profile=call.name,
                role=call.role,
                group=number,
                meaning=specs.summary(group.spec),
                id=case.id,
                case=case,
                seconds=seconds,
                mean_seconds=_mean_seconds(call),
                first_seconds=median(each.first_seconds for each in call.rounds.values()),
                megapixels_per_second=pixels / seconds.value / 1e6,
                ratio=ratios[call].interval() if reference else None,
                peak_bytes=call.peak_bytes,
                error=call.error or 0.0,
                rank=rank if call.is_ranked else None,
                unranked=call.unranked,
                samples=[each.seconds for each in call.rounds.values()],
            )


def _ratio(call: TimedCall, other: TimedCall) -> Estimate:
    theirs = other.rounds
    return estimate([median_ratio(turns, theirs[n]) for n, turns in call.rounds.items() if n in theirs])


def _median_time(call: TimedCall) -> Estimate:
    return estimate([log(median(each.seconds)) for each in call.rounds.values()])


def _mean_seconds(call: TimedCall) -> float:
    rounds = call.rounds.values()
    return fmean([fmean(each.with_warm_up) for each in rounds], [each.calls for each in rounds])


def summaries(measured: Sequence[Measurement], key: Callable[[Measurement], str]) -> dict[str, list[Summary]]:
    """Sum up each profile's right results, apart for each value of `key`."""
    parts: dict[str, dict[str, list[Measurement]]] = defaultdict(lambda: defaultdict(list))
    for each in measured:
        if each.rank:
            parts[key(each)][each.profile].append(each)
    return {
        name: sorted(map(_summary, profiles.values()), key=lambda each: (each.ratio or 0, -each.fastest))
        for name, profiles in parts.items()
    }


def _summary(measured: Sequence[Measurement]) -> Summary:
    ratios = [each.ratio.value for each in measured if each.ratio]
    return Summary(
        profile=measured[0].profile,
        cases=len(measured),
        fastest=sum(each.rank == 1 for each in measured),
        ratio=geometric_mean(ratios) if ratios else None,
        worst_ratio=max(ratios, default=None),
        error=max(each.error for each in measured),
        uint8_error=max((each.error for each in measured if each.case.dtype == "uint8"), default=None),
    )


def speed_check(
    groups: Sequence[TimingGroup], threshold: float, strict: bool, seconds: float
) -> SpeedCheck | None:
    """Compare the two sides, if any case has been timed on both. `seconds` is how long that took."""
    pairs = compared_pairs(groups)
    if not pairs:
        return None
    profiles = [[pair.rounds() for pair in listed] for listed in pairs]
    decided = verdicts.decide(profiles, threshold)
    changes = []
    for listed, (whole, cases) in zip(pairs, decided, strict=True):
        names = listed[0].new.name, listed[0].old.name.removeprefix(BASELINE_PREFIX)
        changes.append(Change(*names, "", whole.ratio, whole.verdict, whole.statistic, grounds=whole.grounds))
        for pair, case in zip(listed, cases, strict=True):
            change = Change(*names, pair.new.case.id, case.ratio, case.verdict, case.statistic)
            new, old = _times(pair, case)
            changes.append(replace(change, seconds=new, baseline_seconds=old, grounds=case.grounds))
    verdict = verdicts.overall(decided)
    times_as_long = verdicts.more_needed(profiles, threshold) if verdict == "inconclusive" else None
    return SpeedCheck(
        verdict=verdict,
        threshold=threshold,
        strict=strict,
        changes=changes,
        not_compared=list(omissions(groups)),
        fewest_calls=min(max(each.calls for each in rounds) for cases in profiles for rounds in cases),
        budget_needed=float(f"{times_as_long * seconds + STARTING_SECONDS:.2g}") if times_as_long else None,
    )


def _times(pair: Pair, decision: verdicts.Decision) -> tuple[float, float]:
    if decision.statistic == "mean":
        return _mean_seconds(pair.new), _mean_seconds(pair.old)
    return _median_time(pair.new).interval().value, _median_time(pair.old).interval().value
