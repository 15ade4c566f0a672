"""What the commands do when they are given pipelines."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NoReturn

from msgspec.structs import replace

from ..backends.declaration import Backend
from ..conformance.cases.case import Case
from ..conformance.cases.image_files import name_of, read_image, read_tensor
from ..conformance.cases.images import InputImage, UnreadFile
from ..conformance.cases.pictures import rgb_bytes
from ..conformance.operators.pipeline.sizes import Size
from ..conformance.operators.pipeline.stages import STAGES, PipelineProfile, Reference
from ..conformance.plan.pipeline_backends import only_size_of
from ..conformance.plan.targets import Target
from ..conformance.results.causes import Cause
from ..conformance.results.records import Results
from ..conformance.run.executor import Executor, WorkerExecutor
from ..conformance.run.loop import Run
from ..explain.compare.diff.gallery import Gallery
from ..explain.compare.diff.pipelines import Side, compare
from ..explain.identify import identification
from ..explain.identify.identity import Identity
from ..explain.pipelines.diagnosis import diagnose_pipelines
from ..explain.pipelines.identification import PipelineIdentity, identify_pipeline
from ..explain.pipelines.pairs import identify_saved
from ..explain.pipelines.study import Study
from ..explain.pipelines.subject import function_of
from ..reference import InputError
from ..reports import folder, plots
from ..reports.pipelines import diff_report, identity_text
from ..reports.pipelines.causes import cause_of
from . import console


def _study(executor: Executor, backend: Backend, only_size: Size | None) -> Study:
    return Study(backend.profiles[0].name, function_of(executor, backend, backend.profiles[0]), only_size)


def identity_of(
    backend: Backend, only_size: Size | None, also: Sequence[Case], timeout: float | None
) -> PipelineIdentity:
    """Identify a pipeline in a worker of its own. One that gives no result at all is an error."""
    with WorkerExecutor(timeout) as executor:
        identity = identify_pipeline(_study(executor, backend, only_size), also)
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


def with_stages(run: Run, executor: Executor | None, out: Path | None, taken: Sequence[str]) -> Results:
    """Return the results with the causes of the pipelines' failures. `taken` are other causes' names."""
    causes: list[Cause] = []
    names: dict[tuple[str, str, str], str] = {}
    stages = set()
    for difference in diagnose_pipelines(run, executor, out):
        causes.append(cause_of(difference, [*taken, *(each.name for each in causes)]))
        stages.add(difference.stage)
        for failure in difference.failures:
            names.setdefault((failure.profile, failure.check, failure.id), causes[-1].name)
    failures = [
        replace(each, cause=names.get((each.profile, each.check, each.id), ""))
        for each in run.results.failures
    ]
    return replace(
        run.results, causes=causes, stages=[each for each in STAGES if each in stages], failures=failures
    )


def identify_pair(source: Path, output: Path, as_json: bool, plot: Path | None) -> Identity:
    """Return what a saved pair is as a plain resize. If it is a pipeline's, show that and exit instead."""
    image, plain = read_image(source).stored_pixels, None
    result = read_tensor(output)
    if (result.ndim, result.dtype) == (3, image.dtype) and result.shape[2] == image.shape[2]:
        plain = identification.identify_pair(name_of(output), image, result)
        if plain.spec and not (plain.spec.window or plain.tone):
            return plain
    staged = identify_saved(name_of(output), rgb_bytes(image), result)
    if plain and not staged.reference:
        return plain
    show_identity(staged, as_json, plot)


def diff(
    targets: Sequence[Target],
    inputs: Iterable[InputImage | UnreadFile],
    count: int,
    timeout: float | None,
    as_json: bool,
    out: Path,
) -> NoReturn:
    """Compare pipelines on `count` pictures. The first is the original."""
    if plain := [each.backend.name for each in targets if not each.is_pipeline]:
        raise InputError(
            f"{plain[0]} is a plain resize, which cannot be compared with a pipeline, f(image). "
            "Name only pipelines, or only resizes."
        )
    if len(targets) < 2:
        raise InputError("name two pipelines or more, the original first.")
    gallery = Gallery()
    with WorkerExecutor(timeout) as executor, console.progress(count) as advance:
        sides = [Side(_study(executor, each.backend, only_size_of(each.backend))) for each in targets]
        measured, comparisons = compare(sides, inputs, gallery, advance)
        results = diff_report.with_sentences(measured, sides, comparisons)
    console.conclude_diff(
        results, diff_report.files(results, gallery), diff_report.text(results), results.error, as_json, out
    )


def with_notes(run: Run) -> Run:
    """Add what a port that passed does otherwise than its original."""
    profiles = (profile for target in run.plan.targets for profile in target.profiles)
    references = {each.name: each.reference for each in profiles if isinstance(each, PipelineProfile)}
    notes = [
        note
        for record in run.results.profiles
        if (reference := references.get(record.name)) and not record.counts.failed
        for note in identity_text.passing_notes(record, reference)
    ]
    return run._replace(results=replace(run.results, notes=notes))
