"""The size stage: the lengths to which a pipeline resizes an image.

Everything here takes many sizes at once, as an array with one (height, width) in each row.
"""

from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

Lengths = NDArray[np.int64]
Size = tuple[int, int]
LONGEST_SIDE = 1 << 15
Length = Annotated[int, Meta(ge=0, le=LONGEST_SIDE)]

Rounding = Literal["floor", "round_even", "round", "ceil", "round_down"]
ROUNDINGS: dict[Rounding, Callable[[Any], Any]] = {
    "floor": np.floor,
    "round_even": np.rint,
    "round": lambda lengths: np.floor(lengths + 0.5),
    "ceil": np.ceil,
    "round_down": lambda lengths: np.ceil(lengths - 0.5),
}

# Ways to scale a length n as `side` is scaled to `target`. Only the first is exact. The others may fall just
# short of a whole number or a half, and then round the other way.
Formula = Literal[
    "n * target / side",
    "n * (target / side)",
    "target * (n / side)",
    "n / (side / target)",
    "target / (side / n)",
    "n * target / side, by the aspect ratio",
    "n * target / side, by its inverse",
]
FORMULAS: dict[Formula, Callable[[Any, Any, Any], Any]] = {
    "n * target / side": lambda n, target, side: n * target / side,
    "n * (target / side)": lambda n, target, side: n * (target / side),
    "target * (n / side)": lambda n, target, side: target * (n / side),
    "n / (side / target)": lambda n, target, side: n / (side / target),
    "target / (side / n)": lambda n, target, side: target / (side / n),
    # One ratio, width / height, multiplies the width and divides the height; or the other way about.
    "n * target / side, by the aspect ratio": lambda n, target, side: np.where(
        (False, True), target * (n / side), target / (side / n)
    ),
    "n * target / side, by its inverse": lambda n, target, side: np.where(
        (True, False), target * (n / side), target / (side / n)
    ),
}

# What is done when the long side would pass the cap:
#   "scale"             the long side takes the short one's place, with the cap as its target
#   "rescale"           both lengths are scaled again, before they are rounded
#   "rescale_rounded"   both are scaled again, after they were rounded
#   "short_side"        the short side's target is lowered and rounded, and the long side follows from it
#   "exact_short_side"  the same, but the long side follows from the target before that was rounded
CapRule = Literal["scale", "rescale", "rescale_rounded", "short_side", "exact_short_side"]


class Scaled(NamedTuple):
    """The resized lengths, and the factor from which each pair was rounded."""

    lengths: Lengths
    factors: NDArray[np.float64]


