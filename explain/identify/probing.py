"""A backend's profile as a function of channels-last images."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from msgspec.structs import replace

from ...backends.arithmetic import DTYPES
from ...backends.supports import Supports
from ...conformance.cases.case import Case
from ...conformance.judge.sample import Array
from ...conformance.matrix.expansion import as_fixed_by
from ...reference import InputError, parse_layout
from ..probe import probes
from ..probe.prober import Prober
from .subject import Subject, View
from .survey import LADDER

# Each one costs the whole timeout.
MOST_HANGS = 2
# Where a function takes none of the probes, these are tried in the place of what it was declared to take.
_OTHER_LAYOUTS = ("HWC", "CHW", "NCHW", "NHWC", "HW")
_OTHER_DTYPES = ("uint8", "float32")
_FOR_FIXED_SIZES = [LADDER[at] for at in (0, 1, 2, 7, 8, 11)]


class CannotProbe(InputError):
    """The function gives no result for the probes, so nothing can be said of its Spec."""


def subject_of(prober: Prober) -> tuple[Subject, list[View]]:
    """Find a dtype, layout and channel count on which it gives an output, and call it in that form.

    If its sizes are fixed, also return some at which it can be called.
    """
    name, supports = prober.profile.name, prober.profile.supports
    if supports and not any(set(table.dtypes) & set(DTYPES) for table in supports):
        raise CannotProbe(f"{name} takes only bfloat16, and the probes are of NumPy's dtypes.")
    if not (found := _working_form(prober)):
        raise CannotProbe(_why_no_output(prober))
    form, table = found
    layout = parse_layout(form.layout)

    def resize(image: Array, size: tuple[int, ...]) -> Array | None:
        case = replace(form, source=image.shape[:-1], size=size, channels=image.shape[-1])
        case = replace(case, scale=table.fixed_scale or None)
        hangs = sum(fault.kind == "hang" for fault in subject.faults.values())
        if hangs >= MOST_HANGS or not (
            prober.budget.has_calls and case.fits_layout(case.layout) and prober.takes(case)
        ):
            return None
        if sample := prober.sample(case, layout.pack(image[None].repeat(case.batch, 0))):
            return np.asarray(layout.unpack(sample.output)[0])
        if (
            case.channels == form.channels
            and (fault := prober.last_call_fault)
            and fault.kind != "not-implemented"
        ):
            subject.faults[View(case.source, size, (), case.scale)] = fault
        return None

    subject = Subject(resize, form)
    return subject, _fixed_views(prober, form, table) if table.fixes_lengths else []


def _forms(table: Supports) -> Iterator[Case]:
    """Yield the forms to try. Two axes are preferred, and three channels, which can show their order."""
    layout = min(
        map(parse_layout, table.layouts),
        key=lambda each: (abs(len(each.spatial) - 2), each.channel_axis is None),
    )
    counts = [1] if layout.channel_axis is None else [count * layout.block for count in (3, 1, 4, 2)]
    for dtype, channels in product(
        [each for each in table.dtypes if each in DTYPES][:1], [*counts, *table.channels]
    ):
        form = Case("probe", dtype, layout.name, (), (), channels=channels, batch=table.fixed_batch or 1)
        yield replace(form, out_dtype=table.fixed_out_dtype)


def _case(prober: Prober, form: Case, table: Supports, geometry: probes.Geometry) -> Case:
    return as_fixed_by(next(probes.cases_for(geometry, form)), table, prober.profile.spec)


def _fixed_views(prober: Prober, form: Case, table: Supports) -> list[View]:
    """Keep the ratios of the usual probes, as far as a fixed size or input allows."""
    views = []
    for geometry in _FOR_FIXED_SIZES:
        case = next(probes.cases_for(geometry, form))
        ratios = np.divide(case.source, case.size)
        if table.fixed_size:
            case = replace(case, source=tuple(np.ceil(ratios * table.fixed_size).astype(int).tolist()))
        elif table.fixed_input:
            lengths = [fixed or n for fixed, n in zip(table.fixed_input, case.source, strict=True)]
            case = replace(case, size=tuple(np.ceil(lengths / ratios).astype(int).tolist()))
        case = as_fixed_by(case, table, prober.profile.spec)
        views.append(View(case.source, case.size, (), case.scale))
    return list(dict.fromkeys(views))


def _working_form(prober: Prober) -> tuple[Case, Supports] | None:
    """Try each form on a size that grows, and then on one that shrinks. Free sizes are preferred."""
    tables = sorted(prober.profile.supports, key=lambda table: table.fixes_lengths)
    forms = [(form, table) for table in tables for form in _forms(table)]
    for geometry, (form, table) in product(probes.PLAIN[2:4], forms):
        case = _case(prober, form, table, geometry)
        if prober.takes(case) and prober.sample(case, probes.noise(case, np.random.default_rng(0))):
            return form, table
        if prober.last_call_fault and prober.last_call_fault.kind == "hang":
            break
    return None


def _why_no_output(prober: Prober) -> str:
    """Give the last call's fault. Other options are advised only if it has been seen to work with them."""
    name, fault = prober.profile.name, prober.last_call_fault
    if not fault:
        return f"{name} supports none of the probes. Use --input and --output."
    advice = ""
    if fault.kind != "hang" and not prober.backend.is_builtin:
        for layout, dtype in product(_OTHER_LAYOUTS, _OTHER_DTYPES):
            table = replace(prober.profile.supports[0], layouts=(layout,), dtypes=(dtype,))
            other = Prober(prober.executor, prober.backend, replace(prober.profile, supports=(table,)))
            case = _case(other, next(_forms(table)), table, probes.PLAIN[2])
            if other.takes(case) and other.sample(case, probes.noise(case, np.random.default_rng(0))):
                advice = f" It gives one with --layout {layout} --dtype {dtype}."
                break
            if other.last_call_fault and other.last_call_fault.kind in ("crash", "hang"):
                break
    return f"{name} gave no usable output.{advice}\n{fault.message}"
