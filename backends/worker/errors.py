"""Describing an exception that a backend raised."""

from __future__ import annotations

import inspect
import os
import sysconfig
import traceback
from typing import Any

WORKER_FOLDER = os.path.dirname(__file__)
FOREIGN_FOLDER = os.path.join(os.path.dirname(WORKER_FOLDER), "foreign")
ADAPTER_FOLDERS = (FOREIGN_FOLDER, os.path.join(os.path.dirname(WORKER_FOLDER), "builtin"))
SHOWN_FRAMES = 4


def describe(error: BaseException) -> str:
    """Return the end of the traceback, without the worker's frames."""
    frames = traceback.format_list(_backend_frames(error)[-SHOWN_FRAMES:])
    return "".join(frames + traceback.format_exception_only(type(error), error))


def place_of(error: BaseException) -> str:
    """Return the "file:line" that raised, without the folder, which differs between machines."""
    frames = _backend_frames(error)
    return f"{os.path.basename(frames[-1].filename)}:{frames[-1].lineno}" if frames else ""


def origin_of(error: BaseException, function: Any, positional: int, keywords: list[str]) -> str:
    """Say whose doing an exception was: "signature", "adapter" or "backend"."""
    if isinstance(error, TypeError) and not _accepts(function, positional, keywords):
        return "signature"
    return "adapter" if _is_from_adapter(error) else "backend"


def _accepts(function: Any, positional: int, keywords: list[str]) -> bool:
    try:
        inspect.signature(function).bind(*range(positional), **dict.fromkeys(keywords))
    except TypeError:
        return False
    except ValueError:  # a compiled function need not state its signature
        pass
    return True


def _is_from_adapter(error: BaseException) -> bool:
    """Whether one of our adapters raised, by itself or in NumPy, and not the library that it calls."""
    frames = _frames_outside_worker(error)
    if not frames or _folder(frames[0]) not in ADAPTER_FOLDERS:
        return False
    if isinstance(error, RuntimeError) or type(error).__module__.split(".")[0] not in ("builtins", "numpy"):
        return False
    return not any(_is_timed_call(frame) or _is_in_library(frame) for frame in frames)


def _is_in_library(frame: traceback.FrameSummary) -> bool:
    if _folder(frame) in (*ADAPTER_FOLDERS, sysconfig.get_path("stdlib")):
        return False
    return "numpy" not in frame.filename.split(os.sep)


def _is_timed_call(frame: traceback.FrameSummary) -> bool:
    """Whether this is the default of an adapter's `timed`, through which it calls its library."""
    return "lambda call: call()" in (frame.line or "")


def _folder(frame: traceback.FrameSummary) -> str:
    return os.path.dirname(frame.filename)


def _frames_outside_worker(error: BaseException) -> list[traceback.FrameSummary]:
    frames = traceback.extract_tb(error.__traceback__)
    return [each for each in frames if _folder(each) != WORKER_FOLDER and "importlib" not in each.filename]


def _backend_frames(error: BaseException) -> list[traceback.FrameSummary]:
    frames = [frame for frame in _frames_outside_worker(error) if not _is_timed_call(frame)]
    if isinstance(error, RuntimeError):  # this is how our adapter reports what a symbol or a command did
        return [frame for frame in frames if _folder(frame) != FOREIGN_FOLDER]
    return frames
