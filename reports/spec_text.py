"""Sentences on how one Spec differs from another."""

from ..explain.specs import changes, literal, summary
from ..reference import Spec

__all__ = ["SELDOM_SEEN", "contrast", "summary"]

# Two libraries often differ in these, to no effect on the images at hand.
SELDOM_SEEN = ("use_scale", "filter_unchanged")
# How a sentence about each field begins.
FIELD_WORDS = {
    "kernel": "The kernel",
    "cubic_a": "The cubic coefficient",
    "lobes": "The number of lobes",
    "sigma": "Sigma",
    "coords": "The coordinate mapping",
    "antialias": "Antialiasing",
    "edge": "The edge rule",
    "nearest_rounding": "Nearest's rounding",
    "size_rounding": "The rounding of a scaled size",
    "use_scale": "Mapping by the given scale",
    "premultiply_alpha": "Premultiplying by alpha",
    "filter_unchanged": "Filtering an unchanged axis",
    "roi": "The region",
    "extrapolation_value": "The value outside the source",
    "cubic_b": "The cubic's B",
    "cubic_c": "The cubic's C",
    "degree": "The spline's degree",
    "cutoff": "The Gaussian's radius in sigmas",
    "mapping": "The mapping (p, a, b, q)",
    "window": "The source window",
    "border_value": "The border's value",
    "blur": "The blur before resizing",
    "blur_cutoff": "The blur's radius in sigmas",
    "blur_rounding": "The rounding of the blur's radius",
    "blur_edge": "The blur's edge rule",
    "reducing_gap": "The reducing gap",
    "bit_depth": "The bit depth",
    "transfer": "The transfer curve",
    "by_ratio": "What depends on the ratio",
}


def contrast(ours: Spec, theirs: Spec, their_name: str, ignoring: tuple[str, ...] = ()) -> str:
    """Say how two Specs differ, as in: The edge rule is "clamp"; pillow.bicubic uses "renormalize".

    The fields in `ignoring` are named only if no other differs.
    """
    found = {
        field: value for field, value in changes(theirs, ours).items() if field in ours.relevant_fields()
    }
    # A new kernel's parameter goes in the sentence on the kernel.
    parameter = ours.traits.parameter if "kernel" in found else ""
    named = [field for field in found if field != parameter]
    sentences = []
    for field in [field for field in named if field not in ignoring] or named:
        sentence = f"{FIELD_WORDS[field]} is {_spoken(found[field])}"
        if field == "kernel" and parameter:
            sentence += f" ({parameter} = {literal(found[parameter])})"
        if field in theirs.relevant_fields():
            other = getattr(theirs, field)
            sentence += f"; {their_name} {'has it' if isinstance(other, bool) else 'uses'} {_spoken(other)}"
        sentences.append(sentence)
    return ". ".join(sentences) + "."


def _spoken(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return literal(value)
