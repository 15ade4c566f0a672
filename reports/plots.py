"""Small pictures for reports: kernels as SVG, and crops as PNG."""

import io
from base64 import b64encode
from collections.abc import Sequence
from math import ceil
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..conformance.judge.sample import Array
from ..conformance.results.causes import Picture
from ..conformance.results.kernels import MeasuredKernel
from ..reference import Spec, kernel_radius, kernel_values
from . import drawing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

KERNEL_WIDTH, KERNEL_HEIGHT = 240, 150
_HEAT = ((255, 228, 196), (245, 120, 50), (110, 0, 10))
Points = Sequence[tuple[float, float]]


def kernel_svg(
    spec: Spec,
    measured: Points = (),
    names: tuple[str, str] = ("expected", "measured"),
) -> str:
    """Draw the Spec's kernel as a line, and measured (distance, weight) as dots. `names` is their key."""
    points = [point for point in measured if np.isfinite(point).all()]
    reach = max(2, ceil(kernel_radius(spec)), *(ceil(abs(t)) for t, weight in points if abs(weight) > 1e-3))
    points = [(t, weight) for t, weight in points if abs(t) <= reach]
    distances = np.linspace(-reach, reach, 321)
    weights = kernel_values(spec, distances)
    if not spec.traits.normalised:
        weights = weights / sum(
            kernel_values(spec, distances % 1 + whole) for whole in range(-reach - 1, reach + 1)
        )
    return _weights_svg(
        f"The {spec.kernel} kernel", list(zip(distances, weights, strict=True)), points, names
    )


def measured_kernel_svg(kernel: MeasuredKernel, names: tuple[str, str]) -> str:
    """Draw a function's weights as dots, over the line of those that it should have. `names` is their key."""
    line = list(zip(kernel.distances, kernel.expected, strict=True))
    dots = list(zip(kernel.distances, kernel.measured, strict=True))
    return _weights_svg("The kernel", line, dots, names)


def _weights_svg(subject: str, line: Points, dots: Points, names: tuple[str, str]) -> str:
    def draw(figure: "Figure") -> None:
        axes = figure.add_subplot(xlabel="distance in source pixels", ylabel="weight")
        axes.plot(*np.transpose(line), color=drawing.SERIES[0], linewidth=2)
        axes.locator_params(axis="x", nbins=7, integer=True)
        axes.locator_params(axis="y", nbins=4, steps=[1, 5, 10])
        axes.grid(axis="y")
        if dots:
            axes.plot(*np.transpose(dots), "o", color=drawing.SERIES[1], markersize=2.5)
            drawing.add_key(figure, axes.lines, names)

    description = f"{subject}: weight against distance in source pixels"
    if not dots:
        return drawing.svg(draw, description, KERNEL_HEIGHT, KERNEL_WIDTH)
    return drawing.svg(draw, f"{description}. The line is {names[0]}, and the dots are {names[1]}", 240)


def png_address(data: bytes) -> str:
    return "data:image/png;base64," + b64encode(data).decode()


def image_address(pixels: Array, palette: Array | None = None) -> str:
    """Encode (height, width, 1 or 3) bytes, or (height, width) indices into a palette."""
    from PIL import Image  # a passing run need not wait for this import

    image, file = Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels), io.BytesIO()
    if palette is not None:
        image.putpalette(palette.tobytes())
    image.save(file, "PNG", compress_level=3)
    return png_address(file.getvalue())


def difference_address(difference: Array) -> str:
    """Colour (height, width) bytes: white for 0, and any other from pale to dark red."""
    shares = np.linspace(0, 1, 256)
    palette = np.transpose([np.interp(shares, (0, 0.5, 1), each) for each in np.transpose(_HEAT)])
    palette[0] = 255
    return image_address(difference, palette.astype(np.uint8))


class Crops(NamedTuple):
    """The addresses of three images, with the values that their colours stand for."""

    expected: str
    actual: str
    difference: str
    low: float
    high: float
    largest: float
    shape: tuple[int, ...]


def crops(picture: Picture) -> Crops:
    """Draw both crops on one grey scale, and their difference red where `actual` is higher, else blue."""
    # Quartered, so that the difference of the largest floats does not overflow.
    expected, actual = (
        np.array(rows, dtype=np.float64)[..., None] / 4 for rows in (picture.expected, picture.actual)
    )
    finite = np.concatenate([each[np.isfinite(each)] for each in (expected, actual)])
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    gaps = actual - expected
    largest = float(np.abs(np.nan_to_num(gaps)).max())
    shares = np.nan_to_num(gaps / (largest or 1), nan=1)
    shares[np.isnan(expected) & np.isnan(actual)] = 0
    colours = np.where(shares > 0, [220, 38, 38], [37, 99, 235])
    images = [(each - low) / ((high - low) or 1) * 255 for each in (expected, actual)]
    images.append(255 + (colours - 255) * np.abs(shares))
    first, second, third = (
        image_address(np.rint(np.nan_to_num(each)).clip(0, 255).astype(np.uint8)) for each in images
    )
    return Crops(first, second, third, 4 * low, 4 * high, 4 * largest, gaps.shape[:2])
