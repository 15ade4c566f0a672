"""Judging a resize with alpha: on premultiplied values, since colour means little where alpha is small."""

from collections.abc import Sequence

import numpy as np

from ...reference import Taps, parse_layout
from .strips import Array, Floats, ResizeSample, Strip


def channels_last(problem: ResizeSample) -> ResizeSample:
    layout = problem.layout
    if layout.channel_axis == layout.rank - 1:
        return problem
    return problem._replace(
        source=layout.unpack(problem.source),
        output=layout.unpack(problem.output),
        layout=parse_layout(f"N{layout.spatial_names}C"),
    )


class AlphaStrip(Strip):
    """A strip of a channels-last problem, whose last channel is alpha."""

    def __init__(self, problem: ResizeSample, taps: Sequence[Taps], rows: slice | None = None) -> None:
        super().__init__(problem, taps, rows)
        self._opaque = 1.0 if self.dtype_range.eps else self.dtype_range.high
        self.source = self._premultiplied(self.source)

    def _premultiplied(self, image: Array) -> Floats:
        values = image.astype(np.float64)
        with np.errstate(invalid="ignore", over="ignore"):
            values[..., :-1] *= values[..., -1:] / self._opaque
        return values

    def judged(self, expected: Floats) -> tuple[Array, Floats, Floats | None]:
        held, got, expected = self.dtype_range, self._premultiplied(self.output), expected.copy()
        colour, alpha = self.output[..., :-1], got[..., -1:]
        slack = np.zeros_like(expected)
        # Colour was divided by alpha before alpha was rounded or clamped.
        with np.errstate(invalid="ignore"):  # where alpha is 0, colour may be anything
            slack[..., :-1] = np.abs(colour / self._opaque * (alpha - expected[..., -1:]))
        if held.eps:
            slack[..., :-1] += 2 * held.eps * np.abs(expected[..., :-1]) + held.tiny * held.eps
        else:
            # Premultiplied pixels may be stored rounded, and the division may be cut short.
            gain = np.prod([np.abs(taps.weights).sum(axis=1).max() for taps in self.taps])
            slack[..., :-1] += 0.5 * gain + alpha / self._opaque
            np.minimum(expected, got, out=expected, where=self.output == held.high)
            np.maximum(expected, got, out=expected, where=self.output == held.low)
        unseen = np.broadcast_to(alpha <= 0, colour.shape)
        got[..., :-1][unseen] = expected[..., :-1][unseen] = 0
        return got, expected, slack
