"""The HTML report: one file that works offline, whose size does not grow with the number of cases."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import jinja2
from markupsafe import Markup

from ..reference import Spec
from . import known, plots, spec_text, wording

MOST_CAUSES = 100
MOST_PAIRS = 1000
MOST_TRENDS = 120
LONGEST_SCRIPT = 6000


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
    helpers = {"plots": plots, "wording": wording, "spec_text": spec_text, "known": known}
    limits = {"causes": MOST_CAUSES, "pairs": MOST_PAIRS, "script": LONGEST_SCRIPT, "trends": MOST_TRENDS}
    return wording.printable(environment.get_template(template).render(**helpers, limits=limits, **values))


def names(text: str) -> Markup:
    """Escape text, and keep each name in it on one line. One too long for that breaks at its punctuation."""
    if isinstance(text, Markup):
        return text
    return Markup().join(map(_name, re.split(r"(\s+)", text)))


def _name(word: str) -> str:
    if not word.strip() or word.isalnum():
        return word
    parts = re.split(r"(?<=[/:_,=(@])|(?<=\.)(?=\D)", word)
    return Markup('<span class="name">{}</span>').format(Markup("<wbr>").join(filter(None, parts)))


def kernels(specs_by_name: Mapping[str, Spec]) -> dict[Spec, list[str]]:
    """List each kernel in use, with the names that use it."""
    users: dict[Spec, list[str]] = defaultdict(list)
    for name, spec in specs_by_name.items():
        fields = filter(None, ["kernel", spec.traits.parameter])
        users[Spec(**{field: getattr(spec, field) for field in fields})].append(name)
    return users
