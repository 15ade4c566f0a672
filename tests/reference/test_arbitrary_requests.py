"""Arbitrary requests, sound or not, get only right results or clear errors."""

import random
from typing import get_args

import numpy as np
import pytest
from engine_checks import assert_matches_twin, guarded, noise
from resizecheck.reference import DTYPES, InputError, Spec, infer, parse_layout, resize
from resizecheck.reference.spec import Coords, Edge, Kernel, NearestRounding

pytestmark = pytest.mark.usefixtures("isa")

REQUESTS = 150
LONGEST = {1: 400, 2: 100, 3: 18}
MISTAKES = {
    "size": [0, -3, 2.0, "h", None, (), (3, 3, 3, 3), 2**40, [None]],
    "scale": [2, 0, float("nan"), "2"],
    "layout": ["OIHW", "", "NC", "NCDHW4c", "W", 7],
    "out_dtype": ["uint32", "complex64", "no such"],
    "threads": [0, -1, 1.0, None],
    "spec": [None, "linear", Spec(coords="tf_crop_and_resize", roi=(0, 1))],
}


def draw_layout(rng):
    letters = [*"DHW"[rng.choice((0, 1, 1, 1, 2)) :], *rng.choice(("", "C", "C", "NC", "N"))]
    rng.shuffle(letters)
    return parse_layout("".join(letters) + ("4c" if "C" in letters and rng.random() < 0.15 else ""))


def draw_array(rng, layout, longest):
    """Each axis has its own place in memory, gap and direction, or no stride at all."""
    channels = 1 if layout.channel_axis is None else rng.choice((1, 2, 3, 4, 5, 17, 33)) * layout.block
    batch = 1 if layout.batch_axis is None else rng.randint(1, 2)
    shape = layout.shape(batch, channels, [rng.randint(1, longest) for _ in layout.spatial])
    dtype = np.dtype(rng.choice(DTYPES + ("uint8", "uint16", "float32") * 3))
    wild = rng.choice((0, 0, 0.2, 0.6))  # the chance of each oddity
    order = list(range(len(shape)))
    if rng.random() < wild:
        rng.shuffle(order)
    strides, step = [0] * len(shape), dtype.itemsize
    for axis in reversed(order):
        if rng.random() >= wild / 3:
            step += rng.choice((1, 3, step)) if rng.random() < wild else 0
            strides[axis] = -step if rng.random() < wild else step
            step *= shape[axis]
    reaches = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
    memory = guarded((sum(map(abs, reaches)) + dtype.itemsize,), np.uint8, rng.random() < 0.5)
    stored_dtype = dtype.newbyteorder() if rng.random() < wild else dtype
    x = np.ndarray(shape, stored_dtype, memory, -sum(min(reach, 0) for reach in reaches), strides)
    x[...] = noise(shape, dtype, rng.randrange(100))
    return x


def draw_spec(rng, rank):
    # The twin is slow with the B-spline's many taps, so only volumes, whose axes are short, get it.
    kernels = [each for each in get_args(Kernel) if each != "bspline" or rank == 3]
    spec = Spec(
        kernel=rng.choice(kernels + ["linear"] * 3),
        cubic_a=rng.uniform(-1, 0),
        lobes=rng.randint(1, 4),
        sigma=rng.randint(1, 12) / 10,
        coords=rng.choice(get_args(Coords)),
        antialias=rng.random() < 0.4,
        edge=rng.choice(get_args(Edge)),
        nearest_rounding=rng.choice(get_args(NearestRounding)),
        filter_unchanged=rng.random() < 0.5,
    )
    roi = tuple(rng.randint(-2, 12) / 10 for _ in range(2 * rank))
    return spec.changed(roi=roi) if spec.crops else spec


def outcome(function, *arguments, **keywords):
    try:
        result = function(*arguments, **keywords)
    except (InputError, TypeError) as error:
        return type(error), str(error)
    return result.shape, result.dtype


def test_sound_requests_match_the_twin():
    rng = random.Random(0)
    for _ in range(REQUESTS):
        layout = draw_layout(rng)
        rank = len(layout.spatial)
        x, spec = draw_array(rng, layout, LONGEST[rank]), draw_spec(rng, rank)
        size = [rng.randint(1, LONGEST[rank]) for _ in range(rank)]
        out_dtype, threads = rng.choice((None,) * 30 + DTYPES), rng.randint(1, 3)
        try:
            assert_matches_twin(x, size, spec, layout.name, out_dtype=out_dtype, threads=threads)
        except AssertionError as error:
            error.add_note(f"{layout} {x.dtype.str} {x.shape} {x.strides} to {size} {out_dtype}, {spec}")
            raise


def test_mistaken_requests_are_refused_or_mean_what_infer_says():
    rng = random.Random(0)
    for _ in range(REQUESTS):
        layout = draw_layout(rng)
        x, name = draw_array(rng, layout, 5), rng.choice(list(MISTAKES))
        request = {"size": 3, "spec": Spec(), "layout": layout.name, name: rng.choice(MISTAKES[name])}
        first, second = outcome(resize, x, **request)
        if isinstance(first, type):
            assert name in second or any(word in second for word in ("axis", "axes", "roi", "type")), second
        else:
            assert (first, second) == outcome(infer, x, **request)
