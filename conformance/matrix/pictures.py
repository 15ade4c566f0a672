"""The pictures that a family names."""

from collections.abc import Sequence
from pathlib import Path

from ...reference.errors import InputError
from ..cases.case import Picture
from ..cases.image_files import find_files, name_of, read_files
from ..cases.images import InputImage


def pictures_in(places: Sequence[str], folder: Path) -> list[Picture]:
    """Describe each file, and each picture under each folder. One that cannot be read is an error."""
    files, pictures = find_files([folder / place for place in places]), []
    for path, image in zip(files, read_files(files), strict=True):
        if isinstance(image, InputImage):
            name = name_of(path.relative_to(folder) if path.is_relative_to(folder) else path)
            pictures.append(Picture(name, str(path.absolute()), image.pixels.shape, image.pixels.dtype.name))
        elif image.must_be_picture:
            raise InputError(f"cannot read {image.name}: {image.reason}.")
    if not pictures:
        raise InputError(f"there is no picture in {', '.join(places)}.")
    return pictures
