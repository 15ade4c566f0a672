"""The HTML report: one file that works offline, whose size does not grow with the number of cases."""

from collections import defaultdict
from pathlib import Path

import jinja2

from ..conformance.results.records import Results
from ..explain import specs
from ..reference import Spec
from ..timing.records import Trend
from . import agreement, charts, diff_text, plots, timing_text, wording

MOST_CAUSES = 100
MOST_CASES_LISTED = 12
MOST_PAIRS = 1000
MOST_TRENDS = 120
LONGEST_SCRIPT = 6000


def _page(template: str, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        bytecode_cache=jinja2.FileSystemBytecodeCache(),  # compiling takes as long as a small run
    )
    environment.filters.update(count="{:,}".format, figure="{:.3g}".format)
    helpers = {"plots": plots, "charts": charts, "wording": wording, "specs": specs}
    helpers |= {"diff_text": diff_text, "timing_text": timing_text}
    limits = {"causes": MOST_CAUSES, "pairs": MOST_PAIRS, "script": LONGEST_SCRIPT, "trends": MOST_TRENDS}
    return wording.printable(environment.get_template(template).render(**helpers, limits=limits, **values))


def render_history(trends: list[Trend]) -> str:
    return _page("history.html", trends=trends, heat=None, kernels={})


def render(results: Results) -> str:
    examples: dict[str, list[str]] = defaultdict(list)
    for failure in results.failures:
        if len(examples[failure.cause]) < MOST_CASES_LISTED:
            examples[failure.cause].append(failure.id)
    return _page(
        "diff.html" if results.diff else "bench.html" if results.timing else "run.html",
        results=results,
        heat=None if results.timing else agreement.heat_map(results),
        kernels={} if results.timing else _kernels(results),
        examples=examples,
        shades=agreement.SHADES,
    )


def _kernels(results: Results) -> dict[Spec, list[str]]:
    """Each kernel in use, with the names that use it."""
    users: dict[Spec, list[str]] = defaultdict(list)
    for each in results.diff.outputs if results.diff else results.profiles:
        if each.spec and not (each.name.startswith("reference.") and len(results.backends) > 1):
            fields = filter(None, ["kernel", specs.PARAMETER.get(each.spec.kernel)])
            users[Spec(**{field: getattr(each.spec, field) for field in fields})].append(each.name)
    return users
