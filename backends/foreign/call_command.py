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


def write(array: Any, path: str) -> None:
    if path.endswith(".npy"):
        np.save(path, array)
    elif path.endswith(".raw"):
        array.tofile(path)
    else:
        from PIL import Image

        Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array).save(path)


def read(path: str, shape: tuple[int, ...], dtype: Any) -> Any:
    if path.endswith(".npy"):
        return np.load(path)
    if path.endswith(".raw"):
        return np.fromfile(path, dtype).reshape(shape)
    from PIL import Image

    with Image.open(path) as image:
        # A program may save a picture in a smaller mode, when that holds all its values.
        mode = ["L", "LA", "RGB", "RGBA"][shape[2] - 1 if shape[2:] else 0]
        pixels = np.asarray(image.convert(mode) if dtype == np.uint8 else image)
    return pixels[..., None] if pixels.ndim < len(shape) else pixels


def resize(
    array: Any,
    size: Any,
    words: list[str],
    suffixes: list[str],
    folder: str,
    timed: Any = lambda call: call(),
) -> Any:
    files = tempfile.TemporaryDirectory(prefix="resizecheck-")
    values: dict[str, Any] = {name: os.path.join(files.name, name) for name in ("input", "output")}
    values.update(zip(("height", "width", "input_height", "input_width"), (*size, *array.shape)))
    values.update(channels=(*array.shape, 1)[2], dtype=array.dtype.name)
    command = [re.sub(r"\{(\w+)\}", lambda found: str(values[found[1]]), word) for word in words]
    write(array, values["input"] + suffixes[0])

    def call(keep_alive: Any = files) -> None:
        if status := subprocess.call(command, cwd=folder):
            raise RuntimeError(
                f"{words[0]} " + (f"exited with {status}" if status > 0 else f"died of signal {-status}")
            )

    timed(call)
    if not os.path.exists(values["output"] + suffixes[1]):
        raise RuntimeError(f"{words[0]} wrote no {{output}}{suffixes[1]}")
    return read(values["output"] + suffixes[1], (*size, *array.shape[2:]), array.dtype)
