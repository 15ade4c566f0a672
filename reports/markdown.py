"""The pieces of a Markdown summary, for a pull request or a CI job's page."""

import re
from collections.abc import Iterable

from . import wording


def text(words: str) -> str:
    """Escape punctuation, so that nothing from a backend becomes markup, a link or a mention."""
    plain = " ".join(wording.printable(words).split())
    return re.sub(r"[\\`*_\[\]<>|&#!~$@]|:(?=/)|(?<=www)\.", lambda found: f"&#{ord(found[0])};", plain)


def block(lines: Iterable[str]) -> str:
    body = "\n".join(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}text\n{body}\n{fence}\n"


def table(header: list[str], rows: Iterable[list[str]], numeric_from: int) -> str:
    rule = ["---" if column < numeric_from else "--:" for column in range(len(header))]
    return "".join(
        f"| {' | '.join(row)} |\n" for row in [header, rule, *([text(c) for c in row] for row in rows)]
    )


def bullets(notes: Iterable[str]) -> str:
    return "".join(f"- {text(note)}\n" for note in notes)
