"""Choosing the image sizes on which a pipeline is tried, so that every rounding goes both ways.

A slip in a rounding shows on some sizes and not on others. So every rule that differs from the pipeline's in
one respect is computed on thousands of sizes, and a few are picked that tell the pipeline from them all.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import count, cycle, product
from typing import get_args

import numpy as np
from msgspec.structs import replace

from ...cases.case import Case
from ...cases.randomness import random_words
from .frames import Anchor, AnchorRule
from .geometry import RESIZED, Geometry
from .sizes import FORMULAS, ROUNDINGS, CapRule, Lengths, Size, SizeRule

PIPELINE = "pipeline"
# The families of its cases.
SWEEP, PICTURES = "sweep", "pictures"
SHORTEST, LONGEST = 32, 4032
WIDEST_ASPECT = 8
# As (height, width).
PHOTOGRAPHS = ((480, 640), (640, 427), (375, 500), (333, 500), (768, 1024), (1080, 1920), (3024, LONGEST))
_ODD_SHAPES = ((SHORTEST, SHORTEST), (47, 33), (301, 301), (97, 613), (701, 113), (1499, 1201), (331, 2203))
# Without a rule to go by, these stand for the lengths that a pipeline may aim at.
_USUAL_TARGETS = (224, 256, 384, 512, 640, 800)
_ASPECTS = ((1, 1), (4, 3), (3, 2), (5, 4), (16, 9), (2, 1), (5, 2), (3, 1), (7, 4), (9, 8), (4, 1))
RANDOM_SIZES = 8
# Flat images show the normalisation to a fraction of a level. The others show a step that noise of full
# contrast passes unchanged, such as stretching the contrast or trimming a border.
_OTHER_CONTENTS = ("flat", "flat", "flat", "flat-max", "empty", "binary", "offset", "tiny", "grey", "border")


def random_sizes(seed: int, number: int, longest: int = 900) -> list[Size]:
    sides = SHORTEST + (random_words(seed, 2 * number) % np.uint64(longest - SHORTEST)).astype(np.int64)
    sizes = sides.reshape(number, 2)
    sizes = np.maximum(sizes, sizes.max(axis=1, keepdims=True) // 4)
    return [(height, width) for height, width in sizes.tolist()]


@cache
def _pool_around(targets: tuple[int, ...]) -> Lengths:
    sizes = [*product(range(SHORTEST, SHORTEST + 32), repeat=2)]
    sizes += random_sizes(11, 800, 500) + random_sizes(12, 1200, 2400) + random_sizes(13, 200, LONGEST)
    # A whole quotient is where the order of a division matters, and those need simple proportions.
    for long, short in _ASPECTS:
        units = np.unique(np.geomspace(SHORTEST / short, LONGEST / long, 110).astype(int))
        sizes += [(short * unit, long * unit) for unit in units.tolist()]
    for number, target in enumerate(targets):
        for side in (target - 1, target, target + 1, target + 2, 2 * target):
            others = random_words(number + side, 120) / 2.0**64
            sizes += [(side, int(side * 4 ** (2 * each - 1))) for each in others]
    pool = np.array(sizes)
    pool = np.unique(np.vstack([pool, pool[:, ::-1]]), axis=0)
    short, long = pool.min(axis=1), pool.max(axis=1)
    pool = pool[(short >= SHORTEST) & (long <= LONGEST) & (long <= WIDEST_ASPECT * short)]
    return np.asarray(pool[np.argsort(pool.prod(axis=1), kind="stable")])


def pool_for(*rules: SizeRule) -> Lengths:
    """Return thousands of sizes, the smallest first, with many near the lengths that these rules name."""
    targets = {length for rule in rules for length in (*rule.size, rule.cap) if length}
    return _pool_around(tuple(sorted(targets)[:8]))


def computed_otherwise(rule: SizeRule) -> Iterator[SizeRule]:
    """Yield the rule with each formula and type of float, itself among them."""
    if rule.kind == "fixed":
        yield rule
        return
    if rule.kind == "pixels":
        yield from (replace(rule, formula=each) for each in list(FORMULAS)[:2])
        return
    for floats, formula, computes_both in product(("float64", "float32"), FORMULAS, (False, True)):
        yield replace(rule, floats=floats, formula=formula, computes_both=computes_both)


def _rival_sizes(rule: SizeRule) -> Iterator[SizeRule]:
    if rule.kind == "fixed":
        return
    yield from computed_otherwise(rule)
    yield from (replace(rule, rounding=each) for each in (*ROUNDINGS, None))
    yield from (replace(rule, only=each) for each in (None, "shrinks", "enlarges"))
    if rule.multiple > 1:
        yield from (replace(rule, multiple_rounding=each) for each in ROUNDINGS)
    if rule.cap:
        yield from (replace(rule, cap_rule=each) for each in get_args(CapRule))
        yield from (replace(rule, cap=rule.cap + step) for step in (-1, 1))
    if rule.kind == "pixels":
        for axis, share in product((0, 1), (0.97, 1.03)):
            limits = [int(each * share) if k == axis else each for k, each in enumerate(rule.pixels)]
            yield replace(rule, pixels=tuple(limits))


def _rivals(geometry: Geometry) -> Iterator[Geometry]:
    yield from (replace(geometry, size=each) for each in _rival_sizes(geometry.size))
    for name, frame in (("crop", geometry.crop), ("pad", geometry.pad)):
        if not frame:
            continue
        down, across = frame.anchors
        for anchor in map(Anchor, get_args(AnchorRule)):
            for anchors in ((anchor, across), (down, anchor)):
                yield replace(geometry, **{name: replace(frame, anchors=anchors)})
        if frame.share != 1:
            yield from (replace(geometry, **{name: replace(frame, rounding=each)}) for each in ROUNDINGS)


def telling_sizes(geometry: Geometry, rivals: Iterable[Geometry]) -> Iterator[Size]:
    """Yield few and small sizes on which each rival differs, both upright and lying down if it can."""
    pool = pool_for(geometry.size)
    own = geometry.table(pool)
    differs = np.array([(each.table(pool) != own).any(axis=(1, 2)) for each in rivals], bool)
    differs = differs.reshape(-1, len(pool))
    is_upright = pool[:, 0] > pool[:, 1]
    untold = np.vstack([differs & is_upright, differs & ~is_upright])
    costs = np.sqrt(pool.prod(axis=1) + own[:, RESIZED].prod(axis=1))
    while untold.any():
        best = int(np.argmax(untold.sum(axis=0) / costs))
        untold = untold[~untold[:, best]]
        yield int(pool[best, 0]), int(pool[best, 1])


def _in_order(sizes: list[Size]) -> list[Size]:
    return sorted(set(sizes), key=lambda size: (size[0] * size[1], size))


@cache
def sweep_for(geometry: Geometry) -> list[Size]:
    """Return the sizes on which a port of a pipeline with this geometry is gated."""
    # Libraries take short cuts when a length is kept or halved.
    height, width = geometry.placement(PHOTOGRAPHS[0]).resized
    kept = [(height, width), (height, width + 37), (2 * height, 2 * width)]
    kept = [size for size in kept if min(size) >= SHORTEST and max(size) <= LONGEST]
    telling = telling_sizes(geometry, _rivals(geometry))
    return _in_order([*PHOTOGRAPHS, *_ODD_SHAPES, *kept, *random_sizes(14, RANDOM_SIZES), *telling])


@cache
def blind_sweep() -> list[Size]:
    """Return the sizes for comparing two pipelines of which nothing is known."""
    # Twice the target against an odd side puts the other length at a half.
    halves = [(2 * target, 2 * target + step) for target in _USUAL_TARGETS for step in (-191, -189, 81, 83)]
    halves = [size[::-1] if number % 3 else size for number, size in enumerate(halves)]
    # In floats, these sides are scaled to just under the target.
    sides = {next(n for n in count(SHORTEST) if n * (each / n) < each) for each in _USUAL_TARGETS}
    short_falls = [size for n in sides for size in ((n, n), (2 * n, 3 * n))]
    return _in_order([*PHOTOGRAPHS, *_ODD_SHAPES, *halves, *short_falls, *random_sizes(14, 3 * RANDOM_SIZES)])


def cases_at(sizes: Sequence[Size], geometry: Geometry | None = None) -> list[Case]:
    """Return a case of noise for each size, and one of each other content."""
    middle = sizes[len(sizes) // 4 :][:4]
    pairs = [(size, "noise") for size in sizes] + list(zip(cycle(middle), _OTHER_CONTENTS))
    return [case_at(size, geometry, content) for size, content in dict.fromkeys(pairs)]


def case_at(size: Size, geometry: Geometry | None = None, content: str = "noise") -> Case:
    """Describe a call. Its `size` is that of the result, and is empty if that is not known."""
    result = geometry.placement(size).after.total if geometry else ()
    return Case(SWEEP, "uint8", "HWC", size, result, channels=3, content=content, operator=PIPELINE)
