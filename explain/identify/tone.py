"""What a function does to values besides resizing them, as flat images and stripes show it."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ...conformance.judge.sample import Array, Floats, range_of
from ...reference.values import from_light, to_light
from .lines import responses
from .subject import Subject, View, stored

FLAT_LEVELS = 17
LEAST_BIT_DEPTH = 4
# A sum of weights that is not quite 1 is no gain. This is a share of white.
FLAT_SLACK = 1e-3
# Stripes and their negative add up to a flat image. A function is not linear if they miss that by this share
# of their contrast.
NOT_LINEAR = 0.02
# Whole numbers stray from a line by a little less than this (RMS), from rounding alone.
ROUNDING_SCATTER = 0.33
_EXPONENTS = np.round(np.arange(1.1, 3.05, 0.05), 2).tolist()

Curve = Literal["", "srgb-to-linear", "linear-to-srgb", "power"]
Shaper = Callable[[Floats], Floats]


class Tone(Struct, frozen=True, omit_defaults=True):
    """Output channel c is gain[c] x + offset[c], where x is the resized input channel order[c].

    Or else values go through a curve, before or after they are resized. An empty field changes nothing.
    """

    order: tuple[int, ...] = ()
    gain: tuple[float, ...] = ()
    offset: tuple[float, ...] = ()
    curve: Curve = ""
    exponent: float = 1.0
    curve_comes: Literal["before", "after"] = "before"

    def shapers(self) -> tuple[Shaper, Shaper]:
        """Return the curve on 0..1, and its inverse."""
        if self.curve == "power":
            return _power(self.exponent), _power(1 / self.exponent)
        return (_decoded, _encoded) if self.curve == "srgb-to-linear" else (_encoded, _decoded)

    def prepared(self, source: Array, white: float) -> Array:
        """Return the values that are resized."""
        return self._curved(source, white) if self.curve_comes == "before" else source

    def applied(self, resized: Array, white: float) -> Floats:
        """Return what becomes of resized values. What treats all channels alike suits any count of them."""
        values = self._curved(resized, white) if self.curve_comes == "after" else resized
        count = values.shape[-1]
        if len(self.order) == count:
            values = values[..., list(self.order)]
        elif self.reverses:
            values = values[..., ::-1]
        return np.asarray(values * np.resize(self.gain or 1.0, count) + np.resize(self.offset or 0.0, count))

    def _curved(self, values: Array, white: float) -> Array:
        return self.shapers()[0](values / white) * white if self.curve else values

    @property
    def reverses(self) -> bool:
        return bool(self.order) and list(self.order) == sorted(self.order, reverse=True)

    def suits(self, channels: int) -> bool:
        """Whether it was measured on so many channels."""
        return all(len(each) in (0, channels) for each in (self.order, self.gain))

    def undone(self, output: Array, white: float = 1.0) -> Floats:
        """Put the channels back in order, and take out the gain, the offset and any curve that came after."""
        values = (output.astype(np.float64) - (self.offset or 0)) / (self.gain or 1)
        if self.curve and self.curve_comes == "after":
            values = self.shapers()[1](values / white) * white
        return values[..., np.argsort(self.order)] if self.order else values


class Flat(NamedTuple):
    """A flat image's value in each channel, and the values in the middle of its result."""

    given: tuple[float, ...]
    returned: tuple[float, ...]


class ToneFindings(Struct, frozen=True, omit_defaults=True):
    """All that was measured of the values. `tone` is None if they are left alone, or follow no rule."""

    tone: Tone | None = None
    # Some flat images, if no tone describes what becomes of them.
    flats: tuple[Flat, ...] = ()
    # The first flat value past the bit depth, if it is not simply clamped.
    past_depth: Flat | None = None
    # It mixes values as if they were first raised to this power. That is 0 for a curve that a Spec has.
    mixing_exponent: float = 0.0
    # How far from linear it is, as a share of the contrast, if that is more than rounding.
    nonlinearity: float = 0.0


def measure_tone(subject: Subject, views: Sequence[View]) -> tuple[Subject, ToneFindings]:
    """Return a subject that leaves flat images as they are, and what had to be undone for that."""
    past_depth = _settle_bit_depth(subject, views[0])
    flats = _flats(subject, views[0])
    tone = _tone_of(flats, subject) if flats else Tone()
    if tone is None:
        return subject, ToneFindings(flats=tuple(flats[:4]), past_depth=past_depth)
    if not tone.curve:
        subject = _without_line(subject, tone, flats)
    stripes = _Stripes(subject, views)
    exponent, misfit = 0.0, stripes.misfit(_power(1))
    if tone.curve:
        after = stripes.misfit(tone.shapers()[1])
        tone = replace(tone, curve_comes="after" if after < misfit / 2 else "before")
        subject, misfit = _without_curve(subject, tone), min(misfit, after)
    elif misfit > NOT_LINEAR:
        in_light = stripes.misfit(_decoded)
        in_power, power = min((stripes.misfit(_power(each)), each) for each in _EXPONENTS)
        if in_light < misfit / 3:
            subject.known, misfit = subject.known.changed(transfer="srgb"), in_light
        if in_power < misfit / 1.5 and in_power < NOT_LINEAR:
            exponent, misfit = power, in_power
    nonlinearity = misfit if misfit > NOT_LINEAR else 0.0
    return subject, ToneFindings(None if tone == Tone() else tone, (), past_depth, exponent, nonlinearity)


