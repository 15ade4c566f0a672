"""What a worker leaves behind when it crashes, in a file that it shares with the run."""

from __future__ import annotations

import ctypes
import mmap
import os
from contextlib import suppress

from ..guards import GuardedBuffer, Occupant

# Few calls have more guarded buffers than this between them, even from several threads.
OCCUPANTS = 32
HANDLER_PREFIX = "handler."


class Fault(ctypes.Structure):
    """The signal handler's part, as handler.c declares it."""

    _fields_ = (
        *((name, ctypes.c_int32) for name in ("pid", "is_complete", "has_address", "is_refused", "access")),
        *((name, ctypes.c_uint64) for name in ("address", "stack", "offset")),
        *((name, ctypes.c_char * 1024) for name in ("file", "symbol")),
    )


class CrashRecord(ctypes.Structure):
    _fields_ = (("fault", Fault), ("occupants", Occupant * OCCUPANTS))


def record_crashes_in(descriptor: int) -> None:
    """Have this process and its forks keep the record. An interpreter for another processor goes without."""
    record = CrashRecord.from_buffer(mmap.mmap(descriptor, 0))
    GuardedBuffer.occupants = record.occupants
    folder = os.path.dirname(__file__)
    for name in os.listdir(folder):
        if name.startswith(HANDLER_PREFIX) and name.endswith(".so"):
            with suppress(OSError):
                ctypes.CDLL(os.path.join(folder, name)).record_crashes_in(ctypes.byref(record))
                return