class SizeRule(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """How the resized lengths follow from the image's.

    | Kind     | The image is scaled                                                          |
    |----------|------------------------------------------------------------------------------|
    | "fixed"  | to `size`, whatever its shape                                                |
    | "cover"  | until it just covers `size`. With a square, that sets the short side         |
    | "fit"    | until it just fits into `size`. With a square, that sets the long side       |
    | "nearer" | as for "cover" or for "fit", whichever factor is nearer to 1                 |
    | "factor" | by `factor`                                                                  |
    | "pixels" | only if it has fewer or more than `pixels`; then it is rounded to lie within |
    """

    kind: Literal["fixed", "cover", "fit", "nearer", "factor", "pixels"]
    size: tuple[Length, Length] = (0, 0)
    factor: Annotated[float, Meta(gt=0, le=64)] = 1.0
    # The least and the most, where 0 is no limit.
    pixels: tuple[int, int] = (0, 0)
    only: Literal["shrinks", "enlarges"] | None = None
    # The most that the long side may have, or 0.
    cap: Length = 0
    cap_rule: CapRule = "scale"
    # None leaves a length as it is until it is rounded to a multiple.
    rounding: Rounding | None = "floor"
    multiple: Annotated[int, Meta(ge=1, le=LONGEST_SIDE)] = 1
    multiple_rounding: Rounding = "floor"
    formula: Formula = "n * target / side"
    floats: Literal["float64", "float32"] = "float64"
    # If true, even the side that has a target goes through the formula, and so may miss it by a pixel.
    computes_both: bool = False
    # If true, outputs lie one over the factor apart, and do not span the image exactly.
    maps_by_factor: bool = False

    def __post_init__(self) -> None:
        needed = {"fixed": all, "fit": all, "nearer": all, "cover": any}.get(self.kind)
        if needed and not needed(self.size):
            raise ValueError(f'the kind "{self.kind}" needs a size')

    def scaled(self, sizes: Lengths) -> Scaled:
        if self.kind == "fixed":
            return Scaled(np.broadcast_to(self.size, sizes.shape), np.ones(len(sizes)))
        if self.kind == "pixels":
            return self._within_pixels(sizes)
        n = sizes.astype(self.floats)
        target, side = self._leading(n)
        exact, factors = self._follow(n, target, side), target / side.astype(np.float64)
        if self.cap:
            long = n.max(axis=1, keepdims=True)
            exact, factors = self._capped(n, exact, long), np.minimum(factors, self.cap / long.astype(float))
        if self.only:
            is_left = factors > 1 if self.only == "shrinks" else factors < 1
            exact, factors = np.where(is_left, n, exact), np.where(is_left, 1.0, factors)
        return Scaled(self._to_multiple(self._rounded(exact), self.multiple_rounding), factors[:, 0])

    def _leading(self, n: Any) -> tuple[Any, Any]:
        """Return the target and the length of the side that sets the scale, each as a column."""
        if self.kind == "factor":
            return np.full((len(n), 1), self.factor, n.dtype), np.ones((len(n), 1), n.dtype)
        targets = np.array(self.size, n.dtype)
        factors = targets / n
        ranks = (
            np.abs(factors - 1) if self.kind == "nearer" else -factors if self.kind == "cover" else factors
        )
        axis = ranks.argmin(axis=1)[:, None]
        return targets[axis], np.take_along_axis(n, axis, 1)

    def _follow(self, n: Any, target: Any, side: Any) -> Any:
        exact = FORMULAS[self.formula](n, target, side)
        return exact if self.computes_both else np.where(n == side, target, exact)

    def _rounded(self, exact: Any) -> Any:
        return ROUNDINGS[self.rounding](exact) if self.rounding else exact

    def _capped(self, n: Any, exact: Any, long: Any) -> Any:
        cap, short = np.full_like(long, self.cap), n.min(axis=1, keepdims=True)
        if self.cap_rule == "rescale_rounded":
            exact = self._rounded(exact)
        longest = exact.max(axis=1, keepdims=True)
        if self.cap_rule == "scale":
            capped = self._follow(n, cap, long)
        elif self.cap_rule in ("rescale", "rescale_rounded"):
            capped = self._follow(exact, cap, longest)
        else:
            target = cap * short / long
            whole = np.rint(target)
            follows = self._follow(n, whole if self.cap_rule == "short_side" else target, short)
            capped = np.where(whole == short, n, np.where(n == short, whole, follows))
        return np.where(longest > cap, capped, exact)

    def _to_multiple(self, exact: Any, rounding: Rounding) -> Lengths:
        lengths: Lengths = np.maximum(ROUNDINGS[rounding](exact / self.multiple), 1).astype(np.int64)
        return lengths * self.multiple

    def _within_pixels(self, sizes: Lengths) -> Scaled:
        least, most = self.pixels
        lengths, factors = self._to_multiple(sizes, self.multiple_rounding), np.ones((len(sizes), 1))
        area, rounded_area = sizes.prod(axis=1, keepdims=True), lengths.prod(axis=1, keepdims=True)
        limits: list[tuple[int, Any, Rounding]] = [
            (least, rounded_area < least, "ceil"),
            (most, rounded_area > most, "floor"),
        ]
        for limit, is_past, inward in (each for each in limits if each[0]):
            divides = inward == "floor" and self.formula == "n * target / side"
            exact = sizes / np.sqrt(area / limit) if divides else sizes * np.sqrt(limit / area)
            lengths = np.where(is_past, self._to_multiple(exact, self.rounding or inward), lengths)
            factors = np.where(is_past, np.sqrt(limit / area), factors)
        return Scaled(lengths, factors[:, 0])
