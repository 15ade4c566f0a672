"""What a function does to values, besides resizing them."""

from typing import Literal

from msgspec import Struct


class Tone(Struct, frozen=True, omit_defaults=True):
    """Output channel c is gain[c] x + offset[c], where x is the resized input channel order[c]."""

    order: tuple[int, ...] = ()
    gain: tuple[float, ...] = ()
    offset: tuple[float, ...] = ()
    # Flat values and what they become, if that is no straight line. It takes the place of gain and offset.
    curve: tuple[tuple[float, float], ...] = ()
    curve_name: Literal["", "srgb-to-linear", "linear-to-srgb"] = ""
    curve_comes: Literal["before", "after"] = "before"
