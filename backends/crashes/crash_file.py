"""The run's end of a worker's crash record."""

import ctypes
import os
import tempfile
from typing import Any, get_args

from ..worker.crashes.record import CrashRecord
from .crash import Access, Crash

RECORD_BYTES = ctypes.sizeof(CrashRecord)
# An address this near to zero, or to the stack pointer, is taken to be reached from there.
NEAR_BYTES = 1 << 16


class CrashFile:
    """An unnamed file, which a worker maps and which outlasts it."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (closed by `close`)
        self.descriptor = self._file.fileno()
        self.clear()

    def clear(self) -> None:
        os.pwrite(self.descriptor, bytes(RECORD_BYTES), 0)

    def read(self) -> Crash | None:
        """Return the crash that was noted since the file was last cleared, if any was."""
        record = CrashRecord.from_buffer_copy(os.pread(self.descriptor, RECORD_BYTES, 0))
        if not record.fault.is_complete:
            return None
        return Crash(**_access_of(record), **_code_of(record.fault))

    def close(self) -> None:
        self._file.close()


def _access_of(record: CrashRecord) -> dict[str, Any]:
    fault = record.fault
    if not fault.has_address:
        return {"where": "refused" if fault.is_refused else ""}
    address, found = fault.address, {"access": get_args(Access)[fault.access]}
    for each in record.occupants:
        if each.guards_start <= address < each.guards_end and not each.start <= address < each.end:
            is_before = address < each.start
            distance = each.start - address if is_before else address - each.end + 1
            where = "before" if is_before else "after"
            return found | {"where": where, "buffer": each.name.decode(), "distance": distance}
    if address < NEAR_BYTES:
        return found | {"where": "null", "distance": address}
    return found | {"where": "stack" if abs(address - fault.stack) < NEAR_BYTES else "elsewhere"}


def _code_of(fault: Any) -> dict[str, Any]:
    from .symbols import locate  # few runs meet a crash

    if not fault.file:
        return {}
    function, source = locate(os.fsdecode(fault.file), fault.offset, fault.symbol)
    library = os.path.basename(fault.file).decode(errors="backslashreplace")
    return {"function": function, "library": library, "source": source}
