"""The file that holds a batch's arrays, which the run and its workers all map."""

import mmap
import os
import tempfile
from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..calls import Call
from ..declaration import Profile
from ..views import GAP_BYTE, place, place_output, writable_bytes
from ..worker.messages import PENDING, PackedArray, Question

ALIGNMENT = 64
FIRST_BYTES = 1 << 20
# Each side faults every page in again after the file has grown, so it grows seldom.
GROWTH = 2


class StoredBatch(NamedTuple):
    """A batch's calls as a worker takes them, the room for each one's output, and their words of progress."""

    requests: list[tuple[Any, ...]]
    outputs: list[NDArray[Any] | None]
    log_lengths: NDArray[np.int64]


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

    def store(self, profile: Profile, args: dict[str, Any], calls: Sequence[Call]) -> StoredBatch:
        """Write a batch's inputs."""
        self._end = 0
        self._reserve(np.dtype(np.int64).itemsize * len(calls))
        batch = StoredBatch([], [], np.ndarray(len(calls), np.int64, self._memory))
        batch.log_lengths[:] = PENDING
        for call in calls:
            if call.is_question:
                image = _packed(call.array) if call.passes_image else None
                batch.requests.append(Question(call.all_keywords(profile, args), image))
                batch.outputs.append(None)
            else:
                request, output = self._store_call(profile, args, call)
                batch.requests.append(request)
                batch.outputs.append(output)
        return batch

    def _grow(self, least: int) -> None:
        """Earlier views stay valid, since they map the same file. Pages that nobody touches cost nothing."""
        self._file.truncate(-(-least // mmap.PAGESIZE) * mmap.PAGESIZE)
        self._memory = mmap.mmap(self.descriptor, 0)

    def _store_call(
        self, profile: Profile, args: dict[str, Any], call: Call
    ) -> tuple[tuple[Any, ...], NDArray[Any]]:
        """Return the fields of the `ArrayCall`, and the array that will hold its output."""
        array, supports, rows = call.array, call.supports, call.supports.rows
        if call.view == "contiguous" and not rows:
            stored = self._write(array, array.nbytes)
        else:
            stored = self._write(array, *place(call.view, array.shape, array.itemsize, call.layout, rows))
        extras = {}
        if call.extra_arrays:
            extras = {name: self._write(each, each.nbytes) for name, each in call.extra_arrays.items()}
        shape = call.output_shape
        dtype = np.dtype(call.result[1]) if call.result else array.dtype
        length = prod(shape) * dtype.itemsize
        at = self._reserve(length)
        output = np.ndarray(shape, dtype, self._memory, at)
        out: tuple[Any, ...] | None = None
        writable = None
        if profile.takes_output and call.view != "cropped" and not rows:
            out = (length, None, 0)
        elif profile.takes_output:
            placement = place_output(call.view, shape, dtype.itemsize, call.layout, rows)
            out, writable = tuple(placement), writable_bytes(placement, shape, call.layout, rows)
        return (
            stored,
            (at, length, shape, dtype.char, None, 0),
            call.size,
            call.all_keywords(profile, args),
            extras,
            out,
            writable,
            max(supports.alignment, supports.row_alignment),
            supports.padding,
            call.may_vary,
            call.sequence,
            call.rival and self._store_call(profile, args, call.rival)[0],
        ), output

    def _reserve(self, length: int) -> int:
        at = -(-self._end // ALIGNMENT) * ALIGNMENT
        self._end = at + length
        if self._end > len(self._memory):
            self._grow(GROWTH * self._end)
        return at

    def _write(
        self, array: NDArray[Any], length: int, strides: tuple[int, ...] | None = None, offset: int = 0
    ) -> tuple[Any, ...]:
        """Copy an array into so many bytes, and return the fields of its `StoredArray`."""
        at, shape, dtype = self._reserve(length), array.shape, array.dtype.char
        if length != array.nbytes:
            np.ndarray(length, np.uint8, self._memory, at).fill(GAP_BYTE)
        np.ndarray(shape, dtype, self._memory, at + offset, strides)[...] = array
        return at, length, shape, dtype, strides, offset
