"""How often `bench --baseline` is right, beside pytest-benchmark's rule and asv's. Needs both installed.

`record` times identical code against itself. `replay` draws runs from those rounds, with and without a
slowdown added. `measure` does both. `live` runs the whole command on functions that really are slower.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import count, cycle
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from resizecheck.conformance.plan.config import Config
from resizecheck.conformance.plan.planning import Request
from resizecheck.conformance.plan.targets import FunctionOptions
from resizecheck.conformance.run.loop import run_plan
from resizecheck.timing import verdicts
from resizecheck.timing.estimates import Turns, paired_round
from resizecheck.timing.groups import groups_of
from resizecheck.timing.pairs import compared_pairs
from resizecheck.timing.planning import BenchOptions, plan_bench
from resizecheck.timing.sampling import Round, RoundPlan
from resizecheck.timing.schedule import FOLLOW_UP, LONG, SHORT, Schedule

SLOWED = Path(__file__).with_name("slowed.py")
LIBRARIES = {"opencv": ("opencv.linear", ()), "pillow": ("pillow.bilinear", (3,))}
THRESHOLD = 0.05
LENGTHS = {"short": SHORT, "long": LONG, "follow-up": FOLLOW_UP}
RECORDED_IN_TURN = ("long", *["short"] * 3, "follow-up", *["short"] * 3)
# What judging takes before the first round.
JUDGING_SECONDS = 2.0
library = click.option("--library", type=click.Choice(list(LIBRARIES)), default="opencv")


class Scenario(NamedTuple):
    """The mean time rises by `share`. With a `period`, all of that falls on one call in so many."""

    share: float = 0.0
    period: int = 0
    is_one_case: bool = False
    budget: float | None = None


# Each name, less any "_in_1s", is that of a function in slowed.py too.
SCENARIOS = {
    "identical": Scenario(),
    "identical_in_1s": Scenario(budget=1),
    "all_by_5": Scenario(0.05),
    "all_by_5_in_1s": Scenario(0.05, budget=1),
    "one_by_20": Scenario(0.2, is_one_case=True),
    "every_tenth": Scenario(0.2, period=10),
    "one_every_hundredth": Scenario(0.2, period=100, is_one_case=True),
}


@click.group(help=__doc__)
def main():
    pass


@main.command()
@click.argument("file", type=Path)
@click.option("--seconds", default=120)
@library
def record(file, seconds, library):
    file.write_text(json.dumps(recorded_rounds(library, seconds)))


@main.command()
@click.argument("files", type=Path, nargs=-1, required=True)
@click.option("--runs", default=200, help="For each file and scenario.")
def replay(files, runs):
    print_alarms([json.loads(file.read_text()) for file in files], runs)


@main.command()
@click.option("--seconds", default=110, help="For each library.")
@click.option("--runs", default=200, help="For each library and scenario.")
def measure(seconds, runs):
    print_alarms([recorded_rounds(library, seconds) for library in LIBRARIES], runs)


def recorded_rounds(library, seconds):
    name = f"{SLOWED}:{library}.identical"
    like, channels = LIBRARIES[library]
    request = Request(backends=(name,), function=FunctionOptions(like, channels=channels))
    bench = plan_bench(request, Config(Path()), BenchOptions(baseline=f"{SLOWED}:{library}.baseline"))
    groups = groups_of(run_plan(bench.plan), is_comparison=True)
    long_seconds = Schedule(THRESHOLD, None, 1).long_seconds
    rounds, end = {kind: [] for kind in LENGTHS}, time.perf_counter() + seconds
    for number, kind in enumerate(cycle(RECORDED_IN_TURN)):
        start = time.perf_counter()
        if start > end and len(rounds["long"]) > 1:
            break
        plan = RoundPlan([(group, LENGTHS[kind]) for group in groups], long_seconds, with_reference=False)
        Round(number, plan).run(None, 1)
        (pairs,) = compared_pairs(groups)
        cases = [(new.rounds[number], old.rounds[number]) for new, old in pairs]
        rounds[kind].append({"seconds": time.perf_counter() - start, "cases": cases})
    return rounds


def slowed(new, old, scenario, length):
    """Add a slowdown to one round of one case. Fewer turns then fit into its time."""
    seconds, with_warm_up = np.array(new.seconds), np.array(new.with_warm_up)
    calls_a_turn = new.calls // len(seconds)
    if scenario.period:
        calls_made = random.randrange(scenario.period) + calls_a_turn * np.arange(len(seconds) + 1)
        stalls = np.diff(calls_made // scenario.period)
        added = stalls * scenario.share * scenario.period * np.median(seconds) / calls_a_turn
    else:
        added = scenario.share * seconds
    both = with_warm_up + old.with_warm_up
    kept = np.searchsorted(np.cumsum(both + added), both.sum()) + 1
    kept = min(max(kept, 2, -(-length.calls // calls_a_turn)), len(seconds))
    new = new._replace(seconds=seconds + added, with_warm_up=with_warm_up + added)
    return [
        each._replace(
            seconds=list(each.seconds[:kept]),
            with_warm_up=list(each.with_warm_up[:kept]),
            calls=kept * calls_a_turn,
        )
        for each in (new, old)
    ]


def shuffled_again_and_again(rounds):
    while True:
        yield from random.sample(rounds, len(rounds))


def replayed_run(recording, scenario, planted):
    """Follow the real schedule through recorded rounds. Return each case's samples and rounds."""
    pools = {LENGTHS[kind]: shuffled_again_and_again(rounds) for kind, rounds in recording.items()}
    cases = range(len(recording["short"][0]["cases"]))
    short_seconds = np.median([each["seconds"] for each in recording["short"]])
    schedule, elapsed = Schedule(THRESHOLD, scenario.budget, 1), JUDGING_SECONDS
    samples, paired = [[] for _ in cases], [[] for _ in cases]
    # With a small budget the first round is hardly longer than the others.
    chosen = {(0, case): SHORT if scenario.budget else LONG for case in cases}
    for number in count():
        # A follow-up may be planned longer than those that were recorded.
        chosen = {place: FOLLOW_UP if each.is_follow_up else each for place, each in chosen.items()}
        drawn = {length: next(pools[length]) for length in dict.fromkeys(chosen.values())}
        for (_, case), length in chosen.items():
            new, old = (Turns(*side) for side in drawn[length]["cases"][case])
            if scenario.share and (case == planted or not scenario.is_one_case):
                new, old = slowed(new, old, scenario, length)
            samples[case].append((new, old))
            paired[case].append(paired_round(number, new, old))
            elapsed += drawn[length]["seconds"] / len(cases)
        if not (chosen := schedule.next_round([paired], elapsed, short_seconds)):
            break
    return samples, paired


