"""Putting the differences between a port and its original into words, as the causes of a run's failures."""

import re
from collections.abc import Collection, Iterator

from ...conformance.cases.case import Case
from ...conformance.operators.pipeline.frames import Crop, Pad
from ...conformance.operators.pipeline.sizes import Rounding, SizeRule
from ...conformance.operators.pipeline.stages import Stage
from ...conformance.results.causes import Cause
from ...explain.pipelines.diagnosis import Difference
from ...explain.pipelines.differences import Port, Seen, normalize_gap
from .. import spec_text
from ..run.causes import script_heading
from . import stage_text as words

ORIGINAL = "the original"
_ROUNDS: dict[Rounding | None, str] = {
    "floor": "truncates it",
    "ceil": "rounds it up",
    "round": "rounds it, with a half going up",
    "round_even": "rounds it, with a half going to even",
    "round_down": "rounds it, with a half going down",
}


def cause_of(difference: Difference, taken: Collection[str]) -> Cause:
    """`taken` are the names of the run's other causes."""
    first, obstacle = difference.failures[0], difference.obstacle
    topic = difference.stage or (obstacle.topic if obstacle else difference.kind)
    headline, *notes = _lines(difference)
    example = f"On a {words.size(first.case.source)} image, {first.finding.message.rstrip()}"
    if difference.smallest and difference.stage:
        example = f"Smallest size that shows it: {words.size(difference.smallest[0].source)}."
    elif difference.kind == "call" or (difference.obstacle and first.finding.kind == "unrepeatable"):
        example = f"Smallest size on which that was seen: {words.size(first.case.source)}."
    profile = re.split(r"[:/\\]", first.profile)[-1]
    name = stem = re.sub(r"[^a-z0-9.]+", "-", f"{profile[:40]} {topic}".lower()).strip("-.")
    while name in taken:
        name = f"{stem}-{int(name.removeprefix(stem)[1:] or 1) + 1}"
    return Cause(
        profile=first.profile,
        name=name,
        labels=(f"stage:{topic}" if difference.stage else f"pipeline:{topic}",),
        headline=headline,
        count=len(difference.failures),
        example=example,
        case=first.id,
        notes=tuple(notes),
        printed=first.printed,
        script=difference.script and script_heading([f"{first.profile}: {headline}"]) + difference.script,
    )


def _lines(difference: Difference) -> list[str]:
    stage, port, finding = difference.stage, difference.port, difference.failures[0].finding
    prefix = f"{stage}: " if stage else ""
    if difference.kind == "call":
        return [f"The call gave no image ({finding.exception or finding.kind}).", finding.message.rstrip()]
    if difference.kind == "unknown-peer" and difference.obstacle:
        why = words.obstacle(difference.obstacle)
        return ["The outputs differ. No stage can be named, since the original was not understood.", why]
    if difference.obstacle:
        return [prefix + words.obstacle(difference.obstacle)]
    if difference.kind == "rounding":
        what = "in its dtype" if stage else "by rounding or clamping"
        return [
            f"{prefix}It means the same as the original, and differs only {what}. With --like, this passes."
        ]
    if not (stage and port and difference.smallest):
        return ["The outputs differ, and no stage was found to explain that."]
    lines = [prefix + sentence(stage, port, *difference.smallest)]
    if difference.ordinary and (too := shown_on(stage, *difference.ordinary)):
        lines.append(too)
    return lines


def sentence(stage: Stage, port: Port, case: Case, seen: Seen) -> str:
    """Say how a stage differs, and what that does to one image."""
    return " ".join(filter(None, [*rule_sentences(stage, port, seen), shown_on(stage, case, seen)]))


def rule_sentences(stage: Stage, port: Port, seen: Seen) -> list[str]:
    """Say how a stage differs, as far as the port's own rule for it is known."""
    ours, theirs, geometry = port.colours, port.reference, port.geometry
    match stage:
        case "size":
            return list(_size(geometry.size, theirs.size)) if geometry else []
        case "resize":
            return [_resize(port)]
        case "crop":
            return list(_frames("crop", geometry.crop, theirs.crop)) if geometry else []
        case "pad":
            found = list(_frames("pad", geometry.pad, theirs.pad)) if geometry else []
            pad = seen.ours and port.own_pad(seen.ours)
            if pad and theirs.pad and not port.fills_alike(pad):
                fills = words.fill(pad, ours.normalize), words.fill(theirs.pad, theirs.normalize)
                found.append("It pads with {}; the original with {}.".format(*fills))
            return found
        case "channels":
            return [
                f"Its channels are {words.channels(ours.channels)}; "
                f"the original's are {words.channels(theirs.channels)}."
            ]
        case "normalize":
            return [
                f"Its normalisation is {words.normalize(ours.normalize)}; "
                f"the original's is {words.normalize(theirs.normalize)}.",
                f"That is up to {normalize_gap(ours, theirs):.3g} levels of 255.",
            ]
    mine, other = ours.layout, theirs.layout
    return [f"It returns {mine.dtype} as {mine.order}; the original returns {other.dtype} as {other.order}."]


