"""`identify` names the Spec of a function, or says what it measured."""

from dataclasses import replace

import black_boxes
import functions
import numpy as np
import pytest
import resizecheck
import spec_sweep
from PIL import Image
from resizecheck import Spec
from resizecheck.backends import catalog
from resizecheck.conformance.run.executor import WorkerExecutor
from resizecheck.explain.identify.identification import identify, identify_function, identify_views
from resizecheck.explain.identify.identity import Place
from resizecheck.explain.identify.subject import View
from resizecheck.explain.identify.tone import Tone
from resizecheck.explain.probe.prober import Prober
from resizecheck.reports.compare import identity_text

full = pytest.mark.full
PILLOW = {"kernel": "cubic", "antialias": True, "edge": "renormalize"}


def identify_box(dtype, **args):
    return identify_function("box", lambda image, size: black_boxes.resize(image, size, **args), dtype, 1)


def identify_named(name, dtype="uint8"):
    return identify_function(name, getattr(functions, name), dtype)


def meaning(identity):
    return identity.spec.canonical(keeps_an_axis=False)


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


def unlisted(library, names=None):
    backend = catalog.builtin(library)
    profiles = [each for each in backend.profiles if not names or each.name in names]
    with WorkerExecutor() as executor:
        return [
            each.name
            for each in profiles
            if each.name not in identify(Prober(executor, backend, each)).profiles
        ]


def test_built_in_profiles_are_identified():
    assert unlisted("opencv", ["opencv.nearest", "opencv.area"]) == []


def test_a_function_that_declines_most_sizes_is_confirmed_on_those_that_it_takes():
    assert unlisted("pillow", ["pillow.thumbnail"]) == []


@full
@pytest.mark.parametrize("library", ["opencv", "pillow", "torch"])
def test_every_built_in_profile_is_identified(library):
    assert unlisted(library) == []


def sweep(dtype, seeds):
    specs = [black_boxes.random_spec(np.random.default_rng(seed)) for seed in seeds]
    found = [(fields, identify_box(dtype, **fields)) for fields in specs]
    return [(fields, identity) for fields, identity in found if not is_right(identity, fields, dtype)]


@pytest.mark.parametrize(("dtype", "seed"), [("uint8", 0), ("float32", 1)])
def test_a_resizer_that_shares_no_code_with_the_engine_is_identified(dtype, seed):
    assert sweep(dtype, [seed]) == []


@full
@pytest.mark.parametrize(("dtype", "most_missed"), [("uint8", 5), ("float32", 1)])
def test_a_hundred_such_resizers(dtype, most_missed):
    missed = sweep(dtype, range(100, 200))
    print(dtype, "missed", [(fields, identity.verdict, identity.spec) for fields, identity in missed])
    assert len(missed) <= most_missed
    # A miss is not wrong if it says that the true Spec differs only within rounding.
    confident = [(fields, identity) for fields, identity in missed if identity.verdict == "identified"]
    assert [fields for fields, each in confident if Spec(**fields) not in each.within_rounding] == []


@full
def test_a_hundred_specs_of_the_whole_vocabulary():
    words = [spec_sweep.outcome(seed, spec_sweep.dtype_for(seed))[0] for seed in range(100)]
    assert words.count("right") >= 95
    assert "wrong" not in words


@pytest.mark.parametrize(
    ("name", "dtype", "fields"),
    [
        ("inner_box", "uint8", PILLOW | {"window": (0.2, 0.125, 0.95, 0.9)}),
        ("reduced_first", "uint8", PILLOW | {"kernel": "lanczos", "reducing_gap": 2.5}),
        (
            "by_direction",
            "uint8",
            {
                "kernel": "area",
                "by_ratio": {"when": "enlarging", "scope": "any", "kernel": "cubic", "cubic_a": -0.75},
            },
        ),
        ("remapped", "uint8", {"mapping": (0, -1, 0, -0.25), "edge": "constant", "border_value": 114}),
        ("blurred_first", "float32", {"edge": "mirror", "blur": 0.5}),
        ("ten_bits", "uint16", {"kernel": "cubic", "cubic_a": -0.75, "bit_depth": 10}),
        ("in_light", "uint8", {"transfer": "srgb"}),
    ],
)
def test_each_rare_field_is_found_in_a_real_library(name, dtype, fields):
    identity = identify_named(name, dtype)
    assert (identity.verdict, meaning(identity), identity.tone) == ("identified", Spec(**fields), None)


