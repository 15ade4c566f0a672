"""The file that holds a batch's arrays, which the run and its workers all map."""

import mmap
import os
import tempfile
from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..calls import Call
from ..declaration import Profile
from ..views import GAP_BYTE, place, place_output, writable_bytes
from ..worker.messages import PENDING, ArrayCall, PackedArray, Question, StoredArray

ALIGNMENT = 64
FIRST_BYTES = 1 << 20


def _packed(array: NDArray[Any]) -> PackedArray:
    return PackedArray(array.shape, array.dtype.str, array.tobytes())


class Arena:
    """It holds one word of progress for each call, and then each call's inputs and room for its output."""

    def __init__(self) -> None:
        # The file has no name, so nothing is left behind however the processes end.
        memfd = getattr(os, "memfd_create", None)
        self._file = open(memfd("resizecheck"), "rb+") if memfd else tempfile.TemporaryFile()  # noqa: SIM115
        self.descriptor = self._file.fileno()
        self._end = 0
        self._grow(FIRST_BYTES)

    def close(self) -> None:
        self._file.close()

    def store(
        self, profile: Profile, args: dict[str, Any], calls: Sequence[Call]
    ) -> tuple[list[ArrayCall | Question], NDArray[np.int64]]:
        """Write a batch's inputs. Return the calls as a worker takes them, and their words of progress."""
        self._end = np.dtype(np.int64).itemsize * len(calls)
        requests = [
            Question(call.all_keywords(profile, args), _packed(call.array) if call.passes_image else None)
            if call.is_question
            else self._lay_out(profile, args, call)
            for call in calls
        ]
        if self._end > len(self._memory):
            self._grow(self._end)
        for call, request in zip(calls, requests, strict=True):
            if isinstance(request, ArrayCall):
                self._write_inputs(request, call)
        log_lengths = np.ndarray(len(calls), np.int64, self._memory)
        log_lengths[:] = PENDING
        return requests, log_lengths

    def view(self, stored: StoredArray) -> NDArray[Any]:
        at, _, shape, dtype, strides, offset = stored
        return np.ndarray(shape, dtype, self._memory, at + offset, strides)

    def _grow(self, least: int) -> None:
        self._file.truncate(-(-least // mmap.PAGESIZE) * mmap.PAGESIZE)
        self._memory = mmap.mmap(self.descriptor, 0)

    def _lay_out(self, profile: Profile, args: dict[str, Any], call: Call) -> ArrayCall:
        array, supports, rows = call.array, call.supports, call.supports.rows
        if call.view == "contiguous" and not rows:
            stored = self._reserve(array.nbytes, array.shape, array.dtype)
        else:
            length, strides, offset = place(call.view, array.shape, array.itemsize, call.layout, rows)
            stored = self._reserve(length, array.shape, array.dtype, strides, offset)
        extras = {}
        if call.extra_arrays:
            for name, extra in call.extra_arrays.items():
                extras[name] = self._reserve(extra.nbytes, extra.shape, extra.dtype)
        shape = call.output_shape
        dtype = np.dtype(call.result[1]) if call.result else array.dtype
        output = self._reserve(prod(shape) * dtype.itemsize, shape, dtype)
        out = writable = None
        if profile.takes_output:
            placement = place_output(call.view, shape, dtype.itemsize, call.layout, rows)
            out, writable = tuple(placement), writable_bytes(placement, shape, call.layout, rows)
        return ArrayCall(
            stored,
            output,
            call.size,
            call.all_keywords(profile, args),
            extras,
            out,
            writable,
            max(supports.alignment, supports.row_alignment),
            supports.padding,
            call.may_vary,
            call.sequence,
            call.rival and self._lay_out(profile, args, call.rival),
        )

    def _reserve(
        self,
        length: int,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        strides: tuple[int, ...] | None = None,
        offset: int = 0,
    ) -> StoredArray:
        at = -(-self._end // ALIGNMENT) * ALIGNMENT
        self._end = at + length
        return StoredArray._make((at, length, shape, dtype.char, strides, offset))

    def _write_inputs(self, request: ArrayCall, call: Call) -> None:
        self._write(request.input, call.array)
        if call.extra_arrays:
            for name, array in call.extra_arrays.items():
                self._write(request.extra_inputs[name], array)
        if request.rival and call.rival:
            self._write_inputs(request.rival, call.rival)

    def _write(self, stored: StoredArray, array: NDArray[Any]) -> None:
        if stored.length != array.nbytes:
            np.ndarray(stored.length, np.uint8, self._memory, stored.at).fill(GAP_BYTE)
        self.view(stored)[...] = array
