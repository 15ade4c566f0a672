"""Buffers that show what a function touched besides its arrays, and what it left out."""

from __future__ import annotations

import ctypes
import mmap
from typing import Any

LIBC = ctypes.CDLL(None)
LIBC.mprotect.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
LIBC.memcmp.argtypes = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)
GUARD_BYTES = 1 << 20  # wide enough to catch a read one whole row too far
# An output buffer holds one of these before a call and the other before its repeat. No value is both.
POISONS = (0xFD, 0x02)


class Misconduct(Exception):
    """Its arguments are a failure's kind and message."""


def address_of(memory: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


class GuardedBuffer:
    """Private memory with unreadable pages on both sides."""

    def __init__(self, least: int) -> None:
        self.capacity = (least // GUARD_BYTES + 1) * GUARD_BYTES
        self.memory = mmap.mmap(-1, self.capacity + 2 * GUARD_BYTES, flags=mmap.MAP_PRIVATE)
        self.address = address_of(self.memory)
        for start in (0, GUARD_BYTES + self.capacity):
            if LIBC.mprotect(self.address + start, GUARD_BYTES, 0):
                raise OSError("cannot protect the guard pages")

    def placements(self, length: int, alignment: int, padding: int) -> tuple[int, int]:
        """The offsets at which `length` bytes touch the last guard, and the first."""
        last = (GUARD_BYTES + self.capacity - padding - length) // alignment * alignment
        return last, -(-(GUARD_BYTES + padding) // alignment) * alignment

    def holding(self, length: int, alignment: int, padding: int) -> GuardedBuffer:
        needed = length + 2 * (alignment + padding)
        return self if needed <= self.capacity else GuardedBuffer(needed)


class PoisonedOutput:
    """A buffer for the function to fill, which shows what it left out and what it wrote besides."""

    def __init__(self, numpy: Any, guarded: GuardedBuffer, due: Any, room: tuple[Any, ...]) -> None:
        length, strides, offset, alignment, padding = room
        self.numpy, self.sides = numpy, []
        for at in guarded.placements(length, alignment, padding):
            start, stop = max(at - 4096, GUARD_BYTES), min(at + length + 4096, GUARD_BYTES + guarded.capacity)
            surroundings = numpy.ndarray(stop - start, "B", guarded.memory, start)
            array = numpy.ndarray(due.shape, due.dtype, guarded.memory, at + offset, strides)
            self.sides.append((array, surroundings, at + offset - start))

    def fresh(self, side: int, swapped: bool = False) -> Any:
        """If `swapped`, the output itself holds the other side's poison."""
        array, surroundings, _ = self.sides[side]
        surroundings.fill(POISONS[side])
        if swapped:
            array[...] = self.poison(1 - side)
        return array

    def taken(self, side: int) -> Any:
        array, surroundings, first = self.sides[side]
        result = array.copy()
        array[...] = self.poison(side)
        if (touched := self.numpy.flatnonzero(surroundings != POISONS[side])).size:
            place = f"the first at byte {touched[0] - first:,} from its start"
            raise Misconduct("overrun", f"it changed {touched.size:,} bytes outside its output, {place}")
        return result

    def poison(self, side: int) -> Any:
        dtype = self.sides[side][0].dtype
        return self.numpy.full(dtype.itemsize, POISONS[side], "B").view(dtype)

    def check_written(self, *results: Any) -> None:
        bits = f"u{results[0].itemsize}"
        first, second = (each.view(bits) == self.poison(side).view(bits) for side, each in enumerate(results))
        if (places := self.numpy.argwhere(first & second)).size:
            count = f"{len(places):,} of {first.size:,}"
            raise Misconduct(
                "unwritten", f"it left {count} values unwritten, the first at {places[0].tolist()}"
            )
