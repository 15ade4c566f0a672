"""Buffers that show what a function touched besides its arrays, and what it left out."""

from __future__ import annotations

import ctypes
import mmap
from contextlib import suppress
from typing import Any

LIBC = ctypes.CDLL(None)
LIBC.mprotect.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
LIBC.memcmp.argtypes = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)
GUARD_BYTES = 1 << 20  # wide enough to catch a read one whole row too far
HUGE_BYTES = 1 << 22
# So many bytes on each side of an output are checked for stray writes.
MARGIN_BYTES = 4096
# An output buffer holds one of these before a call and the other before its repeat. No value is both.
POISONS = (0xFD, 0x02)
POISONED_MARGINS = (bytes(POISONS[:1]) * MARGIN_BYTES, bytes(POISONS[1:]) * MARGIN_BYTES)


class CallFault(Exception):
    """A call returned, but it broke a rule. `details` are further fields of the failure."""

    def __init__(self, kind: str, message: str, output: Any = None, **details: Any) -> None:
        super().__init__(message)
        self.kind, self.message, self.output, self.details = kind, message, output, details


class Occupant(ctypes.Structure):
    """The array that a guarded buffer holds, and the addresses at which that and the guards lie."""

    _fields_ = (
        *((name, ctypes.c_uint64) for name in ("guards_start", "start", "end", "guards_end")),
        ("name", ctypes.c_char * 32),
    )


class GuardedBuffer:
    """Private memory with unreadable pages on both sides.

    On side 0 an array touches the guard after it, and on side 1 the guard before it.
    """

    # Each buffer says in one of these what it holds. A worker puts them where they outlast a crash.
    occupants: Any = (Occupant * 1)()
    count = 0

    def __init__(self, least: int) -> None:
        GuardedBuffer.count += 1
        self._occupant = self.occupants[self.count % len(self.occupants)]
        self.capacity = (least // GUARD_BYTES + 1) * GUARD_BYTES
        self.memory = mmap.mmap(-1, self.capacity + 2 * GUARD_BYTES, flags=mmap.MAP_PRIVATE)
        if hasattr(mmap, "MADV_HUGEPAGE") and self.capacity > HUGE_BYTES:
            with suppress(OSError):  # a kernel may lack huge pages, which only spare page faults
                self.memory.madvise(mmap.MADV_HUGEPAGE)
        self._address = ctypes.addressof(ctypes.c_char.from_buffer(self.memory))
        for start in (0, GUARD_BYTES + self.capacity):
            if LIBC.mprotect(self._address + start, GUARD_BYTES, 0):
                raise OSError("cannot protect the guard pages")

    def __del__(self) -> None:
        self._occupant.__init__(0, 0, 0, 0)

    def holds(self, name: str, at: int, length: int) -> None:
        """Note which array lies at the offset `at`, so that a crash can be placed beside it."""
        start = self._address
        self._occupant.__init__(
            start, start + at, start + at + length, start + len(self.memory), name.encode()
        )

    def placements(self, length: int, alignment: int, padding: int) -> tuple[int, int]:
        """Return the offset of `length` bytes on each side."""
        last = (GUARD_BYTES + self.capacity - padding - length) // alignment * alignment
        return last, -(-(GUARD_BYTES + padding) // alignment) * alignment

    def with_room_for(self, length: int, alignment: int, padding: int) -> GuardedBuffer:
        """Return this buffer, or a larger one if need be."""
        needed = length + 2 * (alignment + padding)
        return self if needed <= self.capacity else GuardedBuffer(needed)


class PoisonedOutput:
    """A buffer for the function to fill, which shows what it left out and what it wrote besides."""

    def __init__(
        self, numpy: Any, guarded: GuardedBuffer, like: Any, placement: tuple[Any, ...], writable: Any = None
    ) -> None:
        """If the function may write padding, `writable` is the shape and strides of the bytes that it may."""
        length, strides, offset, alignment, padding = placement
        self.numpy, self._writable = numpy, writable
        self._guarded, self._length = guarded, length
        self._like, self._strides, self._offset = like, strides, offset
        self._places = guarded.placements(length, alignment, padding)

    def fresh(self, side: int, swapped: bool = False) -> Any:
        """Poison the output and its surroundings, and return it. If `swapped`, it gets the other poison."""
        guarded, at, like = self._guarded, self._places[side], self._like
        self._start = max(at - MARGIN_BYTES, GUARD_BYTES)
        self._stop = min(at + self._length + MARGIN_BYTES, GUARD_BYTES + guarded.capacity)
        guarded.holds("output", at, self._length)
        self._surroundings = self.numpy.frombuffer(guarded.memory, "B", self._stop - self._start, self._start)
        self._surroundings.fill(POISONS[side])
        array = self.numpy.ndarray(like.shape, like.dtype, guarded.memory, at + self._offset, self._strides)
        if swapped:
            array[...] = self.poison(1 - side)
        self._array = array
        return array

    def taken(self, side: int) -> Any:
        """Return a copy of the output, after checking its surroundings."""
        return self.checked(side).copy()

    def checked(self, side: int) -> Any:
        """Check the output's surroundings, and return it. It is valid until the next call."""
        array, memory, at = self._array, self._guarded.memory, self._places[side]
        if array.flags.c_contiguous:  # then only the margins need looking at
            before, after = memory[self._start : at], memory[at + array.nbytes : self._stop]
            margin = POISONED_MARGINS[side]
            if margin.startswith(before) and margin.startswith(after):
                return array
        result, first = array.copy(), at + self._offset - self._start
        surroundings = self._surroundings
        array[...] = self.poison(side)
        if self._writable:
            shape, strides = self._writable
            self.numpy.ndarray(shape, "B", surroundings, first, strides).fill(POISONS[side])
        touched = self.numpy.flatnonzero(surroundings != POISONS[side])
        if touched.size:
            place = f"the first at byte {touched[0] - first:,} from its start"
            raise CallFault(
                "overrun", f"it changed {touched.size:,} bytes outside its output, {place}", result
            )
        return result

    def poison(self, side: int) -> Any:
        dtype = self.numpy.dtype(self._like.dtype)
        return self.numpy.full(dtype.itemsize, POISONS[side], "B").view(dtype)

    def check_written(self, *results: Any) -> None:
        """Raise if a value still holds the poison in all these results, which had the two poisons in turn."""
        bits = f"u{results[0].itemsize}"
        held = [each.view(bits) == self.poison(k % 2).view(bits) for k, each in enumerate(results)]
        places = self.numpy.argwhere(self.numpy.logical_and.reduce(held))
        if places.size:
            count = f"{len(places):,} of {results[0].size:,}"
            raise CallFault(
                "unwritten",
                f"it left {count} values unwritten, the first at {places[0].tolist()}",
                results[0],
            )
