"""Making a batch of calls. `transport/recovery.py` says what happens when one goes wrong."""

from __future__ import annotations

import mmap
import os
from typing import Any, Callable

import numpy as np

from .calls import GuardedCall, answer_to
from .errors import failure_from
from .guards import CallFault
from .messages import (
    ONCE,
    Answered,
    ArrayCall,
    CallFailed,
    CallTimed,
    Canary,
    CanaryFound,
    PackedArray,
    Question,
    RepeatDiffered,
    RunBatch,
    StoredArray,
    array_call,
)
from .pipelines import preprocessed
from .stopwatch import StagedCall

LARGEST_CANARY_BYTES = 1 << 16
LARGEST_STRAY_BYTES = 1 << 25
# What the backend prints goes to this descriptor, which is a file.
LOG = 2


class Batch:
    """The calls of one request, which are all of one profile with the same args."""

    def __init__(
        self, request: RunBatch, function: Any, arena: mmap.mmap, reply: Callable[[object], None]
    ) -> None:
        self._request, self._function, self._reply = request, function, reply
        self._mapping, self._arena = arena, memoryview(arena)
        self._canary = request.canary

    def run(self) -> bool:
        """Make the calls. Stop and return False if the worker seems to be broken."""
        log_lengths = self._arena.cast("q")
        exceptions_allowed = self._request.exceptions_allowed
        for index, fields in enumerate(self._request.calls, self._request.first):
            call = fields if isinstance(fields, Question) else array_call(fields)
            failure = self._attempt(index, call)
            is_broken = False
            if failure:
                if failure.kind == "exception" and self._canary:
                    is_broken = not self._canary_works(self._canary)
                elif failure.kind == "exception":
                    exceptions_allowed -= 1
                    if exceptions_allowed < 0:
                        return False
                self._reply(failure)
            log_lengths[index] = os.lseek(LOG, 0, os.SEEK_CUR)
            if is_broken:
                return False
        return True

    def _attempt(self, index: int, call: ArrayCall | Question) -> CallFailed | None:
        try:
            if isinstance(call, Question) and call.image:
                self._reply(Answered(index, preprocessed(self._function, call, self._request.repeats)))
            elif isinstance(call, Question):
                self._reply(Answered(index, answer_to(self._function, call)))
            elif self._request.staging:
                staged = StagedCall(self._function, self._request.staging, call)
                self._make(index, staged.stage, call)
                self._reply(CallTimed(index, staged.first_seconds, staged.peak_bytes))
            elif call.sequence not in ("", ONCE):
                self._make_in_sequence(index, call)
            else:
                self._make(index, self._function, call)
                if not self._canary:
                    self._keep_as_canary(call)
        except CallFault as fault:
            return CallFailed(
                index, fault.kind, fault.message, stray_output=_packed(fault.output), **fault.details
            )
        except BaseException as error:
            return failure_from(error, index, self._function, call)
        return None

    def _make(self, index: int, function: Any, call: ArrayCall) -> None:
        guarded = GuardedCall(function, call, self._arena)
        output = self._view(call.output)
        first = guarded.make(0)
        output[...] = first
        if self._request.repeats and call.sequence != ONCE:
            other = guarded.repeat(first, output)
            if other is not None:
                self._reply(RepeatDiffered(index, other.tobytes()))

    def _make_in_sequence(self, index: int, call: ArrayCall) -> None:
        from . import sequences  # few runs need threads, which are slow to import

        def job(each: ArrayCall) -> tuple[Callable[[Any], Any], Any]:
            guarded = GuardedCall(self._function, each, self._arena, own_buffers=True)
            return guarded.of_values(), self._view(each.input)

        if call.rival:
            self._make(index, self._function, call)
            sequences.check_in_threads([job(each) for each in (call, call.rival) * 2])
        else:
            (here, x), (elsewhere, _) = job(call), job(call)
            self._view(call.output)[...] = sequences.after_other_values(here, elsewhere, x)

    def _view(self, stored: StoredArray) -> Any:
        at, _, shape, dtype, strides, offset = stored
        return np.ndarray(shape, dtype, self._mapping, at + offset, strides)

    def _keep_as_canary(self, call: ArrayCall) -> None:
        """A call's inputs lie together in the arena, just before its output."""
        if call.output.at + call.output.length - call.input.at <= LARGEST_CANARY_BYTES:
            self._canary = Canary(call, self._arena[call.input.at : call.output.at].tobytes())
            self._reply(CanaryFound(self._canary))

    def _canary_works(self, canary: Canary) -> bool:
        logged = os.lseek(LOG, 0, os.SEEK_CUR)
        try:
            GuardedCall(self._function, canary.call, memoryview(canary.inputs), canary.call.input.at).make(0)
        except BaseException:
            return False
        finally:  # what it prints belongs to no case
            os.ftruncate(LOG, os.lseek(LOG, logged, os.SEEK_SET))
        return True


def _packed(array: Any) -> PackedArray | None:
    if array is None or array.dtype.kind not in "biuf" or array.nbytes > LARGEST_STRAY_BYTES:
        return None
    return PackedArray(array.shape, array.dtype.str, array.tobytes())
