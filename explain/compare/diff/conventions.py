"""How two Specs differ at one size: in which fields, or only at ties."""

from contextlib import suppress
from functools import lru_cache

import numpy as np

from ....conformance.judge.sample import Array, Flags
from ....reference import AxisMap, InputError, Spec, Taps, apply_taps, axis_maps, build_taps
from ... import specs
from ...identify.subject import View

# Moving each coordinate by this share breaks every tie, and nothing else.
NUDGE = 1e-12
# A box's rounding moves a result by less than so many levels, and a tie seldom does.
MORE_THAN_ROUNDING = 1.5
# These act on values, so tap tables cannot show whether they matter.
_OF_VALUES = ("premultiply_alpha", "transfer", "bit_depth", "border_value", "extrapolation_value")


def _signature(taps: Taps) -> Array:
    """Apply a table to noise. Rows that give the same values have the same weights."""
    return apply_taps(np.random.default_rng(0).random((taps.source, 2)), (0,), [taps])


def _differing(a: Taps, b: Taps) -> Flags:
    return np.asarray(np.abs(_signature(a) - _signature(b)).max(axis=1) > 1e-7)


def _maps(spec: Spec, view: View) -> tuple[AxisMap, ...]:
    return axis_maps(spec, view.source, view.size)


@lru_cache(maxsize=256)
def _ties(spec: Spec, view: View) -> list[Flags]:
    """Flag the outputs of each axis whose weights jump when their coordinate is nudged."""
    maps = _maps(spec, view)
    return [_differing(build_taps(spec, each, -NUDGE), build_taps(spec, each, NUDGE)) for each in maps]


def tied_lines(spec: Spec, view: View) -> tuple[int, ...]:
    return tuple(int(flags.sum()) for flags in _ties(spec, view))


def differ_at_ties(a: Spec, b: Spec, view: View, largest: float) -> bool:
    """Whether two results, each right and `largest` levels apart, can differ only where a tie lies."""
    if not all(any(each.traits.equal_weights for each in spec.variants) for spec in (a, b)):
        return False
    if not (a.traits.copies and b.traits.copies) and largest <= MORE_THAN_ROUNDING:
        return False
    return _agree_but_at_ties(a, b, view)


@lru_cache(maxsize=4096)
def _agree_but_at_ties(a: Spec, b: Spec, view: View) -> bool:
    ties = _ties(a, view)
    if not any(flags.any() for flags in ties) or any(field in _OF_VALUES for field in specs.changes(a, b)):
        return False
    for ours, theirs, tied in zip(_maps(a, view), _maps(b, view), ties, strict=True):
        own, other = build_taps(a, ours), build_taps(b, theirs)
        # At a tie, the other must take one of the two ways that it can go.
        below, above = (_differing(build_taps(a, ours, shift), other) for shift in (-NUDGE, NUDGE))
        if (_differing(own, other) & (~tied | (below & above))).any():
            return False
    return True


def as_they_apply(ours: Spec, theirs: Spec, view: View) -> tuple[Spec, Spec]:
    """Apply the rules that hold at this size, and take out of ours each difference that has no effect."""
    ours, theirs = _resolved(ours, view), _resolved(theirs, view)
    for field in specs.changes(theirs, ours):
        with suppress(InputError):
            other = ours.changed(**{field: getattr(theirs, field)})
            is_of_values = field in _OF_VALUES or other.has_border != ours.has_border
            if not is_of_values and _have_same_tables(ours, other, view):
                ours = other
    return ours.canonical(scaled=False), theirs


def _resolved(spec: Spec, view: View) -> Spec:
    """Return a Spec without rules, if one serves both axes."""
    variants = dict.fromkeys(spec.on(each) for each in _maps(spec, view))
    same = (each for each in variants if _have_same_tables(spec, each, view))
    return next(same, spec).canonical(scaled=False)


def _have_same_tables(a: Spec, b: Spec, view: View) -> bool:
    pairs = zip(_maps(a, view), _maps(b, view), strict=True)
    return not any(_differing(build_taps(a, ours), build_taps(b, theirs)).any() for ours, theirs in pairs)
