"""Times `resizecheck.resize` against zimg, libyuv and swscale. docs/performance.md explains the method."""

import argparse
import itertools
import os
import random
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from resize_cases import FAMILIES
from resize_overhead import fill_caches
from resize_scalers import SCALERS, Array, Contender, Job
from resize_timing import best_times, seconds
from resizecheck.reference import Spec, instruction_set
from resizecheck.resizing import oracle, resize

MEASURES = {
    "plain": "plans built beforehand",
    "cold": "a new size on every call, against each peer's own cold call",
    "window": "a window that starts and ends between pixels",
    "light": "RGB in linear light",
    "10-bit": "10-bit planes",
    "spline": "the kernel spline36",
}
SPECS = {**FAMILIES, "spline36-aa": Spec(kernel="spline36", antialias=True, edge="renormalize")}
ANTIALIASED = ("linear-aa", "cubic-aa", "lanczos-aa")
DTYPES = ("uint8", "uint16", "float32")
UHD, FULL_HD, HD, QUARTER_HD, SD = (2160, 3840), (1080, 1920), (720, 1280), (540, 960), (360, 640)
VIDEO_SIZES = [
    *((UHD, size) for size in (FULL_HD, HD)),
    *((FULL_HD, size) for size in (HD, QUARTER_HD, SD, (224, 224), UHD)),
    *((source, FULL_HD) for source in (HD, QUARTER_HD)),
]
COLD_CALLS = 15

Sizes = tuple[tuple[int, int], tuple[int, int]]


class Timing(NamedTuple):
    name: str
    seconds: float
    error: float  # the largest, in 255ths of full scale


class Row(NamedTuple):
    job: Job
    ours: Timing
    peers: list[Timing]  # fastest first
    repeat: float  # our time for a size that has been seen

    @property
    def speedup(self) -> float:
        return self.peers[0].seconds / self.ours.seconds

    def __str__(self) -> str:
        timings = (f"{t.name} {t.seconds * 1e6:.0f} us ±{t.error:.2g}" for t in (self.ours, *self.peers))
        return f"{self.speedup:5.2f}x  {self.job!s:<56} {', '.join(timings)}"


def draw_sizes(rng: random.Random) -> Sizes:
    lengths, factors = rng.choice([((500, 2000), (0.12, 0.9))] * 2 + [((200, 700), (1.1, 3))])
    height, width, factor = rng.randint(*lengths), rng.randint(*lengths), rng.uniform(*factors)
    return (height, width), (round(height * factor), round(width * factor))


def draw_crop(rng: random.Random) -> Sizes:
    return (rng.randint(250, 500), rng.randint(250, 500)), (224, 224)


def draw_jobs(measure: str, rng: random.Random) -> Iterator[Job]:
    """Every combination, in random order, again and again. Half have video sizes, and half new ones."""
    families = {"spline": ["spline36-aa"]}.get(measure, ["linear", "area", *ANTIALIASED])
    dtypes = {"10-bit": ["uint16"]}.get(measure, DTYPES)
    channels = {"light": [3], "10-bit": [1]}.get(measure, [1, 4])
    combinations = list(itertools.product(families, dtypes, channels, (True, False)))
    while True:
        rng.shuffle(combinations)
        for family, dtype, count, is_video in combinations:
            sizes = (
                draw_crop(rng)
                if measure == "cold"
                else rng.choice(VIDEO_SIZES)
                if is_video
                else draw_sizes(rng)
            )
            job = Job(
                family, dtype, count, *sizes, depth=10 * (measure == "10-bit"), in_light=measure == "light"
            )
            if measure == "window":
                starts = [rng.uniform(0, 0.1) * length for length in job.source]
                job = job._replace(window=(*starts, *(rng.uniform(0.9, 1) * length for length in job.source)))
            if family != "area" or job.size < job.source:  # when enlarging, no peer averages cells
                yield job


def full_scale(job: Job) -> float:
    return Spec(bit_depth=job.depth).full_scale(job.dtype)


def noise(job: Job) -> Array:
    """Values so far from black and white that no library clamps between its passes."""
    values = np.random.default_rng(0).uniform(0.4, 0.7, 100_003) * full_scale(job)
    return np.resize(values.astype(job.dtype), (*job.source, job.channels))


def meaning(job: Job, spec: Spec) -> Spec:
    return spec.changed(bit_depth=job.depth, transfer="srgb" if job.in_light else "none")


def contenders(job: Job, x: Array, peers: list[str], wide: bool) -> list[Contender]:
    """Ours, and then the peers'."""
    out, spec = np.zeros((*job.size, job.channels), x.dtype), meaning(job, SPECS[job.family])
    call = partial(resize, x, job.size, spec=spec, layout="HWC", window=job.window, out=out)
    theirs = [contender for name in peers for contender in SCALERS[name](job, x, wide)]
    return [Contender("resize", spec, call, call, lambda: out), *theirs]


