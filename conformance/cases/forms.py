"""The arguments that a case's form stands for."""

from collections.abc import Sequence
from math import floor
from typing import Any

from msgspec.structs import replace

from ...backends.forms import FITS, INVALID, REFUSED, UNSUPPORTED
from ...backends.supports import Supports
from ...reference import parse_layout
from .case import Case


def must_raise(case: Case) -> bool:
    return case.form in INVALID or refusal_of(case) is not None


def refusal_of(case: Case) -> str | None:
    """Return the name of the `refuses` table whose arguments are added to this call."""
    return case.form.removeprefix(f"{REFUSED}-") if case.form.startswith(f"{REFUSED}-") else None


def valid_twin(case: Case, supports: Sequence[Supports]) -> Case | None:
    """For a call that must or may be refused, return the nearest one that must not be."""
    plain = replace(case, form="")
    if must_raise(case):
        return plain
    if case.form != UNSUPPORTED:
        return None
    twins = (
        replace(plain, dtype=table.dtypes[0], layout=layout)
        for table in supports
        for layout in table.layouts
        if case.fits_layout(layout)
    )
    return next((twin for twin in twins if twin.table_in(supports)), None)


def fitted(case: Case) -> Case:
    """Take the case's size as a box, and return the resize that fits it at the source's aspect ratio."""
    choose = min if case.form == "not-larger" else max
    scale = choose(m / n for n, m in zip(case.source, case.size, strict=True))
    size = tuple(floor(round(n * scale, 9) + 0.5) for n in case.source)
    return replace(case, size=size, scale=(scale,) * len(size))


def _box(case: Case) -> tuple[int, ...]:
    """Return a box that `fitted` turns into this case, in which one axis clearly decides the scale."""
    assert case.scale
    misfits = [abs(n * s - m) for n, s, m in zip(case.source, case.scale, case.size, strict=True)]
    box = [2 * m + 1 if case.form == "not-larger" else 1 for m in case.size]
    deciding = misfits.index(min(misfits))
    box[deciding] = case.size[deciding]
    return tuple(box)


def given_size(case: Case) -> Any:
    if not case.form:
        return case.size
    if case.form in FITS:
        return _box(case)
    *first, last = case.size
    names = tuple(f"o{name}" for name in parse_layout(case.layout).spatial_names.lower())
    by_form = {
        "scalar-size": last,
        "symbolic-size": names,
        "symbolic-scalar-size": names[0],
        "unknown-size": (None,) * len(names),
        "unknown-size-length": (...,),
        "zero-size": (*first, 0),
        "negative-size": (*first, -last),
        "fractional-size": (*first, last + 0.5),
        "long-size": (*case.size, last),
    }
    return by_form.get(case.form, case.size)
