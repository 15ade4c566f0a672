"""Times `resizecheck.resize` against other libraries. docs/performance.md explains the method."""

import argparse
import os
import random
import statistics
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from resize_cases import FAMILIES, Case, draw_cases
from resize_floor import memory_copy
from resize_timing import best_times
from resizecheck.reference import instruction_set, parse_layout
from resizecheck.resizing import oracle, resize

MEASURES = {
    "peers": "against the fastest of Pillow, OpenCV and torch",
    "rust": "against the faster of fast_image_resize and pic-scale",
    "pillow": "against Pillow alone",
    "oracle": "oracle against the fastest peer, on float64",
    "threads": "two threads against our own one",
}
MEMORY_SPEED = 1.3  # times the floor
HOLD_PEERS_TO_AVX2 = {"OPENCV_CPU_DISABLE": "AVX512-SKX", "OPENCV_IPP": "avx2", "ATEN_CPU_CAPABILITY": "avx2"}


class Row(NamedTuple):
    case: Case
    ours: float
    theirs: float
    peer: str
    floor: float

    @property
    def speedup(self) -> float:
        return self.theirs / self.ours


def measure(case: Case, what: str, rounds: int) -> Row | None:
    import resize_peers as peers  # after the environment has been set

    shape = (case.batch, *case.source, case.channels)
    x = np.resize(np.random.default_rng(0).integers(0, 256, 1_000_003).astype(case.dtype), shape)
    libraries = {"rust": peers.RUST, "pillow": {"pillow": peers.pillow}, "threads": {}}.get(
        what, peers.MAINSTREAM
    )
    rivals = [(name, call) for name, peer in libraries.items() for call in peer(case, x, 1)]
    if not rivals and what != "threads":
        return None
    packed = np.ascontiguousarray(parse_layout(case.layout).pack(x))
    function = oracle if what == "oracle" else resize
    ours = partial(function, packed, case.size, spec=FAMILIES[case.family], layout=case.layout)
    if what == "threads":
        rivals, ours = [("one thread", ours)], partial(ours, threads=2)
    mine, floor, *theirs = best_times([ours, memory_copy(case), *(c for _, c in rivals)], rounds, 2)
    return Row(case, mine, min(theirs), rivals[theirs.index(min(theirs))][0], floor)


def describe(row: Row) -> str:
    return (
        f"{row.speedup:6.2f}x  {row.ours * 1e6:9.1f} us  {row.peer:>17} {row.theirs * 1e6:9.1f} us  "
        f"floor {row.floor * 1e6:9.1f} us  {row.ours / row.floor:5.2f} floors  {row.case}"
    )


def summarise(label: str, rows: list[Row]) -> None:
    speedups = [row.speedup for row in rows]
    floors = statistics.geometric_mean(row.ours / row.floor for row in rows)
    print(
        f"{label:>16} {len(rows):4} cases  {statistics.geometric_mean(speedups):6.2f}x  "
        f"least {min(speedups):5.2f}x  {floors:5.2f} floors"
    )


def report(rows: list[Row]) -> None:
    groupings: list[Callable[[Case], str]] = [
        lambda case: case.family,
        lambda case: case.dtype,
        lambda case: f"C={case.channels} {'planar' if case.planar else 'packed'}",
        lambda case: case.geometry,
        lambda case: "1M values and up" if case.values >= 10**6 else "smaller",
    ]
    for key in groupings:
        for label in sorted({key(row.case) for row in rows}):
            summarise(label, [row for row in rows if key(row.case) == label])
        print()
    summarise("all", rows)
    ranked = sorted(rows, key=lambda row: row.speedup)
    slower = [row for row in ranked if row.speedup < 1]
    print("\nThe least speed-ups:", *map(describe, ranked[: max(len(slower), 12)]), sep="\n")
    bound = sum(row.ours <= MEMORY_SPEED * row.floor for row in slower)
    print(f"\nUnder 1x: {len(slower)}, of which {bound} are at memory speed ({MEMORY_SPEED} floors or less).")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", nargs="?", choices=MEASURES, default="peers")
    parser.add_argument("--cases", type=int, default=300, help="how many to draw")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--isa", choices=("baseline", "avx2"), help="cap the engine; avx2 caps the peers too")
    parser.add_argument(
        "--only", nargs="+", default=[], help="keep cases with all these words, as in: cubic uint8"
    )
    parser.add_argument("--verbose", action="store_true", help="print every case")
    options = parser.parse_args()
    if options.isa:
        os.environ.update(HOLD_PEERS_TO_AVX2 if options.isa == "avx2" else {}, RESIZECHECK_ISA=options.isa)
    print(f"{MEASURES[options.measure]}; {instruction_set()}; seed {options.seed}")
    print("The floor is the time to copy half as many bytes as the case must read and write.\n")

    rows: list[Row] = []
    dtypes = ["float64"] if options.measure == "oracle" else ["uint8", "uint16", "float32"]
    for case in draw_cases(options.seed, dtypes):
        wanted = len(rows) < options.cases and {*options.only} <= {*str(case).split(), case.geometry}
        if wanted and (row := measure(case, options.measure, options.rounds)):
            rows.append(row)
            if options.verbose:
                print(describe(row), flush=True)
    if not rows:
        parser.error("no case matches, or no peer computes those that do.")
    report(rows)


if __name__ == "__main__":
    main()
