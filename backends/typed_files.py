"""Reading the files that people type into typed values, with errors that name the file and the key."""

import re
import tomllib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from ..reference.errors import InputError, unknown

T = TypeVar("T")
FORMAT = 1


def no_such_file(path: Path) -> InputError:
    """Return the error for a file that is not there, pointing at the nearest name in its folder."""
    from difflib import get_close_matches

    names = [each.name for each in path.parent.glob("*") if each.suffix == path.suffix and each != path]
    nearest = get_close_matches(path.name, names, n=1)
    advice = f'Did you mean "{nearest[0]}"?' if nearest else f"The current folder is {Path.cwd()}."
    return InputError(f"{path}: no such file. {advice}")


def read_table(path: Path) -> dict[str, Any]:
    """Read a TOML or JSON file's top table, and check and remove its `format` number."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        table = (
            msgspec.json.decode(text, type=dict) if path.suffix.lower() == ".json" else tomllib.loads(text)
        )
    except FileNotFoundError:
        raise no_such_file(path) from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:  # a number or a nesting can be too large, too
        # As a literal, the line shows what the eye misses, such as a no-break space.
        lines = [text.split("\n")[int(number) - 1] for number in re.findall(r"\(at line (\d+)", str(error))]
        raise InputError(": ".join([str(path), str(error), *(repr(line[:200]) for line in lines)])) from None
    found = table.pop("format", FORMAT)
    if str(found) != str(FORMAT):
        raise InputError(f"{path}: format {found!r} is not one that this release reads ({FORMAT}).")
    return table


def to_json(value: object) -> bytes:
    """Encode a value. Where a file's name or a message is not UTF-8, its stray bytes are escaped."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return msgspec.json.encode(_escaped(msgspec.to_builtins(value)))


def _escaped(value: Any) -> Any:
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, dict):
        return {_escaped(key): _escaped(item) for key, item in value.items()}
    return list(map(_escaped, value)) if isinstance(value, list | tuple) else value


def read_as(kind: type[T], path: Path) -> T:
    return convert(read_table(path), kind, str(path))


def convert(data: object, kind: type[T], origin: str) -> T:
    """Convert `data` to a `kind`. Letter case, `-` for `_` and a scalar for a list are all accepted."""
    try:
        return msgspec.convert(_tidy(data, _type_info(kind), ""), kind, strict=False)
    except (InputError, msgspec.ValidationError) as error:
        raise InputError(f"{origin}: {error}") from None


_type_info: Callable[[Any], inspect.Type] = cache(inspect.type_info)


def _fold(name: object) -> str:
    return str(name).strip().lower().replace("-", "_")


def pick(what: str, name: object, valid: Any) -> Any:
    """Return the member of `valid` that `name` spells, or raise with the nearest ones."""
    if isinstance(name, str) and name in valid:
        return name
    for choice in valid:
        if _fold(choice) == _fold(name):
            return choice
    raise unknown(what, name, map(str, valid))


def _field(at: str, key: str, fields: dict[str, inspect.Type]) -> Any:
    """Return the field that a key spells. If it belongs one table further in, the error says so."""
    if _fold(key) not in fields:
        for outer, info in fields.items():
            for inner in getattr(getattr(info, "item_type", info), "fields", ()):
                if _fold(key) in (inner.encode_name, inner.encode_name.removesuffix("s")):
                    what = f"{at} key".strip()
                    raise InputError(f'unknown {what} "{key}". Did you mean "{outer}.{inner.encode_name}"?')
    return pick(f"{at} key".strip(), key, fields)


def _tidy(data: Any, info: inspect.Type, at: str) -> Any:
    if isinstance(info, inspect.UnionType) and data is not None:
        return _tidy(data, next(t for t in info.types if not isinstance(t, inspect.NoneType)), at)
    if isinstance(info, inspect.VarTupleType | inspect.ListType):
        items = data if isinstance(data, list | tuple) else [data]
        return [_tidy(item, info.item_type, at) for item in items]
    if isinstance(info, inspect.LiteralType):
        return pick(at or "value", data, info.values)
    if not isinstance(data, dict):
        return data
    prefix = f"{at}." if at else ""
    if isinstance(info, inspect.DictType):
        return {key: _tidy(value, info.value_type, prefix + key) for key, value in data.items()}
    if isinstance(info, inspect.StructType | inspect.DataclassType):
        fields = {field.encode_name: field.type for field in info.fields}
        tidied = {}
        for key, value in data.items():
            name = _field(at, key, fields)
            if name in tidied:
                raise InputError(f'"{prefix}{name}" is given twice.')
            tidied[name] = _tidy(value, fields[name], prefix + name)
        for field in info.fields:
            if field.required and field.encode_name not in tidied and at:
                raise InputError(f'"{at}" needs the key "{field.encode_name}".')
        return tidied
    return data
