"""The engine against the twin, on drawn shapes, strides, layouts, dtypes and Specs."""

from typing import get_args

import numpy as np
import pytest
from engine_checks import STORAGES, assert_matches_twin, assert_rounded_from, noise, stored
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from resizecheck.reference import DTYPES, Spec, Taps, apply_taps, output_size, parse_layout
from resizecheck.reference.spec import Coords, Edge, Kernel, NearestRounding, SizeRounding

pytestmark = pytest.mark.usefixtures("isa")
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)

LAYOUTS = (
    "W",
    "NCW",
    "NWC",
    "HW",
    "HWC",
    "CHW",
    "NHWC",
    "NCHW",
    "CHWN",
    "NCHW4c",
    "NHWCD4",
    "NDHWC",
    "NCDHW",
)
LONGEST = {1: 300, 2: 90, 3: 14}
PAD_MODES = {
    "clamp": "edge",
    "mirror": "reflect",
    "symmetric": "symmetric",
    "wrap": "wrap",
    "zero": "constant",
}


@st.composite
def specs(draw, rank):
    def one(options):
        return draw(st.sampled_from(options))

    spec = Spec(
        # The twin is slow with the B-spline's many taps, so only volumes, whose axes are short, get it.
        kernel=one([each for each in get_args(Kernel) if each != "bspline" or rank == 3]),
        cubic_a=one((-0.5, -0.75)),
        lobes=one((2, 3, 4)),
        sigma=one((0.5, 0.1, 1.2)),
        coords=one(get_args(Coords)),
        antialias=draw(st.booleans()),
        edge=one(get_args(Edge)),
        nearest_rounding=one(get_args(NearestRounding)),
        size_rounding=one(get_args(SizeRounding)),
        use_scale=draw(st.booleans()),
        filter_unchanged=draw(st.booleans()),
    )
    if not spec.crops:
        return spec
    roi = tuple(one((0, 0.2, 0.75, 1, 1.1, -0.1)) for _ in range(2 * rank))
    return spec.changed(roi=roi, extrapolation_value=one((0, 1)))


@st.composite
def arrays(draw, layout, longest):
    parsed = parse_layout(layout)
    channels = 1 if parsed.channel_axis is None else draw(st.sampled_from((1, 2, 3, 4, 5, 8, 17, 70)))
    channels = channels if parsed.block == 1 else parsed.block * min(channels, 3)
    batch = 1 if parsed.batch_axis is None else draw(st.integers(1, 3))
    shape = parsed.shape(batch, channels, [draw(st.integers(1, longest)) for _ in parsed.spatial])
    x = noise(shape, draw(st.sampled_from(DTYPES + ("uint8", "float32") * 2)), draw(st.integers(0, 9)))
    return stored(x, draw(st.sampled_from(STORAGES)), at_end=draw(st.booleans()))


@seeded
@given(st.data(), st.sampled_from(LAYOUTS), st.sampled_from((None,) * 12 + DTYPES), st.integers(1, 3))
def test_any_size(data, layout, out_dtype, threads):
    rank = len(parse_layout(layout).spatial)
    x = data.draw(arrays(layout, LONGEST[rank]))
    size = [data.draw(st.integers(1, LONGEST[rank])) for _ in range(rank)]
    assert_matches_twin(x, size, data.draw(specs(rank)), layout, out_dtype=out_dtype, threads=threads)


@settings(seeded, max_examples=60)
@given(st.data(), st.sampled_from(("W", "NCW", "HW", "HWC", "DHW")))
def test_any_scale_against_exact_sums(data, layout):
    axes = parse_layout(layout).spatial
    x, spec = data.draw(arrays(layout, 6)), data.draw(specs(len(axes)))
    scales = [data.draw(st.sampled_from((0.5, 1 / 3, 0.7, 1.05, 1.5, 2, 2.3))) for _ in axes]
    size = output_size(spec, [x.shape[axis] for axis in axes], scales)
    assume(min(size) > 0 and x.size < 400)
    assert_matches_twin(x, size, spec, layout, scales=scales, exact=True)


@seeded
@given(st.data(), st.sampled_from(("NCW", "HWC", "NDHWC")), st.integers(0, 2**16))
def test_any_table_on_any_axes(data, layout, seed):
    """Weights with zeros and no normalisation, and windows that jump about or start far outside."""
    x = data.draw(arrays(layout, 40 if len(layout) == 3 else 8))
    axes = data.draw(st.lists(st.integers(0, x.ndim - 1), min_size=1, max_size=3, unique=True))
    rng, tables, expected = np.random.default_rng(seed), [], x.astype(np.float64)
    for axis in axes:
        n, m, width = x.shape[axis], rng.integers(1, 40 if len(axes) < 3 else 9), rng.integers(1, 6)
        first = rng.integers(-2 * n - 3, 3 * n, m) if rng.random() < 0.5 else np.sort(rng.integers(-2, n, m))
        weights = rng.uniform(-1, 1, (m, width)) * (rng.random((m, width)) < 0.8) / width
        outside, mode = data.draw(st.sampled_from(list(PAD_MODES.items())))
        tables.append(Taps(n, first, weights, outside))
        padded = np.pad(np.eye(n), [(3 * n + 9,) * 2, (0, 0)], mode)
        matrix = np.einsum("ik,ikj->ij", weights, padded[first[:, None] + np.arange(width) + 3 * n + 9])
        expected = np.moveaxis(np.tensordot(matrix, expected, (1, axis)), 0, axis)
    result = apply_taps(x, axes, tables)
    assert result.dtype == np.float64
    assert result.shape == expected.shape
    assert_rounded_from(result, expected, np.abs(x.astype(np.float64)).max(), 2.0**-53)
