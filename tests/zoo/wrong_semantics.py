"""Resizers that carefully compute something other than what the profile means."""

import math

import numpy as np
from registry import wrong
from separable import resize, store, unrounded
from taps import COORDS, half_pixel


@wrong(like="pillow.bicubic", dtype="uint8", layout="HWC", cause="spec:edge=clamp")
def edge_clamped(array, size):
    """Repeats the edge pixel where outside taps should be dropped."""
    return resize(array, size, "pillow.bicubic", edge="clamp")


@wrong(like="opencv.cubic", dtype="float32", layout="HWC", cause="spec:edge=renormalize")
def edge_renormalized(array, size):
    """Drops outside taps where the edge pixel should be repeated."""
    return resize(array, size, "opencv.cubic", edge="renormalize")


@wrong(like="opencv.lanczos4", dtype="uint8", layout="HW", cause="spec:edge=mirror")
def edge_mirrored(array, size):
    """Reflects about the edge pixel, as OpenCV's filters do."""
    return resize(array, size, "opencv.lanczos4", edge="mirror")


@wrong(like="torch.bicubic", dtype="float32", layout="NCHW", cause="spec:edge=symmetric")
def edge_symmetric(array, size):
    """Reflects about the border, which differs from clamping only at the second tap outside."""
    return resize(array, size, "torch.bicubic", edge="symmetric")


@wrong(like="torch.bilinear", dtype="float64", layout="NCW", cause="spec:edge=wrap")
def edge_wrapped(array, size):
    """Treats the signal as periodic."""
    return resize(array, size, "torch.bilinear", edge="wrap")


@wrong(like="torch.bilinear", dtype="float32", layout="NCDHW", cause="spec:edge=zero")
def edge_zero(array, size):
    """Reads zeros outside the volume, as grid sampling does by default."""
    return resize(array, size, "torch.bilinear", edge="zero")


@wrong(like="torch.bicubic", dtype="uint8", layout="NCHW", cause="spec:cubic_a=-0.5")
def catmull_rom_for_keys(array, size):
    """Uses Pillow's cubic coefficient."""
    return resize(array, size, "torch.bicubic", cubic_a=-0.5)


@wrong(like="pillow.bicubic", dtype="uint16", layout="HW", cause="spec:cubic_a=-0.75")
def keys_for_catmull_rom(array, size):
    """Uses OpenCV's cubic coefficient."""
    return resize(array, size, "pillow.bicubic", cubic_a=-0.75)


@wrong(like="opencv.cubic", dtype="float32", layout="HW", cause="spec:cubic_a=-0.74")
def cubic_coefficient_mistyped(array, size):
    """Has a cubic coefficient that is out by a hundredth."""
    return resize(array, size, "opencv.cubic", cubic_a=-0.74)


@wrong(like="opencv.lanczos4", dtype="int16", layout="HWC", cause="spec:lobes=3")
def three_lobes(array, size):
    """Uses Lanczos-3 for Lanczos-4."""
    return resize(array, size, "opencv.lanczos4", lobes=3)


@wrong(like="pillow.lanczos", dtype="uint8", layout="HWC", cause="spec:lobes=4")
def four_lobes(array, size):
    """Uses Lanczos-4 for Lanczos-3."""
    return resize(array, size, "pillow.lanczos", lobes=4)


@wrong(like="torch.bilinear-aa", dtype="float32", layout="NCHW", cause="spec:antialias=false")
def antialias_ignored(array, size):
    """Never stretches the kernel."""
    return resize(array, size, "torch.bilinear-aa", antialias=False)


@wrong(like="opencv.linear", dtype="uint8", layout="HWC", cause="spec:antialias=true")
def antialias_forced(array, size):
    """Stretches the kernel though the profile does not."""
    return resize(array, size, "opencv.linear", antialias=True)


@wrong(like="opencv.linear-exact", dtype="int8", layout="HWC", cause="spec:coords=asymmetric")
def origin_at_corner(array, size):
    """Forgets the half-pixel offset."""
    return resize(array, size, "opencv.linear-exact", coords="asymmetric")


