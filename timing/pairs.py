"""Which call of the baseline each new call is compared with, and why some are compared with none."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .estimates import PairedRound, paired_round
from .groups import TimedCall, TimingGroup
from .records import BASELINE, BASELINE_PREFIX, NAMED, Omission


class Pair(NamedTuple):
    new: TimedCall
    old: TimedCall

    def rounds(self) -> list[PairedRound]:
        theirs = self.old.rounds
        return [paired_round(n, turns, theirs[n]) for n, turns in self.new.rounds.items() if n in theirs]


def compared_pairs(groups: Sequence[TimingGroup]) -> list[list[Pair]]:
    """Return the pairs that have been timed, in one list for each two profiles."""
    by_names: dict[tuple[str, str], list[Pair]] = {}
    for group in groups:
        for new, old in pairs_in(group):
            if new.rounds.keys() & old.rounds.keys():
                by_names.setdefault((new.name, old.name), []).append(Pair(new, old))
    return list(by_names.values())


def pairs_in(group: TimingGroup) -> Iterator[Pair]:
    """Yield the pairs of which both sides can be timed."""
    for new in group.timed(NAMED):
        old = _baseline_of(new, group)
        if old and not old.obstacle:
            yield Pair(new, old)


def _baseline_of(new: TimedCall, group: TimingGroup) -> TimedCall | None:
    """Prefer the profile of the same name, and then the very same case."""
    return max(
        (each for each in group.calls if each.role == BASELINE),
        key=lambda old: (_short_name(old) == _short_name(new), old.case == new.case, not old.obstacle),
        default=None,
    )


def _short_name(call: TimedCall) -> str:
    return call.name.removeprefix(call.chunk.backend.name)


def omissions(groups: Sequence[TimingGroup]) -> Iterator[Omission]:
    """Yield each case that one side has, and that was not compared."""
    for group in groups:
        named = [each for each in group.calls if each.role == NAMED]
        for new in named:
            old = _baseline_of(new, group)
            if new.obstacle:
                yield Omission(new.name, new.case.id, "new", new.obstacle)
            elif old is None:
                yield Omission(new.name, new.case.id, "baseline", "lacks")
            elif old.obstacle:
                yield Omission(new.name, new.case.id, "baseline", old.obstacle)
            elif not new.rounds:
                yield Omission(new.name, new.case.id, "new", "stopped")
        if not named:
            for old in (each for each in group.calls if each.role == BASELINE):
                yield Omission(old.name.removeprefix(BASELINE_PREFIX), old.case.id, "new", "lacks")
