"""Moving about among Specs: which are one change away from a Spec, and what a change consists of."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, get_args

from ..reference import InputError, Spec
from ..reference.rules import RULE_FIELDS, Rule, Scope
from ..reference.spec import CHOICES, CROP, CROP_FIELDS, DEFAULTS, FLAGS
from ..reference.traits import KERNELS

Changes = dict[str, Any]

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
    "cutoff": (3.0, 4.0, 2.0, 2.5, 5.0, 6.0),
    "cubic_b": (1.0, 0.5, 1 / 3),
    "cubic_c": (0.0, 0.5, 1 / 3),
    "degree": (3, 2, 4, 5),
    "premultiply_alpha": (False, True),
    "filter_unchanged": (False, True),
    "blur": (0.0, 0.5),
    "blur_cutoff": (4.0, 2.0, 3.0, 2.5, 1.5, 5.0),
    "reducing_gap": (0.0, 2.0, 3.0, 1.0),
}
# A kernel is changed together with its parameters, and the next three leave the values of a given size alone.
# The last have no likely values, and have to be measured.
NOT_SEARCHED = (
    *("kernel", "strict_ties", "size_rounding", *CROP_FIELDS),
    *("mapping", "window", "border_value", "bit_depth", "by_ratio"),
)
# Any other flag, or choice among names, is tried last.
SEARCHED = _LIKELY | {
    field: values
    for field, values in (dict.fromkeys(FLAGS, (False, True)) | CHOICES).items()
    if field not in _LIKELY and field not in NOT_SEARCHED
}
# So many values of another kernel's parameter are tried.
PARAMETER_TRIES = 3
# A summary gives these even at their defaults, wherever they matter.
_ALWAYS_SHOWN = ("kernel", "coords", "antialias", "edge", "nearest_rounding", "border_value")


def kernels(tries: int | None = None) -> Iterator[Changes]:
    """Yield each kernel, with the likely values of its first parameter, or with the first so many."""
    for kernel, traits in KERNELS.items():
        usual = {name: SEARCHED[name][0] for name in traits.parameters}
        for value in SEARCHED[traits.parameter][:tries] if usual else [None]:
            yield {"kernel": kernel} | usual | ({traits.parameter: value} if usual else {})


def neighbours(spec: Spec, scaled: bool = False, fields: Collection[str] | None = None) -> Iterator[Spec]:
    """Yield the Specs that are one change away, the likelier first. A kernel's parameter is part of it.

    With `fields`, only those are changed.
    """
    for changed in _single_changes(spec, scaled, fields):
        with suppress(InputError):  # some values exclude each other
            yield spec.changed(**changed)
    for place, rule in enumerate(spec.by_ratio):
        before, after = spec.by_ratio[:place], spec.by_ratio[place + 1 :]
        for rules in _changed_rules(spec, rule, fields):
            with suppress(InputError):
                yield spec.changed(by_ratio=(*before, *rules, *after))


def _single_changes(spec: Spec, scaled: bool, fields: Collection[str] | None) -> Iterator[Changes]:
    relevant = [*spec.relevant_fields(scaled=False), *(["use_scale"] if scaled else [])]
    for field, values in SEARCHED.items():
        if field in relevant and (fields is None or field in fields):
            own = None if field == "coords" and spec.mapping else getattr(spec, field)
            yield from ({field: value} for value in values if value != own)
    for field in ("window", "bit_depth"):
        if getattr(spec, field) and (fields is None or field in fields):
            yield {field: DEFAULTS[field]}
    if fields is None or "kernel" in fields:
        yield from (each for each in kernels(PARAMETER_TRIES) if each["kernel"] != spec.kernel)


def _changed_rules(spec: Spec, rule: Rule, fields: Collection[str] | None) -> Iterator[tuple[Rule, ...]]:
    """Yield what may stand in a rule's place: nothing, or the rule with another scope or another value."""
    if fields is None or "by_ratio" in fields:
        yield ()
        yield from ((replace(rule, scope=scope),) for scope in get_args(Scope) if scope != rule.scope)
    base = spec.changed(by_ratio=())
    for other in neighbours(
        base.changed(**rule.changes), fields=[f for f in fields or RULE_FIELDS if f in RULE_FIELDS]
    ):
        if changed := rule_changes(base, other):
            yield (Rule(rule.when, rule.scope, **changed),)


def changes(old: Spec, new: Spec) -> Changes:
    """Return the fields that matter to `new`'s values and differ, and those of `old` that it drops."""
    fields = [*new.relevant_fields(scaled=False), "use_scale"]
    if old.crops and not new.crops:
        fields += CROP_FIELDS
    # These can make others matter, so they count even where they do not matter to `new`.
    fields += ["edge"] if old.edge == "constant" and new.traits.copies else []
    found = {field: getattr(new, field) for field in fields if getattr(new, field) != getattr(old, field)}
    if "kernel" in found:
        found |= {name: getattr(new, name) for name in _shown_parameters(new)}
    if new.mapping:
        found.pop("coords", None)
    elif old.mapping:
        found = {("coords" if field == "mapping" else field): value for field, value in found.items()}
        found["coords"] = new.coords
    return found


def rule_changes(old: Spec, new: Spec) -> Changes:
    """Return those of the changes that a rule can make."""
    return {field: value for field, value in changes(old, new).items() if field in RULE_FIELDS}


def _shown_parameters(spec: Spec) -> list[str]:
    return [name for name in spec.traits.parameters if name != "cutoff" or spec.cutoff != DEFAULTS[name]]


def literal(value: object) -> str:
    """Write a field's value as a TOML file would."""
    if isinstance(value, Rule):
        return "{" + ", ".join(f"{key}={literal(each)}" for key, each in value.as_dict().items()) + "}"
    if isinstance(value, tuple):
        return "[" + ", ".join(map(literal, value)) + "]"
    return f"{value:.6g}" if isinstance(value, float) else json.dumps(value)


def summary(spec: Spec, without: Collection[str] = ()) -> str:
    """List the fields that matter when a size is given, less the rarer ones that have their defaults."""
    base = spec.changed(by_ratio=()) if spec.by_ratio else spec
    of_base = base.relevant_fields(scaled=False)

    def is_shown(field: str) -> bool:
        if field in without:
            return False
        if field == "filter_unchanged":
            moves = spec.filter_unchanged and any(each.mapping for each in spec.variants)
            return moves or not all(each.traits.interpolates for each in spec.variants)
        if field == "coords":
            return not spec.mapping
        is_usual = field in (*_ALWAYS_SHOWN, *_shown_parameters(base)) and field in of_base
        return is_usual or getattr(spec, field) != DEFAULTS[field]

    shown = sorted(filter(is_shown, spec.relevant_fields(scaled=False)), key=_place_in_summary)
    return ", ".join(f"{field}={literal(getattr(spec, field))}" for field in shown)


def _place_in_summary(field: str) -> int:
    """Put a kernel's parameters after it, and a mapping where the `coords` would be."""
    if field == "kernel" or any(field in traits.parameters for traits in KERNELS.values()):
        return 0
    return 1 if field in ("coords", "mapping") else 2
