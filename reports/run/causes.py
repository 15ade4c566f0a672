"""Putting a diagnosis into words, as the causes that a run's results store."""

import textwrap

from ...backends.declaration import RESIZE
from ...conformance.results.causes import Cause
from ...conformance.vectors.exporting import INDEX
from ...explain.diagnose.call_faults import NOT_REPEATED
from ...explain.diagnose.records import Explanation
from .sentences import sentence, without_counts

COMMENT_WIDTH = 100


def cause_of(explanation: Explanation, is_from_files: bool = False) -> Cause:
    """`is_from_files` is true of a `verify`, where a case is looked up in the export's index."""
    first, statements = explanation.first, explanation.statements
    headline, *notes = _lines(first.case.operator, [sentence(each) for each in statements])
    uncounted = _lines(first.case.operator, [without_counts(each) for each in statements])
    example = sentence(explanation.example)
    if explanation.blames_case and is_from_files:
        example += f"\nIn {INDEX}: {first.id}"
    fails_alone = explanation.blames_case and NOT_REPEATED.label not in explanation.labels
    return Cause(
        profile=first.profile,
        name=explanation.name,
        labels=explanation.labels,
        headline=headline,
        count=explanation.count,
        example=example,
        notes=tuple(notes),
        printed=first.printed if explanation.blames_case else "",
        script=explanation.script and _heading(explanation, headline) + explanation.script,
        picture=explanation.picture,
        kernel=explanation.kernel,
        case=first.id if fails_alone else "",
        python=explanation.python or "",
        without_counts=() if uncounted == [headline, *notes] else tuple(uncounted),
    )


def _lines(operator: str, sentences: list[str]) -> list[str]:
    headline, *notes = sentences
    return [headline if operator == RESIZE else f"In {operator}: {headline}", *notes]


def _heading(explanation: Explanation, headline: str) -> str:
    """Say at the top of a script what it shows."""
    seen = explanation.example.facts["message"].strip().splitlines()[-1:]
    return script_heading([*f"{explanation.first.profile}: {headline}".splitlines(), *seen])


def script_heading(texts: list[str]) -> str:
    comment = [f"# {line}\n" for text in texts for line in textwrap.wrap(repr(text)[1:-1], COMMENT_WIDTH)]
    # The comment is not in the first two lines, where a backend's words could declare an encoding.
    return '"""This program fails until the fault is mended."""\n\n' + "".join(comment) + "\n"
