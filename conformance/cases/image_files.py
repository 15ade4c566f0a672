"""Finding and reading the user's pictures. A file gives its true values, or is refused with the reason.

Pillow reads what has 8 bits or fewer. It narrows anything deeper, so tifffile and imagecodecs read that.
"""

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from math import prod
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from PIL import Image, UnidentifiedImageError

from ...backends.arithmetic import DTYPES
from ...reference import InputError
from .images import MOST_PIXELS, Array, ImageKind, InputImage, UnreadFile

# A file with one of these names is meant to be a picture, so it is an error if it cannot be read.
PICTURE_SUFFIXES = re.compile(
    r"\.(a?png|jp(e?g|e)|jfif|mpo|tiff?|webp|bmp|gif|avif|hei[cf]|hif|jxl|j(p2|px|2k|2c)|p[abfgnp]m|tga|qoi"
    r"|exr|hdr|psd|sgi|dpx|fits|dcm|dng|cr[23]|nef|arw|raf|orf|rw2|npy)",
    re.IGNORECASE,
)
# Pillow opens these, but narrows SGI and FITS without a sign of it, and runs Ghostscript on EPS.
_UNTRUSTED_FORMATS = ("SGI", "FITS", "EPS")
_UNKNOWN_FORMAT = "it is damaged, or in a format that is not read. Convert it to PNG or TIFF"
_ORIENTATION_TAG = 274
_PNG_BIT_DEPTH = slice(24, 25)
_NETPBM_HEADER = re.compile(rb"P([2356])" + rb"(?:\s|#.*\n)+(\d+)" * 3 + rb"\s")
_KINDS_BY_MODE: dict[str, ImageKind] = {"RGBA": "alpha", "LA": "alpha", "P": "indexed", "1": "indexed"}


class _Unreadable(Exception):
    """Why a file gives no picture."""


