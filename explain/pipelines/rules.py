"""Finding the rules that give the placements which were measured."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from math import isqrt
from typing import TypeVar, cast, get_args

import numpy as np
from msgspec.structs import replace

from ...conformance.judge.sample import Flags
from ...conformance.operators.pipeline.frames import Anchor, AnchorRule, Crop, FrameKind, Pad, Window
from ...conformance.operators.pipeline.geometry import Geometry, Placement
from ...conformance.operators.pipeline.sizes import (
    LONGEST_SIDE,
    ROUNDINGS,
    CapRule,
    Lengths,
    Rounding,
    SizeRule,
)
from ...conformance.operators.pipeline.sweep import computed_otherwise

Framing = TypeVar("Framing", bound=Crop | Pad)
# A rule's exact formula may miss so many more sizes than the best rule's, and another formula mend that.
FORMULA_MISSES = 3
MOST_RULES, MOST_CAPPED = 40, 8
# A measured factor is right to within this share of itself.
FACTOR_ERROR = 1e-3
MOST_SHIFT = 3
MOST_LIMITS = 80
# How far past its cap a long side may come, where it follows from a rounded short side.
CAP_MISS = 4

_ALL = slice(None)


class Sizes:
    """The lengths that went into the resize and came out of it, and the size rules that give those."""

    def __init__(self, placements: Sequence[Placement]) -> None:
        self._sources = np.array([each.before.total for each in placements])
        self._lengths = np.array([each.resized for each in placements])
        self._factors = np.array([each.factor or np.nan for each in placements])
        self._by_factor = bool(np.isfinite(self._factors).any())
        # With a factor, that is what was measured, and the lengths are only near.
        self._exact = np.where(
            np.isnan(self._factors)[:, None], self._lengths, self._sources * self._factors[:, None]
        )
        self._multiple = 1 if self._by_factor else int(np.gcd.reduce(self._lengths, axis=None))
        longs = self._lengths.max(axis=1)
        self._is_below_cap = longs < longs.max() - self._multiple - 2 * CAP_MISS

    def rules(self) -> list[SizeRule]:
        """Return every rule that gives all the lengths, the plainest first."""
        if (self._lengths == self._lengths[0]).all() and not self._by_factor:
            return [SizeRule("fixed", tuple(self._lengths[0].tolist()))]
        outlines = [each for each in dict.fromkeys(self._outlines()) if self._is_near(each)]
        rounded = [each for outline in outlines for each in self._roundings(outline)]
        capped = self._best([each for each in rounded if each.cap], self._is_below_cap)
        best = self._best([*(each for each in rounded if not each.cap), *self._with_caps(capped)])
        # Other formulas are tried only once the exact one has failed. The sweep gives it that chance.
        exact = list(filter(self.is_given_by, best))
        others = (each for rule in best[:MOST_RULES] for each in computed_otherwise(rule))
        return exact or sorted(filter(self.is_given_by, others), key=_oddities)

    def is_given_by(self, rule: SizeRule) -> bool:
        return bool(self._is_right(rule).all())

    def _best(self, rules: list[SizeRule], where: Flags | slice = _ALL) -> list[SizeRule]:
        """Return the rules that are right on about the most of these sizes, the best first."""
        misses = {rule: int(np.count_nonzero(~self._is_right(rule)[where])) for rule in rules}
        most = min(min(misses.values(), default=0) + FORMULA_MISSES, len(self._sources) // 2)
        return sorted((rule for rule in rules if misses[rule] <= most), key=misses.__getitem__)

    def _is_right(self, rule: SizeRule) -> Flags:
        lengths, factors = rule.scaled(self._sources)
        if not self._by_factor:
            return np.asarray((lengths == self._lengths).all(axis=1))
        stretch = np.abs(self._sources * factors[:, None] - self._exact) / self._exact
        return np.asarray(((np.abs(lengths - self._exact) < 1.1) & (stretch < FACTOR_ERROR)).all(axis=1))

    def _is_near(self, rule: SizeRule) -> bool:
        allowed = (self._multiple + CAP_MISS) * (2 if rule.cap else 1)
        return bool((np.abs(rule.scaled(self._sources).lengths - self._lengths) <= allowed).all())

    def _with_caps(self, rules: list[SizeRule]) -> Iterator[SizeRule]:
        """Yield the first few rules with each cap that the longest length may have come from."""
        reach = self._multiple + CAP_MISS
        steps = sorted(range(-reach, self._multiple + 1), key=abs)
        for rule, step, cap_rule in product(rules[:MOST_CAPPED], steps, get_args(CapRule)):
            if 0 < rule.cap + step <= LONGEST_SIDE:
                yield replace(rule, cap=rule.cap + step, cap_rule=cap_rule)

    def _outlines(self) -> Iterator[SizeRule]:
        """Yield the kinds of rule, with the targets and caps that the lengths suggest."""
        lengths, ratios = np.rint(self._exact).astype(np.int64), self._exact / self._sources
        short, long = lengths.min(axis=1), lengths.max(axis=1)
        (least_height, least_width), (height, width) = (
            lengths.min(axis=0).tolist(),
            lengths.max(axis=0).tolist(),
        )
        plain = SizeRule("factor", rounding="round", multiple=self._multiple, multiple_rounding="round")
        plain = replace(plain, maps_by_factor=self._by_factor)
        factor = float(ratios[self._sources.argmax() // 2].mean())
        for each in (1.0, *(round(factor, digits) for digits in (1, 2, 3)), 1 / max(round(1 / factor), 1)):
            yield from [replace(plain, factor=each)] if 0 < each <= 64 else []
        squares = [(n, n) for side in (short.max(), short.min(), long.max()) for n in self._targets(side)]
        boxes = [(height, width), (least_height, least_width), (height, 0), (0, width)]
        cap = int(long.max())
        for only, size in product((None, "shrinks", "enlarges"), dict.fromkeys([*squares, *boxes])):
            if max(size) > LONGEST_SIDE:
                continue
            if all(size):
                yield replace(plain, kind="fit", size=size, only=only)
            uncapped = replace(plain, kind="cover", size=size, only=only)
            yield uncapped
            # A cap that is the target too is only a longer way to say "fit".
            if max(size) + CAP_MISS < cap <= LONGEST_SIDE and not self._is_near(uncapped):
                yield replace(uncapped, cap=cap)
        commonest = int(np.bincount(lengths.clip(0, LONGEST_SIDE).ravel()).argmax())
        yield from (replace(plain, kind="nearer", size=(n, n)) for n in self._targets(commonest))
        for pixels in product(*(self._limits(sign) for sign in (1, -1))):
            yield from [replace(plain, kind="pixels", pixels=pixels, rounding=None)] if any(pixels) else []

    def _targets(self, length: int) -> list[int]:
        """Return the targets that a length may have been rounded from."""
        reach = max(self._multiple - 1, 1)
        others = range(max(int(length) - reach, 1), int(length) + reach + 1)
        return [int(length), *(each for each in others if reach == 1 or each % 10 == 0 or each % 16 == 0)]

    def _limits(self, sign: int) -> list[int]:
        """Return the likely limits on the pixels: the least if `sign` is 1, and the most if it is -1."""
        step = self._multiple
        is_moved = (sign * (self._exact - self._sources) > step).any(axis=1)
        if not is_moved.any():
            return [0]
        sources, lengths = self._sources[is_moved], self._exact[is_moved]
        areas = sources.prod(axis=1, keepdims=True)
        low = int((areas * (np.maximum(lengths - step, 0) / sources) ** 2).max())
        high = int((areas * ((lengths + step) / sources) ** 2).min()) + 1
        if low >= high:
            return [0]
        unit = 10 ** (len(str(low)) - 2) if low > 9 else 1
        round_ones = range(-(-low // unit) * unit, high, unit)
        squares = [side**2 for side in range(isqrt(low), isqrt(high) + 1) if side % 8 == 0]
        patches = range(-(-low // step**2) * step**2, high, step**2) if step > 4 else ()
        likely = sorted(patches, key=lambda each: -((each // step**2) & -(each // step**2)))
        return list(dict.fromkeys([*likely[:MOST_LIMITS], *squares, *round_ones[:8]])) or [0]

    def _roundings(self, rule: SizeRule) -> Iterator[SizeRule]:
        roundings: list[Rounding | None] = [*ROUNDINGS]
        if rule.multiple > 1 or rule.kind == "pixels":
            roundings.insert(0, None)
        second = list(ROUNDINGS)[:4] if rule.multiple > 1 else ["floor"]
        for rounding, multiple_rounding in product(roundings, second):
            yield replace(rule, rounding=rounding, multiple_rounding=multiple_rounding)


def _oddities(rule: SizeRule) -> int:
    return (rule.formula != "n * target / side") + 2 * (rule.floats != "float64") + rule.computes_both


def _frames(kind: type[Framing], inner: Lengths, outer: Lengths, offsets: Lengths) -> list[Framing | None]:
    """Return the crops, or the pads, that put the inner lengths at these offsets in the outer ones.

    The first is the plainest, and each of the others differs from it in one respect.
    """
    if (inner == outer).all():
        return [None]
    given, made = (outer, inner) if kind is Crop else (inner, outer)
    outlines = [each for each in _outlines(kind, given, made) if (each.lengths(given) == made).all()]
    down, across = (_anchors(inner[:, k], outer[:, k], offsets[:, k]) for k in (0, 1))
    if not (outlines and down and across):
        return []
    shared = next((each for each in down if each in across), None)
    first = replace(outlines[0], anchors=(shared, shared) if shared else (down[0], across[0]))
    return [
        first,
        *(replace(each, anchors=first.anchors) for each in outlines[1:]),
        *(replace(first, anchors=(each, first.anchors[1])) for each in down),
        *(replace(first, anchors=(first.anchors[0], each)) for each in across),
    ]


def _outlines(kind: type[Framing], given: Lengths, made: Lengths) -> Iterator[Framing]:
    make = cast(Callable[..., Framing], kind)
    is_changed = given != made
    usual = (np.max if kind is Crop else np.min)(made, axis=0)
    yield make("size", tuple(usual.tolist()))
    yield make("size", tuple((usual * is_changed.any(axis=0)).tolist()))
    yield make("multiple", (int(np.gcd.reduce(made, axis=None)),) * 2)
    yield make("multiple", tuple(np.gcd.reduce(made, axis=0).tolist()))
    yield make("margin", tuple(np.abs(made - given)[0].tolist()))
    largest = int(given.min(axis=1).argmax())
    side = int((np.min if kind is Crop else np.max)(given[largest]))
    wholes: dict[FrameKind, int] = {"square": side, "share": int(given[largest, 0])}
    for name, whole in wholes.items():
        for share, rounding in product(_shares(int(made[largest, 0]), whole), ROUNDINGS):
            yield make(name, share=share, rounding=rounding)


def _shares(part: int, whole: int) -> list[float]:
    """Return the shares that may have made one length of another: round ones, and ratios of two sizes."""
    share = part / whole
    ratios = [224 / max(round(224 / share), 1), *(size / (size + 32) for size in range(128, 801, 4))]
    near = [each for each in ratios if abs(each - share) < 2 / whole]
    return [
        each
        for each in dict.fromkeys([*(round(share, digits) for digits in range(5)), *near])
        if 0 < each <= 16
    ]


def _anchors(inner: Lengths, outer: Lengths, offsets: Lengths) -> list[Anchor]:
    for shift in sorted(range(-MOST_SHIFT, MOST_SHIFT + 1), key=abs):
        anchors = (Anchor(rule, shift) for rule in get_args(AnchorRule))
        if fitting := [each for each in anchors if (each.offsets(inner, outer) == offsets).all()]:
            return fitting
    return []


def _crops_and_pads(lengths: Lengths, seen: Sequence[Window]) -> tuple[list[Crop | None], list[Pad | None]]:
    first, kept, lead, total = np.array([[w.first, w.kept, w.lead, w.total] for w in seen]).swapaxes(0, 1)
    if (first + kept > lengths).any():
        return [], []
    return _frames(Crop, kept, lengths, first), _frames(Pad, kept, total, lead)


def _either(before: list[Framing | None], after: list[Framing | None]) -> list[Framing | None]:
    """Return the frames of one kind, which may come before the resize or after it, but not both."""
    if before == [None]:
        return after
    return [each and replace(each, before_resize=True) for each in before] if after == [None] else []


def geometries(placements: Sequence[Placement], rules: Sequence[SizeRule]) -> list[Geometry]:
    """Complete size rules with frames. The first is the plainest, and the others are its rivals."""
    sources = np.array([each.source for each in placements])
    framed = np.array([each.before.total for each in placements])
    crops_before, pads_before = _crops_and_pads(sources, [each.before for each in placements])
    frames: dict[bytes, tuple[list[Crop | None], list[Pad | None]]] = {}
    found: list[Geometry] = []
    for rule in rules:
        lengths = rule.scaled(framed).lengths
        if (key := lengths.tobytes()) not in frames:
            crops, pads = _crops_and_pads(lengths, [each.after for each in placements])
            frames[key] = _either(crops_before, crops), _either(pads_before, pads)
        crops, pads = frames[key]
        if not (crops and pads):
            continue
        is_first = not found
        found.append(Geometry(rule, crops[0], pads[0]))
        if is_first:
            found += [Geometry(rule, crop, pads[0]) for crop in crops[1:]]
            found += [Geometry(rule, crops[0], pad) for pad in pads[1:]]
    return list(dict.fromkeys(found))
