"""Small mechanical changes to C source, of the kinds that people make by mistake."""

import random
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

COMPARISONS = {"<": ["<="], "<=": ["<"], ">": [">="], ">=": [">"], "==": ["!="], "!=": ["=="]}
ARITHMETIC = {"+": ["-"], "-": ["+"], "*": ["+"], "/": ["*"], "<<": [">>"], "+=": ["="], "-=": ["+="]}
SIBLINGS = [
    ("unpacklo", "unpackhi"),
    ("packs", "packus"),
    ("srai", "srli"),
    ("_add_", "_sub_"),
    ("epu8", "epi8"),
]
NAMES = [("xmin", "xmax"), ("ymin", "ymax"), ("xsize", "ysize"), ("imIn", "imOut"), ("x", "xx"), ("y", "yy")]
STATEMENT = re.compile(r"^\s+([\w\[\] *+]+ [-+/]?= [^;]*;)\s*$")
DECLARATION = re.compile(r"^\s+(int|double|__m\d+i|INT16) ")
SHUFFLE_TABLE = re.compile(r"(-?\d+, ?){7}")


class Mutation(NamedTuple):
    """The text at one place of a file, and what is put there. Lines and columns count from 1."""

    operator: str
    file: str
    function: str
    line: int
    column: int
    length: int
    new: str

    def applied_to(self, source: str) -> str:
        lines, start = source.split("\n"), self.column - 1
        old = lines[self.line - 1]
        lines[self.line - 1] = old[:start] + self.new + old[start + self.length :]
        return "\n".join(lines)


def code_lines(source: str, functions: Collection[str]) -> Iterator[tuple[str, int, str]]:
    """Yield the function, number and text of each line in these functions that an AVX2 build compiles."""
    blanked = re.sub(r"(?s)/\*.*?\*/|//[^\n]*", lambda found: re.sub(r".", " ", found[0]), source)
    function, is_in_body, is_compiled = "", False, True
    for number, text in enumerate(blanked.split("\n"), 1):
        if text.startswith("#"):
            is_compiled = not text.startswith("#else")
        elif found := re.match(r"(?:static inline \w+ )?(\w+)\(", text):
            function, is_in_body = found[1], text.endswith("{")
        elif text.startswith(("{", ") {", "}")):
            is_in_body = not text.startswith("}")
        elif is_in_body and is_compiled and function in functions:
            yield function, number, text


def changes_of(text: str) -> Iterator[tuple[str, re.Match[str], list[str]]]:
    """Yield each operator's matches in a line, with what may be put in their place."""
    constant = "shuffle" if SHUFFLE_TABLE.search(text) else "constant"
    for found in re.finditer(r"(?<![\w.])(\d+)(?![\w.])", text):
        yield constant, found, [str(int(found[1]) + step) for step in (-1, 1) if int(found[1]) + step >= 0]
    for found in re.finditer(r"(?<![\w.])(\d+\.\d+)", text):
        yield (
            "constant",
            found,
            [str(float(found[1]) + step) for step in (-0.5, 0.5) if float(found[1]) + step >= 0],
        )
    for operator, table in (("comparison", COMPARISONS), ("arithmetic", ARITHMETIC)):
        for found in re.finditer(r"(?<=[\w)\]] )([-+*/<>=!]+)(?= [\w(])", text):
            yield operator, found, table.get(found[1], [])
    for pair in SIBLINGS:
        for found in re.finditer(f"({'|'.join(pair)})", text):
            yield "intrinsic", found, [each for each in pair if each != found[1]]
    if DECLARATION.match(text) and "=" not in text:
        return
    for found in re.finditer(r"\b(?:sss|mmk|lineIn|lineOut|source)(\d)\b", text):
        yield "variable", found, [str(int(found[1]) ^ 1)]
    for pair in NAMES:
        for found in re.finditer(rf"\b({'|'.join(pair)})\b", text):
            yield "variable", found, [each for each in pair if each != found[1]]
    if (found := STATEMENT.match(text)) and not DECLARATION.match(text):
        yield "deletion", found, [";"]


def mutations_of(file: str, source: str, functions: Collection[str]) -> Iterator[Mutation]:
    for function, number, text in code_lines(source, functions):
        for operator, found, options in changes_of(text):
            for new in options:
                yield Mutation(operator, file, function, number, found.start(1) + 1, len(found[1]), new)


def in_turns(mutations: list[Mutation], seed: int) -> Iterator[Mutation]:
    """Yield them in a random order in which the operators take turns, so that no one kind fills a sample."""
    by_operator: dict[str, list[Mutation]] = {}
    for each in random.Random(seed).sample(mutations, len(mutations)):
        by_operator.setdefault(each.operator, []).append(each)
    for turn in range(max(map(len, by_operator.values()))):
        yield from (listed[turn] for _, listed in sorted(by_operator.items()) if turn < len(listed))
