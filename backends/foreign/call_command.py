"""Calls a program that reads one image file and writes another."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from typing import Any

import numpy as np


def load(words: list[str], folder: str, **_: Any) -> None:
    if not shutil.which(os.path.join(folder, words[0]) if os.sep in words[0] else words[0]):
        raise FileNotFoundError(f'no program "{words[0]}" was found')


def is_wide_tiff(path: str, dtype: Any) -> bool:
    """Whether the file is left to tifffile, since Pillow has no colour of more than 8 bits."""
    return path.endswith((".tif", ".tiff")) and dtype != np.uint8


def plane_or_all(array: Any) -> Any:
    return array[..., 0] if array.shape[2:] == (1,) else array


def write(array: Any, path: str) -> None:
    if path.endswith(".npy"):
        np.save(path, array)
    elif path.endswith(".raw"):
        array.tofile(path)
    elif is_wide_tiff(path, array.dtype):
        import tifffile

        has_colour = array.shape[2:] in ((3,), (4,))
        tifffile.imwrite(
            path,
            plane_or_all(array),
            photometric="rgb" if has_colour else "minisblack",
            planarconfig="contig" if array.shape[2:] > (1,) else None,
        )
    else:
        from PIL import Image

        Image.fromarray(plane_or_all(array)).save(path)


def read(path: str, shape: tuple[int, ...], dtype: Any) -> Any:
    if path.endswith(".npy"):
        return np.load(path)
    if path.endswith(".raw"):
        length, expected = os.path.getsize(path), int(np.prod(shape)) * dtype.itemsize
        if length != expected:
            raise RuntimeError(f"it wrote {length:,} bytes, but {expected:,} were expected")
        return np.fromfile(path, dtype).reshape(shape)
    if is_wide_tiff(path, dtype):
        import tifffile

        with tifffile.TiffFile(path) as file:
            pixels = file.pages[0].asarray()
        if pixels.ndim == 2 and shape[2:] == (3,):  # a grey picture may be saved as one
            pixels = np.dstack([pixels] * 3)
    else:
        pixels = read_picture(path, shape[2] if shape[2:] else 1, dtype)
    return pixels[..., None] if pixels.ndim < len(shape) else pixels


def read_picture(path: str, channels: int, dtype: Any) -> Any:
    """Read a picture, which a program may have saved with other channels or another depth."""
    from PIL import Image

    with Image.open(path) as image:
        if image.mode.startswith("I"):
            grey = np.asarray(image).astype(np.uint16)
            if dtype == np.uint16:
                return grey
            image = Image.fromarray(np.rint(grey / 257).astype(np.uint8))  # type: ignore[assignment]
        pixels = np.asarray(image.convert(["L", "LA", "RGB", "RGBA"][channels - 1]))
    return pixels if dtype == np.uint8 else pixels * np.uint16(257)


def variables(folder: str, scratch: str | None) -> dict[str, str]:
    """Return the environment of a command that starts in `folder`. The additions matter only to Python."""
    environment = dict(os.environ)
    if scratch:
        # With a new cache of bytecode, it can neither meet stale files nor leave any.
        environment.update(PYTHONPYCACHEPREFIX=os.path.join(scratch, "bytecode"), PYTHONDONTWRITEBYTECODE="")
    folder = os.path.realpath(folder)
    if os.path.commonpath([folder, os.getcwd()]) != folder:
        # Another checkout must import its own packages, and not an editable install of this one.
        paths = [os.path.join(folder, "src"), folder, environment.get("PYTHONPATH")]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    return environment


def resize(
    array: Any,
    size: Any,
    words: list[str],
    suffixes: list[str],
    folder: str,
    timed: Any = lambda call: call(),
) -> Any:
    scratch = os.environ.get("RESIZECHECK_SCRATCH")  # the worker's supervisor removes it
    if scratch:
        os.makedirs(scratch, mode=0o700, exist_ok=True)
    environment = variables(folder, scratch)
    files = tempfile.TemporaryDirectory(prefix="resizecheck-", dir=scratch)
    values: dict[str, Any] = {name: os.path.join(files.name, name) for name in ("input", "output")}
    values.update(zip(("height", "width", "input_height", "input_width"), (*size, *array.shape)))
    values.update(channels=(*array.shape, 1)[2], dtype=array.dtype.name)
    command = [re.sub(r"\{(\w+)\}", lambda found: str(values[found[1]]), word) for word in words]
    write(array, values["input"] + suffixes[0])

    def call(keep_alive: Any = files) -> None:
        if status := subprocess.call(command, cwd=folder, env=environment):
            raise RuntimeError(
                f"{words[0]} " + (f"exited with {status}" if status > 0 else f"died of signal {-status}")
            )

    timed(call)
    if not os.path.exists(values["output"] + suffixes[1]):
        raise RuntimeError(f"{words[0]} wrote no {{output}}{suffixes[1]}")
    return read(values["output"] + suffixes[1], (*size, *array.shape[2:]), array.dtype)
