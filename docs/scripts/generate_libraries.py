"""Writes libraries.md and libraries/ from the built-in declarations, when it is run with no arguments."""

import json
import operator
import tomllib
from collections import defaultdict
from functools import cache
from itertools import product
from pathlib import Path
from string import Template

import numpy as np
from resizecheck.backends import catalog
from resizecheck.conformance.known.entries import read_entries
from resizecheck.conformance.known.models import find_model, parse_instead
from resizecheck.conformance.operators.registry import OPERATORS
from resizecheck.reference import oracle
from resizecheck.reports.spec_text import summary

SCRIPTS = Path(__file__).parent
DOCS = SCRIPTS.parent
NOTES = tomllib.loads((SCRIPTS / "library_notes.toml").read_text(encoding="utf-8"))
SHORT = 10
LENGTHS = (*range(1, SHORT + 1), 23, 48)
NOISE = np.random.default_rng(0).uniform(0.1, 1, (48, 48, 2))
DIRECTIONS = {"always": lambda n, m: True, "enlarging": operator.lt, "shrinking": operator.gt}
# The summary's rows, each with one profile that has that meaning, and its columns.
COMMON_MEANINGS = {
    "Nearest to the centre": "pillow.nearest",
    "Nearest, rounding down": "opencv.nearest",
    "Linear": "opencv.linear",
    "Linear, antialiased": "pillow.bilinear",
    "Linear, corners aligned": "torch.bilinear-corners",
    "Cubic, a = −0.75": "opencv.cubic",
    "Cubic, a = −0.5, antialiased": "pillow.bicubic",
    "Lanczos-3, antialiased": "pillow.lanczos",
}
COMMON_LIBRARIES = ("pillow", "opencv", "torch", "onnxruntime", "tensorflow")


@cache
def exact_results(spec, direction):
    """Return a Spec's exact results on noise with alpha, in a form that can be compared and hashed."""
    if spec.rank == 3:
        return spec
    axes = [(n, m) for n, m in product(LENGTHS, LENGTHS) if DIRECTIONS[direction](n, m)]
    results = (
        oracle(NOISE[:height, :width], size, spec=spec)
        for (height, width), size in (
            zip(*pair, strict=True) for pair in zip(axes, axes[7:] + axes[:7], strict=True)
        )
    )
    millionths = np.rint(1e6 * np.concatenate([each.ravel() for each in results])).astype(int)
    return millionths.tobytes(), spec.bit_depth


def groups(profiles, direction):
    """Return each set of profiles whose exact results are the same."""
    found = defaultdict(list)
    for profile in profiles:
        found[exact_results(profile.spec.canonical(scaled=False), direction)].append(profile)
    return list(found.values())


def table(header, rows):
    return "\n".join(
        "| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows]
    )


def quoted(names):
    return ", ".join(f"`{name}`" for name in names)


def common_rows(alike):
    for meaning, example in COMMON_MEANINGS.items():
        (group,) = (group for group in alike if any(each.name == example for each in group))
        # Of one library's profiles in a group, the first declared is the plainest.
        modes = dict(each.name.split(".") for each in reversed(group))
        yield [meaning, *(f"`{modes[name]}`" if name in modes else "-" for name in COMMON_LIBRARIES)]


def library_row(backend):
    defects = [entry for entry in entries_of(backend) if not entry.convention]
    return [
        f"[{backend.name}](libraries/{backend.name}.md)",
        len(backend.profiles),
        len(defects) if backend.tested else "",
        ", ".join(backend.tested) or "Not run",
        f"`{backend.install}`" if backend.install else "",
    ]


def listed(found):
    return "\n".join(f"- {quoted(each.name for each in group)}" for group in found if len(group) > 1)