def _size(ours: SizeRule, theirs: SizeRule) -> Iterator[str]:
    if words.aim(ours) != words.aim(theirs):
        yield f"Its rule is: {words.aim(ours)}. The original's is: {words.aim(theirs)}."
        if (ours.kind, ours.size) != (theirs.kind, theirs.size):
            return
    if words.rounding(ours) != words.rounding(theirs):
        is_plain = theirs.multiple == 1 and theirs.rounding
        does = _ROUNDS[theirs.rounding] if is_plain else f"has it {words.rounding(theirs)}"
        side = words.rounded_side(theirs if ours.multiple == 1 else ours).capitalize()
        yield f"{side} is {words.rounding(ours)}; the original {does}."
    elif ours.cap == theirs.cap and ours.cap_rule != theirs.cap_rule:
        yield f"At the cap, {words.CAP_RULES[ours.cap_rule]}."
        yield f"In the original, {words.CAP_RULES[theirs.cap_rule]}."
    elif words.aim(ours) == words.aim(theirs) and words.formula(ours) != words.formula(theirs):
        yield (
            f"Its lengths are those of {words.formula(ours)}; the original's, of {words.formula(theirs)}. "
            "One may fall just short of a whole number, or of a half."
        )
    if ours.maps_by_factor != theirs.maps_by_factor:
        ways = ["the scale factor", "the ratio of the rounded lengths"][:: 1 if ours.maps_by_factor else -1]
        yield "It maps pixels by {}; the original, by {}.".format(*ways)


def _resize(port: Port) -> str:
    ours, theirs = port.resize, port.reference.resize
    if not ours:
        return "No Spec gives its values, the original's or another. It may do something else besides."
    if not port.has_the_same_spec:
        # A crop hides the edges, so that their rule is seldom known.
        is_cropped = port.reference.crop or (port.geometry and port.geometry.crop)
        ignoring = ("edge",) if is_cropped else ()
        return spec_text.contrast(ours.meaning, theirs.meaning, ORIGINAL, ignoring)
    if ours.arithmetic.rounding != theirs.arithmetic.rounding:
        mine, other = (words.ROUNDED_VALUES[each.arithmetic.rounding] for each in (ours, theirs))
        other = other if theirs.in_bytes else "not rounded"
        return f"Its values are {mine} to bytes; the original's are {other}."
    return "It has the original's Spec on most images, but departs from it on some."


def _frames(verb: str, ours: Crop | Pad | None, theirs: Crop | Pad | None) -> Iterator[str]:
    if not (ours and theirs) or words.extent(ours) != words.extent(theirs):
        mine, other = (
            f"{verb}s {words.extent(each)}" if each else f"does not {verb}" for each in (ours, theirs)
        )
        yield f"It {mine}; the original {other}."
    elif words.anchors(ours) != words.anchors(theirs):
        what = "The crop lies" if verb == "crop" else "The image lies"
        yield f"{what} {words.anchors(ours)}; in the original, {words.anchors(theirs)}."


def shown_on(stage: Stage, case: Case, seen: Seen) -> str:
    """Say what a difference does to one image, or nothing if that is the same for all."""
    ours, theirs = seen.ours, seen.theirs
    image = (
        f"{case.picture.name} ({words.size(case.source)})"
        if case.picture
        else f"a {words.size(case.source)} image"
    )
    if not (ours and theirs) or stage not in ("size", "resize", "crop", "pad"):
        return ""
    if stage == "resize":
        return _values(image, seen)
    subject = image if case.picture else "A" + image[1:]
    if stage == "size":
        if ours.resized != theirs.resized:
            return f"{subject} becomes {words.size(ours.resized)}, not {words.size(theirs.resized)}."
        scales = (f"{each.gains[1]:.5g} × {each.gains[0]:.5g}" for each in (ours, theirs))
        return "{} is scaled by {}, not by {}.".format(subject, *scales)
    (mine, my_place), (other, other_place) = (words.frame_on(stage, each) for each in (ours, theirs))
    if mine != other:
        return f"{subject} is {mine}{my_place}; in the original it is {other}{other_place}."
    return f"{subject} is {mine}{my_place}, not{other_place}." if my_place != other_place else ""


def _values(image: str, seen: Seen) -> str:
    finding = seen.finding
    if not finding:
        return ""
    if finding.kind == "bias":
        return f"On {image}, {finding.message}."
    return f"On {image}, values are off by up to {finding.error:.3g} levels."
