"""What is known of a crash in native code, as data."""

from typing import Literal

from msgspec import Struct

Access = Literal["", "read", "write", "execute"]
# Where the address lay: "before" or "after" a buffer of the call, near "null", at the end of the "stack", or
# "elsewhere". For a "refused" access, such as a misaligned one, the processor names no address.
Where = Literal["", "before", "after", "null", "stack", "elsewhere", "refused"]


class Crash(Struct, frozen=True, omit_defaults=True):
    """A crash's access and code. What the platform does not tell is left empty."""

    access: Access = ""
    where: Where = ""
    # "input", "output", or the keyword of a further array.
    buffer: str = ""
    # In bytes. It is 1 for the byte next to the buffer. Near null, it is the address.
    distance: int = 0
    # The innermost function outside the C and C++ runtimes, its library's file name, and its "file:line".
    function: str = ""
    library: str = ""
    source: str = ""
