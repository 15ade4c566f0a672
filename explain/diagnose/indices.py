"""Places in an output. Diagnosis counts them as (batch item, *spatial, channel), whatever the layout."""

from ...conformance.cases.case import Case
from ...conformance.judge.finding import Finding
from ...reference import parse_layout

Index = tuple[int, ...]


def axis_names(case: Case) -> str:
    """Return a letter for each axis of a place, such as "NHWC"."""
    return f"N{parse_layout(case.layout).spatial_names}C"


def output_shape(case: Case) -> tuple[int, ...]:
    return case.batch, *case.size, case.channels


def worst_place(case: Case, finding: Finding) -> Index | None:
    """Return the place of a finding's worst value, if it names one."""
    layout, index = parse_layout(case.layout), finding.index
    gap = abs(float(finding.got or 0) - float(finding.expected or 0))
    if len(index) != layout.rank or gap <= finding.bound:
        return None
    channel = sum(
        index[axis] * step for axis, step in zip(layout.channel_axes, (layout.block, 1), strict=False)
    )
    batch = 0 if layout.batch_axis is None else index[layout.batch_axis]
    return batch, *(index[axis] for axis in layout.spatial), channel
