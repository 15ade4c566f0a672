"""Each stage of a pipeline in words."""

from collections.abc import Sequence
from math import isclose

from ...conformance.operators.pipeline.frames import Anchor, Crop, Frame, Pad
from ...conformance.operators.pipeline.geometry import Placement
from ...conformance.operators.pipeline.sizes import Rounding, SizeRule
from ...conformance.operators.pipeline.stages import WHITE, Normalization, Storage
from ...explain.pipelines.subject import Obstacle

ROUNDED: dict[Rounding | None, str] = {
    "floor": "truncated",
    "ceil": "rounded up",
    "round": "rounded (a half goes up)",
    "round_even": "rounded (a half goes to even)",
    "round_down": "rounded (a half goes down)",
    None: "not rounded",
}
ROUNDED_VALUES = {"nearest": "rounded", "down": "truncated", "toward-zero": "truncated", "up": "rounded up"}
CAP_RULES = {
    "scale": "the scale is then the cap's",
    "rescale": "both lengths are then scaled again",
    "rescale_rounded": "both rounded lengths are then scaled again",
    "short_side": "the short side is then lowered and rounded, and the long side follows from it",
    "exact_short_side": "the short side is then lowered, and the long side follows from its exact value",
}
_CENTRED = {
    "floor": "rounded down",
    "ceil": "rounded up",
    "round_even": "rounded to even",
    "halves": "taken as outer // 2 - inner // 2",
    "outer_halves": "taken as int(outer // 2 - inner / 2)",
}
_ENDS = {"start": ("top", "left"), "end": ("bottom", "right")}
_PAD_MODES = {
    "edge": "copies of the edge",
    "reflect": "a reflection that leaves out the edge",
    "symmetric": "a reflection that repeats the edge",
    "wrap": "the opposite side",
}


def size(lengths: Sequence[int]) -> str:
    return f"{lengths[1]}×{lengths[0]}"


def numbers(values: Sequence[float], digits: int = 6) -> str:
    """Write one number if all are alike, or else each."""
    texts = [f"{round(each, digits - 1) + 0.0:.{digits}g}" for each in values]
    return texts[0] if len(set(texts)) == 1 else f"({', '.join(texts)})"


def aim(rule: SizeRule) -> str:
    """Say what a size rule aims at, apart from any rounding."""
    height, width = rule.size
    if rule.kind == "fixed":
        return f"{size(rule.size)}, whatever the image's shape"
    if rule.kind == "factor":
        words = "the image's own size" if rule.factor == 1 else f"{rule.factor:g} times the image's size"
    elif rule.kind == "pixels":
        limits = [f"{word} {n:,}" for word, n in zip(("at least", "at most"), rule.pixels, strict=True) if n]
        words = f"the image's own size, scaled to {' and '.join(limits)} pixels"
    elif rule.kind == "nearer":
        words = f"scaled to cover or to fit into {size(rule.size)}, whichever factor is nearer to 1"
    elif height == width:
        words = f"{'short' if rule.kind == 'cover' else 'long'} side to {height}"
    elif not (height and width):
        words = f"{'height' if height else 'width'} to {height or width}"
    else:
        words = f"scaled to {'cover' if rule.kind == 'cover' else 'fit into'} {size(rule.size)}"
    if rule.cap:
        words += f", long side at most {rule.cap}"
    if rule.only:
        words += f", never {'enlarged' if rule.only == 'shrinks' else 'shrunk'}"
    return words


def rounded_side(rule: SizeRule) -> str:
    """Name the length that is rounded."""
    if (
        rule.kind in ("cover", "fit")
        and rule.size[0] == rule.size[1]
        and not (rule.cap or rule.computes_both)
    ):
        return "the long side" if rule.kind == "cover" else "the short side"
    return "each length"


def rounding(rule: SizeRule) -> str:
    words = ROUNDED[rule.rounding] if rule.rounding else ""
    if rule.multiple > 1:
        words += (
            f"{', then ' if words else ''}{ROUNDED[rule.multiple_rounding]} to a multiple of {rule.multiple}"
        )
    if rule.kind == "pixels" and not rule.rounding:
        words += f"{', or ' if words else 'rounded '}toward the inside of a limit"
    return words or ROUNDED["floor"]