@pytest.mark.parametrize(
    ("name", "dtype", "tone"),
    [
        ("reversed_and_scaled", "float32", Tone((2, 1, 0), (2, 2, 2), (-1, -1, -1))),
        ("never_encoded", "uint8", Tone(curve="srgb-to-linear")),
    ],
)
def test_what_is_done_to_values_besides_is_stated_apart(name, dtype, tone):
    identity = identify_named(name, dtype)
    assert (meaning(identity), identity.tone) == (Spec(), tone)


def test_a_defect_at_some_sizes_leaves_the_spec_and_is_placed():
    def resize(image, size):
        result = functions.opencv(image, size)
        result[-1] *= size[0] % 7 != 2
        return result

    identity = identify_function("f", resize)
    assert (identity.verdict, meaning(identity)) == ("partly", Spec())
    assert {case.size[0] % 7 for case in identity.exceptions.cases} == {2}
    rows = identity.exceptions.cases[-1].size[0]
    assert identity.exceptions.places[-1] == Place("height", rows - 1, rows - 1, rows)


def test_a_function_that_wraps_is_never_called_identified():
    identity = identify_named("wrapping")
    assert (identity.verdict, meaning(identity)) == ("partly", Spec(kernel="cubic", cubic_a=-0.75))
    assert identity.exceptions.pass_when_calm


@pytest.mark.parametrize(
    ("kernel", "dtype"),
    [
        ("blackman", "uint8"),
        *(
            pytest.param(*each, marks=full)
            for each in [("blackman", "float32"), ("hann", "uint8"), ("hann", "float32")]
        ),
    ],
)
def test_a_kernel_outside_the_vocabulary_fits_nothing(kernel, dtype):
    identity = identify_box(dtype, kernel=kernel, coords="half_pixel", antialias=True)
    assert (identity.verdict, identity.spec, identity.profiles) == ("unknown", None, [])
    assert identity.measurements.axes[0].coords == "half_pixel"


def test_a_letterbox_gets_measurements_and_no_nearest():
    identity = identify_named("letterbox")
    assert (identity.spec, identity.nearest) == (None, None)
    width = identity.measurements.axes[0]
    filled = width.size - sum(width.blank)
    assert width.step == pytest.approx(width.source / filled, abs=0.01)
    assert "The source does not reach the first" in identity_text.text(identity)


@full
def test_a_median_is_not_linear():
    assert identify_named("median").measurements.values.nonlinearity > 0.1


def test_a_random_function_is_called_random():
    identity = identify_named("sometimes_flipped")
    assert (identity.verdict, identity.spec, identity.nearest) == ("random", None, None)


@pytest.mark.parametrize("calls", [0, 30])
def test_it_keeps_to_its_budget_and_confirms_nothing_unchecked(calls):
    made = []
    identity = identify_function("f", lambda *call: made.append(1) or functions.opencv(*call), calls=calls)
    assert (len(made), identity.spec) == (calls, None)


def test_a_part_of_the_result_is_enough():
    def cropped(image):
        return functions.pillow(image, (64, 85), Image.BICUBIC)[4:60, 14:70]

    views = [View(source, (64, 85), (4, 14)) for source in [(150, 199), (75, 101), (21, 29)]]
    assert identify_views("f", cropped, views).spec == Spec(**PILLOW)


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
