"""Reading what a caller passes: a PIL image has a mode, a tensor a layout, and a profile a name."""

from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .reference import InputError, Spec
from .reference.checks import check_plainly_hwc

Kind = Literal["alpha", "indexed"]
# The modes whose channels can each be resized alone. Those of 16 bits, such as "I;16", count as "I".
_PLAIN_MODES = ("L", "I", "F", "RGB", "RGBX", "RGBa", "La", "CMYK", "YCbCr")
_KINDS: dict[str, Kind] = {"RGBA": "alpha", "LA": "alpha", "P": "indexed", "1": "indexed"}


def check_layout(x: Any, layout: str | None) -> None:
    """Refuse another library's tensor that has no layout and may have its channels first, however small."""
    if layout is None and hasattr(x, "__dlpack__") and not isinstance(x, np.ndarray):
        check_plainly_hwc(tuple(x.shape), True)


def is_picture(x: object) -> bool:
    """Whether it is a PIL image. Pillow is not imported to find out."""
    return hasattr(x, "getbands") and hasattr(x, "mode")


def pixels_of(picture: Any) -> NDArray[Any]:
    """Return a PIL image's values. Those of a palette are its colours, and never its indices."""
    mode = picture.mode.partition(";")[0]
    if mode not in _PLAIN_MODES and mode not in _KINDS:
        raise InputError(
            f'the values of a PIL image of mode "{picture.mode}" cannot be averaged as they are. '
            'Convert it first, as with image.convert("RGB").'
        )
    if mode == "P":
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    elif mode == "1":
        picture = picture.convert("L")
    return np.asarray(picture)


def spec_for(picture: Any, like: Spec | str) -> Spec:
    """Return what a Spec or a profile means for a PIL image, since a library may go by the image's mode."""
    spec = like if isinstance(like, Spec) else profile_spec(like, _KINDS.get(picture.mode))
    has_alpha = _KINDS.get(picture.mode) == "alpha" or (picture.mode == "P" and picture.has_transparency_data)
    return spec if has_alpha else spec.without_alpha()


@cache
def profile_spec(name: str, kind: Kind | None = None) -> Spec:
    """Return a profile's Spec, as its library changes it for that kind of picture."""
    from .backends.catalog import find_profile

    profile = find_profile(name)
    if kind is None or kind not in profile.pictures:
        return profile.spec
    return profile.spec.changed(**profile.pictures[kind].spec)