def _power(exponent: float) -> Shaper:
    return lambda shares: np.maximum(shares, 0) ** exponent


def _decoded(shares: Floats) -> Floats:
    return to_light(shares, 1)


def _encoded(shares: Floats) -> Floats:
    return from_light(shares, 1)


def _flat(subject: Subject, view: View, values: Floats) -> Flat | None:
    pixel = stored(values, subject.form.dtype)
    output = subject.resize(np.broadcast_to(pixel, subject.shape(view)).copy(), view.size)
    if output is None:
        return None
    middle = output[tuple(slice(3 * m // 8, 5 * m // 8 + 1) for m in output.shape[:-1])]
    returned = np.median(middle.reshape(-1, middle.shape[-1]).astype(np.float64), axis=0)
    return Flat(tuple(pixel.astype(np.float64).tolist()), tuple(returned.tolist()))


def _settle_bit_depth(subject: Subject, view: View) -> Flat | None:
    """Look for a number of bits that flat images keep, where one more does not come back."""
    if np.dtype(subject.form.dtype).kind == "f":
        return None

    def flat(value: float) -> Flat | None:
        return _flat(subject, view, np.full(subject.form.channels, value))

    def is_kept(found: Flat | None, slack: float) -> bool:
        return found is not None and abs(found.returned[0] - found.given[0]) <= max(1, slack * found.given[0])

    past = flat(subject.white)
    for bits in range(int(subject.white).bit_length() - 1, LEAST_BIT_DEPTH - 1, -1):
        if is_kept(past, 0.2):
            break
        top = 2.0**bits - 1
        found = flat(top)
        if is_kept(found, 0.005) and is_kept(flat(top // 3), 0.005):
            subject.known, subject.white = subject.known.changed(bit_depth=bits), top
            return past if past and past.returned[0] != top else None
        past = found
    return None


def _flats(subject: Subject, view: View) -> list[Flat]:
    """Give each channel every level, in an order of its own. One that may be alpha is never transparent."""
    channels = subject.form.channels
    shares = np.stack([subject.random.permutation(FLAT_LEVELS) for _ in range(channels)], 1) / (
        FLAT_LEVELS - 1
    )
    if channels in (2, 4):
        shares[:, -1] = 0.75 + shares[:, -1] / 4
    found = [_flat(subject, view, each * subject.white) for each in shares]
    return [each for each in found if each] if all(found) else []


def _tone_of(flats: Sequence[Flat], subject: Subject) -> Tone | None:
    given, returned = (np.array(each) for each in zip(*flats, strict=True))
    if given.shape != returned.shape or not np.isfinite(returned).all():
        return None
    is_float = np.dtype(subject.form.dtype).kind == "f"
    rounding = 2 * range_of(np.dtype(subject.form.dtype)).eps if is_float else 1.0
    slack = max(FLAT_SLACK * subject.white, rounding)
    if np.abs(returned - given).max() <= slack:
        return Tone()
    # An output channel follows the input channel in whose order its values go up and down least.
    wandering = [np.abs(np.diff(returned[np.argsort(column)], axis=0)).sum(axis=0) for column in given.T]
    order = np.argmin(wandering, axis=0).tolist()
    if sorted(order) != list(range(len(order))):
        return None
    given, tone = given[:, order], Tone(order=() if order == sorted(order) else tuple(order))
    if np.abs(returned - given).max() <= slack:
        return tone
    lines = [straight_line(*each) for each in zip(given.T, returned.T, strict=True)]
    gain, offset, miss = (np.array(each) for each in zip(*lines, strict=True))
    if gain.all() and (miss <= slack * np.maximum(np.abs(gain), 0 if is_float else 1)).all():
        return replace(tone, gain=tuple(gain.tolist()), offset=tuple(offset.tolist()))
    shares, results = given / subject.white, returned / subject.white
    curves = [replace(tone, curve="srgb-to-linear"), replace(tone, curve="linear-to-srgb")]
    curves += [replace(tone, curve="power", exponent=e) for each in _EXPONENTS for e in (each, 1 / each)]
    misses = [np.abs(each.shapers()[0](shares) - results) for each in curves]
    best = int(np.argmin([each.mean() for each in misses]))
    return curves[best] if misses[best].max() <= slack / subject.white else None


def _unclamped(returned: Floats) -> Array:
    """Flag the results that are not the least or the greatest, either of which may have been clamped."""
    return np.asarray((returned > returned.min()) & (returned < returned.max()))


def straight_line(given: Floats, returned: Floats) -> tuple[float, float, float]:
    """Return a gain and an offset, in as few digits as fit, and the most by which a result misses them."""
    kept = _unclamped(returned)
    if len(np.unique(given[kept])) < 4:
        return 0.0, 0.0, np.inf
    x, y = given[kept], returned[kept]
    gain, offset = np.polyfit(x, y, 1).tolist()
    rounding = ROUNDING_SCATTER if (y == np.rint(y)).all() else 1e-7 * np.abs(y).max()
    allowed = max(1.3 * np.std(y - gain * x - offset), rounding)
    gain = next(each for each in _shortenings(gain) if np.std(y - each * x) <= allowed)
    offset = next(
        each
        for each in [0.0, *_shortenings(float(np.mean(y - gain * x)))]
        if np.sqrt(np.mean((y - gain * x - each) ** 2)) <= 1.5 * allowed
    )
    return gain, offset, float(np.abs(y - gain * x - offset).max())


def _shortenings(value: float) -> list[float]:
    return [*(float(f"{value:.{digits}g}") for digits in range(1, 9)), value]


def _without_line(subject: Subject, tone: Tone, flats: Sequence[Flat]) -> Subject:
    if tone == Tone():
        return subject

    def resize(image: Array, size: tuple[int, ...]) -> Array | None:
        output = subject.resize(image, size)
        return None if output is None else stored(tone.undone(output), output.dtype.name)

    undone = subject.through(resize)
    if tone.gain:
        given, returned = (np.array(each) for each in zip(*flats, strict=True))
        limits = range_of(np.dtype(subject.form.dtype))
        rounding = 4 * max(limits.eps, 1e-6) * np.abs(returned).max() if limits.eps else 1.0
        undone.added_error = float(rounding / np.abs(tone.gain).min()) + (0 if limits.eps else 0.5)
        # The probes keep to the values that are not clamped in any channel.
        ends = np.sort(tone.undone(np.array([returned.min(axis=0), returned.max(axis=0)])), axis=0)
        is_clamped = np.abs(tone.undone(returned) - given) > 2 * undone.added_error
        if is_clamped.any():
            ends = ends[:, is_clamped.any(axis=0)]
            undone.black, undone.white = (
                max(float(ends[0].max()), 0),
                min(float(ends[1].min()), subject.white),
            )
    return undone


def _without_curve(subject: Subject, tone: Tone) -> Subject:
    white, inverse, is_before = subject.white, tone.shapers()[1], tone.curve_comes == "before"

    def resize(image: Array, size: tuple[int, ...]) -> Array | None:
        output = subject.resize(
            stored(inverse(image / white) * white, image.dtype.name) if is_before else image, size
        )
        return None if output is None else stored(tone.undone(output, white), output.dtype.name)

    undone = subject.through(resize)
    # Such a curve is very steep or very flat near black. Elsewhere it magnifies a rounding up to threefold.
    undone.black = 0.15 * white
    eps = range_of(np.dtype(subject.form.dtype)).eps
    undone.added_error = 16 * max(eps, 1e-6) if eps else 2.0
    return undone


class _Stripes:
    """The results of random stripes and of their negative, which add up to a flat image if it is linear."""

    DARK, BRIGHT = 0.25, 0.75

    def __init__(self, subject: Subject, views: Sequence[View]) -> None:
        found = []
        for view in views:
            lit = subject.random.integers(2, size=view.source[-1])
            lines = np.where([lit, 1 - lit], self.BRIGHT, self.DARK)
            pair = responses(
                subject.in_shares(view), subject.shape(view), len(view.size) - 1, lines, "float64"
            )
            if pair is not None:
                found.append(pair[:, pair.shape[1] // 4 : 3 * pair.shape[1] // 4 + 1])
        self._pairs = found

    def misfit(self, shaper: Shaper) -> float:
        """Measure how far from flat their sum is once they are shaped, as a share of their contrast."""
        contrast = float(np.ptp(shaper(np.array([self.DARK, self.BRIGHT]))))
        sums = [shaper(pair).sum(axis=0) for pair in self._pairs]
        flat = shaper(np.array([self.DARK, self.BRIGHT])).sum()
        return max((float(np.abs(each - flat).mean()) / contrast for each in sums), default=0.0)
