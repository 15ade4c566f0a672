"""How often `bench --baseline` is right, beside pytest-benchmark's rule and asv's. Needs both installed.

`record` times identical code against itself. `replay` draws runs from those rounds, with and without a
slowdown multiplied in. `live` runs the whole command on functions that really are slower.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import click
import numpy as np
from resizecheck.conformance.plan.config import Config
from resizecheck.conformance.plan.planning import Request
from resizecheck.conformance.plan.targets import FunctionOptions
from resizecheck.timing import bench, measuring, sampling, verdicts

SLOWED = Path(__file__).with_name("slowed.py")
LIBRARIES = {"opencv": ("opencv.linear", ()), "pillow": ("pillow.bilinear", (3,))}
SCENARIOS = ("identical", "all_by_5", "one_by_20")
library = click.option("--library", type=click.Choice(list(LIBRARIES)), default="opencv")


@contextmanager
def other_cores_busy():
    spin = [sys.executable, "-c", "import os; os.nice(19)\nwhile True: pass"]
    spinners = [subprocess.Popen(spin) for _ in range(os.cpu_count() - 1)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()


@click.group(help=__doc__)
def main():
    pass


@main.command()
@click.argument("file", type=Path)
@click.option("--rounds", default=150)
@library
def record(file, rounds, library):
    name, (like, channels) = f"{SLOWED}:{library}.identical", LIBRARIES[library]
    request = Request(backends=(name,), function=FunctionOptions(like, channels=channels))
    _, heats = bench.judged_heats(bench.prepare(request, Config(Path()), bench.BenchOptions(baseline=name)))
    start = time.perf_counter()
    with other_cores_busy():
        for _ in range(rounds):
            sampling.run_round(heats, bench.GATE_SECONDS, None, 1)
    (pairs,) = measuring.pairs_of(heats).values()
    seconds = (time.perf_counter() - start) / rounds
    file.write_text(json.dumps({"seconds": seconds, "cases": [[a.samples, b.samples] for a, b in pairs]}))


def ours(table, most_rounds):
    """The slower cases, with None for the whole; the verdict; and the rounds that it took."""
    enough = (n for n in range(1, most_rounds) if verdicts.is_clear([table[:, :n]], 0.05))
    rounds = next(enough, most_rounds)
    decisions = verdicts.decide([table[:, :rounds]], 0.05)
    named = zip([None, *range(len(table))], decisions[0], strict=True)
    return {case for case, each in named if each.verdict == "slower"}, verdicts.overall(decisions), rounds


def pytest_benchmark(expression):
    from pytest_benchmark.utils import parse_compare_fail

    check = parse_compare_fail(expression)
    return lambda new, old: check.fails(*({"min": s.min(), "median": np.median(s)} for s in (new, old)))


def asv(new, old):
    from asv.commands.compare import _is_result_better
    from asv_runner.statistics import compute_stats

    # It takes about ten samples a round, and its test is slow on many more.
    new, old = (random.sample(list(each), min(len(each), 20)) for each in (new, old))
    if np.median(new) <= 1.1 * np.median(old):  # it would say no as well, but slowly
        return False
    (new_time, new_stats), (old_time, old_stats) = compute_stats(new, 1), compute_stats(old, 1)
    return _is_result_better(old_time, new_time, (old_stats, old), (new_stats, new), 1.1)


@main.command()
@click.argument("file", type=Path)
@click.option("--runs", default=1000)
def replay(file, runs):
    recorded = json.loads(file.read_text())
    cases, most_rounds = recorded["cases"], int((bench.DEFAULT_BUDGET - 2) / recorded["seconds"])
    table = np.array([verdicts.paired(new, old) for new, old in cases])
    rules = {f"pytest-benchmark {each}": pytest_benchmark(each) for each in ("median:5%", "min:5%")} | {
        "asv": asv
    }
    counts, lengths = Counter(), []
    random.seed(1)
    for scenario in SCENARIOS * runs:
        chosen = random.sample(range(table.shape[1] - 1), most_rounds)
        planted = random.randrange(len(cases))
        factors = np.full(len(cases), 1.05 if scenario == "all_by_5" else 1.0)
        factors[planted] *= 1.2 if scenario == "one_by_20" else 1
        slower, verdict, rounds = ours(table[:, chosen] + np.log(factors)[:, None], most_rounds)
        found = {"resizecheck": slower}
        lengths.append(rounds)
        counts["resizecheck, inconclusive", scenario] += verdict == "inconclusive"
        # In turns: all the samples that our rule had. One after the other: as those tools collect them.
        schedules = {"in turns": (chosen[:rounds],) * 2, "one after the other": ([chosen[0] + 1], chosen[:1])}
        for schedule, sides in schedules.items():
            pooled = [
                [np.concatenate([s[r] for r in taken]) for s, taken in zip(c, sides, strict=True)]
                for c in cases
            ]
            for name, rule in rules.items():
                slower = {n for n, (new, old) in enumerate(pooled) if rule(new * factors[n], old)}
                found[f"{name}, {schedule}"] = slower
        for name, slower in found.items():
            counts[name, scenario] += planted in slower if scenario == "one_by_20" else bool(slower)
    print(f"Alarms in {runs} runs each, from {table.shape[1]} rounds of {recorded['seconds']:.2f} s")
    print(f"{'':<52}" + "".join(f"{scenario:>12}" for scenario in SCENARIOS))
    for name in dict.fromkeys(name for name, _ in counts):
        print(f"{name:<52}" + "".join(f"{counts[name, scenario]:>12}" for scenario in SCENARIOS))
    print(f"Rounds a run: median {np.median(lengths):.0f}, most {max(lengths)}")


@main.command()
@click.option("--runs", default=10)
@library
def live(runs, library):
    like, channels = LIBRARIES[library]
    counts, seconds = Counter(), []
    with other_cores_busy(), tempfile.TemporaryDirectory() as out:
        for scenario in SCENARIOS * runs:
            names = [f"{SLOWED}:{library}.{scenario}", "--baseline", f"{SLOWED}:{library}.identical"]
            options = [
                "--like",
                like,
                "--channels",
                ",".join(map(str, channels)),
                "--no-history",
                "--out",
                out,
            ]
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "resizecheck", "bench", *names, *options], capture_output=True
            )
            seconds.append(time.perf_counter() - start)
            gate = json.loads(Path(out, "results.json").read_text())["timing"]["gate"]
            named = [each["id"].partition("/")[0] for each in gate["changes"] if each["verdict"] == "slower"]
            is_unnamed = scenario == "one_by_20" and "thumbnail" not in named
            counts[scenario, gate["verdict"] + ", not named" * is_unnamed] += 1
    for (scenario, verdict), count in sorted(counts.items()):
        print(f"{scenario}: {verdict} in {count} of {runs}")
    print(f"Seconds a run: median {np.median(seconds):.1f}, most {max(seconds):.1f}")


if __name__ == "__main__":
    main()
