"""The commands that set a project up and show what there is: init, list, schema and header."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from . import console, options

if TYPE_CHECKING:
    from ..conformance.plan.targets import FunctionOptions

_TEMPLATE = """\
# `resizecheck run` and `pytest` both read this file. Paths are relative to it.
format = 1
matrix = "quick"

[backends.{name}]
{backend}"""
_BUILT_IN_ONLY = """\
# `resizecheck run` and `pytest` both read this file. Paths are relative to it.
format = 1
matrix = "quick"

[backends.reference]

# Your own resize is a plain function, f(array, size) -> array:
#
# [backends.mine]
# function = "my.py:resize"
# like = "pillow.bicubic"
# supports = { dtypes = ["uint8"], layouts = ["HWC"] }
"""


@click.command()
@click.argument("name", required=False, metavar="[FILE.py:NAME]")
@options.like
@options.function
def init(name: str | None, function: "FunctionOptions") -> None:
    """Write a resizecheck.toml in the current folder."""
    import tomlkit

    from ..backends.foreign.callees import is_command
    from ..conformance.plan import targets
    from ..conformance.plan.config import CONFIG_FILE, Config
    from ..reference.errors import InputError
    from ..reports import folder

    path, text = Path(CONFIG_FILE), _BUILT_IN_ONLY
    if path.exists():
        raise InputError(f"{path} already exists, and was left as it is.")
    if name:
        if not targets.is_function(name):
            raise InputError(f'"{name}" does not name a function. Write FILE.py:NAME or module:NAME.')
        [target] = targets.select([name], Config(Path.cwd()), function)
        if target.is_pipeline and not function.like:
            raise InputError(f"say which pipeline {name} is meant to be, with --like.")
        backend = tomlkit.dumps({"command" if is_command(name) else "function": name, "like": function.like})
        text = _TEMPLATE.format(name="mine", backend=backend)
        if tables := target.profiles[0].supports:  # a pipeline has none
            keys = ("dtypes", "layouts", "channels", "contiguous")
            table = function.narrowing() if len(tables) > 1 or is_command(name) else tables[0]
            text += "\n[backends.mine.supports]\n"
            text += tomlkit.dumps({key: getattr(table, key) for key in keys if getattr(table, key)})
    folder.write_files({path: text})
    click.echo(f"Wrote {path}. Next: resizecheck run")


@click.command("list")
@options.config
def list_all(config: Path | None) -> None:
    """Show the backends (installed or not), their profiles, the matrices and the policies."""
    from ..backends import catalog
    from ..conformance.judge import policies
    from ..conformance.matrix.definition import builtin_matrices, load_matrix
    from ..conformance.plan import targets
    from ..conformance.plan.config import load_config
    from ..reports import spec_text
    from ..reports.wording import columns, printable

    def table(rows: list[tuple[str, str]], indent: str = "  ") -> list[str]:
        return [indent + line for line in columns(rows, numeric_from=2)]

    project, points = load_config(config), catalog.entry_points()
    lines = ["Backends and profiles"]
    for name in dict.fromkeys([*project.backends, *catalog.builtin_names(), *points]):
        backend = targets.find(name, project, blind=True).backend
        python = next(iter(backend.environments.values())).python
        state = (
            "not installed" if catalog.is_absent(backend) else f"under {python}" if python else "installed"
        )
        state = "from documentation, never run" if backend.from_documentation else state
        lines.append(f"  {name} ({state}; environments: {', '.join(backend.environments)})")
        if name == catalog.REFERENCE:
            lines.append("    reference.PROFILE, for every other built-in profile")
        elif name in points and targets.is_function(points[name]):
            lines.append(f"    {points[name]}, which needs --like")
        else:
            lines += table([(each.name, spec_text.brief(each.spec)) for each in backend.profiles], "    ")
    lines += ["", "Matrices", *table([(name, load_matrix(name).description) for name in builtin_matrices()])]
    usages = [(policies.usage(name), text) for name, (_, text) in policies.POLICIES.items()]
    lines += ["", "Policies", *table(usages)]
    console.show(printable("\n".join(lines)))


@click.command()
def schema() -> None:
    """Print the JSON Schema of results.json."""
    import json

    import msgspec

    from ..conformance.results.records import Results
    from ..explain.audit.records import AuditResults
    from ..explain.compare.records import DiffResults
    from ..timing.records import BenchResults

    kinds, definitions = msgspec.json.schema_components([Results, BenchResults, DiffResults, AuditResults])
    document = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "anyOf": kinds,
        "$defs": definitions,
    }
    console.show(json.dumps(document, indent=1))


@click.command()
def header() -> None:
    """Print resizecheck.h, the interface for kernels in C, C++ or Rust."""
    from ..backends.foreign.callees import HEADER

    click.echo(HEADER.read_text(encoding="utf-8"), nl=False)
