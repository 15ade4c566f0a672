"""Measuring what a pipeline does to values: its layout, its channels and its normalisation."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...backends import bfloat16
from ...conformance.judge.sample import Array, Flags, Floats
from ...conformance.operators.pipeline.judging import storing_error
from ...conformance.operators.pipeline.sizes import Size
from ...conformance.operators.pipeline.stages import WHITE, Normalization, Order, Storage, without_batch
from .subject import Function, NotUnderstood

MOST_CHANNELS = 4
# A share of a channel's response that is no more than rounding.
STRAY_SHARE = 0.02
# In levels. Float32 is well within this.
EXACT = 0.01
# A coarse output needs many more colours, for its rounding to average out.
FEW_COLOURS, MANY_COLOURS = 5, 80
PATCH = 6
_TRANSPOSED: dict[Order, Order] = {"CHW": "CWH", "HWC": "WHC", "HW": "WH"}


class Colours(NamedTuple):
    """The three stages that act on each pixel alone."""

    layout: Storage
    channels: tuple[int, ...]
    normalize: Normalization

    def levels(self, output: Array) -> Array:
        """Return an output in levels, as (height, width, channels)."""
        values = self.layout.image(output)
        if values is None or values.shape[2] != len(self.channels) or not values.size:
            raise NotUnderstood("not-an-image", shape=output.shape)
        return self.normalize.levels(values)


def flat_image(size: Size, colour: Array | int) -> Array:
    return np.full((*size, 3), colour, np.uint8)


def storage_of(output: Array) -> Storage:
    """Read the layout from an output's shape. That cannot show whether the axes are transposed."""
    image = without_batch(output, 3)
    order: Order
    if image.ndim == 2:
        order = "HW"
    elif image.ndim == 3 and min(image.shape[0], image.shape[2]) <= MOST_CHANNELS and image.size:
        order = "HWC" if image.shape[2] <= min(image.shape[0], MOST_CHANNELS) else "CHW"
    else:
        raise NotUnderstood("not-an-image", shape=output.shape)
    return Storage(order, output.dtype.name, batch=image.ndim < output.ndim)


def extent(flags: Flags) -> tuple[int, int]:
    """Return the first index that is flagged, and the one after the last."""
    found = np.flatnonzero(flags)
    return int(found[0]), int(found[-1]) + 1


def measure_colours(function: Function, size: Size) -> Colours:
    """Find the stages from flat images, which no resize changes."""
    flats = _Flats(function, size)
    channels = flats.channels()
    normalize, worst = flats.line(channels, FEW_COLOURS)
    if worst > EXACT or flats.layout.dtype == "float16":
        normalize, worst = flats.line(channels, MANY_COLOURS)
        normalize = replace(normalize, error=error_of_storing(normalize, flats.layout.dtype, worst))
    layout = flats.layout
    if flats.is_transposed():
        layout = replace(layout, order=_TRANSPOSED[layout.order])
    return Colours(layout, channels, normalize)


def error_of_storing(normalize: Normalization, dtype: str, worst: float) -> float:
    """Return the error of the finest way of storing that explains the worst distance from the line."""
    if dtype.startswith("float"):
        errors = [storing_error(normalize, eps) for eps in (float(np.finfo(np.float16).eps), bfloat16.EPS)]
    else:
        # Rounded, or cut toward zero; and a tenth of a step for the line's own error.
        step = 1 / min(map(abs, normalize.gain))
        errors = [0.6 * step, 1.1 * step] if step < 4 else []
    if not (enough := [error for error in errors if worst <= error]):
        raise NotUnderstood("not-linear", levels=worst)
    return round(enough[0], 3)


