"""The Spec owns its meaning. A new field or kernel that is missing from one of its places fails here."""

import json
import random
from dataclasses import asdict
from pathlib import Path

import fraction_twin
import msgspec
import numpy as np
import pytest
from random_specs import draw_spec
from resizecheck import InputError, Spec, assert_resized, oracle
from resizecheck.conformance.judge.stages import stages_of
from resizecheck.conformance.judge.tolerance.ceiling import STEEPEST
from resizecheck.explain import specs
from resizecheck.reference import axis_maps, build_taps, kernel_radius, kernel_values
from resizecheck.reference.fields import NAMED_MAPPINGS
from resizecheck.reference.spec import BLUR_FIELDS, CHOICES, CROP, DEFAULTS, FLAGS, without_ignored_crop
from resizecheck.reference.traits import KERNELS
from resizecheck.reports.spec_text import contrast

MANUAL = (Path(__file__).parents[2] / "docs" / "spec.md").read_text(encoding="utf-8")
IMAGE = np.random.default_rng(0).random((1, 9, 11, 2))
SCALES = (1.05, 0.42)
# The judge alone reads this one.
JUDGE_ONLY = "strict_ties"
# The Spec in which a field matters, where the default one will not do.
BASES = {
    **{name: Spec(kernel=kernel) for kernel, traits in KERNELS.items() for name in traits.parameters},
    **dict.fromkeys(BLUR_FIELDS, Spec(kernel="cubic", blur=1)),
    "border_value": Spec(kernel="cubic", edge="constant"),
    "bit_depth": Spec(transfer="srgb"),
    "edge": Spec(kernel="cubic"),
    "nearest_rounding": Spec(kernel="nearest"),
    "roi": Spec(coords=CROP),
    "extrapolation_value": Spec(coords=CROP, roi=(0, 0, 2, 2)),
}
OTHER_VALUES = {
    "roi": (0, 0, 0.5, 0.5),
    "window": (0, 0.1, 0.5, 0.8),
    "mapping": (0, -1, 0, 0),
    "by_ratio": {"when": "shrinking", "kernel": "cubic"},
    "reducing_gap": 1,
    "bit_depth": 4,
    "cutoff": 1.5,
    "blur_cutoff": 1,
    "blur_edge": "wrap",
}


def other_value(name):
    default = DEFAULTS[name]
    if name in OTHER_VALUES:
        return OTHER_VALUES[name]
    if name in CHOICES:
        return next(each for each in CHOICES[name] if each != default)
    if name in FLAGS:
        return not default
    return default + 1


def result(spec, scales=SCALES):
    return oracle(IMAGE, scale=scales, spec=spec, layout="NHWC")


@pytest.fixture(params=[name for name in DEFAULTS if name != JUDGE_ONLY])
def change(request):
    """A field's name, a Spec, and that Spec with another value in the field."""
    base = BASES.get(request.param, Spec())
    return request.param, base, base.changed(**{request.param: other_value(request.param)})


def test_each_field_changes_the_result_as_the_twin_says(change):
    _, base, other = change
    ours = result(other)
    assert not np.array_equal(ours, result(base))
    np.testing.assert_allclose(ours, fraction_twin.resize(IMAGE, ours.shape[1:3], other, SCALES), atol=1e-12)


def test_the_judge_knows_each_field(change):
    _, base, other = change
    assert other.is_plain == (not (stages_of(other) or other.has_border))
    assert_resized(IMAGE, result(other), other, "NHWC", scale=SCALES)
    with pytest.raises(AssertionError):
        assert_resized(IMAGE, result(base), other, "NHWC", scale=SCALES)


def test_the_canonical_form_keeps_each_field(change):
    _, base, other = change
    assert base.canonical() != other.canonical()


def test_each_field_is_searched_named_and_documented(change):
    name, base, other = change
    assert name in specs.SEARCHED or name in specs.NOT_SEARCHED
    assert name == "size_rounding" or "theirs" in contrast(other, base, "theirs")
    assert f"\n| `{name}` |" in MANUAL


def test_a_canonical_spec_gives_the_same_result():
    rng = random.Random(0)
    for spec in (draw_spec(rng) for _ in range(300)):
        np.testing.assert_allclose(result(spec), result(spec.canonical()), atol=1e-12, err_msg=repr(spec))
        for size, keeps_an_axis in (((9, 5), True), ((14, 5), False)):
            simplest = spec.canonical(scaled=False, keeps_an_axis=keeps_an_axis)
            ours, theirs = (oracle(IMAGE, size, spec=each, layout="NHWC") for each in (spec, simplest))
            np.testing.assert_allclose(ours, theirs, atol=1e-12, err_msg=repr(spec))


