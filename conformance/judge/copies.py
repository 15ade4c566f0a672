"""What a resize that only copies values should give. It is gathered in its own dtype, and so is exact."""

from collections.abc import Sequence

import numpy as np

from ...backends.arithmetic import Arithmetic
from ...reference import nearest_indices
from .sample import Array, Flags, ResizeSample, along
from .stages import stages_of
from .tolerance.ties import Cells, per_position, settle, tie_options


def copies_values(sample: ResizeSample) -> bool:
    spec = sample.spec
    if spec.by_ratio and not (spec.has_alpha or spec.has_transfer):
        return sample.source.dtype == sample.output.dtype and all(
            spec.on(m).traits.copies for m in sample.maps
        )
    return spec.traits.copies and sample.source.dtype == sample.output.dtype


def same_values(got: Array, expected: Array) -> Flags:
    """Flag the equal values, counting NaN as equal to NaN."""
    flags: Flags = got == expected
    return flags | (np.isnan(got) & np.isnan(expected)) if got.dtype.kind == "f" else flags


def exact_copies(sample: ResizeSample) -> Array:
    """Return what nearest gives by the Spec's own rule for ties."""
    if sample.tables or not sample.spec.is_plain:
        return gathered(sample, [taps.first for taps in sample.exact_taps()])
    return gathered(sample, [nearest_indices(sample.spec, each) for each in sample.maps])


def closest_copies(sample: ResizeSample, allowed: Sequence[Arithmetic]) -> Array:
    """Return what nearest gives with the ties that best suit the output."""
    options = tie_options(sample, allowed)
    if not options:
        return exact_copies(sample)

    def copied(cells: list[Cells]) -> Array:
        return gathered(sample, [start for start, _ in cells])

    cells, _ = settle(options, lambda cells: per_position(sample, same_values(sample.output, copied(cells))))
    return copied(cells)


def gathered(sample: ResizeSample, indices: Sequence[Array]) -> Array:
    """Return the source's values at these indices of each spatial axis. Beyond its ends lies the border."""
    image = sample.source
    # Shrinking axes go first, so that no intermediate outgrows both the source and the output.
    for axis, chosen in sorted(
        zip(sample.layout.spatial, indices, strict=True),
        key=lambda pair: len(pair[1]) > image.shape[pair[0]],
    ):
        image = image.take(chosen, axis, mode="clip")
    if not sample.spec.is_plain and sample.spec.has_border:
        for axis, chosen, each in zip(sample.layout.spatial, indices, sample.maps, strict=True):
            image[along(axis, (chosen < 0) | (chosen >= each.source))] = sample.stored(
                sample.spec.border_value
            )
    for stage in stages_of(sample.spec):
        stage.after(sample, image, None, np.asarray)
    return image
