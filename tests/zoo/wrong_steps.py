"""Resizers that go wrong in a mapping, a window, a rule, a prefilter, a border, a depth or linear light."""

import numpy as np
import steps
from registry import wrong
from separable import resize
from steps import meaning


@wrong(like=meaning("step-one-short"), dtype="uint8", layout="HW", cause="spec:filter_unchanged=false")
def short_step_skips_unchanged_axes(array, size):
    """Copies an axis of the same length, though its step is less than 1."""
    return resize(array, size, "opencv.linear", coords=lambda i, n, m: i * (n - 1) / m)


@wrong(like=meaning("window"), dtype="uint8", layout="HW", cause="other")
def window_snapped_to_sixteenths(array, size):
    """Keeps four fractional bits of the window's ends."""
    return steps.windowed(array, size, snap=lambda end: round(end * 16) / 16)


@wrong(like=meaning("window"), dtype="uint8", layout="HW", cause="other")
def stretched_for_the_whole_axis(array, size):
    """Antialiases by the ratio of the whole source, not of the window."""
    return steps.windowed(array, size, whole_stretch=True)


@wrong(
    like=meaning("by-direction"), dtype="uint8", layout="HW", cause="when:(out_w > in_w) != (out_h > in_h)"
)
def one_direction_for_both_axes(array, size):
    """Interpolates both axes once either grows."""
    return steps.by_direction(array, size, grows=lambda n, m, any_grows: any_grows)


@wrong(like=meaning("spline36"), dtype="uint8", layout="HW", cause="spec:kernel=lanczos")
def lanczos_for_spline36(array, size):
    """Takes the kernel that the spline was made to resemble."""
    return resize(array, size, "pillow.lanczos", edge="symmetric")


@wrong(like=meaning("blurred"), dtype="uint8", layout="HW", cause="spec:blur_edge=symmetric")
def blur_repeats_the_edge(array, size):
    """Reflects about the edge, not about the last pixel, in the blur alone."""
    return steps.blurred(array, size, edge="symmetric")


@wrong(like=meaning("blurred"), dtype="uint8", layout="HW", cause="arithmetic:truncation")
def blur_truncated(array, size):
    """Casts the blurred image to bytes."""
    return steps.blurred(array, size, keep=lambda values: np.floor(values + 1e-9))


@wrong(like=meaning("reduced"), dtype="uint8", layout="HW", cause="where:borders")
def last_cell_counted_as_full(array, size):
    """Divides the reduction's last, shorter cell by the whole factor."""
    return steps.reduced(array, size, counts_full_cells=True)


@wrong(like=meaning("reduced"), dtype="uint8", layout="HW", cause="arithmetic:truncation")
def reduction_truncated(array, size):
    """Divides each cell's sum as integers."""
    return steps.reduced(array, size, rounding=np.floor)


@wrong(like=meaning("white-border"), dtype="uint8", layout="HW", cause="where:borders")
def border_black_above_and_below(array, size):
    """Fills the columns beyond the source, and leaves the rows beyond it at zero."""
    return steps.bordered(array, size, borders=(0, 255))


@wrong(like=meaning("ten-bit"), dtype="uint16", layout="HW", cause="other")
def clamped_one_past_the_depth(array, size):
    """Clamps to 1 << depth."""
    return steps.ten_bit(array, size, top=1024)


@wrong(like=meaning("linear-light"), dtype="uint8", layout="HW", cause="other")
def pure_power_curve(array, size):
    """Takes sRGB to be a power of 2.2."""
    return steps.in_light(array, size, curves=(lambda v: v**2.2, lambda light: light.clip(0) ** (1 / 2.2)))


@wrong(like=meaning("linear-light"), dtype="uint8", layout="HW", cause="arithmetic:narrow-intermediate")
def twelve_bit_light(array, size):
    """Holds light in 12 bits, which are too few for the darkest levels."""
    return steps.in_light(array, size, bits=12)


@wrong(like=meaning("linear-light-alpha"), dtype="uint8", layout="HWC", channels=(4,), cause="other")
def premultiplied_before_decoding(array, size):
    """Multiplies the encoded colour by alpha."""
    return steps.in_light_with_alpha(
        array, size, premultiply=lambda values, alpha: steps.decode(values * alpha)
    )


@wrong(like=meaning("video"), dtype="uint8", layout="HW", cause="arithmetic:wraparound")
def intermediate_wraps_at_the_top(array, size):
    """Stores its 15-bit intermediate in int16 without a clamp."""
    return steps.video(array, size, hold=lambda values: values.astype(np.int16).astype(np.int64))


@wrong(like=meaning("video"), dtype="uint8", layout="HW", cause="arithmetic:weight-bits")
def errors_not_diffused(array, size):
    """Rounds each weight by itself."""
    return steps.video(array, size, quantise=lambda weight, bits: np.rint(weight * 2**bits).astype(np.int64))
