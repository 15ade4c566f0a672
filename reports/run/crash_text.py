"""A crash in native code, in words."""

from msgspec.structs import replace

from ...backends.crashes.crash import Crash
from ..wording import plural

# A C++ template's name can fill a screen.
LONGEST_FUNCTION = 120
VERBS = {"read": "reads", "write": "writes", "execute": "jumps to", "": "reaches"}


def sentence(crash: Crash) -> str:
    """Say what the crashing code did, and which code it was. It is empty if neither is known."""
    access, code = _access(crash), _code(crash)
    if access:
        return f"It {access}, in {code}." if code else f"It {access}."
    return f"It stops in {code}." if code else ""


def place_of_hang(place: Crash) -> str:
    """Name the function, but not the line, which is another each time. A Python loop prints its own stack."""
    if not place.function or "python" in place.library:
        return ""
    return f", and was stopped in {_code(replace(place, source=place.source.partition(':')[0]))}"


def _access(crash: Crash) -> str:
    verb = VERBS[crash.access]
    buffer = f"its {crash.buffer}" if crash.buffer in ("input", "output") else f"its array `{crash.buffer}`"
    distance = plural(crash.distance, "byte")
    return {
        "before": f"{verb} memory {distance} before the start of {buffer}",
        "after": f"{verb} memory {distance} past the end of {buffer}",
        "null": f"{verb} address {crash.distance:,}, at or near a null pointer",
        "stack": f"{verb} memory past an end of its stack, having run out of it or overrun an array on it",
        "elsewhere": f"{verb} an invalid address, far from the arrays that it was given",
        "refused": "makes an access that the processor refuses, such as a misaligned vector load or store",
        "": "",
    }[crash.where]


def _code(crash: Crash) -> str:
    if not crash.function:
        return crash.library
    name = crash.function
    name = name if len(name) <= LONGEST_FUNCTION else f"{name[:LONGEST_FUNCTION]}..."
    return f"`{name}` ({', '.join(filter(None, (crash.source, crash.library)))})"
