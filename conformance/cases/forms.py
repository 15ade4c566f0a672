"""The arguments that a case's form stands for."""

from math import floor
from typing import Any

from msgspec.structs import replace

from ...backends.operators import FITS, GRIDS, INVALID, REFUSED
from ...reference import parse_layout
from .case import Case


def must_raise(case: Case) -> bool:
    return case.form in INVALID or refusal_of(case) is not None


def refusal_of(case: Case) -> str | None:
    """The name of the `refuses` table that spoils this call."""
    return case.form.removeprefix(f"{REFUSED}-") if case.form.startswith(f"{REFUSED}-") else None


def fitted(case: Case) -> Case:
    """The resize that fits the case's size, taken as a box."""
    choose = min if case.form == "not-larger" else max
    scale = choose(m / n for n, m in zip(case.source, case.size, strict=True))
    size = tuple(floor(round(n * scale, 9) + 0.5) for n in case.source)
    return replace(case, size=size, scale=(scale,) * len(size))


def _box(case: Case) -> tuple[int, ...]:
    """A box that `fitted` turns into this case: one axis decides, and the others are far from doing so."""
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


def theta_shape(case: Case) -> tuple[int, ...]:
    return case.batch, len(case.size), len(case.size) + 1


def _given_shape(case: Case) -> Any:
    shape = theta_shape(case) if case.operator in GRIDS else case.shape
    if case.form.startswith("symbolic"):
        letters = "N" if case.operator in GRIDS else filter(str.isupper, case.layout)
        names = [f"i{letter}".lower() if letter in "DHW" else letter.lower() for letter in letters]
        return (*names, *shape[len(names) :])
    by_form = {
        "unknown-shape": (None,) * len(shape),
        "unknown-rank": None,
        "wrong-rank": shape[1:],
        "not-a-tensor": "not a tensor",
    }
    return by_form.get(case.form, shape)


def question(case: Case) -> dict[str, Any]:
    """The keywords of an inference."""
    return {
        "shape": _given_shape(case),
        "size": given_size(case),
        "dtype": None if case.form == "unknown-dtype" else case.dtype,
        "layout": "OIHW" if case.form == "no-spatial-axes" else case.layout,
    } | ({"out_dtype": case.out_dtype} if case.out_dtype else {})
