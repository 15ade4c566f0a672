"""A user's picture, as (height, width, channels), and a file that gave none."""

from typing import Any, Literal, NamedTuple

from msgspec import Struct
from numpy.typing import NDArray

Array = NDArray[Any]
MOST_PIXELS = 178_000_000

# How a file stores its picture, where a library may resize it differently for that. "alpha" has an alpha
# channel of its own, "keyed" was given one for its colour key, and "indexed" is a palette or 1-bit picture.
ImageKind = Literal["plain", "alpha", "keyed", "indexed"]


class InputImage(NamedTuple):
    """A picture that is to be resized."""

    name: str
    pixels: Array
    kind: ImageKind = "plain"

    @property
    def stored_pixels(self) -> Array:
        """The pixels without the alpha that was made of a colour key."""
        return self.pixels[..., :-1] if self.kind == "keyed" else self.pixels


class UnreadFile(Struct, frozen=True):
    """A file that gave no picture. It `must_be_picture` if the user named it, or if its suffix says so."""

    name: str
    reason: str
    must_be_picture: bool
