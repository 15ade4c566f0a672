"""The Spec owns its meaning. A new field or kernel that is missing from one of its places fails here."""

import json
import random
from dataclasses import asdict
from pathlib import Path

import fraction_twin
import msgspec
import numpy as np
import pytest
from resizecheck import InputError, Spec, assert_resized, oracle
from resizecheck.conformance.judge.stages import stages_of
from resizecheck.conformance.judge.tolerance.ceiling import STEEPEST
from resizecheck.explain import specs
from resizecheck.reference import axis_maps, build_taps, kernel_radius, kernel_values
from resizecheck.reference.spec import CHOICES, CROP, DEFAULTS, FLAGS, without_ignored_crop
from resizecheck.reference.traits import KERNELS
from resizecheck.reports.spec_text import contrast

MANUAL = (Path(__file__).parents[2] / "docs" / "spec.md").read_text(encoding="utf-8")
IMAGE = np.random.default_rng(0).random((1, 9, 11, 2))
SCALES = (1.05, 0.65)
# The judge alone reads this one.
JUDGE_ONLY = "strict_ties"
# The Spec in which a field matters, where the default one will not do.
BASES = {
    **{traits.parameter: Spec(kernel=kernel) for kernel, traits in KERNELS.items() if traits.parameter},
    "edge": Spec(kernel="cubic"),
    "nearest_rounding": Spec(kernel="nearest"),
    "roi": Spec(coords=CROP),
    "extrapolation_value": Spec(coords=CROP, roi=(0, 0, 2, 2)),
}


def other_value(name):
    default = DEFAULTS[name]
    if name in CHOICES:
        return next(each for each in CHOICES[name] if each != default)
    if name in FLAGS:
        return not default
    return (0, 0, 0.5, 0.5) if name == "roi" else default + 1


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
    assert other.is_plain == (not stages_of(other))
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


def draw_spec(rng):
    fields = {name: rng.choice(values) for name, values in CHOICES.items()}
    fields |= {name: rng.random() < 0.5 for name in FLAGS}
    spec = Spec(**fields, cubic_a=-0.75, lobes=2, sigma=0.7)
    return spec.changed(roi=(0.1, -0.2, 0.9, 1), extrapolation_value=3) if spec.crops else spec


def test_a_canonical_spec_gives_the_same_result():
    rng = random.Random(0)
    for spec in (draw_spec(rng) for _ in range(600)):
        assert np.array_equal(result(spec), result(spec.canonical())), spec
        for size, keeps_an_axis in (((9, 5), True), ((14, 5), False)):
            simplest = spec.canonical(scaled=False, keeps_an_axis=keeps_an_axis)
            ours, theirs = (oracle(IMAGE, size, spec=each, layout="NHWC") for each in (spec, simplest))
            np.testing.assert_allclose(ours, theirs, atol=1e-12, err_msg=repr(spec))


def test_the_canonical_form_drops_what_cannot_matter():
    assert Spec(kernel="nearest", antialias=True, lobes=5, strict_ties=True).canonical() == Spec(
        kernel="nearest"
    )
    assert Spec(use_scale=False).canonical(scaled=False) == Spec()


@pytest.mark.parametrize("fields", [{"roi": (0, 0, 0.5, 0.5)}, {"extrapolation_value": 7.0}])
def test_a_crops_field_is_refused_without_a_crop_but_a_stored_one_opens(fields):
    with pytest.raises(InputError, match="needs coords"):
        Spec(**fields)
    assert Spec(coords=CROP, **fields).changed(coords="half_pixel") == Spec()
    stored = json.dumps(asdict(Spec()) | fields)
    assert msgspec.convert(json.loads(stored, object_hook=without_ignored_crop), Spec) == Spec()


def weights(spec, source, target, shift=0.0):
    taps = build_taps(spec, axis_maps(spec, [source], [target])[0], shift)
    rows = np.zeros((target, source + 64))
    np.put_along_axis(rows, taps.first[:, None] + 32 + np.arange(taps.weights.shape[1]), taps.weights, 1)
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
    assert traits.averages_cells == (ignores_antialias and not traits.copies)
    area = kernel_values(spec, np.arange(-kernel_radius(spec), kernel_radius(spec), 0.001)).sum() * 0.001
    assert traits.normalised == (abs(area - 1) < 0.01)
    for name in {each.parameter for each in KERNELS.values()} - {""}:
        moved = spec.changed(**{name: other_value(name)})
        assert (traits.parameter == name) != np.array_equal(weights(spec, 17, 12), weights(moved, 17, 12))
    if not (traits.steep or traits.equal_weights):
        # A shift of 1e-5 moves none of these coordinates by more than 1e-4.
        moves = np.abs(weights(spec, 9, 1001, 1e-5) - weights(spec, 9, 1001)).sum(axis=1)
        assert moves.max() <= STEEPEST * 1e-4
    assert f"\n| `{kernel}` |" in MANUAL
