"""Explaining the failures of a pipeline: by each stage that differs, with the smallest size that shows it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import prod
from pathlib import Path
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ...conformance.cases.case import Case
from ...conformance.judge.finding import NUMERIC
from ...conformance.operators.pipeline.geometry import Geometry
from ...conformance.operators.pipeline.judging import judge_output
from ...conformance.operators.pipeline.operator import image_for
from ...conformance.operators.pipeline.sizes import Lengths, Size
from ...conformance.operators.pipeline.stages import STAGES, PipelineProfile, Stage, Stages
from ...conformance.operators.pipeline.sweep import PHOTOGRAPHS, SHORTEST, WIDEST_ASPECT, case_at
from ...conformance.plan.chunks import Chunk
from ...conformance.results.records import Failure
from ...conformance.run.executor import Executor
from ...conformance.run.loop import Run
from ...reference import InputError
from ..diagnose.reproducers.scripts import ScriptOptions
from .differences import Port, Seen
from .identification import FIRST_REPEATS, identify_pipeline, random_or
from .scripts import script_for
from .study import Study
from .subject import NotUnderstood, Obstacle, Topic, function_of

# With these the call gave an image, which is not the reference's.
WITH_IMAGE = (*NUMERIC, "dtype", "shape", "non-finite")
# The stage that such a thing takes the place of.
STAGE_OF_OBSTACLE: dict[Topic, Stage] = {
    "mixes-channels": "channels",
    "not-linear": "normalize",
    "ignores-colour": "normalize",
    "not-an-image": "layout",
}
# Every size up to so many pixels is tried by the rules, in looking for the smallest that shows a difference.
LARGEST_SEARCHED = 1 << 20
MOST_HALVINGS = 7


class Difference(Struct, frozen=True, kw_only=True):
    """One cause of a pipeline's failures. It is a `stage` that differs, or else as `kind` says."""

    kind: Literal["stage", "call", "obstacle", "unknown-peer", "rounding", "values"]
    # The failures that have this cause, the smallest first. They may have other causes too.
    failures: list[Failure]
    stage: Stage | None = None
    obstacle: Obstacle | None = None
    port: Port | None = None
    # The smallest case that was found to show it, and an ordinary size that does too.
    smallest: tuple[Case, Seen] | None = None
    ordinary: tuple[Case, Seen] | None = None
    script: str = ""


@np.errstate(all="ignore")  # a wrong output may hold anything
def diagnose_pipelines(run: Run, executor: Executor | None, out: Path | None) -> Iterator[Difference]:
    """Explain the new failures of the run's pipelines. With no executor, they are only grouped."""
    scopes: dict[tuple[str, str], list[Failure]] = defaultdict(list)
    for failure in sorted(
        run.results.failures, key=lambda each: (prod(each.case.source), each.case.content != "noise")
    ):
        if not failure.known:
            scopes[failure.profile, failure.check].append(failure)
    for (name, check), failures in scopes.items():
        chunk = next(each for each in run.chunks if each.profile.name == name and check in _checks(each))
        chunk = replace(chunk, comparisons=tuple(each for each in chunk.comparisons if each.name == check))
        for difference in _differences(chunk, failures, executor):
            with suppress(NotUnderstood, InputError):
                script = (
                    script_for(
                        executor, chunk, _cases_to_show(difference), ScriptOptions(out, run.plan.timeout)
                    )
                    if executor
                    else ""
                )
                difference = replace(difference, script=script)
            yield difference


def _checks(chunk: Chunk) -> list[str]:
    return [each.name for each in chunk.comparisons]


def _cases_to_show(difference: Difference) -> list[tuple[Case, Failure]]:
    """List the cases that a script may use. A flat image shows a normalisation that is only a little off."""
    first = difference.failures[0]
    cases = [difference.smallest[0] if difference.smallest else first.case, first.case]
    cases.insert(
        0 if difference.stage in ("channels", "normalize") else 2,
        replace(cases[0], content="flat", picture=None),
    )
    return [(case, first) for case in cases]


def _differences(chunk: Chunk, failures: list[Failure], executor: Executor | None) -> Iterator[Difference]:
    if any(each.finding.kind == "unrepeatable" for each in failures):
        random = next(each for each in failures if each.finding.kind == "unrepeatable")
        obstacle = Obstacle("random", {"size": random.case.source})
        yield Difference(
            kind="obstacle", obstacle=obstacle, failures=[random, *(f for f in failures if f is not random)]
        )
        return
    calls: dict[tuple[object, ...], list[Failure]] = defaultdict(list)
    with_image = []
    for failure in failures:
        finding = failure.finding
        if finding.kind in WITH_IMAGE and (finding.kind != "shape" or finding.returned.startswith("shape")):
            with_image.append(failure)
        else:
            calls[finding.kind, finding.exception, finding.place, finding.signal].append(failure)
    yield from (Difference(kind="call", failures=group) for group in calls.values())
    if with_image and executor:
        yield from _by_stage(chunk, with_image, executor)
    elif with_image:
        yield Difference(kind="values", failures=with_image)


