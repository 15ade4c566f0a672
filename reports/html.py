"""The HTML report: one file that works offline, whose size does not grow with the number of cases."""

from collections import defaultdict
from pathlib import Path

import jinja2

from ..conformance.explain import specs
from ..conformance.results import Results
from ..reference import Spec
from . import agreement, diff_text, plots, wording

MOST_CAUSES = 100
MOST_CASES_LISTED = 12
MOST_PAIRS = 1000
LONGEST_SCRIPT = 6000


def render(results: Results) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        bytecode_cache=jinja2.FileSystemBytecodeCache(),  # compiling takes as long as a small run
    )
    environment.filters.update(count="{:,}".format, figure="{:.3g}".format)
    examples: dict[str, list[str]] = defaultdict(list)
    for failure in results.failures:
        if len(examples[failure.cause]) < MOST_CASES_LISTED:
            examples[failure.cause].append(failure.id)
    page = environment.get_template("diff.html" if results.diff else "run.html").render(
        results=results,
        heat=agreement.heat_map(results),
        kernels=_kernels(results),
        examples=examples,
        plots=plots,
        wording=wording,
        diff_text=diff_text,
        specs=specs,
        shades=agreement.SHADES,
        limits={"causes": MOST_CAUSES, "pairs": MOST_PAIRS, "script": LONGEST_SCRIPT},
    )
    return wording.printable(page)


def _kernels(results: Results) -> dict[Spec, list[str]]:
    """Each kernel in use, with the names that use it."""
    users: dict[Spec, list[str]] = defaultdict(list)
    for each in results.diff.outputs if results.diff else results.profiles:
        if each.spec and not (each.name.startswith("reference.") and len(results.backends) > 1):
            fields = filter(None, ["kernel", specs.PARAMETER.get(each.spec.kernel)])
            users[Spec(**{field: getattr(each.spec, field) for field in fields})].append(each.name)
    return users