def formula(rule: SizeRule) -> str:
    return f"{rule.formula} in {rule.floats}" + (", for both sides" if rule.computes_both else "")


def size_rule(rule: SizeRule) -> str:
    parts = [aim(rule)]
    if rule.cap:
        parts[0] += f" ({CAP_RULES[rule.cap_rule]})"
    if rule.kind != "fixed" and (rule.kind, rule.factor, rule.multiple) != ("factor", 1, 1):
        parts.append(f"{'each length' if rule.multiple > 1 else rounded_side(rule)} is {rounding(rule)}")
    if formula(rule) != formula(SizeRule("factor")):
        parts.append(f"lengths are computed as {formula(rule)}")
    if rule.maps_by_factor:
        parts.append("pixels are mapped by the factor, not by the ratio of the rounded lengths")
    return "; ".join(parts)


def _anchor(anchor: Anchor, axes: Sequence[int]) -> str:
    if anchor.rule in _ENDS:
        words = f"at the {' '.join(_ENDS[anchor.rule][axis] for axis in axes)}"
    else:
        words = f"in the centre, with the offset {_CENTRED[anchor.rule]}"
    return f"{words}, moved by {anchor.shift:+d}" if anchor.shift else words


def anchors(frame: Frame) -> str:
    down, across = frame.anchors
    if down == across:
        return _anchor(down, (0, 1))
    return f"vertically {_anchor(down, (0,))}; horizontally {_anchor(across, (1,))}"


def extent(frame: Frame) -> str:
    """Say which lengths a frame has, and when it is applied if that is before the resize."""
    height, width = frame.size
    if frame.kind == "size":
        words = (
            f"to {size(frame.size)}"
            if height and width
            else f"to a {'height' if height else 'width'} of {height or width}"
        )
    elif frame.kind == "multiple":
        words = f"to multiples of {height if height == width else size(frame.size)}"
    elif frame.kind == "margin":
        words = f"by {width} columns and {height} rows"
    elif frame.share == 1:
        words = "to a square"
    else:
        whole = (
            "each side"
            if frame.kind == "share"
            else "the short side"
            if isinstance(frame, Crop)
            else "the long side"
        )
        square = "a square of " if frame.kind == "square" else ""
        words = f"to {square}{frame.share:.6g} of {whole}, {ROUNDED[frame.rounding]}"
    return f"before the resize, {words}" if frame.before_resize else words


def fill(pad: Pad, normalize: Normalization) -> str:
    if pad.mode != "constant":
        return _PAD_MODES[pad.mode]
    words = f"level {numbers([round(each, 2) for each in pad.fill])}"
    zeros = [-offset / gain for gain, offset in zip(normalize.gain, normalize.offset, strict=True)]
    is_zero = all(
        isclose(a, b, abs_tol=0.05 + normalize.error) for a, b in zip(pad.fill, zeros, strict=False)
    )
    return f"0 after normalising, which is {words}" if is_zero and any(normalize.offset) else words


def crop(frame: Crop | None) -> str:
    return f"{extent(frame)}, {anchors(frame)}" if frame else "none"


def pad(frame: Pad | None, normalize: Normalization) -> str:
    return (
        f"{extent(frame)}, the image {anchors(frame)}; filled with {fill(frame, normalize)}"
        if frame
        else "none"
    )


def channels(order: Sequence[int]) -> str:
    return "".join("RGB"[each] for each in order) + (" alone" if len(order) == 1 else "")


def normalize(stage: Normalization) -> str:
    digits = 4 if stage.error else 6
    if all(isclose(gain, 1, abs_tol=1e-4) for gain in stage.gain):
        offsets = [-each for each in stage.offset]
        return f"x - {numbers(offsets, digits)}" if any(offsets) else "none, so values are 0 to 255"
    means = [-offset / gain / WHITE for gain, offset in zip(stage.gain, stage.offset, strict=True)]
    mean, deviation = numbers(means, digits), numbers([1 / (gain * WHITE) for gain in stage.gain], digits)
    return "x / 255" if (mean, deviation) == ("0", "1") else f"(x / 255 - {mean}) / {deviation}"


def layout(stage: Storage) -> str:
    batch = "with" if stage.batch else "without"
    return f"{'N' * stage.batch}{stage.order}, {stage.dtype}, {batch} a batch axis"


