"""Pictures to resize: generated ones, and the user's files. All are (height, width, channels)."""

import io
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...backends.arithmetic import DTYPES
from ...conformance.cases.randomness import random_words
from ...conformance.judge.strips import Array
from ...reference import InputError, Spec, resize

SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp", ".gif", ".npy")
MOST_PIXELS = 178_000_000
_ORIENTATION, _BITS_PER_SAMPLE = 274, 258


def generated(height: int = 384, width: int = 512) -> dict[str, Array]:
    y, x = np.mgrid[:height, :width] + 0.5
    radius = np.hypot(y - height / 2, x - width / 2)
    # The frequency reaches half a cycle a pixel at the left and right edges.
    zone_plate = 0.5 + 0.5 * np.cos(np.pi * radius**2 / width)
    spokes = np.sin(9 * np.arctan2(y - height / 2, x - width / 2)) > 0
    edges = np.stack([spokes, spokes ^ (radius < height / 3), (x // 37 + y // 29) % 2 == 0], axis=-1)
    pictures = {
        "zone plate": zone_plate[..., None].repeat(3, axis=-1),
        "edges": edges,
        "photo-like": _scene(height, width),
    }
    return {name: np.rint(255.0 * values.clip(0, 1)).astype(np.uint8) for name, values in pictures.items()}


def _scene(height: int, width: int) -> Array:
    """Noise whose detail falls off as a photograph's does, with some sharp outlines and grain."""
    total = np.zeros((height, width, 4))
    for octave in range(1, 10):
        shape = (min(2**octave, height), min(2**octave, width), 4)
        layer = random_words(octave, int(np.prod(shape))).reshape(shape) / 2.0**64 - 0.5
        total += resize(layer, (height, width), spec=Spec(kernel="cubic")) * 0.72**octave
    light, colour = total[..., 3:], total[..., :3]
    result: Array = (
        0.5 + 0.5 * light + 0.3 * colour + np.where(colour[..., :1] > colour[..., 1:2], 0.16, -0.16)
    )
    return result


def image_files(places: Sequence[Path]) -> Iterator[Path]:
    for place in places:
        if not place.is_dir():
            yield place
        elif found := sorted(
            p for p in place.rglob("*") if p.suffix.lower() in SUFFIXES and not p.name.startswith(".")
        ):
            yield from found
        else:
            raise InputError(f"{place} holds no image ({', '.join(SUFFIXES)}).")


def read_image(path: Path) -> Array:
    """Upright, with a palette expanded, and with all of its bits."""
    from PIL import Image

    try:
        array = np.load(path, mmap_mode="r") if path.suffix.lower() == ".npy" else _decode(path)
    except (OSError, ValueError, EOFError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    array = array[..., None] if array.ndim == 2 else array
    if array.ndim != 3 or array.dtype.name not in DTYPES or not array.size:
        raise InputError(
            f"{path} holds {array.dtype} {array.shape}, not (height, width[, channels]) of numbers."
        )
    if path.suffix.lower() == ".npy" and array.shape[0] <= 4 < array.shape[2]:
        raise InputError(
            f"{path} has shape {array.shape}, which looks channels-first. Save it channels-last."
        )
    if array.shape[0] * array.shape[1] > MOST_PIXELS:
        raise InputError(f"{path} is past the limit of {MOST_PIXELS:,} pixels.")
    return np.ascontiguousarray(array, array.dtype.name)


def _decode(path: Path) -> Any:
    from PIL import Image, UnidentifiedImageError

    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        try:
            image = Image.open(path)
        except UnidentifiedImageError:
            if path.suffix.lower() not in (".tif", ".tiff"):
                raise
            return _deep_tiff(path)
    with image:
        # Pillow cuts 16-bit colour down to 8 bits.
        if (
            image.format == "TIFF"
            and max(image.getexif().get(_BITS_PER_SAMPLE, (8,)) if image.mode in ("RGB", "RGBA") else (8,))
            > 8
        ):
            return _deep_tiff(path)
        if image.format == "PNG" and image.mode in ("RGB", "RGBA", "LA") and ";16" in str(image.tile[0][3]):
            return _upright(_deep_png(path), image.getexif().get(_ORIENTATION))
        image.load()  # a TIFF is turned as it loads, and its tag is dropped
        if image.mode == "1":
            return _upright(np.asarray(image.convert("L")), image.getexif().get(_ORIENTATION))
        is_plain = image.mode in ("L", "LA", "RGB", "RGBA", "I", "F") or image.mode.startswith("I;16")
        plain = image if is_plain else image.convert("RGBA" if image.has_transparency_data else "RGB")
        return _upright(np.asarray(plain), image.getexif().get(_ORIENTATION))


def _deep_png(path: Path) -> Array:
    import png

    width, height, rows, _ = png.Reader(bytes=path.read_bytes()).read()
    return np.array(list(rows), np.uint16).reshape(height, width, -1)


def _deep_tiff(path: Path) -> Array:
    import tifffile

    with tifffile.TiffFile(path) as file:
        page = file.pages.first
        array = np.moveaxis(page.asarray(), 0, -1) if page.axes.startswith("S") else page.asarray()
        return _upright(array, page.tags.valueof(_ORIENTATION))


def _upright(array: Array, orientation: int | None) -> Array:
    if orientation in (5, 6, 7, 8):
        array = array.swapaxes(0, 1)
    return array[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def png_bytes(levels: Array) -> bytes:
    """Of (height, width, 1 or 3) values from 0 to 255."""
    from PIL import Image

    pixels, file = np.rint(np.nan_to_num(levels)).clip(0, 255).astype(np.uint8), io.BytesIO()
    Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).save(file, "PNG")
    return file.getvalue()
