"""What the commands do when they are given pipelines."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from ..backends.declaration import Backend
from ..conformance.cases.case import Case
from ..conformance.operators.pipeline.sizes import Size
from ..conformance.operators.pipeline.stages import Reference
from ..conformance.plan.pipeline_backends import only_size_of
from ..conformance.plan.targets import Target
from ..conformance.run.executor import WorkerExecutor
from ..explain.pipelines.identification import PipelineIdentity, identify_pipeline
from ..explain.pipelines.study import Study
from ..explain.pipelines.subject import function_of
from ..reference import InputError
from ..reports import folder, plots
from ..reports.pipelines import identity_text
from . import console


def identity_of(
    backend: Backend, only_size: Size | None, also: Sequence[Case], timeout: float | None
) -> PipelineIdentity:
    """Identify a pipeline in a worker of its own. One that gives no result at all is an error."""
    with WorkerExecutor(timeout) as executor:
        function = function_of(executor, backend, backend.profiles[0])
        identity = identify_pipeline(Study(backend.profiles[0].name, function, only_size), also)
    if identity.obstacle and identity.obstacle.topic == "no-result" and not identity.colours:
        raise InputError(identity_text.no_result(identity.name, identity.obstacle))
    return identity


def identify(target: Target, timeout: float | None, as_json: bool, plot: Path | None) -> NoReturn:
    show_identity(identity_of(target.backend, only_size_of(target.backend), (), timeout), as_json, plot)


def show_identity(identity: PipelineIdentity, as_json: bool, plot: Path | None) -> NoReturn:
    if plot and identity.reference:
        folder.write_files({plot: plots.kernel_svg(identity.reference.stages.resize.spec, [])})
    if as_json:
        console.print_json(identity_text.document(identity))
    else:
        console.show(identity_text.text(identity))
    sys.exit(0 if identity.reference else 1)


def reference_of(
    backend: Backend, only_size: Size | None, also: Sequence[Case], timeout: float | None
) -> Reference:
    """Return the stages of what `--like` names. If it is not understood, there can be no verdict."""
    identity = identity_of(backend, only_size, also, timeout)
    if not identity.reference:
        raise InputError(identity_text.no_reference(identity))
    return identity.reference