def test_the_canonical_form_drops_what_cannot_matter():
    assert Spec(kernel="nearest", antialias=True, lobes=5, strict_ties=True).canonical() == Spec(
        kernel="nearest"
    )
    assert Spec(use_scale=False).canonical(scaled=False) == Spec()
    assert Spec(border_value=3, blur_cutoff=2, window=(0, 0, 1, 1)).canonical() == Spec()
    assert Spec(by_ratio=[{"kernel": "linear"}, {"lobes": 2}]).canonical() == Spec()
    assert Spec(lobes=2, by_ratio={"kernel": "lanczos"}).canonical().lobes == 2


def test_the_canonical_form_gives_the_name_where_there_is_one():
    for coords, mapping in NAMED_MAPPINGS.items():
        assert Spec(mapping=mapping * 2).canonical() == Spec(coords=coords)
        assert np.array_equal(result(Spec(mapping=mapping)), result(Spec(coords=coords)))
    assert Spec(kernel="bc").canonical() == Spec(kernel="mitchell")
    assert Spec(kernel="bc", cubic_b=0, cubic_c=0.6).canonical() == Spec(kernel="cubic", cubic_a=-0.6)
    assert Spec(edge="constant").canonical() == Spec(edge="zero")


@pytest.mark.parametrize(
    ("ours", "sentence"),
    [
        (Spec(mapping=(0, -1, 0, 0)), 'The coordinate mapping is i (n - 1) / m; it uses "half_pixel".'),
        (Spec(blur=0.5), "The blur before resizing is 0.5; it uses none."),
        (
            Spec(kernel="bc", cubic_b=1, cubic_c=0),
            'The kernel is "bc" (cubic_b = 1, cubic_c = 0); it uses "linear".',
        ),
        (
            Spec(by_ratio={"scope": "any", "kernel": "area"}),
            'The exception by ratio is kernel="area" once any axis is enlarging; it uses none.',
        ),
        (
            Spec(by_ratio=[{"when": f"ratio == {n}", "kernel": "area"} for n in (2, 3, 4)]),
            'The exception by ratio is kernel="area" where an axis has ratio == 2, and 2 more rules; '
            "it uses none.",
        ),
    ],
)
def test_a_difference_is_put_in_words(ours, sentence):
    assert contrast(ours, Spec(), "it") == sentence


@pytest.mark.parametrize("fields", [{"roi": (0, 0, 0.5, 0.5)}, {"extrapolation_value": 7.0}])
def test_a_crops_field_is_refused_without_a_crop_but_a_stored_one_opens(fields):
    with pytest.raises(InputError, match="needs coords"):
        Spec(**fields)
    assert Spec(coords=CROP, **fields).changed(coords="half_pixel") == Spec()
    stored = json.dumps(asdict(Spec()) | fields)
    assert msgspec.convert(json.loads(stored, object_hook=without_ignored_crop), Spec) == Spec()


def weights(spec, source, target, shift=0.0):
    taps = build_taps(spec, axis_maps(spec, [source], [target])[0], shift)
    rows = np.zeros((target, source + 512))
    np.put_along_axis(rows, taps.first[:, None] + 256 + np.arange(taps.weights.shape[1]), taps.weights, 1)
    return rows


@pytest.mark.parametrize("kernel", CHOICES["kernel"])
def test_a_kernels_traits_are_true_of_its_weights(kernel):
    spec, traits = Spec(kernel=kernel, filter_unchanged=True), KERNELS[kernel]
    stretched = spec.changed(antialias=True)
    rows = np.vstack([weights(each, 17, target) for each in (spec, stretched) for target in (5, 12, 17)])
    assert traits.overshoots == (rows < 0).any()
    assert traits.copies == (np.count_nonzero(rows, axis=1) == 1).all()
    assert traits.equal_weights == ((rows == 0) | (rows == rows.max(axis=1, keepdims=True))).all()
    assert traits.interpolates == (np.count_nonzero(weights(spec, 9, 9).round(12), axis=1) == 1).all()
    ignores_antialias = np.array_equal(weights(spec, 17, 5), weights(stretched, 17, 5))
    assert traits.recursive == (np.count_nonzero(weights(spec, 9, 18), axis=1).min() > 20)
    assert traits.averages_cells == (ignores_antialias and not traits.copies)
    area = kernel_values(spec, np.arange(-kernel_radius(spec), kernel_radius(spec), 0.001)).sum() * 0.001
    assert traits.normalised == (abs(area - 1) < 0.01)
    for name in {name for each in KERNELS.values() for name in each.parameters}:
        moved = spec.changed(**{name: other_value(name)})
        assert (name in traits.parameters) != np.array_equal(weights(spec, 17, 12), weights(moved, 17, 12))
    if not (traits.steep or traits.equal_weights):
        # A shift of 1e-5 moves none of these coordinates by more than 1e-4.
        moves = np.abs(weights(spec, 9, 1001, 1e-5) - weights(spec, 9, 1001)).sum(axis=1)
        assert moves.max() <= STEEPEST * 1e-4
    assert f"\n| `{kernel}` |" in MANUAL