def failing_cases(paired):
    """Return the cases that fail the run, with None for the whole, and the verdict."""
    (decided,) = verdicts.decide([paired], THRESHOLD)
    named = {None: decided.whole, **dict(enumerate(decided.cases))}
    failing = {
        case
        for case, each in named.items()
        if each.verdict == "slower" or (each.verdict == "inconclusive" and each.ratio.value > 1 + THRESHOLD)
    }
    return failing, verdicts.overall([decided])


def pytest_benchmark(expression):
    from pytest_benchmark.utils import parse_compare_fail

    check = parse_compare_fail(expression)
    statistic = expression.partition(":")[0]
    return lambda new, old: check.fails(*({statistic: getattr(np, statistic)(each)} for each in (new, old)))


def asv(new, old):
    from asv.commands.compare import _is_result_better
    from asv_runner.statistics import compute_stats

    # It takes about ten samples a round, and its test is slow on many more.
    new, old = (random.sample(list(each), min(len(each), 10)) for each in (new, old))
    if np.median(new) <= 1.1 * np.median(old):  # it would say no as well, but slowly
        return False
    (new_time, new_stats), (old_time, old_stats) = compute_stats(new, 1), compute_stats(old, 1)
    return _is_result_better(old_time, new_time, (old_stats, old), (new_stats, new), 1.1)


