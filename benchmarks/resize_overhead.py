"""Times what a resize costs besides its pixels: a call, and a size that has not been seen before."""

import itertools
import statistics
from collections.abc import Callable
from functools import partial

import numpy as np
from resize_cases import FAMILIES
from resize_timing import seconds
from resizecheck.reference import Spec, apply_taps, axis_maps, build_taps, instruction_set
from resizecheck.resizing import resize


def microseconds(call: Callable[[], object]) -> float:
    return seconds(call) * 1e6


def fill_caches() -> None:
    """Make the caches of tables and plans reuse their memory, as they do in a long-running process."""
    for length in range(600, 1000):
        resize(np.zeros((8, length), np.uint8), (8, 224), spec=FAMILIES["lanczos-aa"])


def first_and_repeated(family: str, pixels: np.ndarray) -> tuple[float, float]:
    """Medians over 60 shapes around 375x500 to 224x224, no two with an axis in common."""
    first, repeated = [], []
    for step in range(-30, 30):
        x = pixels[: 375 + step, : 500 - step].copy()
        call = partial(resize, x, (224, 224), spec=FAMILIES[family])
        resize(x, (223, 223), spec=FAMILIES["linear"])  # both timings find the pixels in the cache
        first.append(microseconds(call))
        call()
        repeated.append(microseconds(call))
    return statistics.median(first), statistics.median(repeated)


def main() -> None:
    print(instruction_set())
    pixels = np.random.default_rng(0).integers(0, 256, (405, 530, 3), np.uint8)
    fill_caches()
    for family in ("nearest", "linear", "cubic", "area", "linear-aa", "cubic-aa", "lanczos-aa"):
        first, repeated = first_and_repeated(family, pixels)
        print(f"{family:>11}  first {first:5.0f} us  repeated {repeated:5.0f} us  {first / repeated:.2f}x")

    call = partial(resize, pixels[:2, :2].copy(), (3, 3), spec=Spec())
    print(f"\nresize, 2x2 to 3x3: {min(microseconds(call) for _ in range(10_000)):.1f} us")

    rng, x = np.random.default_rng(0), pixels[:375, :500].copy()
    windows = rng.uniform([0, 0, 355, 480], [20, 20, 375, 500], (200, 4)).tolist()
    calls = [partial(resize, x, (224, 224), spec=Spec(), window=window) for window in windows]
    first, repeated = np.median([(microseconds(call), microseconds(call)) for call in calls], axis=0)
    print(f"linear, a new window of four arbitrary floats: first {first:.0f} us, repeated {repeated:.0f} us")

    spec, tables, first_use = FAMILIES["cubic-aa"], [], []
    for n, m in itertools.product(range(20, 41, 2), range(21, 41, 2)):
        x, maps = pixels[:n, :m].copy(), axis_maps(spec, (n, m), (m, n))
        tables.append(microseconds(partial(build_taps, spec, maps[0])))
        first_use.append(
            microseconds(partial(apply_taps, x, (0, 1), [build_taps(spec, each) for each in maps]))
        )
    print(f"build_taps, cubic, a new axis of about 30: {statistics.median(tables):.1f} us")
    print(f"apply_taps, about 30x30x3, those tables' first use: {statistics.median(first_use):.1f} us")


if __name__ == "__main__":
    main()
