"""The pictures and sizes that a user adds to a matrix."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from .definition import Matrix, family_of

FAMILY = "own"
DEFAULT_SIZE = "224x224"
# Sizes that come without pictures are made from noise of these.
PHOTO_SIZES = ("640x480", "480x640", "500x375", "1920x1080")


def with_own(matrix: Matrix, images: Sequence[Path], sizes: Sequence[str]) -> Matrix:
    """Return the matrix with a first family that takes each picture to each size."""
    if not images and not sizes:
        return matrix
    table: dict[str, Any] = {"name": FAMILY, "size": list(sizes or [DEFAULT_SIZE]), "dtype": "supported"}
    if images:
        table["image"] = list(map(str, images))
    else:
        table |= {"input": list(PHOTO_SIZES), "channels": [1, 3, 4], "spread": "channels"}
    table |= {"layout": "supported", "environment": "supported"}
    return replace(matrix, families=(family_of(table, FAMILY, Path(), {}), *matrix.families))