def _by_stage(chunk: Chunk, failures: list[Failure], executor: Executor) -> Iterator[Difference]:
    profile, peer, environment = chunk.profile, chunk.comparisons[0].peer, failures[0].case.environment
    assert isinstance(profile, PipelineProfile)
    fixed = profile.supports[0].fixed_input
    only_size = (fixed[0], fixed[1]) if fixed else None
    executor.turn_to(chunk.backend)
    reference = profile.reference
    if peer and peer.profile:
        function = function_of(
            executor, peer.backend, peer.profile, peer.environment_for(environment, chunk.backend)
        )
        identity = identify_pipeline(Study(peer.label, function, only_size))
        if not (reference := identity.reference):
            yield Difference(kind="unknown-peer", obstacle=identity.obstacle, failures=failures)
            return
    assert reference
    study = Study(
        profile.name, function_of(executor, chunk.backend, profile, environment, is_own=True), only_size
    )
    try:
        study.check_repeatable(calls=FIRST_REPEATS)
        if peer and (
            rounding := [each for each in failures if _means_the_same(study, reference.stages, each.case)]
        ):
            is_dtype = rounding[0].finding.kind == "dtype"
            yield Difference(kind="rounding", stage="layout" if is_dtype else None, failures=rounding)
            failures = [each for each in failures if each not in rounding]
        if failures:
            yield from _Diagnosis(Port(study, reference.stages)).differences(failures)
    except NotUnderstood as error:
        obstacle = random_or(study, error)
        stage = STAGE_OF_OBSTACLE.get(obstacle.topic)
        yield Difference(kind="obstacle", stage=stage, obstacle=obstacle, failures=failures)


def _means_the_same(study: Study, reference: Stages, case: Case) -> bool:
    image = image_for(case)
    return not judge_output(reference, image, study.function(image)).finding


class _Diagnosis:
    def __init__(self, port: Port) -> None:
        self._port, self._reference = port, port.reference
        self._seen: dict[Case, Seen] = {}
        self._obstacles: dict[Case, Obstacle] = {}

    def _at(self, case: Case) -> Seen:
        if case not in self._seen:
            image = image_for(case)
            try:
                self._seen[case] = self._port.seen(image, self._port.study.function(image))
            except NotUnderstood as error:
                self._seen[case], self._obstacles[case] = Seen(self._port.everywhere), error.obstacle
        return self._seen[case]

    def differences(self, failures: Sequence[Failure]) -> list[Difference]:
        groups = {
            stage: [each for each in failures if stage in self._at(each.case).stages] for stage in STAGES
        }
        found = [self._of_stage(stage, group) for stage, group in groups.items() if group]
        unplaced = [each for each in failures if each.case in self._obstacles]
        if unplaced or not self._port.resize:
            self._port.study.check_repeatable()
        if unplaced:
            found.append(
                Difference(kind="obstacle", obstacle=self._obstacles[unplaced[0].case], failures=unplaced)
            )
        rest = [each for each in failures if not self._at(each.case).stages and each not in unplaced]
        return [*found, Difference(kind="values", failures=rest)] if rest else found

    def _of_stage(self, stage: Stage, failures: list[Failure]) -> Difference:
        smallest = failures[0].case
        if not self._port.study.only_size:
            smallest = self._smallest(stage, smallest)
        shown = (each.case for each in failures if each.case.picture or each.case.source in PHOTOGRAPHS)
        ordinary = min(shown, key=lambda case: not case.picture, default=None)
        return Difference(
            kind="stage",
            stage=stage,
            failures=failures,
            port=self._port,
            smallest=(smallest, self._at(smallest)),
            ordinary=(ordinary, self._at(ordinary)) if ordinary and ordinary != smallest else None,
        )

    def _smallest(self, stage: Stage, known: Case) -> Case:
        """Find the smallest size by the rules, or else by halving, and try it on the port itself."""

        def case(size: Sequence[int]) -> Case:
            return case_at((size[0], size[1]), content="noise" if known.picture else known.content)

        def shows(size: Sequence[int]) -> bool:
            return stage in self._at(case(size)).stages

        changed = self._port.with_stage(stage)
        by_rules = _smallest_unlike(changed, self._reference, prod(known.source)) if changed else None
        for size in [(SHORTEST, SHORTEST), (SHORTEST, SHORTEST + 1), *filter(None, [by_rules])]:
            if shows(size):
                return case(size)
        if stage != "resize":
            return known
        low, high = np.array([SHORTEST, SHORTEST]), np.array(known.source)
        for _ in range(MOST_HALVINGS):
            middle = np.rint(np.sqrt(low * high)).astype(int)
            if shows(middle.tolist()):
                high, known = middle, case(middle.tolist())
            else:
                low = middle
        return known


def _smallest_unlike(geometry: Geometry, reference: Stages, most_pixels: int) -> Size | None:
    """Return the size with the fewest pixels that two geometries place differently."""
    least = SHORTEST**2
    while least <= min(most_pixels, LARGEST_SEARCHED):
        sizes = _sizes_between(least, least := least + max(least // 4, 2048))
        differs = (geometry.table(sizes) != reference.geometry.table(sizes)).any(axis=(1, 2))
        if differs.any():
            height, width = sizes[differs.argmax()].tolist()
            return height, width
    return None


def _sizes_between(least: int, most: int) -> Lengths:
    """Return every size with at least `least` pixels and fewer than `most`, the smallest first."""
    heights = np.arange(SHORTEST, int(np.sqrt(most * WIDEST_ASPECT)) + 1)
    firsts = np.maximum(-(-least // heights), np.maximum(SHORTEST, -(-heights // WIDEST_ASPECT)))
    counts = np.maximum(np.minimum(-(-most // heights), WIDEST_ASPECT * heights + 1) - firsts, 0)
    widths = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts - firsts, counts)
    sizes = np.stack([np.repeat(heights, counts), widths], axis=1)
    return sizes[np.argsort(sizes.prod(axis=1), kind="stable")]
