"""The sizes of a diff, where a side such as a compiled model has its own fixed."""

from collections.abc import Sequence

import numpy as np

from ....backends.declaration import Profile
from ....conformance.cases.images import InputImage

USUAL_SIZE = (224, 224)


def geometry_for(
    profiles: Sequence[Profile], size: tuple[int, int] | None
) -> tuple[tuple[int, ...], tuple[int, int]]:
    """Return the lengths that pictures must have, if any, and the size. The first such side decides."""
    fixed = (
        each.supports[0] for each in profiles if each.supports and all(t.fixes_lengths for t in each.supports)
    )
    table = next(fixed, None)
    if not table or len(table.fixed_input or table.fixed_size or table.fixed_scale) != 2:
        return (), size or USUAL_SIZE
    source, own = table.fixed_input, table.fixed_size
    if table.fixed_scale and not own:
        wanted = zip(source or (0, 0), size or USUAL_SIZE, table.fixed_scale, strict=True)
        source = tuple(n or max(round(m / scale), 1) for n, m, scale in wanted)
        own = tuple(max(round(n * scale), 1) for n, scale in zip(source, table.fixed_scale, strict=True))
    height, width = size or own or USUAL_SIZE
    return source, (height, width)


def cut_to(image: InputImage, lengths: Sequence[int]) -> InputImage:
    """Cut or repeat a picture to these lengths, of which 0 leaves an axis alone."""
    pixels = image.pixels
    for axis, length in enumerate(lengths):
        pixels = pixels.take(np.arange(length), axis, mode="wrap") if length else pixels
    return image._replace(pixels=pixels)
