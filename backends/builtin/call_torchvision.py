"""Calls the `resize` of `torchvision.transforms`, or of its `v2`, on a tensor or on a PIL image."""

from __future__ import annotations

from typing import Any

from torchvision import transforms
from torchvision.transforms import v2

from .call_pillow import as_array, as_image
from .call_torch import placed, stored


def resize(
    array: Any,
    size: tuple[int, int],
    layout: str,
    mode: str,
    api: str = "v1",
    threads: int = 1,
    timed: Any = lambda call: call(),
    **options: Any,
) -> Any:
    if not layout.startswith("N"):
        raise TypeError("a tensor is given as a batch")
    function = v2.functional.resize if api == "v2" else transforms.functional.resize
    tensor, interpolation = placed(array, layout, threads), transforms.InterpolationMode[mode]
    return stored(timed(lambda: function(tensor, size, interpolation, **options)), layout)


def resize_pil_image(
    array: Any,
    size: tuple[int, int],
    layout: str,
    mode: str,
    alpha: bool = False,
    timed: Any = lambda call: call(),
) -> Any:
    if layout.startswith("N"):
        raise TypeError("a PIL image has no batch")
    image, interpolation = as_image(array, alpha), transforms.InterpolationMode[mode]
    return as_array(timed(lambda: transforms.functional.resize(image, size, interpolation)), array)