def journey(placement: Placement) -> str:
    """Say what becomes of an image of one size."""
    steps = []
    for window, given, is_first in (
        (placement.before, placement.source, True),
        (placement.after, placement.resized, False),
    ):
        if not is_first and placement.before.total != placement.resized:
            steps.append(f"resized to {size(placement.resized)}")
        if window.kept != given:
            steps.append(f"cropped to {size(window.kept)} from {point(window.first)}")
        if window.is_padded:
            steps.append(f"put at {point(window.lead)} in {size(window.total)}")
    return f"a {size(placement.source)} image is {', then '.join(steps) or 'left at its size'}"


def point(at: Sequence[int]) -> str:
    return f"x = {at[1]}, y = {at[0]}"


def boxes(placement: Placement) -> str:
    """Say how a point of the output is mapped back to the image."""
    (down, across), (top, left) = placement.gains, placement.origin
    x, y = (
        f"({name} {'-' if start >= 0 else '+'} {abs(start):.6g}) / {gain:.6g}"
        for name, start, gain in (("x", left, across), ("y", top, down))
    )
    return f"there, an output's point (x, y) is the image's ({x}, {y})"


def obstacle(found: Obstacle) -> str:
    """Say what a pipeline does that no stages explain."""
    facts = found.facts
    at = f"a {size(facts['size'])} image" if "size" in facts else ""
    match found.topic:
        case "no-result":
            return f"It gave no result for {at}:\n{facts['message'].rstrip()}"
        case "not-an-image":
            return f"It returns shape {facts['shape']}, which is not one image in CHW, HWC or HW."
        case "random":
            return f"It is random: the same {size(facts['size'])} image gave different results."
        case "ignores-colour":
            return (
                "It does something else besides: a flat image's colour does not reach its result, "
                "as when each image is normalised by its own values."
            )
        case "mixes-channels":
            shares = ", ".join(
                f"{share:g} {name}" for share, name in zip(facts["shares"], "RGB", strict=True)
            )
            return f"It does something else besides: output channel {facts['channel']} is a mix, {shares}."
        case "not-linear":
            return (
                "It does something else besides: no gain and offset give its result on flat images, "
                f"which is up to {facts['levels']:.3g} levels from the best line."
            )
        case "mirrored":
            way = ("top to bottom", "left to right")[facts["axis"]]
            return f"It does something else besides: the image comes out mirrored, {way}."
        case "not-a-grid":
            return f"It does something else besides: its outputs do not lie evenly spaced on {at}."
        case "no-rule":
            what = {"size": "resized lengths", "frames": "crop and padding", "fill": "padding's values"}
            measured = facts["placements"][:: -(-len(facts["placements"]) // 6)]
            lines = (f"\n  {journey(each)}" for each in measured)
            return f"No known rule gives its {what[facts['stage']]}. As measured:{''.join(lines)}"
        case "unrelated":
            return "No resize, crop or padding of the input comes near the output, or the input is too plain."
        case "no-spec":
            return (
                "It does something else besides, or its resize is an unknown one: no Spec gives its values."
            )
    return (
        f"It does something else on some images. The stages that were measured fail on {at} "
        f'("{facts["content"]}"): '
        f"{facts['message']}."
    )


def frame_on(stage: str, placement: Placement) -> tuple[str, str]:
    """Say what a crop or a pad does to one image, and at which offset."""
    for window, given in ((placement.before, placement.source), (placement.after, placement.resized)):
        if stage == "crop" and window.kept != given:
            return (
                f"cropped from {size(given)} to {size(window.kept)}",
                f" at {point(window.first)}",
            )
        if stage == "pad" and window.is_padded:
            return f"put into {size(window.total)}", f" at {point(window.lead)}"
    return "not cropped" if stage == "crop" else "not padded", ""


def resized(placement: Placement) -> str:
    """Say to what one image is resized, and how near that is to its own proportions."""
    given, made = placement.before.total, placement.resized
    words = f"{size(given)} becomes {size(made)}"
    short = int(given[1] < given[0])
    exact = given[1 - short] * made[short] / given[short]
    if given[0] != given[1] and abs(exact - made[1 - short]) < max(given) / min(given):
        words += f", which keeps its proportions (at that short side, the long one is {exact:.6g})"
    return words + (f"; pixels are mapped by the factor {placement.factor:.6g}" if placement.factor else "")
