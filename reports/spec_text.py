"""Sentences on how one Spec differs from another."""

from collections.abc import Sequence

from ..explain.specs import changes, literal, summary
from ..reference import Rule, Spec
from .wording import plural

__all__ = ["SELDOM_SEEN", "brief", "contrast", "summary", "title"]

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
    "mapping": "The coordinate mapping",
    "window": "The source window",
    "border_value": "The border's value",
    "blur": "The blur before resizing",
    "blur_cutoff": "The blur's radius in sigmas",
    "blur_rounding": "The rounding of the blur's radius",
    "blur_edge": "The blur's edge rule",
    "reducing_gap": "The reducing gap",
    "bit_depth": "The bit depth",
    "transfer": "The transfer curve",
    "by_ratio": "The exception by ratio",
}
_WHEN_ABSENT = {"window": "the whole image", "bit_depth": "that of the type"} | dict.fromkeys(
    ("blur", "reducing_gap", "by_ratio"), "none"
)
_IN_A_TITLE = {
    "antialias": "antialiased",
    "blur": "after a blur",
    "reducing_gap": "after a reduction",
    "premultiply_alpha": "with alpha",
    "mapping": "with a mapping of its own",
    "by_ratio": "with exceptions by ratio",
}
MOST_RULES_SPELT_OUT = 2
_SCOPE_WORDS = {"axis": "where an axis", "any": "once any axis", "all": "once every axis"}


def title(spec: Spec) -> str:
    """Name a Spec in short, as in: Cubic (cubic_a = -0.5), antialiased, align_corners."""
    parameters = ", ".join(f"{name} = {literal(getattr(spec, name))}" for name in spec.traits.parameters)
    parts = [spec.kernel.capitalize() + (f" ({parameters})" if parameters else "")]
    parts += [words for field, words in _IN_A_TITLE.items() if getattr(spec, field)]
    if spec.coords != "half_pixel":
        parts.append(spec.coords)
    return ", ".join(parts)


def brief(spec: Spec) -> str:
    """Return the summary, with only a count of the rules, which can take several lines."""
    fields = summary(spec, without=("by_ratio",))
    return f"{fields}; {plural(len(spec.by_ratio), 'exception')} by ratio" if spec.by_ratio else fields


def contrast(ours: Spec, theirs: Spec, their_name: str, ignoring: tuple[str, ...] = ()) -> str:
    """Say how two Specs differ, as in: The edge rule is "clamp"; pillow.bicubic uses "renormalize".

    The fields in `ignoring` are named only if no other differs.
    """
    found = {
        field: value for field, value in changes(theirs, ours).items() if field in ours.relevant_fields()
    }
    # A new kernel's parameters go in the sentence on the kernel.
    parameters = ours.traits.parameters if "kernel" in found else ()
    named = [field for field in found if field not in parameters]
    if "coords" in named and "mapping" in named:  # two ways to say one thing
        named.remove("mapping")
    sentences = []
    for field in [field for field in named if field not in ignoring] or named:
        sentence = f"{FIELD_WORDS[field]} is {_spoken(ours, field, theirs)}"
        if field == "kernel" and parameters:
            sentence += f" ({', '.join(f'{name} = {literal(getattr(ours, name))}' for name in parameters)})"
        if field in theirs.relevant_fields():
            verb = "has it" if isinstance(getattr(theirs, field), bool) else "uses"
            sentence += f"; {their_name} {verb} {_spoken(theirs, field, ours)}"
        sentences.append(sentence)
    return ". ".join(sentences) + "."


def _spoken(spec: Spec, field: str, other: Spec) -> str:
    if field in ("coords", "mapping"):
        return _mapping(spec.mapping) if spec.mapping else literal(spec.coords)
    value = getattr(spec, field)
    if isinstance(value, bool):
        return "on" if value else "off"
    if field in _WHEN_ABSENT and not value:
        return _WHEN_ABSENT[field]
    return _rules(value, other.by_ratio) if field == "by_ratio" else literal(value)


def _rules(rules: Sequence[Rule], others: Sequence[Rule]) -> str:
    """Spell out a few rules. Of many, spell out the first that the others lack, and count the rest."""
    if len(rules) <= MOST_RULES_SPELT_OUT:
        return " and ".join(map(_rule, rules))
    telling = next((each for each in rules if each not in others), rules[0])
    return f"{_rule(telling)}, and {len(rules) - 1} more rules"


def _mapping(numbers: tuple[float, ...]) -> str:
    """Write each axis's mapping as the coordinate of output i, when n pixels become m."""

    def plus(name: str, number: float) -> str:
        return f"{name} {'+' if number > 0 else '-'} {abs(number):.6g}" if number else name

    def term(name: str, number: float) -> str:
        return f"({plus(name, number)})" if number else name

    axes = (numbers[at : at + 4] for at in range(0, len(numbers), 4))
    return ", then ".join(plus(f"{term('i', p)} {term('n', a)} / {term('m', b)}", q) for p, a, b, q in axes)


def _rule(rule: Rule) -> str:
    changed = ", ".join(f"{field}={literal(value)}" for field, value in rule.changes.items())
    condition = f"is {rule.when}" if rule.when in ("enlarging", "shrinking") else f"has {rule.when}"
    return f"{changed} {_SCOPE_WORDS[rule.scope]} {condition}"
