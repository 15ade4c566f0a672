"""Writes libraries.md from the built-in declarations: `python docs/generate_libraries.py`."""

from pathlib import Path

from resizecheck.backends import catalog
from resizecheck.conformance.explain import specs
from resizecheck.conformance.explain.matching import agreement
from resizecheck.conformance.judge.known import read_entries

PAGE = Path(__file__).with_name("libraries.md")
INTRODUCTION = """\
# What each library's modes mean

`python docs/generate_libraries.py` makes this page from the declarations that the gate uses.
[spec.md](spec.md) defines the fields. Profiles that agree have the same exact result, so they differ only
by rounding and defects; `resizecheck match PROFILE` measures by how much.
"""


def agreeing(profile):
    found = []
    for other in catalog.library_profiles():
        agreed = other is not profile and agreement(profile.spec, other.spec)
        if agreed and agreed.rank < 3:  # at every size, or in one direction
            found.append(f"`{other.name}`" + f" ({agreed.regime.words})" * bool(agreed.rank))
    return ", ".join(found)


def section(backend):
    yield f"\n## {backend.name}\n"
    yield f"Environments: {', '.join(f'`{name}`' for name in backend.environments)}.\n"
    yield "| Profile | Call | Means | Types | Agrees with |\n|---|---|---|---|---|"
    for profile in backend.profiles:
        dtypes = ", ".join(dict.fromkeys(dtype for table in profile.supports for dtype in table.dtypes))
        meaning = specs.summary(profile.spec).replace('"', "")
        yield f"| `{profile.name}` | `{profile.call}` | {meaning} | {dtypes} | {agreeing(profile)} |"
    yield f"\n### Known defects of {backend.name}\n\nEach program fails while its defect is there."
    for entry in (entry for path in backend.known_failures for entry in read_entries(path)):
        yield f"\n**{entry.name}** (versions {entry.versions}). {entry.reason}\n"
        yield f"When `{' '.join(entry.when.split())}`.\n\n```py\n{entry.reproduce.strip()}\n```"


def page():
    libraries = (catalog.builtin(name) for name in catalog.builtin_names() if name != catalog.REFERENCE)
    return INTRODUCTION + "\n".join(line for library in libraries for line in section(library)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