def overview(libraries):
    alike = groups(catalog.library_profiles(), "always")
    firsts = [group[0] for group in alike]
    return Template((SCRIPTS / "libraries.md.in").read_text(encoding="utf-8")).substitute(
        common=table(["Meaning", *COMMON_LIBRARIES], common_rows(alike)),
        libraries=table(
            ["Library", "Profiles", "Known defects", "Tested on", "Install"], map(library_row, libraries)
        ),
        short=SHORT,
        always=listed(alike),
        enlarging=listed(groups(firsts, "enlarging")),
        shrinking=listed(groups(firsts, "shrinking")),
    )


def entries_of(backend):
    return [entry for path in backend.known_failures for entry in read_entries(path)]


def limits(entry):
    """Yield a sentence for each limit on how the entry's cases may fail."""
    if entry.instead:
        instead = parse_instead(entry.instead)
        for title, changes in (("Spec", instead.spec), ("arithmetic", instead.arithmetic)):
            if changes:
                fields = quoted(f"{key} = {json.dumps(value)}" for key, value in changes.items())
                whose = "Each side's" if entry.checks else "The"
                yield f"{whose} result is right for the {title} with {fields}."
        for name in instead.models:
            yield " ".join(find_model(name, catalog.BUILTIN_FOLDER).__doc__.split())
    if entry.max_error is not None:
        yield f"No value is off by more than {entry.max_error:g}."
    if entry.exception:
        yield f"It raises `{entry.exception}`, with `{entry.message}` in the message."
    if entry.signal:
        yield f"The process dies of signal {entry.signal}."


def releases_of(profile):
    ranges = {table.versions for table in profile.supports}
    return f" (versions {ranges.pop()})" if len(ranges) == 1 and None not in ranges else ""


def profile_row(profile):
    dtypes = ", ".join(dict.fromkeys(dtype for each in profile.supports for dtype in each.dtypes))
    meaning = summary(profile.spec).replace('"', "")
    return [f"`{profile.name}`{releases_of(profile)}", f"`{profile.call}`", meaning, dtypes]


def described(entries):
    for entry in entries:
        yield f"### {entry.name}"
        yield entry.reason
        facts = {
            "Profiles": quoted(entry.profiles) or "all",
            "Releases": entry.versions and f"`{entry.versions}`",
            "Environment": entry.environment and f"`{entry.environment}`",
            "When": f"`{' '.join(entry.when.split())}`",
            "Checked": " ".join(limits(entry)),
        }
        yield "\n".join(f"- {name}: {value}" for name, value in facts.items() if value)
        yield f"```py\n{entry.reproduce.strip()}\n```"


def paragraphs_about(backend):
    yield f"# {backend.name}"
    yield NOTES[backend.name]
    if not backend.from_documentation:
        operators = [
            name for name in OPERATORS if any(each.for_operator(name).supports for each in backend.profiles)
        ]
        yield f"Environments: {quoted(backend.environments)}. Operators: {quoted(operators)}."
    yield "## Profiles"
    yield "[Specs](../spec.md#the-fields-of-a-spec) defines the fields."
    yield table(["Profile", "Call", "Spec", "Types"], map(profile_row, backend.profiles))
    entries = entries_of(backend)
    if defects := [entry for entry in entries if not entry.convention]:
        yield "## Known defects"
        yield (
            "Each has a [condition](../matrices.md#conditions), what is "
            "[still checked](../libraries.md#known-defects-are-still-checked) there, "
            "and a program that fails until it is mended."
        )
        yield from described(defects)
    if conventions := [entry for entry in entries if entry.convention]:
        yield "## Conventions"
        yield "These are choices that no standard rules out, and that no Spec can state."
        yield from described(conventions)


def pages():
    """Return the text of each page, by its path."""
    libraries = [catalog.builtin(name) for name in catalog.builtin_names() if name != catalog.REFERENCE]
    return {DOCS / "libraries.md": overview(libraries)} | {
        DOCS / "libraries" / f"{each.name}.md": "\n\n".join(paragraphs_about(each)) + "\n"
        for each in libraries
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
