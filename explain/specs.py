"""Moving about among Specs: which are one change away from a Spec, and what a change consists of."""

import json
from collections.abc import Iterator
from typing import Any

from ..reference import Spec
from ..reference.spec import CHOICES, CROP, CROP_FIELDS, DEFAULTS, FLAGS
from ..reference.traits import KERNELS

# A crop needs a region, which a function of array and size cannot be given.
COORDS = tuple(each for each in CHOICES["coords"] if each != CROP)
USUAL_CUBICS = (-0.5, -0.75, -1.0, -0.6, -2 / 3, 0.0)
# The values to try for each field, with the likelier fields and values first.
_LIKELY: dict[str, tuple[Any, ...]] = {
    "antialias": (False, True),
    "edge": CHOICES["edge"],
    "coords": COORDS,
    "nearest_rounding": CHOICES["nearest_rounding"],
    "cubic_a": USUAL_CUBICS,
    "lobes": (2, 3, 4, 5, 6, 8, 1, 7),
    "sigma": (0.5, 0.35, 0.7, 1.0, 1.5),
    "cubic_b": (1.0, 0.5),
    "degree": (3, 2, 4, 5),
    "premultiply_alpha": (False, True),
    "filter_unchanged": (False, True),
}
# The kernel is changed together with its parameter, and the others leave the values of a given size alone.
NOT_SEARCHED = ("kernel", "strict_ties", "size_rounding", *CROP_FIELDS)
# Any other flag, or choice among names, is tried last.
SEARCHED = _LIKELY | {
    field: values
    for field, values in (dict.fromkeys(FLAGS, (False, True)) | CHOICES).items()
    if field not in _LIKELY and field not in NOT_SEARCHED
}
# So many values of another kernel's parameter are tried.
PARAMETER_TRIES = 3
# A summary gives these even at their defaults, wherever they matter.
_ALWAYS_SHOWN = ("kernel", "coords", "antialias", "edge", "nearest_rounding")


def is_usual(spec: Spec) -> bool:
    """Whether its kernel's parameter, if it has one, is a value that libraries use."""
    field = spec.traits.parameter
    return not field or (getattr(spec, field) in SEARCHED[field] and getattr(spec, field) != 0)


def neighbours(spec: Spec, scaled: bool = False) -> Iterator[Spec]:
    """Yield the Specs that are one change away, the likelier first. A kernel's parameter is part of it."""
    relevant = spec.relevant_fields(scaled=False)
    if scaled:
        relevant.append("use_scale")
    for field, values in SEARCHED.items():
        if field in relevant:
            yield from (spec.changed(**{field: value}) for value in values if value != getattr(spec, field))
    for kernel, traits in KERNELS.items():
        if kernel == spec.kernel:
            continue
        if not traits.parameter:
            yield spec.changed(kernel=kernel)
            continue
        for value in SEARCHED[traits.parameter][:PARAMETER_TRIES]:
            yield spec.changed(kernel=kernel, **{traits.parameter: value})


def changes(old: Spec, new: Spec) -> dict[str, Any]:
    """Return the fields that matter to `new`'s values and differ, and those of a crop that it drops."""
    fields = [*new.relevant_fields(scaled=False), "use_scale"]
    if old.crops and not new.crops:
        fields += CROP_FIELDS
    found = {field: getattr(new, field) for field in fields if getattr(new, field) != getattr(old, field)}
    if "kernel" in found and (parameter := new.traits.parameter):
        found[parameter] = getattr(new, parameter)
    return found


def literal(value: object) -> str:
    """Write a field's value as a TOML or JSON file would."""
    return f"{value:.6g}" if isinstance(value, float) else json.dumps(value)


def summary(spec: Spec) -> str:
    """List the fields that matter when a size is given, less the rarer ones that have their defaults."""

    def is_shown(field: str) -> bool:
        if field == "filter_unchanged":
            return not spec.traits.interpolates
        return field in (*_ALWAYS_SHOWN, spec.traits.parameter) or getattr(spec, field) != DEFAULTS[field]

    shown = filter(is_shown, spec.relevant_fields(scaled=False))
    return ", ".join(f"{field}={literal(getattr(spec, field))}" for field in shown)
