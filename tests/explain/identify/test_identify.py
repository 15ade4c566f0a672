from dataclasses import replace
from pathlib import Path

import black_boxes
import numpy as np
import pytest
import resizecheck
from PIL import Image
from resizecheck import Spec
from resizecheck.backends import catalog
from resizecheck.backends.declaration import Declaration
from resizecheck.backends.supports import Supports
from resizecheck.conformance.run.executor import WorkerExecutor
from resizecheck.explain.identify.identification import identify, identify_pair
from resizecheck.explain.probe import images
from resizecheck.explain.probe.prober import Prober

LIBRARIES = ["opencv", "pillow", "torch"]


def identify_box(dtype, **args):
    declaration = Declaration(
        function="black_boxes.py:resize",
        spec={"kernel": "linear"},
        args=args,
        supports=(Supports(dtypes=(dtype,)),),
    )
    backend = catalog.build("box", declaration, Path(__file__).parent)
    with WorkerExecutor() as executor:
        return identify(Prober(executor, backend, backend.profiles[0]))


def is_right(identity, fields, dtype):
    """Another Spec is right too if it gives the same results, as clamp and symmetric do for linear."""
    expected, found = Spec(**fields), identity.spec
    if found is None or abs(found.cubic_a - expected.cubic_a) > (0.01 if dtype == "uint8" else 1e-4):
        return False
    found, x = replace(found, cubic_a=expected.cubic_a), np.random.default_rng(0).random((12, 16))
    sizes = [(5, 7), (29, 37), (6, 8), (3, 4), (24, 32), (23, 31), (1, 6), (12, 9)]
    return all(
        np.allclose(*(resizecheck.oracle(x, size, spec=each) for each in (expected, found))) for size in sizes
    )


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_built_in_profile_is_identified(library):
    backend = catalog.builtin(library)
    with WorkerExecutor() as executor:
        found = {each.name: identify(Prober(executor, backend, each)) for each in backend.profiles}
    assert [name for name, identity in found.items() if name not in identity.profiles] == []


def sweep(dtype, seeds):
    specs = [black_boxes.random_spec(np.random.default_rng(seed)) for seed in seeds]
    found = [(fields, identify_box(dtype, **fields)) for fields in specs]
    return [(fields, identity) for fields, identity in found if not is_right(identity, fields, dtype)]


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_random_specs_are_identified(dtype):
    assert sweep(dtype, range(4)) == []


@pytest.mark.full
@pytest.mark.parametrize(("dtype", "most_missed"), [("uint8", 5), ("float32", 1)])
def test_a_hundred_random_specs(dtype, most_missed):
    missed = sweep(dtype, range(100, 200))
    print(dtype, "missed", [(fields, identity.verdict, identity.spec) for fields, identity in missed])
    assert len(missed) <= most_missed
    assert [fields for fields, identity in missed if identity.verdict == "identified"] == []


@pytest.mark.parametrize("kernel", ["blackman", "hann", "spline"])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_a_kernel_outside_the_vocabulary_fits_nothing(kernel, dtype):
    identity = identify_box(dtype, kernel=kernel, coords="half_pixel", antialias=True)
    assert (identity.verdict, identity.spec, identity.profiles) == ("unknown", None, [])
    assert identity.nearest.antialias


@pytest.mark.parametrize(
    ("args", "rounding", "expected"),
    [
        ({"rounding": "floor"}, "down", {"rounding": "down", "intermediate": "none"}),
        ({"rounding": "half_up", "first": 1}, "half-up", {"intermediate": "width-first"}),
        ({"first": 0, "bits": 10}, "half-even", {"intermediate": "height-first", "weight_bits": 10}),
    ],
)
def test_integer_arithmetic_is_recovered(args, rounding, expected):
    identity = identify_box(
        "uint8", kernel="cubic", cubic_a=-0.5, coords="half_pixel", edge="renormalize", **args
    )
    assert identity.model.rounding == rounding
    assert {key: getattr(identity.arithmetic["uint8"], key) for key in expected} == expected


def test_one_saved_pair_is_enough():
    photo = images.generated()["photo-like"]
    identity = identify_pair(
        "pair", photo, np.asarray(Image.fromarray(photo).resize((203, 151), Image.LANCZOS))
    )
    assert identity.profiles == ["jax.lanczos3", "pillow.lanczos", "tensorflow.lanczos3", "torch.lanczos"]


def test_a_pair_that_only_enlarges_cannot_show_antialiasing():
    photo = images.generated(40, 50)["photo-like"]
    identity = identify_pair(
        "pair", photo, np.asarray(Image.fromarray(photo).resize((83, 71), Image.BILINEAR))
    )
    assert identity.verdict == "ambiguous"
    assert {each.antialias for each in [identity.spec, *identity.alternatives]} == {False, True}