class _Flats:
    """What flat images become, in the middle of the part of the output that follows the image."""

    def __init__(self, function: Function, size: Size) -> None:
        self._function, self._size = function, size
        self.layout = storage_of(function(flat_image(size, 0)))
        black, white = (self._values(flat_image(size, level)) for level in (0, WHITE))
        change = np.abs(white - black).max(axis=2)
        if not 0 < change.max() < np.inf:
            raise NotUnderstood("ignores-colour")
        shown = change > change.max() / 2
        self._shown = tuple(slice(*extent(shown.any(axis=other))) for other in (1, 0))
        middles = ((each.start + each.stop) // 2 for each in self._shown)
        self._patch = tuple(slice(max(middle - PATCH, 0), middle + PATCH) for middle in middles)
        self._black = np.median(black[self._patch], axis=(0, 1))
        self._known: dict[tuple[int, ...], Floats] = {(0, 0, 0): self._black}

    def _values(self, image: Array) -> Floats:
        output = self._function(image)
        if (values := self.layout.image(output)) is None:
            raise NotUnderstood("not-an-image", shape=output.shape)
        return values.astype(np.float64)

    def _of(self, colour: tuple[int, ...]) -> Floats:
        if colour not in self._known:
            patch = self._values(flat_image(self._size, np.array(colour)))[self._patch]
            # A resize that truncates gives a level too little at some outputs, so take the brightest.
            pixels = patch.reshape(-1, patch.shape[2])
            brightest = np.abs(pixels - self._black).argmax(axis=0)
            self._known[colour] = pixels[brightest, np.arange(pixels.shape[1])]
        return self._known[colour]

    def channels(self) -> tuple[int, ...]:
        primaries = [(WHITE, 0, 0), (0, WHITE, 0), (0, 0, WHITE)]
        responses = np.abs([self._of(each) - self._black for each in primaries]).T
        if not (responses.sum(axis=1) > 0).all():
            raise NotUnderstood("ignores-colour")
        shares = responses / responses.sum(axis=1, keepdims=True)
        if (mixed := shares.max(axis=1) < 1 - STRAY_SHARE).any():
            channel = int(mixed.argmax())
            raise NotUnderstood("mixes-channels", channel=channel, shares=shares[channel].round(3).tolist())
        return tuple(shares.argmax(axis=1).tolist())

    def line(self, channels: tuple[int, ...], count: int) -> tuple[Normalization, float]:
        """Fit each channel's gain and offset, and return how many levels the worst colour is from that."""
        steps = [(29 + 53 * k, 131 + 97 * k, 222 + 151 * k) for k in range(count)]
        colours = [(0, 0, 0), (WHITE,) * 3, *(tuple(level % 256 for level in each) for each in steps)]
        levels, values = np.array(colours)[:, channels], np.array([self._of(each) for each in colours])
        usable = np.isfinite(values)
        if self.layout.dtype.startswith(("int", "uint")) and count == MANY_COLOURS:
            limits = np.iinfo(self.layout.dtype)
            usable = (values > limits.min) & (values < limits.max)
        gains, offsets, worst = [], [], 0.0
        for x, y, used in zip(levels.T, values.T, usable.T, strict=True):
            if used.sum() < FEW_COLOURS or not np.ptp(y[used]):
                raise NotUnderstood("ignores-colour")
            gain, offset = np.polyfit(x[used], y[used], 1)
            worst = max(worst, float(np.abs((y[used] - offset) / gain - x[used]).max()))
            gains.append(float(f"{gain:.7g}"))
            offsets.append(float(f"{offset:.7g}") if abs(offset / gain) > 1e-4 else 0.0)
        return Normalization(tuple(gains), tuple(offsets)), worst

    def is_transposed(self) -> bool:
        """Whether a ramp from left to right runs down the output."""
        ramp = np.linspace(0, WHITE, self._size[1]).astype(np.uint8)[:, None]
        shown = self._values(flat_image(self._size, ramp))[self._shown][..., 0]
        height, width = shown.shape
        return bool(np.ptp(shown[:, width // 2]) > np.ptp(shown[height // 2]))
