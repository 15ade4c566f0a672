"""The cases of the resize benchmark: a random sample of families, dtypes, channels, layouts and sizes."""

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from resizecheck.reference import Spec

FAMILIES = {
    "nearest": Spec(kernel="nearest", coords="asymmetric", nearest_rounding="floor"),
    "nearest-exact": Spec(kernel="nearest"),
    "linear": Spec(kernel="linear"),
    "cubic": Spec(kernel="cubic", cubic_a=-0.75),
    "lanczos4": Spec(kernel="lanczos", lobes=4),
    "area": Spec(kernel="area"),
    "pool": Spec(kernel="pool"),
    "linear-aa": Spec(kernel="linear", antialias=True, edge="renormalize"),
    "cubic-aa": Spec(kernel="cubic", antialias=True, edge="renormalize"),
    "lanczos-aa": Spec(kernel="lanczos", antialias=True, edge="renormalize"),
}
PIXELS = ((1, False), (3, False), (3, True), (4, False), (4, True), (64, False), (64, True))
GEOMETRIES = ("tiny", "imagenet", "halve", "shrink", "double", "enlarge", "mixed", "24mp", "batch", "volume")


class Case(NamedTuple):
    family: str
    dtype: str
    channels: int
    planar: bool
    geometry: str
    batch: int
    source: tuple[int, ...]
    size: tuple[int, ...]

    @property
    def layout(self) -> str:
        spatial = "DHW"[-len(self.size) :]
        return f"NC{spatial}" if self.planar else f"N{spatial}C"

    @property
    def grows(self) -> list[bool]:
        return [m > n for n, m in zip(self.source, self.size, strict=True)]

    @property
    def values(self) -> int:
        return self.batch * self.channels * max(math.prod(self.source), math.prod(self.size))

    def __str__(self) -> str:
        source, size = ("x".join(map(str, sizes)) for sizes in (self.source, self.size))
        return f"{self.family} {self.dtype} {self.layout} N={self.batch} C={self.channels} {source} to {size}"


def _sizes(geometry: str, channels: int, rng: random.Random) -> tuple[int, Sequence[int], Sequence[int]]:
    """Batch, source size and result size. With 64 channels, images are a fifth as long each way."""
    shorter = 5 if channels == 64 else 1

    def draw(low: int, high: int, count: int = 2) -> list[int]:
        return [rng.randint(low, high) // shorter for _ in range(count)]

    def scaled(sizes: list[int], *ranges: tuple[float, float]) -> tuple[list[int], list[int]]:
        return sizes, [round(n * rng.uniform(*ends)) for n, ends in zip(sizes, itertools.cycle(ranges))]

    match geometry:
        case "tiny":
            return 1, (32, 32), [rng.choice([*range(12, 32), *range(33, 65)])] * 2
        case "imagenet":
            return 1, (375 // shorter, 500 // shorter), (224 // shorter, 224 // shorter)
        case "halve":
            return 1, *reversed(scaled(draw(300, 900), (2, 2)))
        case "shrink":
            return 1, *scaled(draw(700, 2200), (0.12, 0.9))
        case "double":
            return 1, *scaled(draw(150, 700), (2, 2))
        case "enlarge":
            return 1, *scaled(draw(150, 600), (1.1, 4))
        case "mixed":
            return 1, *scaled(draw(400, 1200), *rng.sample([(0.2, 0.8), (1.2, 2.5)], 2))
        case "24mp":
            return 1, *scaled([4000 // shorter, 6000 // shorter], (ratio := rng.uniform(0.05, 0.4), ratio))
        case "batch":
            return 16, *scaled(draw(60, 200), rng.choice([(0.4, 0.9), (1.2, 2)]))
    return 1, *scaled([rng.randint(24, 48), *draw(60, 140)], rng.choice([(0.4, 0.9), (1.2, 2)]))


def draw_cases(seed: int, dtypes: Sequence[str]) -> Iterator[Case]:
    """Every combination once, in random order and with sizes drawn afresh."""
    rng = random.Random(seed)
    combinations = list(itertools.product(FAMILIES, dtypes, PIXELS, GEOMETRIES))
    rng.shuffle(combinations)
    for family, dtype, (channels, planar), geometry in combinations:
        batch, source, size = _sizes(geometry, channels, rng)
        yield Case(family, dtype, channels, planar, geometry, batch, tuple(source), tuple(size))
