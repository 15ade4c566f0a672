"""Small pictures for reports: kernels as SVG, and crops as PNG."""

import io
from base64 import b64encode
from collections.abc import Iterable, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from ..conformance.judge.sample import Floats
from ..conformance.results.causes import Picture
from ..reference import Spec, kernel_radius, kernel_values

WIDTH, HEIGHT, MARGIN = 240, 130, 14
LOWEST, HIGHEST = -0.3, 1.15


def kernel_svg(spec: Spec, measured: Sequence[tuple[float, float]] = ()) -> str:
    """Draw the Spec's kernel as a line, and measured points as dots. It holds no text of the user's."""
    reach = max(2, ceil(kernel_radius(spec)))

    def place(t: float, weight: float) -> tuple[float, float]:
        share = (min(max(weight, LOWEST), HIGHEST) - LOWEST) / (HIGHEST - LOWEST)
        x = WIDTH / 2 + t / reach * (WIDTH / 2 - MARGIN)
        y = (HEIGHT - MARGIN) * (1 - share)
        return round(x, 1), round(y, 1)

    def line(points: Iterable[tuple[float, float]], style: str) -> str:
        listed = " ".join("{},{}".format(*place(*point)) for point in points)
        return f'<polyline points="{listed}" fill="none" {style}/>'

    distances = np.linspace(-reach, reach, 161)
    weights = kernel_values(spec, distances)
    if not spec.traits.normalised:
        weights = weights / sum(
            kernel_values(spec, distances % 1 + whole) for whole in range(-reach - 1, reach + 1)
        )
    faint = 'stroke="currentColor" opacity=".25"'
    parts = [line([(-reach, level), (reach, level)], faint) for level in (0, 1)]
    for t in range(-reach, reach + 1, ceil(reach / 5)):
        parts.append(line([(t, -0.03), (t, 0.03)], faint))
        parts.append(
            f'<text x="{place(t, 0)[0]}" y="{HEIGHT - 2}" text-anchor="middle" fill="currentColor">{t}</text>'
        )
    parts.append(line(zip(distances, weights, strict=True), 'stroke="#3b82f6" stroke-width="2"'))
    dots = (place(t, weight) for t, weight in measured if abs(t) <= reach and np.isfinite(weight))
    parts += [f'<circle cx="{x}" cy="{y}" r="1.5" fill="#ea580c"/>' for x, y in dots]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" role="img" '
        f'aria-label="{spec.kernel} kernel" font-size="9" font-family="sans-serif">{"".join(parts)}</svg>'
    )


def png_address(data: bytes) -> str:
    return "data:image/png;base64," + b64encode(data).decode()


def _image_address(shades: Floats) -> str:
    """Encode (height, width, 1 or 3) values from 0 to 255."""
    from PIL import Image  # a passing run need not wait for this import

    pixels, file = np.rint(np.nan_to_num(shades)).clip(0, 255).astype(np.uint8), io.BytesIO()
    Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).save(file, "PNG")
    return png_address(file.getvalue())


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
    first, second, third = map(_image_address, images)
    return Crops(first, second, third, 4 * low, 4 * high, 4 * largest, gaps.shape[:2])
