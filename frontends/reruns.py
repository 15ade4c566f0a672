"""The whole commands that show a failure again: the run narrowed to one case, and the script."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import click
from msgspec.structs import replace

from ..backends.declaration import DEFAULT_ENVIRONMENT, Profile
from ..backends.foreign.callees import is_command, words_of
from ..conformance.plan.config import BUILTIN, CONFIG_FILE, load_config
from ..conformance.plan.pipeline_backends import is_stages_file
from ..conformance.plan.planning import Plan, Request
from ..conformance.plan.targets import Target, relative_to
from ..conformance.results.causes import Cause
from ..conformance.results.files import read_results
from ..conformance.results.records import ProfileRecord, Results
from ..reference.errors import InputError

# Inside the run's own folder, so that the report which gives the command stays as it is.
RERUN_FOLDER = "rerun"
# These options share out or cut short a whole run, and would only keep one case from running.
OF_THE_WHOLE_RUN = ("shard", "exitfirst", "jobs")
SHARED_WITH_DIFF = ("images", "python", "timeout", "config", "out")
R = TypeVar("R", bound=Results)


def refuse_case_of_other_code(request: Request, out: Path) -> None:
    """Answer a case's id alone with the whole command, if that case failed in the results in `out`."""
    if not (case := _case_alone(request)):
        return
    try:
        earlier = read_results(out)
    except InputError:
        return
    failed = {(each.profile, each.cause) for each in earlier.failures if each.id == case and not each.known}
    for cause in earlier.causes:
        if cause.command and cause.case and (cause.profile, cause.name) in failed:
            words = [case if word == cause.case else word for word in shlex.split(cause.command)]
            raise InputError(
                f"--case does not say what to run. In {out}, that case failed for {cause.profile}. "
                f"To run it again:\n  {shlex.join(words)}"
            )


def refuse_case_alone(request: Request) -> None:
    """Keep the installed libraries from passing a case in the place of the code that failed it."""
    if case := _case_alone(request):
        raise InputError(
            "--case does not say what to run. Add it to the command in which the case failed, as in:\n"
            f"  resizecheck run my.py:resize --like pillow.bicubic --case {shlex.quote(case)}\n"
            f'For every installed library, name "{BUILTIN}".'
        )


def _case_alone(request: Request) -> str:
    """Return the id of a case that is asked for with nothing to run it on, in the request or its config."""
    ids = [name for name in request.cases if "/" in name]  # a family is worth a survey
    if request.backends or not ids:
        return ""
    config = load_config(request.config)
    return "" if config.settings.run or config.backends else ids[0]


def with_commands(results: R, plan: Plan, **changes: Any) -> R:
    """Add the commands to the causes of the command that is running. `changes` replace its options."""
    context = click.get_current_context()
    default = click.core.ParameterSource.DEFAULT
    given = {
        name: value for name, value in context.params.items() if context.get_parameter_source(name) != default
    }
    return _completed(results, plan, context.command, given | {"out": context.params["out"]} | changes)


def with_commands_for_pytest(results: R, plan: Plan, run: click.Command, out: Path | None) -> R:
    """Add the commands to the causes, as those of the `run` that does what a pytest session did."""
    request = plan.request
    config = None if request.config == Path.cwd() / CONFIG_FILE else request.config
    given = {"config": config, "matrix": request.matrix, "cases": request.cases, "out": out}
    return _completed(results, plan, run, given)


def _completed(results: R, plan: Plan, command: click.Command, given: Mapping[str, Any]) -> R:
    """Add the commands to the causes, as if `command` had been given these values of its parameters."""
    if not results.causes:
        return results
    values = {name: value for name, value in given.items() if name not in OF_THE_WHOLE_RUN}
    if (out := values.get("out")) and out.name != RERUN_FOLDER:
        values["out"] = out / RERUN_FOLDER
    is_survey = not any(target.named for target in plan.targets)
    if is_survey and not (values.get("matrix") or load_config(plan.request.config).settings.matrix):
        values["matrix"] = plan.matrix.name  # one profile would get another by default
    owners = {profile.name: (target, profile) for target in plan.targets for profile in target.profiles}

    def with_its_own(cause: Cause) -> Cause:
        if cause.profile not in owners:
            return cause
        target, profile = owners[cause.profile]
        own = values | _only(plan, target, profile, values)
        if cause.case:
            own["cases"] = [cause.case]
        python = cause.python or target.backend.environments[DEFAULT_ENVIRONMENT].python
        return replace(
            cause,
            command=shlex.join([_program("resizecheck"), command.name or "", *_words(command, own)]),
            python=from_here(python) if python else _program("python"),
        )

    def with_diff(record: ProfileRecord) -> ProfileRecord:
        if not (record.counts.failed and record.original and record.like) or is_stages_file(record.like):
            return record
        original = values.get("like") or relative_to(load_config(plan.request.config).folder, record.like)
        shared = {name: values.get(name) for name in SHARED_WITH_DIFF}
        words = _words(command, shared | {"backends": [original, record.name]})
        return replace(record, diff_command=shlex.join([_program("resizecheck"), "diff", *words]))

    causes, profiles = map(with_its_own, results.causes), map(with_diff, results.profiles)
    return replace(results, causes=list(causes), profiles=list(profiles))


def _only(plan: Plan, target: Target, profile: Profile, values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the parameters that run this profile alone, less those that only the others took."""
    templates = (name for name in plan.request.backends if is_command(name))
    name = next((each for each in templates if words_of(each) == profile.args.get("words")), profile.name)
    only: dict[str, Any] = {"backends": [f"{name}@{target.environment}" if target.environment else name]}
    if values.get("like") != profile.like:
        only["like"] = None
    asked = plan.request.function.narrowing()
    for option, key in (("dtype", "dtypes"), ("layout", "layouts")):
        if values.get(option):
            taken = {value for table in profile.every_table for value in getattr(table, key)}
            only[option] = [value for value in getattr(asked, key) if value in taken]
    return only


def _words(command: click.Command, values: Mapping[str, Any]) -> Iterator[str]:
    for parameter in command.params:
        value = values.get(parameter.name or "")
        for each in value if isinstance(value, list | tuple) else [value]:
            if each is None or each is False:
                continue
            if isinstance(parameter, click.Option):
                yield max(parameter.opts, key=len)
            if each is not True:
                yield from_here(each) if isinstance(each, Path) else str(each)


def from_here(path: Path | str) -> str:
    """Write a path within the current folder as relative, so that it still holds once that has moved."""
    return os.path.relpath(path) if Path(path).is_relative_to(Path.cwd()) else str(path)


def _program(name: str) -> str:
    """Name a program of this Python environment, by its path if the shell would not find that one."""
    own, found = Path(sys.executable).with_name(name), shutil.which(name)
    if own.exists():
        return name if found and Path(found).parent.resolve() == own.parent.resolve() else from_here(own)
    return sys.executable if name == "python" else name
