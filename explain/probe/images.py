"""The three pictures that are generated, and a picture's case. All are (height, width, channels)."""

import numpy as np

from ...conformance.cases.case import Case
from ...conformance.cases.randomness import random_words
from ...conformance.judge.sample import Array
from ...reference import Spec, resize


def case_for(pixels: Array, size: tuple[int, int]) -> Case:
    """Describe the resizing of a picture as a case."""
    content = "wide"
    if not np.isfinite(pixels).all():
        content = "nan" if np.isnan(pixels).any() else "infinity"
    height, width, channels = pixels.shape
    return Case(
        "picture", pixels.dtype.name, "HWC", (height, width), size, channels=channels, content=content
    )


def generated(height: int = 384, width: int = 512) -> dict[str, Array]:
    """Make three RGB pictures of bytes, by name. They show aliasing, ringing and ordinary detail."""
    y, x = np.mgrid[:height, :width] + 0.5
    radius = np.hypot(y - height / 2, x - width / 2)
    # The frequency reaches half a cycle a pixel at the left and right edges.
    zone_plate = 0.5 + 0.5 * np.cos(np.pi * radius**2 / width)
    spokes = np.sin(9 * np.arctan2(y - height / 2, x - width / 2)) > 0
    edges = np.stack([spokes, spokes ^ (radius < height / 3), (x // 37 + y // 29) % 2 == 0], axis=-1)
    pictures = {
        "zone plate": zone_plate[..., None].repeat(3, axis=-1),
        "edges": edges,
        "photo-like": _scene(height, width),
    }
    return {name: np.rint(255.0 * values.clip(0, 1)).astype(np.uint8) for name, values in pictures.items()}


def _scene(height: int, width: int) -> Array:
    """Make noise whose detail falls off as a photograph's does, with some sharp outlines and grain."""
    total = np.zeros((height, width, 4))
    for octave in range(1, 10):
        shape = (min(2**octave, height), min(2**octave, width), 4)
        layer = random_words(octave, int(np.prod(shape))).reshape(shape) / 2.0**64 - 0.5
        total += resize(layer, (height, width), spec=Spec(kernel="cubic")) * 0.72**octave
    light, colour = total[..., 3:], total[..., :3]
    result: Array = (
        0.5 + 0.5 * light + 0.3 * colour + np.where(colour[..., :1] > colour[..., 1:2], 0.16, -0.16)
    )
    return result