@wrong(like="torch.bilinear", dtype="float16", layout="NCHW", cause="spec:coords=align_corners")
def corners_aligned(array, size):
    """Aligns the corner pixels unasked."""
    return resize(array, size, "torch.bilinear", coords="align_corners")


@wrong(like="torch.bicubic-corners", dtype="float64", layout="NCHW", cause="spec:coords=half_pixel")
def corners_ignored(array, size):
    """Ignores the request to align corners."""
    return resize(array, size, "torch.bicubic-corners", coords="half_pixel")


@wrong(like="torch.bilinear", dtype="float32", layout="NCHW", cause="spec:coords=pytorch_half_pixel")
def single_output_at_origin(array, size):
    """Samples an axis of one output at pixel 0, not at the centre."""
    return resize(array, size, "torch.bilinear", coords="pytorch_half_pixel")


@wrong(like="torch.nearest", dtype="int64", layout="NCW", cause="spec:coords=tf_half_pixel_for_nn")
def nearest_from_centres(array, size):
    """Computes nearest-exact for nearest."""
    return resize(array, size, "torch.nearest", coords="tf_half_pixel_for_nn")


@wrong(like="pillow.nearest", dtype="uint8", layout="HWC", cause="spec:nearest_rounding=round_prefer_floor")
def nearest_ties_down(array, size):
    """Takes the earlier pixel at a tie, even when halving, where there is no freedom."""
    return resize(array, size, "pillow.nearest", nearest_rounding="round_prefer_floor")


@wrong(like="torch.nearest-exact", dtype="float32", layout="NCHW", cause="spec:nearest_rounding=round_even")
def nearest_ties_to_even(array, size):
    """Rounds the coordinate with the processor's default mode."""
    return resize(array, size, "torch.nearest-exact", nearest_rounding="round_even")


@wrong(like="opencv.nearest-exact", dtype="uint16", layout="HW", cause="spec:nearest_rounding=floor")
def nearest_floors(array, size):
    """Truncates the half-pixel coordinate."""
    return resize(array, size, "opencv.nearest-exact", nearest_rounding="floor")


@wrong(like="opencv.nearest", dtype="int32", layout="HWC", cause="spec:nearest_rounding=round_prefer_ceil")
def nearest_rounds(array, size):
    """Rounds a coordinate that should be truncated."""
    return resize(array, size, "opencv.nearest", nearest_rounding="round_prefer_ceil")


@wrong(like="torch.nearest", dtype="uint8", layout="NCDHW", cause="spec:nearest_rounding=ceil")
def nearest_ceils(array, size):
    """Rounds the coordinate up."""
    return resize(array, size, "torch.nearest", nearest_rounding="ceil")


@wrong(like="pillow.hamming", dtype="uint8", layout="HWC", cause="spec:kernel=linear")
def triangle_for_hamming(array, size):
    """Falls back on the triangle, which has the same radius."""
    return resize(array, size, "pillow.hamming", kernel="linear")


@wrong(like="pillow.box", dtype="uint8", layout="HWC", cause="spec:kernel=area")
def overlap_for_box(array, size):
    """Weighs pixels by overlap, where box samples them at points."""
    return resize(array, size, "pillow.box", kernel="area")


@wrong(like="tensorflow.area", dtype="uint8", layout="HWC", cause="spec:kernel=pool")
def whole_cells_for_overlap(array, size):
    """Counts partly covered pixels in full."""
    return resize(array, size, "tensorflow.area", kernel="pool")


@wrong(like="torch.area", dtype="float32", layout="NCDHW", cause="spec:kernel=area")
def overlap_for_whole_cells(array, size):
    """Weighs partly covered voxels by overlap."""
    return resize(array, size, "torch.area", kernel="area")


@wrong(like="pillow.mks2021", dtype="float32", layout="HW", cause="spec:kernel=mks2013")
def older_magic_kernel(array, size):
    """Uses the 2013 kernel for the 2021 one."""
    return resize(array, size, "pillow.mks2021", kernel="mks2013")


