"""Right resizers for Specs with rules, windows, prefilters, borders or light, and for video arithmetic."""

import numpy as np
import steps
from PIL import Image
from registry import right
from scipy import ndimage
from separable import half_up, resize, to_byte
from steps import meaning


@right(like=meaning("step-one-short"), dtype="float32", layout="HW")
def short_step_in_float32(array, size):
    """Multiplies the index by a float32 step."""

    def coords(i, n, m):
        return np.float64(np.float32(i) * np.float32((n - 1) / m))

    return resize(array, size, "opencv.linear", work=np.float32, coords=coords, filter_unchanged=True)


@right(like=meaning("window"), dtype="float32", layout="HW")
def window_with_float32_ends(array, size):
    """Narrows the window's ends to float32."""
    return steps.windowed(array, size, snap=lambda end: float(np.float32(end)))


@right(like=meaning("by-direction"), dtype="uint8", layout="HWC")
def sampled_or_interpolated(array, size):
    """Has ties on one axis while it filters the other."""
    return steps.by_direction(array, size)


@right(like=meaning("area-until-any-grows"), dtype="uint8", layout="HW")
def two_taps_once_any_axis_grows(array, size):
    """Finds each cell's first pixel in floats, so that some ties fall the other way."""
    if all(m <= n for n, m in zip(array.shape, size, strict=True)):
        return resize(array, size, "tensorflow.area")
    values = array.astype(np.float64)
    for axis, n, m in steps.changing(array, size):
        cells = np.arange(m)[:, None]
        first = np.floor(cells * (1 / (m / n))).astype(np.intp)
        share = np.clip((first + 1) * m / n - cells, 0, 1)
        values = steps.along(
            values, axis, np.minimum(first + np.arange(2), n - 1), np.hstack([share, 1 - share])
        )
    return np.rint(values).astype(np.uint8)


@right(like=meaning("spline36"), dtype="uint8", layout="HWC")
def spline_with_diffused_weights(array, size):
    """Has 14-bit weights with error diffusion, and a byte intermediate."""
    return resize(
        array,
        size,
        "pillow.bilinear",
        kernel=(3, steps.spline36),
        edge="symmetric",
        reweigh=lambda weight: steps.diffused(weight, 14) / 2**14,
        between=to_byte,
    )


@right(like=meaning("bspline"), dtype="float32", layout="HW")
def recursive_bspline(array, size):
    """Calls SciPy, whose prefilter carries every value along the whole axis."""
    grid = np.meshgrid(
        *(np.linspace(0, n - 1, m) for n, m in zip(array.shape, size, strict=True)), indexing="ij"
    )
    return ndimage.map_coordinates(array, grid, order=3, mode="mirror")


@right(like=meaning("blurred"), dtype="uint8", layout="HWC")
def blurred_into_bytes(array, size):
    """Rounds after blurring each axis, and takes its radius from a float that may fall short of a tie."""
    return steps.blurred(array, size, keep=half_up)


@right(like=meaning("reduced"), dtype="uint8", layout="HW")
def reduced_by_pillow(array, size):
    """Rounds three times: after the reduction, and after each pass."""
    image = Image.fromarray(np.ascontiguousarray(array))
    return np.asarray(image.resize(size[::-1], Image.BICUBIC, reducing_gap=2.0))


@right(like=meaning("white-border"), dtype="uint8", layout="HWC")
def padded_with_white(array, size):
    """Pads each axis before its pass."""
    return steps.bordered(array, size)


@right(like=meaning("ten-bit"), dtype="uint16", layout="HW")
def ten_bits_throughout(array, size):
    """Has diffused 14-bit weights, and clamps its intermediate to 10 bits."""
    return steps.ten_bit(array, size)


@right(like=meaning("linear-light"), dtype="uint8", layout="HWC")
def sixteen_bit_light(array, size):
    """Holds light in 16-bit integers."""
    return steps.in_light(array, size, bits=16)


@right(like=meaning("linear-light-alpha"), dtype="uint8", layout="HWC", channels=(2, 4))
def premultiplied_light(array, size):
    """Premultiplies light, in float32."""
    return steps.in_light_with_alpha(array, size)


@right(like=meaning("video"), dtype="uint8", layout="HW")
def fifteen_bit_intermediate(array, size):
    """Truncates its intermediate, and clamps it only at the top."""
    return steps.video(array, size)
