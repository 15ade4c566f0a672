"""What `identify` says of a pipeline, on a terminal and as JSON."""

from collections.abc import Iterator

from msgspec.structs import asdict

from ...conformance.operators.pipeline.stages import Reference
from ...conformance.results.records import ProfileRecord
from ...explain import specs
from ...explain.pipelines.identification import PipelineIdentity
from ...explain.pipelines.subject import Obstacle
from .. import spec_text
from ..wording import plural, printable
from . import stage_text

LABEL_WIDTH = 12


def document(identity: PipelineIdentity) -> dict[str, object]:
    """Return what `--json` prints, and `--like` reads. Without `stages`, it says what stood in the way."""
    example = identity.example
    return {
        "name": identity.name,
        "verdict": identity.verdict,
        **(asdict(identity.reference) if identity.reference else {"stages": None}),
        "words": dict(_stage_words(identity)),
        "profiles": identity.profiles,
        "untold": [each.as_dict() for each in identity.untold],
        "example": example and asdict(example) | {"gains": example.gains, "origin": example.origin},
        "obstacle": identity.obstacle and stage_text.obstacle(identity.obstacle),
        "checked": identity.checked[0],
    }


def text(identity: PipelineIdentity) -> str:
    words = list(_stage_words(identity))
    if identity.obstacle:
        lines = [f"{identity.name} was not identified. {stage_text.obstacle(identity.obstacle)}"]
        lines += ["Measured even so, but not confirmed:"] if words else []
    else:
        lines = [f"{identity.name} is a pipeline with these stages:"]
    lines += [_row(*each) for each in words]
    if not identity.obstacle:
        lines += ["", *(_row(*each) for each in _notes(identity))]
    return printable("\n".join(lines))


def no_result(name: str, obstacle: Obstacle) -> str:
    return (
        f"{name} is called as f(image), with a NumPy array of RGB bytes in HWC. "
        f"{stage_text.obstacle(obstacle)}\n"
        "If it takes something else, such as a PIL image, name a function that converts the array first."
    )


def no_reference(identity: PipelineIdentity) -> str:
    assert identity.obstacle
    advice = (
        "Name the transform that is used for evaluation."
        if identity.verdict == "random"
        else "Compare outputs instead, with --against and, for a tolerance, --policy absolute:0.02."
    )
    why = stage_text.obstacle(identity.obstacle)
    return f"the original {identity.name} was not understood. {why}\n{advice}"


def _row(label: str, words: str) -> str:
    return f"  {label + ':':{LABEL_WIDTH}}{words}."


def _stage_words(identity: PipelineIdentity) -> Iterator[tuple[str, str]]:
    geometry, colours, example = identity.geometry, identity.colours, identity.example
    if geometry and colours and example and identity.is_of_one_size:  # that cannot show a rule
        size = stage_text.resized(example)
        crop, pad = ("".join(stage_text.frame_on(stage, example)) for stage in ("crop", "pad"))
        pad += f"; filled with {stage_text.fill(geometry.pad, colours.normalize)}" if geometry.pad else ""
    elif geometry and colours:
        size, crop = stage_text.size_rule(geometry.size), stage_text.crop(geometry.crop)
        pad = stage_text.pad(geometry.pad, colours.normalize)
    if geometry and colours:
        yield "size", size
        # A Spec that was fitted through some other step may be that step's doing.
        if identity.reference:
            yield "resize", _resize(identity)
        yield from [("crop", crop), ("pad", pad)]
    if colours:
        yield "channels", stage_text.channels(colours.channels)
        yield "normalize", stage_text.normalize(colours.normalize)
        yield "layout", stage_text.layout(colours.layout)


def _resize(identity: PipelineIdentity) -> str:
    stage, example = identity.resize, identity.example
    if not stage or not (identity.resize_identity or (example and example.factor)):
        return "none"
    words = spec_text.summary(
        stage.spec.changed(filter_unchanged=False) if stage.spec.traits.interpolates else stage.spec
    )
    if stage.spec.traits.copies or (identity.colours and identity.colours.normalize.error >= 0.5):
        return words
    if not stage.in_bytes:
        return f"{words}; in floats, not rounded to bytes"
    rounded = stage_text.ROUNDED_VALUES[stage.arithmetic.rounding]
    return f"{words}; {rounded} to bytes{' after each pass' * (stage.arithmetic.intermediate != 'none')}"


def _notes(identity: PipelineIdentity) -> Iterator[tuple[str, str]]:
    if example := identity.example:
        yield "Example", stage_text.journey(example)
        yield "Boxes", stage_text.boxes(example)
    if identity.profiles:
        yield "Profiles", f"its resize means the same as {', '.join(identity.profiles)}"
    if identity.resize and identity.untold:
        changes = (specs.changes(identity.resize.spec, each).items() for each in identity.untold)
        listed = " or ".join(
            ", ".join(f"{key}={specs.literal(value)}" for key, value in each) for each in changes
        )
        yield "Untold", f"the evidence cannot tell its resize from one with {listed}"
    images, sizes = identity.checked
    limit = ", which cannot show how the stages change with the size" if identity.is_of_one_size else ""
    yield (
        "Checked",
        f"these stages give its results on {plural(images, 'image')} of {plural(sizes, 'size')}{limit}",
    )
    if identity.reference and (refused := identity.reference.refused):
        yield "Refused", f"it raises on {plural(len(refused), 'size')}, such as {stage_text.size(refused[0])}"


def passing_notes(profile: ProfileRecord, reference: Reference) -> Iterator[str]:
    """Say in what a port that passed is unlike its original all the same."""
    own = reference.stages.layout.name
    # Flat images come out as whole levels even from a resize in floats, so the fullest name is the true one.
    if (variant := max(profile.variants, key=len, default=own)) != own:
        yield f"{profile.name} returns {variant}; the original returns {own}. Both mean the same."
