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
from ..typed_files import no_such_file
from .call_command import LINE_MARK

FOLDER = Path(__file__).parent.resolve()
HEADER = FOLDER / "resizecheck.h"
SHARED_LIBRARIES = (".so", ".dylib")
SOURCES = (".c", ".cc", ".cpp", ".cu", ".rs")
# A lossy format would be judged in the place of the resize.
ANY_ARRAY, ANY_DTYPE = (".npy", ".raw"), (".tif", ".tiff")
FORMATS = (*ANY_ARRAY, *ANY_DTYPE, ".png", ".pgm", ".ppm", ".pnm", ".bmp", ".tga")
WINDOW = ("left", "top", "right", "bottom")
PLACEHOLDERS = (
    *("input", "output", "width", "height", "input_width", "input_height", "channels", "dtype"),
    *WINDOW,
)
# The adapters take these keywords themselves, and `callee_of` goes by some of them.
RESERVED_ARGS = (
    *("array", "size", "layout", "out", "window", "scale", "timed"),
    *("library", "symbol", "model", "words", "suffixes", "folder"),
)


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
        raise no_such_file(path)
    return str(path)


def _adapted(profile: Profile, adapter: str, args: dict[str, object], views: tuple[View, ...]) -> Profile:
    _check_names(profile, RESERVED_ARGS)
    for name in (name for table in profile.supports for name in table.layouts):
        if parse_layout(name).spatial_names != "HW":
            raise InputError(f'"{profile.name}" is given one 2-D image at a time, so it cannot take {name}.')
    if any(bfloat16.NAME in table.dtypes for table in profile.supports):
        raise InputError(f'"{profile.name}" is not a Python function, so it cannot be given bfloat16.')
    supports = tuple(
        replace(
            table,
            views=tuple(view for view in table.views if view in views) or views,
            scale=bool(table.scale) and adapter == "call_c.py",
        )
        for table in profile.supports
    )
    path, args = FOLDER / adapter, profile.args | args
    return replace(
        profile, function=f"{path}:resize", load_check=f"{path}:load", args=args, supports=supports
    )


def _check_names(profile: Profile, taken: tuple[str, ...]) -> None:
    if name := next((name for name in profile.args if name in taken), None):
        raise InputError(f'"{profile.name}" cannot have an arg "{name}", a name that is taken. Rename it.')


def _placeholders(text: str) -> list[str]:
    return re.findall(r"\{(\w+)\}", text)


def _check_placeholders(profile: Profile, template: str) -> None:
    _check_names(profile, PLACEHOLDERS)
    used = _placeholders(template)
    for name in used:
        if name not in (*PLACEHOLDERS, *profile.args):
            raise unknown("placeholder", name, [*PLACEHOLDERS, *profile.args])
    if any(table.window for table in profile.supports) and not set(WINDOW) & set(used):
        raise InputError(f'command "{template}" takes a window, so it needs {{{"}, {".join(WINDOW)}}}.')
    for name in (name for name in profile.args if name not in used):
        raise InputError(f'command "{template}" has no {{{name}}}, so that arg would have no effect.')


def _check_line(profile: Profile, template: str, words: list[str]) -> None:
    """Refuse a command that stays running, if its start would differ by call or its line would break."""
    start = words[: words.index(LINE_MARK)]
    if not start or set(_placeholders(" ".join(start))) & set(PLACEHOLDERS):
        raise InputError(
            f'command "{template}": write the program before {LINE_MARK}, and what varies by case after it.'
        )
    texts = [*words[len(start) :], *map(str, profile.args.values())]
    if any(re.search(r"[\t\n\r]", text) for text in texts):
        raise InputError(f'command "{template}": a word after {LINE_MARK} cannot hold a tab or a line break.')


def _command(profile: Profile, template: str, folder: Path) -> Profile:
    words = words_of(template)
    _check_placeholders(profile, template)
    if LINE_MARK in words:
        _check_line(profile, template, words)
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
