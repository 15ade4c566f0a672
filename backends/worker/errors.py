"""Describing an exception that a backend raised."""

from __future__ import annotations

import inspect
import os
import traceback
from typing import Any

from .messages import ArrayCall, CallFailed, Question

WORKER_FOLDER = os.path.dirname(__file__)
FOREIGN_FOLDER = os.path.join(os.path.dirname(WORKER_FOLDER), "foreign")
ADAPTER_FOLDERS = (FOREIGN_FOLDER, os.path.join(os.path.dirname(WORKER_FOLDER), "builtin"))
SHOWN_FRAMES = 4


def describe(error: BaseException) -> str:
    """Return the end of the traceback, without the worker's frames."""
    frames = traceback.format_list(_backend_frames(error)[-SHOWN_FRAMES:])
    return "".join(frames + traceback.format_exception_only(type(error), error))


def failure_from(
    error: BaseException, index: int = 0, function: Any = None, call: ArrayCall | Question | None = None
) -> CallFailed:
    if isinstance(error, ChildProcessError) and hasattr(error, "exit_code"):  # a command that stays running
        return CallFailed(index, "crash", str(error), signal=max(-error.exit_code, 0))
    kind = "exception"
    if isinstance(error, MemoryError):
        kind = "memory"
    elif isinstance(error, NotImplementedError):
        kind = "not-implemented"
    message = describe(error)
    origin = "adapter" if _is_from_adapter(error) else "backend"
    if isinstance(error, TypeError) and call is not None and not _accepts(function, call):
        origin = "signature"
        if isinstance(call, ArrayCall):
            message = f"{message.rstrip()}. The call is f(array, size), with the height before the width\n"
    frames = _backend_frames(error)
    # The folder is left out, since it differs between machines.
    place = f"{os.path.basename(frames[-1].filename)}:{frames[-1].lineno}" if frames else ""
    return CallFailed(index, kind, message, type(error).__name__, place, origin)


def _accepts(function: Any, call: ArrayCall | Question) -> bool:
    positional: list[Any] = []
    keywords = dict(call.keywords)
    if isinstance(call, Question) and call.image:
        positional = [call.image]
    elif isinstance(call, ArrayCall):
        positional = [call.input, call.size]
        keywords.update(call.extra_inputs)
        if call.out_placement:
            keywords["out"] = call.output
    try:
        inspect.signature(function).bind(*positional, **keywords)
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
    # This is how a built-in adapter says that its library's release lacks a mode.
    is_lacking = isinstance(error, NotImplementedError) and _folder(frames[0]) != FOREIGN_FOLDER
    if isinstance(error, RuntimeError) and not is_lacking:
        return False
    if type(error).__module__.split(".")[0] not in ("builtins", "numpy"):
        return False
    return not any(_is_timed_call(frame) or _is_in_library(frame) for frame in frames)


def _is_in_library(frame: traceback.FrameSummary) -> bool:
    if _folder(frame) in (*ADAPTER_FOLDERS, os.path.dirname(os.__file__)):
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
