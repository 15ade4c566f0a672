"""Giving each pipeline of a run its reference and its cases."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from ...backends.declaration import DEFAULT_ENVIRONMENT, Backend, Declaration, OperatorDeclaration
from ...reference import InputError
from ..cases.case import Case
from ..matrix.definition import ORACLE, Family, Matrix
from ..operators.pipeline.sizes import Size
from ..operators.pipeline.stages import PipelineProfile, Reference
from ..operators.pipeline.sweep import PICTURES, PIPELINE, SWEEP, blind_sweep, case_at, cases_at, sweep_for
from . import pipeline_backends as backends
from .config import Config
from .targets import Target, is_function, peer_pipeline

# It identifies a pipeline, which takes only that size if one is given, and confirms it on these cases too.
Understand = Callable[[Backend, Size | None, Sequence[Case]], Reference]
MATRIX = Matrix(
    PIPELINE,
    "Image sizes at which every rounding of a pipeline goes both ways.",
    tuple(Family(name, {}, operator=PIPELINE, is_builtin=True) for name in (SWEEP, PICTURES)),
)


def picture_cases(places: Sequence[Path]) -> list[Case]:
    if not places:
        return []
    from ..matrix.pictures import pictures_in  # the decoders are slow to import

    return [
        replace(case_at((each.shape[0], each.shape[1]), content="picture"), family=PICTURES, picture=each)
        for each in pictures_in(list(map(str, places)), Path())
    ]


def with_pipelines(
    targets: Sequence[Target],
    matrix: Matrix,
    config: Config,
    against: str | None,
    images: Sequence[Path],
    understand: Understand | None,
) -> tuple[list[Target], Matrix]:
    """Return the targets with each pipeline prepared, and a matrix that has the pipelines' families."""
    pictures = picture_cases(images)
    ready = [
        _prepared(each, config, against, pictures, understand) if each.is_pipeline else each
        for each in targets
    ]
    if all(target.is_pipeline for target in targets):
        return ready, MATRIX
    return ready, replace(matrix, families=matrix.families + MATRIX.families)


def _prepared(
    target: Target,
    config: Config,
    against: str | None,
    pictures: Sequence[Case],
    understand: Understand | None,
) -> Target:
    """Return a pipeline's target with its cases and, unless it is compared with a peer, its reference."""
    [profile] = target.profiles
    assert isinstance(profile, PipelineProfile)
    if not understand:
        raise InputError(
            f"{profile.name} is a pipeline, which only `run`, `identify`, `diff` and pytest take."
        )
    only_size, reference = backends.only_size_of(target.backend), None
    if against and against != ORACLE:
        if is_function(against) or against in config.backends:
            peer = peer_pipeline(against, target, config).backend
            only_size = only_size or backends.only_size_of(peer)
        cases = [*cases_at([only_size] if only_size else blind_sweep()), *pictures]
    else:
        reference = _reference(target, [*(cases_at([only_size]) if only_size else ()), *pictures], understand)
        only_size, geometry = only_size or reference.only_size, reference.stages.geometry
        sizes = (
            [only_size]
            if only_size
            else [each for each in sweep_for(geometry) if each not in reference.refused]
        )
        cases = [*cases_at(sizes, geometry), *pictures]
        for case in (each for each in cases if each.source in reference.refused):
            raise InputError(
                f"the reference {profile.like} raises on {case.id}, so there is nothing to compare with."
            )
        profile = replace(profile, spec=reference.stages.resize.spec)
    table = replace(backends.IMAGES, fixed_input=only_size or ())
    operators = {PIPELINE: OperatorDeclaration(profile.function, (table,))}
    profile = replace(profile, reference=reference, cases=tuple(cases), operators=operators)
    return replace(target, backend=replace(target.backend, profiles=(profile,)), profiles=(profile,))


def _reference(target: Target, also: Sequence[Case], understand: Understand) -> Reference:
    profile, folder = target.profiles[0], Path(target.backend.folder)
    if not profile.like:
        raise InputError(f"say which pipeline {profile.name} is meant to be, with --like or --against.")
    if backends.is_stages_file(profile.like):
        return backends.read_reference(folder / profile.like)
    python = target.backend.environments[DEFAULT_ENVIRONMENT].python
    backend = backends.pipeline_backend(
        profile.like, Declaration(function=profile.like, python=python), folder
    )
    only_size = backends.only_size_of(backend)
    return understand(backend, only_size, [case for case in also if only_size in (None, case.source)])
