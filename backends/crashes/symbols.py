"""From a place in a shared library to its function and line of source."""

import ctypes
import os
import re
import shutil
import subprocess
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The parts of a 64-bit, little-endian ELF library that name its functions.
MAGIC, LIBRARY, SYMBOL_TABLE, FUNCTION = b"\x7fELF\x02\x01", 3, 2, 2
HEADER = np.dtype(
    {
        "names": ["magic", "type", "sections", "section_count"],
        "formats": ["S6", "<u2", "<u8", "<u2"],
        "offsets": [0, 16, 40, 60],
        "itemsize": 64,
    }
)
SECTION = np.dtype(
    {
        "names": ["type", "offset", "size", "link"],
        "formats": ["<u4", "<u8", "<u8", "<u4"],
        "offsets": [4, 24, 32, 40],
        "itemsize": 64,
    }
)
SYMBOL = np.dtype([("name", "<u4"), ("info", "u1"), ("unused", "V3"), ("value", "<u8"), ("size", "<u8")])
LONGEST_NAME = 4096
ADDR2LINE_SECONDS = 10
# The compiler's own headers, which hold the intrinsics and the wrappers of memcpy.
SYSTEM_HEADER = re.compile(r"/usr/include/|/lib\w*/(gcc|clang)/")


@cache
def locate(library: str, offset: int, exported: bytes) -> tuple[str, str]:
    """Return the function at an offset and its "file:line". `exported` is the loader's name for it, if any.

    A static function is named only in the library's symbol table. One that was inlined, and the line, are
    named only in its debugging information, which is left to binutils if they are installed.
    """
    symbol = b""
    with suppress(OSError, ValueError, IndexError):
        symbol = _function_at(np.memmap(library, mode="r"), offset)
    inlined = _line_at(library, offset) if symbol else None
    return inlined or (_demangled(symbol or exported), "")


def _function_at(file: NDArray[Any], offset: int) -> bytes:
    header = np.frombuffer(file, HEADER, 1)[0]
    if (header["magic"], header["type"]) != (MAGIC, LIBRARY):
        return b""
    sections = np.frombuffer(file, SECTION, int(header["section_count"]), int(header["sections"]))
    for table in sections[sections["type"] == SYMBOL_TABLE]:
        symbols = np.frombuffer(file, SYMBOL, int(table["size"]) // SYMBOL.itemsize, int(table["offset"]))
        is_around = (symbols["value"] <= offset) & (offset < symbols["value"] + symbols["size"])
        for symbol in symbols[is_around & (symbols["info"] & 15 == FUNCTION)]:
            start = int(sections[table["link"]]["offset"]) + int(symbol["name"])
            # A suffix such as ".constprop.0" marks the compiler's copy of a function.
            return re.split(rb"[\0.]", file[start : start + LONGEST_NAME].tobytes())[0]
    return b""


def _line_at(library: str, offset: int) -> tuple[str, str] | None:
    if not shutil.which("addr2line"):
        return None
    command = ["addr2line", "--functions", "--inlines", "--demangle", "-e", library, hex(offset)]
    with suppress(subprocess.TimeoutExpired):
        printed = subprocess.run(command, capture_output=True, timeout=ADDR2LINE_SECONDS).stdout
        lines = printed.decode(errors="backslashreplace").splitlines()
        for function, place in zip(lines[::2], lines[1::2], strict=False):
            if (found := re.match(r"(.+):([1-9]\d*)", place)) and not SYSTEM_HEADER.search(place):
                return function, f"{os.path.basename(found[1])}:{found[2]}"
    return None


def _demangled(symbol: bytes) -> str:
    if symbol.startswith(b"_Z"):
        with suppress(OSError):
            demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
            demangle.restype = ctypes.c_char_p
            symbol = demangle(symbol, None, None, None) or symbol
    return symbol.decode(errors="backslashreplace")