def name_of(path: Path) -> str:
    """Return the path as text that can be saved, even if its bytes are not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


def find_files(places: Sequence[Path]) -> dict[Path, bool]:
    """List the named files and those under the named folders, each with whether it must be a picture."""
    found = {}
    for place in places:
        if not place.exists():
            raise InputError(f"cannot read {name_of(place)}: there is no such file or folder.")
        if not place.is_dir():
            found[place] = True
            continue
        files = list(_walk(place, set()))
        if not files:
            raise InputError(f"{name_of(place)} holds no image.")
        for path in files:
            found.setdefault(path, bool(PICTURE_SUFFIXES.fullmatch(path.suffix)))
    return found


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    """Yield the files that are not hidden. Links are followed, but into no folder twice."""
    visited.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if not path.is_dir():
            yield path
        elif path.resolve() not in visited:
            yield from _walk(path, visited)


def read_files(files: dict[Path, bool]) -> Iterator[InputImage | UnreadFile]:
    """Read one file at a time. Its content decides the format, not its name."""
    for path, must_be_picture in files.items():
        try:
            yield _read(path)
        except _Unreadable as error:
            yield UnreadFile(name_of(path), str(error), must_be_picture)


def read_image(path: Path) -> InputImage:
    """Read a picture upright, with a palette or colour key expanded, and with all of its bits."""
    try:
        return _read(path)
    except _Unreadable as error:
        raise InputError(f"cannot read {name_of(path)}: {error}.") from None


def read_tensor(path: Path) -> Array:
    """Read what a picture became. An array has at least three axes, in whichever order it was saved."""
    if path.suffix.lower() != ".npy" or not path.is_file():
        return read_image(path).stored_pixels
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"cannot read {name_of(path)}: {str(error).rstrip('.')}.") from None
    if array.ndim < 2 or array.dtype.kind not in "iuf" or not 0 < array.size <= 4 * MOST_PIXELS:
        raise InputError(f"cannot read {name_of(path)}: {array.dtype} of shape {array.shape} is no image.")
    return np.ascontiguousarray(
        np.atleast_3d(array), "float64" if array.dtype == np.uint32 else array.dtype.name
    )


def _read(path: Path) -> InputImage:
    if path.exists() and not path.is_file():  # opening a named pipe would wait for ever
        raise _Unreadable("it is not a file")
    try:
        with warnings.catch_warnings(action="ignore"):
            pixels, kind = _load_array(path) if path.suffix.lower() == ".npy" else _decode(path)
    except Exception as error:  # each decoder has its own types for a damaged file
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise _Unreadable(reason.rstrip(".")) from None
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or not pixels.size:
        raise _Unreadable(f"it has shape {pixels.shape}, not (height, width[, channels])")
    # No backend takes uint32, and float64 holds its values exactly.
    dtype = "float64" if pixels.dtype.name == "uint32" else pixels.dtype.name
    if dtype not in DTYPES:
        raise _Unreadable(f"it holds {dtype}, not one of {', '.join(DTYPES)}")
    return InputImage(name_of(path), np.ascontiguousarray(pixels, dtype), kind)


def _check_size(lengths: Sequence[int]) -> None:
    if prod(lengths) > MOST_PIXELS:
        raise _Unreadable(f"it is past the limit of {MOST_PIXELS:,} pixels")


def _load_array(path: Path) -> tuple[Array, ImageKind]:
    array = np.lib.format.open_memmap(path, mode="r")
    if array.ndim == 3 and array.shape[0] <= 4 < array.shape[2]:
        raise _Unreadable(f"it has shape {array.shape}, which looks channels-first. Save it channels-last")
    _check_size(array.shape[:2])
    return array, _kind_by_channels(array) if array.dtype == np.uint8 else "plain"


def _kind_by_channels(pixels: Array) -> ImageKind:
    return "alpha" if pixels.shape[2:] in ((2,), (4,)) else "plain"


def _decode(path: Path) -> tuple[Array, ImageKind]:
    with path.open("rb") as file:
        start = file.read(4096)
    if start.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
        return _decode_tiff(path)
    try:
        image = Image.open(path)
    except UnidentifiedImageError:
        if (pixels := _decode_exactly(path, start)) is None:
            raise _Unreadable(_UNKNOWN_FORMAT) from None
        return pixels, _kind_by_channels(pixels)
    with image:
        _check_size(image.size)
        pixels = _decode_exactly(path, start)
        if pixels is None or pixels.dtype == np.uint8:
            return _from_pillow(image)
        return _upright(pixels, image.getexif().get(_ORIENTATION_TAG)), _kind_of(image)


def _decode_exactly(path: Path, start: bytes) -> Array | None:
    """Decode a file that may hold more than 8 bits, or return None."""
    if imagecodecs.png_check(start) and start[_PNG_BIT_DEPTH] == b"\x10":
        return np.asarray(imagecodecs.png_decode(path.read_bytes()))
    if imagecodecs.jpeg2k_check(start):
        return np.asarray(imagecodecs.jpeg2k_decode(path.read_bytes()))
    if start[4:12] in (b"ftypavif", b"ftypavis"):
        return np.asarray(imagecodecs.avif_decode(path.read_bytes(), index=0))
    if imagecodecs.jpegxl_check(start):
        return np.asarray(imagecodecs.jpegxl_decode(path.read_bytes(), index=0))
    if start.startswith((b"P2", b"P3", b"P5", b"P6")):
        return _decode_deep_netpbm(path.read_bytes())
    return None


def _decode_deep_netpbm(data: bytes) -> Array | None:
    header = _NETPBM_HEADER.match(data)
    if not header:
        raise _Unreadable(_UNKNOWN_FORMAT)
    variant, width, height, white = map(int, header.groups())
    if white <= 255:
        return None
    shape = (height, width, 3 if variant in (3, 6) else 1)
    raster = data[header.end() :]
    if variant in (2, 3):
        values = np.array(raster.split(), np.uint16)
    else:
        values = np.frombuffer(raster, ">u2", len(raster) // 2)
    if values.size < prod(shape):
        raise _Unreadable("it is truncated")
    return values[: prod(shape)].reshape(shape)


def _decode_tiff(path: Path) -> tuple[Array, ImageKind]:
    with tifffile.TiffFile(path) as file:
        if not file.pages:
            raise _Unreadable("it is truncated")
        page = file.pages.first
        _check_size((page.imagelength, page.imagewidth))
        if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > file.filehandle.size:
            raise _Unreadable("it is truncated")
        if page.dtype in (np.uint8, np.bool_) and _pillow_keeps_channels(path, page.samplesperpixel):
            with Image.open(path) as image:
                return _from_pillow(image)
        colours = tifffile.PHOTOMETRIC(page.photometric).name
        if colours not in ("MINISBLACK", "RGB", "SEPARATED"):
            raise _Unreadable(f"its colours are {colours} in {page.dtype}, not grey, RGB or CMYK")
        pixels = np.moveaxis(page.asarray(), 0, -1) if page.axes.startswith("S") else page.asarray()
        has_alpha = page.extrasamples == (tifffile.EXTRASAMPLE.UNASSALPHA,)
        kind = _kind_by_channels(pixels) if has_alpha else "plain"
        return _upright(pixels, page.tags.valueof(_ORIENTATION_TAG)), kind


def _pillow_keeps_channels(path: Path, channels: int) -> bool:
    try:
        with Image.open(path) as image:
            return len(image.getbands()) == channels
    except UnidentifiedImageError:
        return False


def _from_pillow(image: Image.Image) -> tuple[Array, ImageKind]:
    if image.format in _UNTRUSTED_FORMATS:
        raise _Unreadable(f"{image.format} files are not read. Convert it to PNG or TIFF")
    image.load()  # a TIFF is turned as it loads, and its tag is dropped
    if image.mode in ("1", "L", "LA"):
        mode = "LA" if image.has_transparency_data else "L"
    elif image.mode in ("CMYK", "F", "I") or image.mode.startswith("I;16"):
        mode = image.mode
    else:
        mode = "RGBA" if image.has_transparency_data else "RGB"
    pixels = np.asarray(image if mode == image.mode else image.convert(mode))
    return _upright(pixels, image.getexif().get(_ORIENTATION_TAG)), _kind_of(image)


def _kind_of(image: Image.Image) -> ImageKind:
    return _KINDS_BY_MODE.get(image.mode, "keyed" if "transparency" in image.info else "plain")


def _upright(pixels: Array, orientation: int | None) -> Array:
    """Apply an EXIF orientation."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return pixels
