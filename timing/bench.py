"""A whole bench: given the verdicts on the outputs, time rounds until the answer is clear."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from importlib.metadata import version

from msgspec.structs import asdict, replace

from ..backends.provenance import Side, refuse_same_code
from ..conformance.run.loop import Run
from ..reference import InputError
from . import measuring, verdicts
from .groups import TimingGroup, groups_of
from .late_failures import with_late_failure
from .machine import commit_of, this_machine
from .pairs import compared_pairs, pairs_in
from .planning import BenchPlan
from .records import BASELINE_PREFIX, NAMED, REFERENCE, BenchResults, Timing
from .sampling import Round, RoundPlan
from .schedule import DEFAULT_BUDGET, LONG, SHORT, Length, Schedule
from .workers import CallFailed

# Without a baseline: the least rounds unless a budget is given, the most, and their length.
PLAIN_LEAST_ROUNDS, PLAIN_MOST_ROUNDS = 3, 6
PLAIN_LENGTH = Length(0.015)


def run_bench(bench: BenchPlan, run: Run, advance: Callable[[str], None] = lambda _: None) -> BenchResults:
    """Time what `run` has judged right. On Ctrl-C, the results hold the rounds that had finished."""
    session = _Session(bench, run)
    try:
        while (plan := session.next_round()).groups:
            advance(f"round {session.rounds + 1}")
            session.run_round(plan)
    except KeyboardInterrupt:
        return session.results(is_interrupted=True)
    return session.results()


class _Session:
    """A bench that is under way."""

    def __init__(self, bench: BenchPlan, run: Run) -> None:
        self._bench, self._judged = bench, run.results
        self._start = time.perf_counter() - run.results.seconds
        is_judged = not run.results.error and run.results.stopped in ("", "selected-cases")
        self._groups = groups_of(run, bench.is_comparison, bench.unjudged) if is_judged else []
        profiles = {new.name for group in self._groups for new, _ in pairs_in(group)}
        self._schedule = Schedule(bench.threshold, bench.budget, max(len(profiles), 1))
        self.rounds = 0
        # How long a short round of every case takes.
        self._round_seconds = 0.0

    @property
    def _elapsed(self) -> float:
        return time.perf_counter() - self._start

    def next_round(self) -> RoundPlan:
        """Plan the next round. It has no groups if there have been enough."""
        groups = [group for group in self._groups if group.timed(NAMED)]
        if not self._bench.is_comparison:
            return RoundPlan([(group, PLAIN_LENGTH) for group in groups if self._wants_plain_round()])
        if self.rounds:
            return self._further_round(groups)
        lengths = [(group, LONG if any(pairs_in(group)) else SHORT) for group in groups]
        if not any(length == LONG for _, length in lengths):
            return RoundPlan([])
        return RoundPlan(lengths, self._schedule.long_seconds)

    def _wants_plain_round(self) -> bool:
        budget = self._bench.budget
        if self._elapsed + self._round_seconds <= (budget or DEFAULT_BUDGET):
            return self.rounds < PLAIN_MOST_ROUNDS
        return self.rounds < (1 if budget else PLAIN_LEAST_ROUNDS)

    def _further_round(self, groups: list[TimingGroup]) -> RoundPlan:
        pairs = compared_pairs(groups)
        if not pairs:
            return RoundPlan([])
        profiles = [[pair.rounds() for pair in listed] for listed in pairs]
        chosen = self._schedule.next_round(profiles, self._elapsed, self._round_seconds)
        by_call = {pairs[profile][case].new: length for (profile, case), length in chosen.items()}
        lengths = []
        for group in groups:
            if wanted := [by_call[call] for call in group.calls if call in by_call]:
                lengths.append((group, max(wanted)))
        with_reference = self.rounds < verdicts.LEAST_ROUNDS and not self._schedule.is_in_overtime
        return RoundPlan(lengths, self._schedule.long_seconds, with_reference)

    def run_round(self, plan: RoundPlan) -> None:
        """A call that goes wrong is counted as failed, and the round is left to be planned again."""
        this_round = Round(self.rounds, plan)
        try:
            self._round_seconds = this_round.run(self._bench.plan.timeout, self._bench.threads)
        except CallFailed as failed:
            if failed.call.role == REFERENCE:
                raise InputError(
                    f"reference failed on {failed.call.case.id}: {failed}\n"
                    "Leave that case out with --case, or raise --timeout."
                ) from None
            failed.call.obstacle = "fails"
            self._judged = with_late_failure(self._judged, failed)
        else:
            self._check_code(this_round.loaded)
            self.rounds += 1

    def _check_code(self, loaded: dict[str, Side]) -> None:
        """Refuse to time other code than was judged, or a baseline that turns out to be the new code."""
        for record in self._judged.profiles:
            files = loaded[record.name].code.files if record.name in loaded else {}
            for name, digest in files.items():
                if record.code.get(name, digest) != digest:
                    raise InputError(f"{name} changed while the run was going on. Run it again.")
        for (new, old), *_ in compared_pairs(self._groups):
            if new.name in loaded and old.name in loaded:
                declared = replace(old.chunk.profile, name=old.name.removeprefix(BASELINE_PREFIX))
                refuse_same_code(loaded[new.name], loaded[old.name]._replace(profile=declared), "baseline")

    def results(self, is_interrupted: bool = False) -> BenchResults:
        bench, judged, seconds = self._bench, self._judged, round(self._elapsed, 3)
        measured = list(measuring.measurements(self._groups))
        timing = Timing(
            time=datetime.now(UTC).isoformat(timespec="microseconds"),
            commit=bench.commit or commit_of(bench.config.folder),
            machine=this_machine(),
            resizecheck=version("resizecheck"),
            threads=bench.threads,
            rounds=self.rounds,
            measurements=measured,
            by_meaning=measuring.summaries(measured, lambda each: each.meaning),
            by_dtype=measuring.summaries(measured, lambda each: each.case.dtype),
            speed_check=measuring.speed_check(self._groups, bench.threshold, bench.strict, seconds),
        )
        # An entry is not stale for missing these few cases, or for passing in the baseline.
        known = [replace(each, should_match=False, idle="", passing=()) for each in judged.known]
        judged = replace(judged, seconds=seconds, known=known)
        if is_interrupted:
            judged = replace(judged, stopped="interrupted")
        if not judged.exit_status and bench.is_comparison and not timing.speed_check:
            judged = replace(
                judged,
                aborted="nothing was compared: on no case do both sides give a result. "
                "Try other cases with --matrix, --dtype or --layout.",
            )
        elif not judged.exit_status and not measured:
            judged = replace(
                judged,
                aborted="nothing was timed: no case gives a result. "
                "Try others with --matrix, --dtype or --layout.",
            )
        return BenchResults(**asdict(judged), timing=timing)
