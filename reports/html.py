"""The HTML report: one file that works offline, whose size does not grow with the number of cases."""

import re
from functools import partial
from pathlib import Path

import jinja2
from markupsafe import Markup

from ..conformance.results import overview
from . import known, plots, spec_text, wording

# How many of each a page shows, so that its size is bounded.
LIMITS = {
    "causes": 100,
    "summary": 5,  # causes in the heading
    "kernels": 6,  # each takes a tenth of a second to draw
    "script": 20_000,  # characters
    "entries": 200,
    "cases": 8,  # listed for each cause or entry
    "ids": 12_000,  # that the filter can find, among the new failures and among the known ones
    "open_table": 16,  # rows of a table of each against each that is not folded away
    "lone_meanings": 8,  # that no other profile shares, and are not folded away
}
# So many characters fit on a phone in any of a card's fonts.
LONGEST_WHOLE_NAME = 26
# And so many in a page's headline.
LONGEST_IN_HEADLINE = 17
# Where a longer one may break, the best places first.
_BREAKS = (r"(?<=[/:,=(@])", r"(?<=\.)(?=[A-Za-z_])", r"(?<=_)")


def page(template: str, **values: object) -> str:
    """Render a template, with everything that came from a backend escaped."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        bytecode_cache=jinja2.FileSystemBytecodeCache(),  # compiling takes as long as a small run
    )
    environment.filters.update(count="{:,}".format, figure="{:.3g}".format, names=names)
    environment.filters["headline"] = partial(names, longest=LONGEST_IN_HEADLINE)
    helpers = {
        "plots": plots,
        "wording": wording,
        "spec_text": spec_text,
        "known": known,
        "overview": overview,
    }
    return wording.printable(environment.get_template(template).render(**helpers, limits=LIMITS, **values))


def names(text: str, longest: int = LONGEST_WHOLE_NAME) -> Markup:
    """Escape text, and keep each name in it on one line. A longer one may break, but at its punctuation."""
    if isinstance(text, Markup):
        return text
    return Markup().join(_name(word, longest, _BREAKS) for word in re.split(r"(\s+)", text))


def _name(word: str, longest: int, breaks: tuple[str, ...]) -> str:
    if len(word) <= longest:  # a browser would break it at a hyphen
        return Markup('<span class="name">{}</span>').format(word) if "-" in word else word
    if not breaks:
        return word
    parts = filter(None, re.split(breaks[0], word))
    return Markup("<wbr>").join(_name(part, longest, breaks[1:]) for part in parts)
