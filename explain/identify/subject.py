"""The function that is being identified, and the record of one call of it."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import NamedTuple, Self

import numpy as np
from msgspec.structs import replace

from ...conformance.cases.case import Case
from ...conformance.judge.finding import Finding
from ...conformance.judge.sample import Array, Floats, range_of
from ...reference import Spec, parse_layout
from ...reference.values import from_light, to_light
from ..probe import probes
from ..probe.prober import Sample
from .lines import Function

# It takes a channels-last image and a size, and returns None where it cannot resize that.
Resize = Callable[[Array, tuple[int, ...]], Array | None]


class View(NamedTuple):
    """A resize from `source` to `size`. What is returned of the result begins at output `start`."""

    source: tuple[int, ...]
    size: tuple[int, ...]
    start: tuple[int, ...] = ()
    scale: tuple[float, ...] | None = None

    @property
    def starts(self) -> tuple[int, ...]:
        return self.start or (0,) * len(self.size)


class Seen(NamedTuple):
    """An image, and what was returned of its result. Both have their channels last."""

    view: View
    source: Array
    output: Array
    # The names of the spatial axes, if they are not the last of "DHW".
    axes: str = ""

    @classmethod
    def of(cls, sample: Sample) -> Self:
        """Take the first image of a sample."""
        case, layout = sample.case, parse_layout(sample.case.layout)
        source, output = (layout.unpack(each)[0] for each in (sample.source, sample.output))
        return cls(View(case.source, case.size, (), case.scale), source, output, layout.spatial_names)

    def trimmed(self, skips: Sequence[int]) -> Self:
        """Leave out so many outputs at both ends of each axis."""
        start = tuple(at + skip for at, skip in zip(self.view.starts, skips, strict=True))
        output = self.output[
            tuple(slice(skip, m - skip) for skip, m in zip(skips, self.output.shape, strict=False))
        ]
        return self._replace(view=self.view._replace(start=start), output=np.ascontiguousarray(output))

    def middle(self, most: int) -> Self:
        """Keep about so many outputs in the middle of each axis, at most."""
        return self.trimmed([max(m - most, 0) // 2 for m in self.output.shape[:-1]])

    @property
    def case(self) -> Case:
        """Describe the call. It names no content, since the laws for flat and noisy inputs are the gate's."""
        view, dtype, returned = self.view, self.source.dtype.name, self.output.dtype.name
        layout = (self.axes or "DHW"[3 - len(view.size) :]) + "C"
        return Case(
            *("probe", dtype, layout, view.source, view.size, view.scale, self.source.shape[-1]),
            content="",
            out_dtype=None if returned == dtype else returned,
        )


def limits_of(spec: Spec, dtype: np.dtype[np.generic]) -> tuple[float, float]:
    """Return the least and the greatest result of this type."""
    limits = range_of(dtype)
    return (limits.low, limits.high) if limits.eps else spec.value_range(dtype)


def stored(values: Floats, dtype: str) -> Array:
    """Round and clamp values to a dtype."""
    limits = range_of(np.dtype(dtype))
    return (values if limits.eps else np.rint(np.nan_to_num(values)).clip(limits.low, limits.high)).astype(
        dtype
    )


class Subject:
    """A function under study, which is called on seeded inputs. `form` gives their dtype, axes and channels.

    It begins with nothing known. `measure_tone` finds what the function does to values, and returns a subject
    that undoes it.
    """

    def __init__(self, resize: Resize, form: Case) -> None:
        self.resize, self.form = resize, form
        self.axes = parse_layout(form.layout).spatial_names
        self.takes_other_channels = parse_layout(form.layout).channel_axis is not None
        self.random = np.random.default_rng(20)
        # The fields of the Spec that flat images and stripes have settled.
        self.known = Spec()
        # The values between which the probes keep.
        self.black, self.white = 0.0, probes.full_scale(form.dtype)
        # The most that undoing the tone adds to the error of a result.
        self.added_error = 0.0
        # The calls that raised, crashed or hung, where the caller knows of them.
        self.faults: dict[View, Finding] = {}

    def through(self, resize: Resize) -> "Subject":
        """Return the subject behind another function, which knows only of the form's channels."""
        other = copy(self)
        other.resize, other.takes_other_channels = resize, False
        return other

    def on_grey(self) -> "Subject":
        """Return the function on images whose channels are all alike, as one of a single channel."""

        def resize(image: Array, size: tuple[int, ...]) -> Array | None:
            output = self.resize(image.repeat(self.form.channels, -1), size)
            return None if output is None else output[..., :1]

        grey = self.through(resize)
        grey.form = replace(self.form, channels=1)
        return grey

    def views(self, geometry: probes.Geometry) -> list[View]:
        return [View(case.source, case.size) for case in probes.cases_for(geometry, self.form)]

    def case(self, view: View) -> Case:
        return replace(self.form, source=view.source, size=view.size, scale=view.scale)

    def shape(self, view: View, channels: int | None = None) -> tuple[int, ...]:
        return (*view.source, channels or self.form.channels)

    def call(self, view: View, source: Array) -> Seen | None:
        output = self.resize(source, view.size)
        return None if output is None else Seen(view, source, np.ascontiguousarray(output), self.axes)

    def values(self, shares: Floats) -> Array:
        """Make an input of shares of the way from black to white."""
        return stored(self.black + shares * (self.white - self.black), self.form.dtype)

    def in_shares(self, view: View) -> Function:
        """Return the function at one size, on the shares from black to white in which it is linear."""
        span, in_light = self.white - self.black, self.known.transfer != "none"

        def function(shares: Array) -> Array | None:
            output = self.resize(self.values(from_light(shares, 1) if in_light else shares), view.size)
            if output is None:
                return None
            result: Floats = (output.astype(np.float64) - self.black) / span
            return to_light(result, 1) if in_light else result

        return function

    def calm_noise(self, view: View, channels: int | None = None) -> Seen | None:
        """Resize noise of two greys, which shows any misfit of the weights, and is seldom clamped.

        One pixel is black and one white, since some libraries clamp to the range of their input.
        """
        shape = self.shape(view, channels)
        shares = self._two_greys(shape)
        if min(view.source) > 1 and shares.size > 100:
            shares[tuple(n // 3 for n in view.source)] = 1
            shares[tuple(2 * n // 3 for n in view.source)] = 0 if shape[-1] not in (2, 4) else 0.25
        return self.call(view, self.values(shares))

    def grey_noise(self, view: View) -> Seen | None:
        """Resize calm noise that has no black or white pixel, beside which a result could overshoot."""
        return self.call(view, self.values(self._two_greys(self.shape(view))))

    def _two_greys(self, shape: tuple[int, ...]) -> Floats:
        return 0.25 + 0.44 * self.random.integers(2, size=shape) + 0.06 * self.random.random(shape)

    def faint_noise(self, view: View) -> Seen | None:
        """Resize noise of so little contrast that only rounding shows."""
        return self.call(view, self.values(0.5 + 0.04 * self.random.random(self.shape(view))))

    def harsh_noise(self, view: View) -> Seen | None:
        """Resize noise that reaches the ends of the range, so that results overshoot them."""
        if self.added_error:  # what was clamped before the tone was undone is not where a Spec clamps
            return self.calm_noise(view)
        if self.white < probes.full_scale(self.form.dtype):
            return self.call(view, self.values(self.random.uniform(-1, 2, self.shape(view)).clip(0, 1)))
        case = replace(self.form, layout=self.axes + "C", source=view.source, batch=1)
        return self.call(view, probes.noise(case, self.random, overshoots=True))