def peers_alarms(recording, samples, rules):
    """Those tools time one side and then the other, so the baseline's samples come from another round."""
    other_rounds = (each["cases"] for each in shuffled_again_and_again(recording["long"]))
    ours = samples[0][0][1].first_seconds
    olds = next(cases for cases in other_rounds if Turns(*cases[0][1]).first_seconds != ours)
    sides = [
        (rounds[0][0].seconds, Turns(*old).seconds) for rounds, (_, old) in zip(samples, olds, strict=True)
    ]
    return {name: {case for case, both in enumerate(sides) if rule(*both)} for name, rule in rules.items()}


def print_alarms(recordings, runs):
    expressions = ("median:5%", "min:5%", "mean:5%")
    rules = {f"pytest-benchmark, `{each}`": pytest_benchmark(each) for each in expressions} | {"asv": asv}
    counts = Counter()
    random.seed(1)
    for recording in recordings:
        for name, scenario in list(SCENARIOS.items()) * runs:
            planted = random.randrange(len(recording["short"][0]["cases"]))
            samples, paired = replayed_run(recording, scenario, planted)
            failing, verdict = failing_cases(paired)
            alarms = {"`bench --baseline`": failing}
            if not scenario.budget:
                alarms |= peers_alarms(recording, samples, rules)
            for rule, cases in alarms.items():
                counts[rule, name] += planted in cases if scenario.is_one_case else bool(cases)
            counts["inconclusive, and passed", name] += verdict == "inconclusive" and not failing
    rounds = [{kind: len(listed) for kind, listed in each.items()} for each in recordings]
    print(f"Alarms in {runs * len(recordings)} runs each, from these rounds: {rounds}")
    print(f"| Rule | {' | '.join(SCENARIOS)} |")
    for rule in dict.fromkeys(rule for rule, _ in counts):
        print(f"| {rule} | {' | '.join(str(counts.get((rule, name), '')) for name in SCENARIOS)} |")


@main.command()
@click.option("--runs", default=10)
@click.option("--scenario", "names", type=click.Choice(list(SCENARIOS)), multiple=True)
@library
def live(runs, names, library):
    like, channels = LIBRARIES[library]
    counts, seconds = Counter(), []
    with tempfile.TemporaryDirectory() as out:
        for name in list(names or SCENARIOS) * runs:
            scenario = SCENARIOS[name]
            new, old = (f"{SLOWED}:{library}.{each}" for each in (name.removesuffix("_in_1s"), "baseline"))
            command = ["bench", new, "--baseline", old, "--like", like, "--no-history", "--out", out]
            if channels:
                command += ["--channels", ",".join(map(str, channels))]
            if scenario.budget:
                command += ["--budget", str(scenario.budget)]
            start = time.perf_counter()
            status = subprocess.run([sys.executable, "-m", "resizecheck", *command], capture_output=True)
            seconds.append(time.perf_counter() - start)
            check = json.loads(Path(out, "results.json").read_text())["timing"]["gate"]
            named = [each["id"].partition("/")[0] for each in check["changes"] if each["verdict"] == "slower"]
            outcome = f"{check['verdict']}, exit {status.returncode}"
            if scenario.is_one_case and "thumbnail" not in named:
                outcome += ", not named"
            counts[name, outcome] += 1
    for (name, outcome), times in sorted(counts.items()):
        print(f"{name}: {outcome} in {times} of {runs}")
    print(f"Seconds a run: median {np.median(seconds):.1f}, most {max(seconds):.1f}")


if __name__ == "__main__":
    main()
