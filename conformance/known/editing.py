"""Writing revised entries into a known-failures file's text, so that all else stays as it was typed."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import tomlkit
from tomlkit.items import AoT, Table

from ...backends.typed_files import FORMAT, pick
from ...reference.errors import InputError
from .entries import Entry, WrittenEntry

NEW_FILE = f"format = {FORMAT}\n"
_KEYS = WrittenEntry.__struct_fields__
_KEYS_OF_NEW_ENTRY = ("name", "reason", "backend", "profiles", "checks", "policy")
# A string of any of TOML's four kinds, or else a comment.
_STRING_OR_COMMENT = re.compile(
    r'''(?s)"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|(#[^\n]*)'''
)


def edited(text: str, old: Sequence[Entry], revised: Sequence[Entry | None], new: Sequence[Entry]) -> str:
    """Return the text with each of its `old` entries revised or removed, and the `new` ones at its end."""
    document = tomlkit.parse(text if text.endswith("\n") else text + "\n")
    tables = _take_tables(document)
    result = document.as_string()
    if not tables:  # such as one beside `known = []`
        result += _lost_comments(text, result)
    for table, before, after in zip(tables, old, revised, strict=True):
        # What follows an entry's last key is mostly about the next entry.
        tail = _take_tail(table)
        typed = _text_of(table)
        if after is None:
            result += _lost_comments(typed, "")
            result += tail.lstrip("\n") if result.endswith("\n\n") else tail
        else:
            kept = typed if after == before else _revised(table, before, after)
            result += kept + _lost_comments(typed, kept) + tail
    result = result.rstrip("\n") + "\n"
    for entry in new:
        keys = {key: getattr(entry, key) for key in _KEYS_OF_NEW_ENTRY if getattr(entry, key)}
        result += f"\n[[known]]\n{tomlkit.dumps(keys)}{_failures_text(entry.failures)}"
    return result.lstrip("\n")


def _take_tables(document: tomlkit.TOMLDocument) -> list[Table]:
    key = next((key for key in document if key.strip().lower() == "known"), None)
    if key is None:
        return []
    found = document.item(key)
    document.remove(key)
    if isinstance(found, AoT):
        return found.body
    if isinstance(found, Table):
        return [found]
    if found.unwrap():
        raise InputError("accept can only add to entries that are written as [[known]] tables.")
    return []


def _take_tail(table: Table) -> str:
    """Remove the comments and blank lines that follow the table's last value, and return them."""
    body, tail = table.value.body, ""
    while body and body[-1][0] is None:
        tail = body.pop()[1].as_string() + tail
    return _take_tail(body[-1][1]) + tail if body and isinstance(body[-1][1], Table) else tail


def _text_of(table: Table) -> str:
    trivia = table.trivia
    header = f"[[{table.display_name or 'known'}]]{trivia.comment_ws}{trivia.comment}"
    return f"{trivia.indent}{header}{trivia.trail}{table.as_string()}"


def _revised(table: Table, before: Entry, after: Entry) -> str:
    """A revision lists fewer `cases` or other `failures`, and may drop keys. It adds no other key."""
    typed_failures = None
    for typed in list(table):
        key = pick("key", typed, _KEYS)
        if key == "failures":
            typed_failures = table[typed]
            table.remove(typed)
        elif getattr(after, key) == getattr(before, key):
            continue
        elif key == "cases" and after.cases:
            table[typed] = tomlkit.item(list(after.cases)).multiline(True)
        else:
            table.remove(typed)
    failures = _failures_text(after.failures, typed_failures, table.display_name or "known")
    return _text_of(table).rstrip("\n") + "\n" + failures


def _failures_text(failures: Mapping[str, str], typed: Any = None, parent: str = "known") -> str:
    """Write one line for each case, in order, with the comments that it had above it and beside it."""
    above: dict[str, str] = {}
    beside: dict[str, str] = {}
    pending = ""
    for key, item in typed.value.body if isinstance(typed, Table) else ():
        if key is None:
            pending += item.as_string()
        else:
            above[key.key], beside[key.key] = pending, item.trivia.comment_ws + item.trivia.comment
            pending = ""
    lines = (
        f"{above.get(case, '')}{_quoted(case)} = {_quoted(line)}{beside.get(case, '')}\n"
        for case, line in sorted(failures.items())
    )
    return f"[{parent}.failures]\n{''.join(lines)}" if failures else ""


def _quoted(text: str) -> str:
    return tomlkit.string(text).as_string()


def _lost_comments(before: str, after: str) -> str:
    """Return the comments that only the first text has, each on a line."""
    lost = _comments(before) - _comments(after) if before != after else Counter()
    return "".join(f"{comment}\n" for comment in lost.elements())


def _comments(text: str) -> Counter[str]:
    return Counter(filter(None, _STRING_OR_COMMENT.findall(text)))
