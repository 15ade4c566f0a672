"""Calls a program that reads one image file and writes another.

It is started for each call, or else stays running and is sent each call's words as a line.
"""

from __future__ import annotations

import itertools
import json
import os
import re
import select
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from typing import Any

import numpy as np

# The words before this start a program that stays running, and those after it make the line for a call.
LINE_MARK = "<<<"
POLL_SECONDS = 0.25
# A program that has written its output is slow to answer after so many polls.
POLLS_FOR_AN_ANSWER = 4
CALL_NUMBERS = itertools.count(1)
ONE_AT_A_TIME = threading.Lock()


class ProgramEnded(ChildProcessError):
    """A program that was to stay running has ended. A negative code is a signal."""

    def __init__(self, name: str, exit_code: int) -> None:
        super().__init__(f"{name} {ending(exit_code)} before it answered")
        self.exit_code = exit_code


class RunningProgram:
    """A program that answers each line `ID WORD...` with `done ID`, `unsupported ID` or `failed ID REASON`.

    Whatever else it prints goes to the log. Each call has a new ID, so no other text passes for its answer.
    """

    def __init__(self, words: tuple[str, ...], folder: str, environment: dict[str, str]) -> None:
        self._name = words[0]
        pipe = subprocess.PIPE
        self.process: Any = subprocess.Popen(words, 0, stdin=pipe, stdout=pipe, cwd=folder, env=environment)

    def call(self, words: list[str], output: str) -> None:
        name = f"call-{next(CALL_NUMBERS)}"
        with suppress(BrokenPipeError):  # reading shows how it ended
            self.process.stdin.write(os.fsencode("\t".join([name, *words])) + b"\n")
        answer = re.compile(rb"(done|unsupported|failed)[ \t]+%b\b(.*)\n" % name.encode())
        unread = b""
        while not (found := answer.search(unread)):
            lines, end, unread = unread.rpartition(b"\n")
            log(lines + end)
            if not (more := self._read(output)):
                log(unread)
                raise ProgramEnded(self._name, self.process.wait())
            unread += more
        log(unread[: found.start()] + unread[found.end() :])
        if found[1] != b"done":
            kind = NotImplementedError if found[1] == b"unsupported" else RuntimeError
            reason = os.fsdecode(found[2].strip())
            raise kind(f"{self._name} answered {found[1].decode()}" + (f": {reason}" if reason else ""))

    def _read(self, output: str) -> bytes:
        """Wait for what it prints next, which is nothing once it has ended."""
        polls = 0
        while not select.select([self.process.stdout], [], [], POLL_SECONDS)[0]:
            if self.process.poll() is not None:  # a program that it started may hold the pipe open
                return b""
            polls += os.path.exists(output)
            if polls == POLLS_FOR_AN_ANSWER:
                log(b'(It has written its output, but has not printed and flushed a line "done ID".)\n')
        return os.read(self.process.stdout.fileno(), 1 << 16)


PROGRAMS: dict[tuple[str, ...], RunningProgram] = {}


def running_program(words: tuple[str, ...], folder: str, scratch: str | None) -> RunningProgram:
    if words not in PROGRAMS or PROGRAMS[words].process.returncode is not None:
        PROGRAMS[words] = RunningProgram(words, folder, variables(folder, scratch))
    return PROGRAMS[words]


def log(printed: bytes) -> None:
    if printed:
        sys.stderr.buffer.write(printed)
        sys.stderr.buffer.flush()


def ending(exit_code: int) -> str:
    return f"exited with {exit_code}" if exit_code >= 0 else f"died of signal {-exit_code}"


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

        # Older releases of Pillow write a 16-bit PGM only from 32-bit values.
        is_wide_pgm = array.dtype == np.uint16 and not path.endswith(".png")
        Image.fromarray(plane_or_all(array.astype(np.int32) if is_wide_pgm else array)).save(path)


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


def filled(word: str, values: dict[str, Any]) -> str:
    def text(found: Any) -> str:
        value = values[found[1]]
        return value if isinstance(value, str) else json.dumps(value, default=str)

    return re.sub(r"\{(\w+)\}", text, word)


def resize(
    array: Any,
    size: Any,
    words: list[str],
    suffixes: list[str],
    folder: str,
    window: Any = None,
    timed: Any = lambda call: call(),
    **arguments: Any,
) -> Any:
    for name in (name for name in arguments if f"{{{name}}}" not in " ".join(words)):
        raise ValueError(f"the command has no {{{name}}}, so that arg would have no effect")
    scratch = os.environ.get("RESIZECHECK_SCRATCH")  # the worker's supervisor removes it
    if scratch:
        os.makedirs(scratch, mode=0o700, exist_ok=True)
    files = tempfile.TemporaryDirectory(prefix="resizecheck-", dir=scratch)
    values = {**arguments, **{name: os.path.join(files.name, name) for name in ("input", "output")}}
    values.update(zip(("height", "width", "input_height", "input_width"), (*size, *array.shape)))
    values.update(zip(("top", "left", "bottom", "right"), window or (0, 0, *array.shape[:2])))
    values.update(channels=(*array.shape, 1)[2], dtype=array.dtype.name)
    command = [filled(word, values) for word in words]
    output = values["output"] + suffixes[1]
    write(array, values["input"] + suffixes[0])

    if LINE_MARK in words:
        mark = words.index(LINE_MARK)

        def call(keep_alive: Any = files) -> None:
            with ONE_AT_A_TIME:
                running_program(tuple(command[:mark]), folder, scratch).call(command[mark + 1 :], output)

    else:
        environment = variables(folder, scratch)

        def call(keep_alive: Any = files) -> None:
            if status := subprocess.call(command, cwd=folder, env=environment):
                raise RuntimeError(f"{words[0]} {ending(status)}")

    timed(call)
    if not os.path.exists(output):
        raise RuntimeError(f"{words[0]} wrote no {{output}}{suffixes[1]}")
    return read(output, (*size, *array.shape[2:]), array.dtype)
