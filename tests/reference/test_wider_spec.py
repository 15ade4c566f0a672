"""Mappings, windows, rules, prefilters and borders: against the twin, as data, and when they are mistaken."""

import pickle
import random
import tomllib
from dataclasses import asdict

import fraction_twin
import msgspec
import numpy as np
import pytest
from random_specs import draw_spec
from resizecheck.backends.typed_files import convert
from resizecheck.reference import (
    InputError,
    Rule,
    Spec,
    apply_taps,
    axis_maps,
    build_taps,
    oracle,
    output_size,
    reach,
    resize,
    step_taps,
)
from resizecheck.reference.spec import CROP

X = np.random.default_rng(0).random((24, 32))


@pytest.mark.parametrize("seeds", [range(200), pytest.param(range(200, 3000), marks=pytest.mark.full)])
def test_random_specs_match_the_twin(seeds):
    for seed in seeds:
        rng = random.Random(seed)
        rank = rng.choice([1, 2, 2, 2, 3])
        spec, source = draw_spec(rng, rank), rng.choices([1, 2, 3, 6, 12, 17], k=rank)
        size, scales = rng.choices([1, 2, 3, 6, 9], k=rank), None
        if rng.random() < 0.3:
            scales = [rng.choice([0.35, 0.5, 1.05, 1.5]) if n > 2 else 1.5 for n in source]
            size = output_size(spec, source, scales)
        x = np.random.default_rng(seed).uniform(0.5, 1, (1, *source, 2))
        ours = oracle(x, None if scales else size, scale=scales, spec=spec, layout=f"N{'DHW'[-rank:]}C")
        exact = fraction_twin.resize(x, size, spec, scales, exact=False)
        np.testing.assert_allclose(ours, exact, atol=1e-10, err_msg=f"{source} to {size} {scales}, {spec}")


def test_the_steps_in_turn_give_the_folded_table_and_stay_within_its_reach():
    rng = random.Random(1)
    for _ in range(200):
        spec, n = draw_spec(rng, 1), rng.randint(1, 60)
        (axis_map,) = axis_maps(spec, [n], [rng.randint(1, 12)])
        stepped, table = np.eye(n), build_taps(spec, axis_map)
        for taps in filter(None, step_taps(spec, axis_map)):
            stepped = apply_taps(stepped, [0], [taps])
        np.testing.assert_allclose(apply_taps(np.eye(n), [0], [table]), stepped, atol=1e-13)
        limit = reach(spec, axis_map)
        for i, row in enumerate(stepped):
            centre = (axis_map.slope * i + axis_map.offset) / axis_map.denominator
            if limit <= centre <= n - 1 - limit and not spec.window:
                assert np.abs(np.flatnonzero(row) - centre).max() <= limit + 1e-9, spec


def test_a_spec_survives_every_way_of_storing_it():
    rng = random.Random(2)
    for spec in (draw_spec(rng) for _ in range(100)):
        assert msgspec.json.decode(msgspec.json.encode(spec), type=Spec) == spec
        assert convert(asdict(spec), Spec, "test") == convert(spec.as_dict(), Spec, "test") == spec
        assert Spec(**asdict(spec)) == eval(repr(spec)) == spec
        assert len({spec, pickle.loads(pickle.dumps(spec))}) == 1


