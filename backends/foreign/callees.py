"""From what a declaration names (a function, a C symbol, a model or a command) to the function to call."""

import os
import re
import shlex
import shutil
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ...reference import parse_layout
from ...reference.errors import InputError, unknown
from .. import bfloat16
from ..declaration import Declaration, Profile, ProfileDeclaration
from ..supports import Supports, View

FOLDER = Path(__file__).parent.resolve()
HEADER = FOLDER / "resizecheck.h"
SHARED_LIBRARIES = (".so", ".dylib")
SOURCES = (".c", ".cc", ".cpp", ".cu", ".rs")
# A lossy format would be judged in the place of the resize.
ANY_ARRAY, ANY_DTYPE = (".npy", ".raw"), (".tif", ".tiff")
FORMATS = (*ANY_ARRAY, *ANY_DTYPE, ".png", ".pgm", ".ppm", ".pnm", ".bmp", ".tga")
PLACEHOLDERS = ("input", "output", "width", "height", "input_width", "input_height", "channels", "dtype")


class Callee(NamedTuple):
    """The files that one of our adapters runs, and a folder in their checkout. A library has neither."""

    files: tuple[str, ...] = ()
    folder: str = ""


def callee_of(profile: Profile, project: str) -> Callee | None:
    """Return what the profile's adapter calls, or None if its function is no adapter of ours."""
    if not Path(profile.function).is_relative_to(FOLDER.parent):
        return None
    if file := profile.args.get("library") or profile.args.get("model"):
        return Callee((file,), os.path.dirname(os.path.realpath(file)))
    if "words" not in profile.args:
        return Callee()
    name, *arguments = profile.args["words"]
    program = shutil.which(os.path.join(project, name) if os.sep in name else name)
    # A later word may name a file that the command writes.
    leading = (
        os.path.join(project, word) for word in takewhile(lambda word: not is_command(word), arguments)
    )
    script = next(filter(os.path.isfile, leading), None)
    named = script or (program if os.sep in name else None)
    folder = os.path.dirname(os.path.realpath(named)) if named else project
    return Callee(tuple(filter(None, (program, script))), folder)


def is_command(name: str) -> bool:
    return "{input}" in name or "{output}" in name


def words_of(template: str) -> list[str]:
    try:
        return shlex.split(template)
    except ValueError as error:
        raise InputError(f'command "{template}": {error}.') from None


def _is_model(name: str | None) -> bool:
    return (name or "").lower().endswith(".onnx")


def library_for(declaration: Declaration) -> str | None:
    return "onnxruntime" if _is_model(declaration.function) else None


def bind_function(profile: Profile, callee: ProfileDeclaration, folder: Path) -> Profile:
    """Return the profile, made to call what `callee` names. Paths are relative to `folder`."""
    if callee.command:
        return _command(profile, callee.command, folder)
    assert callee.function
    if _is_model(callee.function):
        adapter = f"{FOLDER.parent / 'builtin' / 'call_onnxruntime.py'}:run_model"
        args = profile.args | {"model": _file(callee.function, folder)}
        return replace(profile, function=adapter, args=args, takes_layout=True)
    where, _, name = callee.function.rpartition(":")
    if not where or not name:
        form = (
            "FILE.so:SYMBOL" if callee.function.endswith(SHARED_LIBRARIES) else "FILE.py:NAME or module:NAME"
        )
        raise InputError(f'"{callee.function}" does not name a function. Write {form}.')
    if re.sub(r"(\.\d+)+$", "", where).endswith(SHARED_LIBRARIES):
        for layout in (each for table in profile.supports for each in table.layouts):
            if not re.fullmatch(r"(C|\d+c)?", layout.partition("W")[2]):
                raise InputError(
                    f'"{profile.name}" is given rows of packed pixels, which {layout} does not have.'
                )
        args = {"library": _file(where, folder), "symbol": name}
        adapted = _adapted(profile, "call_c.py", args, ("contiguous", "cropped"))
        return replace(adapted, takes_layout=True, takes_output=True)
    if where.endswith(SOURCES):
        raise InputError(f"{where} is source code. Build a shared library, and name it as FILE.so:SYMBOL.")
    return replace(profile, function=f"{_file(where, folder) if where.endswith('.py') else where}:{name}")


def _file(name: str, folder: Path) -> str:
    path = folder / os.path.expanduser(name)
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    return str(path)


def _adapted(profile: Profile, adapter: str, args: dict[str, object], views: tuple[View, ...]) -> Profile:
    if profile.args:
        raise InputError(f'"{profile.name}" is not a Python function, so it takes no args.')
    for name in (name for table in profile.supports for name in table.layouts):
        if parse_layout(name).spatial_names != "HW":
            raise InputError(f'"{profile.name}" is given one 2-D image at a time, so it cannot take {name}.')
    if any(bfloat16.NAME in table.dtypes for table in profile.supports):
        raise InputError(f'"{profile.name}" is not a Python function, so it cannot be given bfloat16.')
    supports = tuple(
        replace(table, views=tuple(view for view in table.views if view in views) or views, scale=False)
        for table in profile.supports
    )
    path = FOLDER / adapter
    return replace(
        profile, function=f"{path}:resize", load_check=f"{path}:load", args=args, supports=supports
    )


def _command(profile: Profile, template: str, folder: Path) -> Profile:
    words = words_of(template)
    for name in re.findall(r"\{(\w+)\}", template):
        if name not in PLACEHOLDERS:
            raise unknown("placeholder", name, PLACEHOLDERS)
    suffixes = []
    for name in ("input", "output"):
        if not (found := re.search(rf"\{{{name}\}}(\.\w+)", template)):
            raise InputError(f'command "{template}" needs {{{name}}} with its format, as in {{{name}}}.png.')
        if found[1] not in FORMATS:
            raise InputError(
                f'command "{template}": {found[1]} is none of the lossless {", ".join(FORMATS)}.'
            )
        suffixes.append(found[1])
    for name in (name for table in profile.supports for name in table.layouts):
        if name not in ("HW", "HWC"):
            raise InputError(f'"{profile.name}" is given one image file, so it takes HWC or HW, not {name}.')
    args: dict[str, object] = {"words": words, "suffixes": suffixes, "folder": str(folder)}
    adapted = _adapted(profile, "call_command.py", args, ("contiguous",))
    if pictures := [suffix for suffix in suffixes if suffix not in ANY_ARRAY]:
        tables = tuple(each for table in adapted.supports for each in _storable_in(pictures, table, profile))
        return replace(adapted, supports=tables)
    return adapted


def _storable_in(pictures: list[str], table: Supports, profile: Profile) -> list[Supports]:
    """Return the part of the table that files of these formats can hold."""
    # In an image file a second or fourth channel is alpha, which changes what a resize means.
    table = replace(table, channels=table.channels or ((2, 4) if profile.spec.premultiply_alpha else (1, 3)))
    narrow = [suffix for suffix in pictures if suffix not in ANY_DTYPE]
    wide = [dtype for dtype in table.dtypes if dtype != "uint8"]
    if not (narrow and wide):
        return [table]
    if wide != ["uint16"] or 1 not in table.channels or {".bmp", ".tga"} & set(narrow):
        raise InputError(
            f'"{profile.name}" cannot be given such {wide[-1]} as {narrow[0]}. Use .tiff or .npy.'
        )
    return [
        replace(table, dtypes=(each,), channels=(1,) if each in wide else table.channels)
        for each in table.dtypes
    ]