def error_of(contender: Contender, job: Job, x: Array) -> float:
    exact = oracle(x, job.size, spec=meaning(job, contender.spec), layout="HWC", window=job.window)
    exact -= contender.result()
    return float(max(exact.max(), -exact.min()) * 255 / full_scale(job))


def warmed_seconds(peer: Contender) -> float:
    peer.cold_call()
    return seconds(peer.cold_call)


def cold_times(job: Job, make: Callable[[Job, Array], list[Contender]]) -> list[float]:
    """The median time of each contender's first call, over sources that are each a pixel larger."""
    times = []
    for step in range(1, COLD_CALLS + 1):
        larger = job._replace(source=(job.source[0] + step, job.source[1] + step))
        x = noise(larger)
        ours, *theirs = make(larger, x)
        # Each finds its code and its pixels in the cache. Nothing but the plan is new.
        resize(x, (job.size[0] - 1, job.size[1] - 1), spec=ours.spec, layout="HWC")
        times.append([seconds(ours.cold_call), *map(warmed_seconds, theirs)])
    return np.median(times, axis=0).tolist()


def measure(job: Job, options: argparse.Namespace) -> Row | None:
    make = partial(contenders, peers=options.peers, wide=not options.avx2)
    x = noise(job)
    found = make(job, x)
    if len(found) == 1:
        return None
    times = best_times([each.call for each in found], options.rounds, first_peer=1)
    repeat = times[0]
    if options.measure == "cold":
        times = cold_times(job, make)
    errors = [np.nan if options.no_errors else error_of(each, job, x) for each in found]
    ours, *peers = map(Timing, [each.name for each in found], times, errors)
    return Row(job, ours, sorted(peers, key=lambda timing: timing.seconds), repeat)


def summarise(label: str, speedups: list[float], note: str = "") -> None:
    print(
        f"{label:>16} {len(speedups):4} jobs  {statistics.geometric_mean(speedups):5.2f}x  "
        f"least {min(speedups):5.2f}x  {sum(speedup < 1 for speedup in speedups):3} under 1x  {note}"
    )


def report(rows: list[Row], is_cold: bool) -> None:
    groupings: list[Callable[[Job], str]] = [
        lambda job: job.family,
        lambda job: f"{job.dtype} C={job.channels}",
        lambda job: "video sizes" if (job.source, job.size) in VIDEO_SIZES else "drawn sizes",
        lambda job: "all",
    ]
    for key in groupings:
        for label in sorted({key(row.job) for row in rows}):
            summarise(label, [row.speedup for row in rows if key(row.job) == label])
        print()
    print("Each peer alone, and its error in 255ths of full scale:")
    for name in ("resize", *SCALERS):
        own = [(row, t) for row in rows for t in [t for t in (row.ours, *row.peers) if t.name == name][:1]]
        if errors := [timing.error for _, timing in own]:
            note = f"error: median {statistics.median(errors):.2g}, largest {max(errors):.2g}"
            summarise(name, [timing.seconds / row.ours.seconds for row, timing in own], note)
    if is_cold:
        ratios = [row.ours.seconds / row.repeat for row in rows]
        mean = statistics.geometric_mean(ratios)
        print(f"\nA first call over a repeat: {mean:.2f}x, and at most {max(ratios):.2f}x")
    print("\nThe least speed-ups:", *sorted(rows, key=lambda row: row.speedup)[:12], sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", nargs="?", choices=MEASURES, default="plain")
    parser.add_argument("--jobs", type=int, default=120, help="how many to time")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--peers", nargs="+", choices=SCALERS, default=["zimg", "libyuv", "swscale"])
    parser.add_argument("--avx2", action="store_true", help="hold everyone to AVX2")
    parser.add_argument(
        "--only", nargs="+", default=[], help="keep jobs with all these words, as in: area C=1"
    )
    parser.add_argument("--no-errors", action="store_true", help="save the time that measuring errors takes")
    parser.add_argument("--verbose", action="store_true", help="print every job")
    options = parser.parse_args()
    if options.avx2:
        os.environ["RESIZECHECK_ISA"] = "avx2"
    print(f"{MEASURES[options.measure]}; {instruction_set()}; seed {options.seed}\n")

    if options.measure == "cold":
        fill_caches()
    rows: list[Row] = []
    for job in itertools.islice(draw_jobs(options.measure, random.Random(options.seed)), 200 * options.jobs):
        if (
            len(rows) < options.jobs
            and {*options.only} <= {*str(job).split()}
            and (row := measure(job, options))
        ):
            rows.append(row)
            if options.verbose:
                print(row, flush=True)
    if not rows:
        parser.error("no job matches, or no peer does those that do.")
    report(rows, options.measure == "cold")


if __name__ == "__main__":
    main()