def test_a_spec_is_read_as_people_type_it():
    typed = """
        Kernel = "Area"
        bit-depth = "10"
        window = []
        by_ratio = { when = " Ratio<1", scope = "ANY", kernel = "area-linear", mapping = [0, -1, 0, 0] }
    """
    rule = Rule("enlarging", "any", kernel="area_linear", mapping=(0, -1, 0, 0))
    assert convert(tomllib.loads(typed), Spec, "test") == Spec(kernel="area", bit_depth=10, by_ratio=(rule,))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"mapping": (0, 0, 0)}, "four numbers"),
        ({"mapping": "half_pixel"}, "list of numbers"),
        ({"mapping": (0, 0, 0, float("nan"))}, "must lie between"),
        ({"mapping": (0, 0, 0, 0), "coords": "asymmetric"}, "only one of them"),
        ({"mapping": (0,) * 12, "window": (0, 0, 1, 1)}, "same number of spatial axes"),
        ({"window": (0, 0.5, 0, 1)}, "each past its start"),
        ({"window": (0, 0, 1, 1), "coords": CROP}, "from roi"),
        ({"degree": 6}, "between 2 and 5"),
        ({"bit_depth": 10.5}, "whole number"),
        ({"reducing_gap": 0.5}, "or be 0"),
        ({"blur": -1}, "must lie between"),
        ({"blur": 1, "edge": "constant", "blur_edge": "wrap"}, "Leave blur_edge out"),
        ({"border_value": float("inf")}, "must be finite"),
        ({"transfer": "sRGB2"}, 'Did you mean "srgb"'),
        ({"by_ratio": "linear"}, "lists rules"),
        ({"by_ratio": {"when": "enlarging"}}, "changes no field"),
        ({"by_ratio": {"kernal": "linear"}}, 'Did you mean "kernel"'),
        ({"by_ratio": {"kernel": "liner"}}, 'Did you mean "linear"'),
        ({"by_ratio": {"kernel": "box", "scope": "both"}}, "unknown scope"),
        ({"by_ratio": {"coords": CROP}}, "cannot change coords"),
        ({"by_ratio": [{"lobes": 2}] * 9}, "past the limit of 8"),
        ({"by_ratio": {"when": "ratio < 1" + " + 1" * 99, "lobes": 2}}, "past the limit of 200"),
        *(
            ({"by_ratio": {"when": when, "lobes": 2}}, "is not a condition")
            for when in ("growing", "ratio = 2", "2", "", "ratio < 2**2", "abs(ratio) < 1", "n < m", 0.5)
        ),
    ],
    ids=str,
)
def test_a_mistaken_field_is_refused(fields, message):
    with pytest.raises(InputError, match=message):
        Spec(**fields)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"window": (1, 2, 3)}, "window needs 4 numbers"),
        ({"window": 3}, "window needs 4 numbers"),
        ({"window": "1234"}, "window needs 4 numbers"),
        ({"window": (0, 8, 0, 9)}, r"past its start, not \(0.0, 8.0, 0.0, 9.0\)"),
        ({"spec": Spec(window=(0, 0.5))}, "window has 2 values, but 2 spatial axes need 4"),
        ({"spec": Spec(mapping=(0,) * 12)}, "mapping has 12 values, but 2 spatial axes need 8"),
        ({"spec": Spec(by_ratio={"when": "1 / (target - 4) > 0", "lobes": 2})}, "divides by zero"),
        ({"spec": Spec(mapping=(0, 0, -4 + 1e-15, 0))}, "divides by nearly nothing"),
        ({"spec": Spec(blur=64, blur_cutoff=64, window=(0, 0, 1000, 1000))}, "past the limit"),
    ],
)
def test_a_mistaken_request_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        resize(**{"x": X, "size": (4, 4), "spec": Spec()} | changes)


def test_a_window_of_whole_pixels_is_a_crop_that_sees_its_surroundings():
    assert np.array_equal(resize(X, (5, 7), spec=Spec(kernel="cubic"), window=(3, 11, 8, 18)), X[3:8, 11:18])
    halved = resize(X, (4, 5), spec=Spec(kernel="lanczos", antialias=True), window=np.array([6, 10, 14, 20]))
    assert np.allclose(halved, resize(X, (12, 16), spec=Spec(kernel="lanczos", antialias=True))[3:7, 5:10])


def test_left_sited_chroma_is_sampled_a_quarter_in():
    spec = Spec(mapping=(0.5, 0, 0, -0.5, 0.25, 0, 0, -0.25))
    rows, columns = (oracle(ramp, (8, 10), spec=spec) for ramp in np.indices(X.shape))
    assert np.allclose(rows[:, 0], (np.arange(8) + 0.5) * 3 - 0.5)
    assert np.allclose(columns[0], (np.arange(10) + 0.25) * 3.2 - 0.25)


@pytest.mark.parametrize(
    ("when", "scope", "size", "expected"),
    [
        ("enlarging", "axis", (25, 32), [True, False]),
        ("enlarging", "any", (25, 8), [True, True]),
        ("enlarging", "all", (25, 8), [False, False]),
        ("ratio == 4/3", "axis", (18, 25), [True, False]),
        ("ratio <= 1.2", "axis", (20, 26), [True, False]),
        ("2*source - 1 <= target <= 2*source", "all", (47, 64), [True, True]),
        ("axis == width and ratio > 1", "axis", (9, 9), [False, True]),
    ],
)
def test_a_rule_holds_just_where_it_says(when, scope, size, expected):
    spec = Spec(by_ratio=Rule(when, scope, kernel="box"))
    assert [spec.on(each).kernel == "box" for each in axis_maps(spec, X.shape, size)] == expected


def test_a_blur_that_wraps_around_keeps_its_table_narrow():
    spec = Spec(blur=0.5, edge="wrap")
    assert build_taps(spec, *axis_maps(spec, [40_000], [10_000])).weights.shape[1] == 14
