"""Measuring how far apart two results are."""

from math import hypot, log10, sqrt
from typing import NamedTuple

import numpy as np

from ...conformance.judge.sample import Array

FULL_SCALE = 255.0
# Larger differences are given as this, so that their sum stays finite and JSON can hold it.
LARGEST_GAP = 1e290


class Gap(NamedTuple):
    """The differences between two results, in levels of 255. Those of several pictures can be joined."""

    pixels: int = 0
    differing_pixels: int = 0
    values: int = 0
    non_finite: int = 0
    largest: float = 0.0
    total: float = 0.0
    # The root of the sum of squares, which does not overflow where that sum would.
    norm: float = 0.0

    def joined(self, other: "Gap") -> "Gap":
        return Gap(
            self.pixels + other.pixels,
            self.differing_pixels + other.differing_pixels,
            self.values + other.values,
            self.non_finite + other.non_finite,
            max(self.largest, other.largest),
            self.total + other.total,
            hypot(self.norm, other.norm),
        )

    @property
    def mean(self) -> float:
        return self.total / self.values

    @property
    def share(self) -> float:
        return self.differing_pixels / self.pixels

    @property
    def psnr(self) -> float | None:
        return 20 * (log10(FULL_SCALE * sqrt(self.values)) - log10(self.norm)) if self.norm else None


def measure(a: Array, b: Array, span: float) -> Gap:
    """Compare two (height, width, channels) results, whose white is `span` from their black.

    NaN equals NaN. A value that is NaN or infinite on one side only is the full scale apart.
    """
    differs = _differs(a, b)
    pixels = a.shape[0] * a.shape[1]
    places = np.flatnonzero(differs)
    if not places.size:
        return Gap(pixels, values=a.size)
    gaps, non_finite = _in_levels(a.take(places), b.take(places), span)
    largest = float(gaps.max())
    return Gap(
        pixels,
        int(np.count_nonzero(np.logical_or.reduce(np.moveaxis(differs, -1, 0).copy()))),
        a.size,
        int(np.count_nonzero(non_finite)),
        largest,
        float(gaps.sum()),
        largest * float(np.linalg.norm(gaps / (largest or 1))),
    )


def by_pixel(a: Array, b: Array, span: float) -> Array:
    """Return each pixel's largest difference over its channels, counted as `measure` counts it."""
    largest = np.zeros(a.shape[:2])
    for ours, theirs in zip(np.moveaxis(a, -1, 0), np.moveaxis(b, -1, 0), strict=True):
        np.maximum(largest, _in_levels(ours, theirs, span)[0], out=largest, where=_differs(ours, theirs))
    return largest


def _differs(a: Array, b: Array) -> Array:
    differs: Array = a != b
    if a.dtype.kind == "f" and b.dtype.kind == "f":
        differs &= ~(np.isnan(a) & np.isnan(b))
    return differs


def _in_levels(a: Array, b: Array, span: float) -> tuple[Array, Array]:
    """Return how far apart values are that differ, and where one of the two is not finite."""
    non_finite = ~(np.isfinite(a) & np.isfinite(b))
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = np.minimum(_distances(a, b) * (FULL_SCALE / span), LARGEST_GAP)
    gaps[non_finite] = FULL_SCALE
    return gaps, non_finite


def _distances(a: Array, b: Array) -> Array:
    if a.dtype == b.dtype and a.dtype.kind in "iu":  # float64 cannot tell all 64-bit integers apart
        unsigned: Array = (np.maximum(a, b) - np.minimum(a, b)).view(f"u{a.itemsize}")
        return unsigned.astype(np.float64)
    distances: Array = np.abs(np.subtract(a, b, dtype=np.float64))
    return distances
