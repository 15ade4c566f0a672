"""Times `resize` side by side with that of another installation, and checks that the bytes are the same.

Exits with 1 if any result differs.
"""

import argparse
import hashlib
import itertools
import json
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

import numpy as np
from resize_cases import FAMILIES, Case, draw_cases
from resizecheck import resize
from resizecheck.reference import parse_layout


class Timing(NamedTuple):
    first: float  # the call that also plans
    repeated: float
    digest: str


def time_case(case: Case) -> Timing:
    shape = parse_layout(case.layout).shape(case.batch, case.channels, case.source)
    x = np.resize(np.random.default_rng(0).integers(0, 256, 1_000_003).astype(case.dtype), shape)
    seconds: list[float] = []
    while len(seconds) < 3 or sum(seconds) < 0.005:
        start = time.perf_counter()
        result = resize(x, case.size, spec=FAMILIES[case.family], layout=case.layout)
        seconds.append(time.perf_counter() - start)
    return Timing(seconds[0], min(seconds[1:]), hashlib.sha1(result).hexdigest())


def serve() -> None:
    for line in sys.stdin:
        print(json.dumps(time_case(Case(*json.loads(line)))), flush=True)


def ask(server: subprocess.Popen[str], case: Case) -> Timing:
    assert server.stdin
    assert server.stdout
    print(json.dumps(case), file=server.stdin, flush=True)
    return Timing(*json.loads(server.stdout.readline()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="a Python that has the other resizecheck")
    parser.add_argument("--cases", type=int, default=150)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=4)
    options = parser.parse_args()
    ours, theirs = (
        subprocess.Popen(
            [python, __file__, "--serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        for python in (sys.executable, options.python)
    )
    cases = draw_cases(options.seed, ["uint8", "uint16", "float32", "float64"])
    first, repeated, differing = [], [], []
    with ours, theirs:
        for number, case in enumerate(itertools.islice(cases, options.cases)):
            timings: dict[subprocess.Popen[str], list[Timing]] = {ours: [], theirs: []}
            for turn in range(options.rounds):
                for server in (ours, theirs) if (number + turn) % 2 else (theirs, ours):
                    timings[server].append(ask(server, case))
            least = {server: min(each.repeated for each in timings[server]) for server in timings}
            first.append(timings[ours][0].first / timings[theirs][0].first)
            repeated.append(least[ours] / least[theirs])
            if timings[ours][0].digest != timings[theirs][0].digest:
                differing.append(case)
    print(f"Our time over theirs, on {len(first)} cases:")
    for label, ratios in [("first call", first), ("repeated call", repeated)]:
        low, *_, high = statistics.quantiles(ratios, n=10)
        mean = statistics.geometric_mean(ratios)
        print(f"{label:>15}  geometric mean {mean:.3f}, 10th to 90th percentile {low:.3f} to {high:.3f}")
    print(f"Results that differ: {len(differing)}", *differing, sep="\n")
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(serve() if sys.argv[1:] == ["--serve"] else main())
