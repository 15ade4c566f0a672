"""Moving about among Specs: which fields matter, which Specs are one change away, and how to say so."""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any, get_args

from ..reference import Spec
from ..reference.spec import Coords, Edge, NearestRounding
from ..reference.traits import Kernel

# tf_crop_and_resize needs a region, which a function of array and size cannot be given.
COORDS = tuple(each for each in get_args(Coords) if each != "tf_crop_and_resize")
USUAL_CUBICS = (-0.5, -0.75, -1.0, -0.6, -2 / 3, 0.0)
SELDOM_SEEN = ("use_scale", "filter_unchanged")
PARAMETER = {"cubic": "cubic_a", "lanczos": "lobes", "gaussian": "sigma"}
_CHOICES: dict[str, tuple[Any, ...]] = {
    "antialias": (False, True),
    "edge": get_args(Edge),
    "coords": COORDS,
    "nearest_rounding": get_args(NearestRounding),
    "cubic_a": USUAL_CUBICS,
    "lobes": (2, 3, 4, 5, 6, 8, 1, 7),
    "sigma": (0.5, 0.35, 0.7, 1.0, 1.5),
    "premultiply_alpha": (False, True),
    "filter_unchanged": (False, True),
    "use_scale": (False, True),
}
_WORDS = {
    "kernel": "The kernel",
    "cubic_a": "The cubic coefficient",
    "lobes": "The number of lobes",
    "sigma": "Sigma",
    "coords": "The coordinate mapping",
    "antialias": "Antialiasing",
    "edge": "The edge rule",
    "nearest_rounding": "Nearest's rounding",
    "premultiply_alpha": "Premultiplying by alpha",
    "filter_unchanged": "Filtering an unchanged axis",
    "use_scale": "Mapping by the given scale",
}


def relevant_fields(spec: Spec) -> list[str]:
    """The fields that can change a result, given the kernel."""
    fields = ["kernel", *filter(None, [PARAMETER.get(spec.kernel)])]
    if spec.kernel == "nearest":
        return [*fields, "coords", "nearest_rounding", "filter_unchanged"]
    if spec.kernel == "pool":
        return [*fields, "premultiply_alpha"]
    fields += ["coords"] if spec.kernel == "area" else ["coords", "antialias"]
    return [*fields, "edge", "premultiply_alpha", "filter_unchanged"]


def is_usual(spec: Spec) -> bool:
    """Whether its kernel's parameter, if it has one, is a value that libraries use."""
    field = PARAMETER.get(spec.kernel)
    return not field or (getattr(spec, field) in _CHOICES[field] and getattr(spec, field) != 0)


def essence(spec: Spec) -> Spec:
    """With defaults in the fields that do not matter when a size is given."""
    return Spec(**{field: getattr(spec, field) for field in relevant_fields(spec)})


def neighbours(spec: Spec, scaled: bool = False) -> Iterator[Spec]:
    """The likelier changes come first. A kernel's parameter is part of the change to that kernel."""
    fields = relevant_fields(spec) + ["use_scale"] * scaled
    for field, choices in _CHOICES.items():
        if field in fields:
            yield from (replace(spec, **{field: value}) for value in choices if value != getattr(spec, field))
    for kernel in get_args(Kernel):
        if kernel != spec.kernel:
            parameter = PARAMETER.get(kernel)
            for value in _CHOICES[parameter][:3] if parameter else [None]:
                fitted: dict[str, Any] = {parameter: value} if parameter else {}
                yield replace(spec, kernel=kernel, **fitted)


def changes(old: Spec, new: Spec) -> dict[str, Any]:
    """The fields of `new` that matter and differ."""
    fields = [*relevant_fields(new), "use_scale"]
    found = {
        field: value
        for field, value in asdict(new).items()
        if field in fields and value != getattr(old, field)
    }
    if "kernel" in found and (parameter := PARAMETER.get(new.kernel)):
        found[parameter] = getattr(new, parameter)
    return found


def literal(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else json.dumps(value)


def spoken(value: object) -> str:
    return ("on" if value else "off") if isinstance(value, bool) else literal(value)


def contrast(ours: Spec, theirs: Spec, their_name: str, ignoring: tuple[str, ...] = ()) -> str:
    """Such as: The edge rule is "clamp"; pillow.bicubic uses "renormalize".

    The fields in `ignoring` are named only if no other differs.
    """
    found, sentences = changes(theirs, ours), list[str]()
    for field in [field for field in found if field not in ignoring] or found:
        other = getattr(theirs, field)
        applies = field in relevant_fields(theirs) or field == "use_scale"
        if field in PARAMETER.values() and sentences and "kernel" in found and ours.kernel != theirs.kernel:
            sentences[0] = sentences[0].replace(";", f" ({field} = {literal(found[field])});", 1)
            continue
        verb = "has it" if isinstance(other, bool) else "uses"
        sentences.append(
            f"{_WORDS[field]} is {spoken(found[field])}" + f"; {their_name} {verb} {spoken(other)}" * applies
        )
    return ". ".join(sentences) + "."


def summary(spec: Spec) -> str:
    """The fields that matter, less two flags that seldom do."""
    shown = {
        "premultiply_alpha": spec.premultiply_alpha,
        "filter_unchanged": not spec.traits.interpolates,
    }
    fields = (field for field in relevant_fields(spec) if shown.get(field, True))
    return ", ".join(f"{field}={literal(getattr(spec, field))}" for field in fields)