@wrong(like="pillow.mks2013", dtype="uint8", layout="HWC", cause="spec:filter_unchanged=true")
def unchanged_axis_filtered(array, size):
    """Sharpens an axis whose length does not change."""
    return resize(array, size, "pillow.mks2013", filter_unchanged=True)


@wrong(
    like="pillow.bilinear", dtype="uint8", layout="HWC", channels=(4,), cause="spec:premultiply_alpha=true"
)
def fourth_channel_taken_for_alpha(array, size):
    """Premultiplies four channels that are independent."""
    values = array.astype(np.float64)
    values[..., :3] *= values[..., 3:]
    values = resize(values, size, "pillow.bilinear")
    values[..., :3] /= np.maximum(values[..., 3:], 1e-9)
    return store(values, array.dtype)


@wrong(like="pillow.bilinear", dtype="uint8", layout="HWC", cause="other")
def linear_light(array, size):
    """Undoes the gamma before filtering and restores it after."""
    return store(unrounded((array / 255) ** 2.2, size, "pillow.bilinear") ** (1 / 2.2) * 255, array.dtype)


@wrong(like="pillow.hamming", dtype="float32", layout="HW", cause="other")
def hann_for_hamming(array, size):
    """Has 0.5 for both of the window's constants."""
    return resize(
        array, size, "pillow.hamming", kernel=(1, lambda x: np.sinc(x) * (0.5 + 0.5 * np.cos(np.pi * x)))
    )


@wrong(like="torch.lanczos", dtype="float32", layout="NCHW", cause="other")
def lanczos_tail_cut(array, size):
    """Ends the window a tenth of a pixel early."""
    return resize(array, size, "torch.lanczos", kernel=(2.9, lambda x: np.sinc(x) * np.sinc(x / 3)))


@wrong(like="pillow.bicubic", dtype="uint8", layout="HWC", cause="when:in_w > out_w or in_h > out_h")
def stretch_rounded_up(array, size):
    """Stretches the kernel by a whole number."""
    return resize(array, size, "pillow.bicubic", stretch=math.ceil)


@wrong(
    like="pillow.bilinear",
    dtype="uint8",
    layout="HWC",
    cause="when:1 < in_w / out_w < 2 or 1 < in_h / out_h < 2",
)
def antialias_only_from_half(array, size):
    """Does not trouble to antialias a mild reduction."""
    return resize(array, size, "pillow.bilinear", stretch=lambda ratio: ratio if ratio >= 2 else 1)


@wrong(like="torch.bicubic-aa", dtype="float32", layout="NCHW", cause="when:in_w * out_h != in_h * out_w")
def one_stretch_for_both_axes(array, size):
    """Blurs both axes as much as the one that shrinks more."""
    most = max(array.shape[2] / size[0], array.shape[3] / size[1], 1)
    return resize(array, size, "torch.bicubic-aa", stretch=lambda ratio: most)


@wrong(like="torch.bilinear-corners", dtype="float32", layout="NCHW", cause="when:out_w == 1 or out_h == 1")
def single_output_at_centre(array, size):
    """Samples an axis of one output at the centre, as a sampling grid does."""

    def coords(i, n, m):
        return half_pixel(i, n, m) if m == 1 else COORDS["align_corners"](i, n, m)

    return resize(array, size, "torch.bilinear-corners", coords=coords)


@wrong(like="torch.bilinear", dtype="float32", layout="NCDHW", cause="other")
def depth_not_interpolated(array, size):
    """Picks the nearest slice and interpolates only within it."""
    slices = resize(array, (size[0], *array.shape[3:]), "torch.nearest-exact")
    return resize(slices, size, "torch.bilinear")


@wrong(like="torch.bicubic", dtype="float32", layout="NCHW", cause="other")
def shifted_by_a_thousandth(array, size):
    """Nudges every coordinate to keep it clear of ties."""
    return resize(array, size, "torch.bicubic", coords=lambda i, n, m: half_pixel(i, n, m) + 1e-3)


@wrong(like="torch.bilinear", dtype="float32", layout="NCHW", cause="spec:use_scale=false")
def scale_ignored(array, size, scale=None):
    """Takes a scale, but maps by the ratio of the sizes."""
    return resize(array, size, "torch.bilinear")
