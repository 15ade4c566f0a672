"""Each field of a declared arithmetic allows what it describes, and no more."""

import msgspec
import numpy as np
import pytest
from judging import sample_of
from PIL import Image
from resizecheck import InputError, Spec, oracle, resize
from resizecheck.backends import catalog
from resizecheck.backends.arithmetic import Arithmetic, careful
from resizecheck.conformance.cases.case import Case
from resizecheck.conformance.judge.derived import ANY_IMAGE, judge_derived
from resizecheck.conformance.judge.envelopes import envelope, within
from resizecheck.conformance.judge.policies import parse_policy
from resizecheck.conformance.operators.gradient import Gradient
from resizecheck.conformance.operators.protocol import Sample
from resizecheck.reference import apply_taps, axis_maps, build_taps

CUBIC = Spec(kernel="cubic", antialias=True)
DIFFUSED = Arithmetic(weights="fixed", weight_bits=14, error_diffusion=True)


def noise(shape, dtype="uint8", top=None):
    return np.random.default_rng(0).integers(0, top or np.iinfo(dtype).max, shape, dtype, endpoint=True)


def matrices(spec, source, size):
    tables = (build_taps(spec, each) for each in axis_maps(spec, source, size))
    return [apply_taps(np.eye(taps.source), [0], [taps]) for taps in tables]


def stored(values, dtype):
    return np.floor(values + 0.5).clip(0, np.iinfo(dtype).max).astype(dtype)


def passes(x, y, spec, arithmetic):
    sample = sample_of(x, y, spec, "HW")
    is_right = judge_derived(sample, (arithmetic,), ANY_IMAGE).finding is None
    assert not is_right or within(y, *envelope(sample, (arithmetic,))).all()
    return is_right


def diffused(matrix, bits, rounding=np.rint):
    """Go along each row, as a library does."""
    result, error = np.zeros(matrix.shape), 0
    for column, weights in enumerate(matrix.T * 2**bits):
        result[:, column] = rounding(weights + error + 1e-9)
        error += weights - result[:, column]
    return result / 2**bits


@pytest.mark.parametrize("edge", ["clamp", "symmetric"])
@pytest.mark.parametrize(("bits", "rounding"), [(14, np.rint), (14, np.floor), (15, np.rint), (18, np.rint)])
@pytest.mark.parametrize("length", [12, 170, 1500])
def test_a_careful_library_may_diffuse_its_errors(length, bits, rounding, edge):
    x, spec = noise((400, length)), CUBIC.changed(edge=edge)
    across = diffused(matrices(spec, x.shape, (400, 7))[1], bits, rounding)
    assert passes(x, stored(x @ across.T, "uint8"), spec, careful("uint8"))


@pytest.mark.parametrize("quantise", [lambda w: np.rint(w * 2**14) / 2**14, lambda w: diffused(w, 12)])
def test_diffusion_excuses_no_other_error_of_its_size(quantise):
    x = noise((400, 1500))
    across = quantise(matrices(CUBIC, x.shape, (400, 7))[1])
    assert not passes(x, stored(x @ across.T, "uint8"), CUBIC, careful("uint8"))


def test_declared_diffusion_is_followed_to_the_level_on_sixteen_bits():
    x, arithmetic = noise((90, 70), "uint16"), msgspec.structs.replace(DIFFUSED, height_weight_bits=12)
    down, across = matrices(CUBIC, x.shape, (31, 29))
    y = stored(diffused(down, 12) @ x @ diffused(across, 14).T, "uint16")
    assert passes(x, y, CUBIC, arithmetic)
    assert not passes(x, y, CUBIC, DIFFUSED)
    y[3, 4] += 2
    assert not passes(x, y, CUBIC, arithmetic)


@pytest.mark.parametrize("declared", ["both", "top", "none"])
@pytest.mark.parametrize("done", ["both", "top"])
def test_an_intermediate_has_its_own_bits_and_clamp(done, declared):
    x = noise((20, 20), top=1) * np.uint8(255)
    down, across = matrices(CUBIC, x.shape, (47, 53))
    held = np.floor(x @ across.T * 128).clip(0 if done == "both" else None, 2**15 - 1) / 128
    arithmetic = Arithmetic(
        intermediate="width-first",
        intermediate_bits=15,
        intermediate_clamp=declared,
        intermediate_rounding="down",
    )
    assert passes(x, stored(down @ held, "uint8"), CUBIC, arithmetic) == (done == declared)
    assert not passes(x, stored(down @ np.rint(held), "uint8"), CUBIC, arithmetic)


def test_trimmed_taps_and_cut_products_pass_only_where_declared():
    x = noise((200, 40), "uint16")
    down, _ = matrices(CUBIC, x.shape, (23, 40))
    trimmed = down * (np.cumsum(np.abs(down), axis=1) > 0.002 * down.max(axis=1, keepdims=True))
    y = stored(trimmed / trimmed.sum(axis=1, keepdims=True) @ x, "uint16")
    assert [passes(x, y, CUBIC, Arithmetic(trimmed_weight=t)) for t in (0.002, 0.0005)] == [True, False]
    products = np.floor(down[..., None] * x * 8) / 8
    y = stored(products.sum(axis=1) + np.count_nonzero(down, axis=1)[:, None] / 16, "uint16")
    assert [passes(x, y, CUBIC, Arithmetic(product_bits=bits)) for bits in (3, 9)] == [True, False]


def test_a_kernel_wider_than_the_source_earns_no_allowance_for_products_that_are_never_made():
    spline, x = Spec(kernel="bspline", antialias=True), noise((13, 8))
    arithmetic = msgspec.structs.replace(DIFFUSED, product_bits=3)
    y = resize(x, (1, 8), spec=spline)
    assert [passes(x, y + np.uint8(error), spline, arithmetic) for error in (0, 3)] == [True, False]


def test_half_floats_may_be_held_between_passes():
    x = (noise((30, 30)) / 255).astype(np.float16)
    y = resize(resize(x, (30, 47), spec=CUBIC), (41, 47), spec=CUBIC)
    assert passes(x, y, CUBIC, Arithmetic(sums="float32", intermediate="width-first"))
    assert not passes(x, y, CUBIC, careful("float16"))


@pytest.mark.parametrize("size", [(50, 300), (50, 50)])
def test_pillows_reduction_passes_with_its_low_reciprocal(size):
    x, spec = noise((300, 300)), CUBIC.changed(edge="renormalize", reducing_gap=2)
    y = np.array(Image.fromarray(x).resize(size[::-1], Image.BICUBIC, reducing_gap=2.0))
    declared = Arithmetic(weights="fixed", intermediate="width-first", prefilter_intermediate="once")
    assert passes(x, y, spec, declared)
    assert not passes(x, y, spec, msgspec.structs.replace(declared, prefilter_intermediate="none"))


def test_a_blurs_radius_may_go_either_way_at_a_tie():
    x, spec = noise((1, 8)).astype(np.float32), Spec(blur=0.5, blur_cutoff=3)
    shorter = resize(x, (1, 3), spec=spec.changed(blur_cutoff=2.99))  # three sigmas are 2.5 pixels
    assert passes(x, shorter, spec, careful("float32"))
    assert not passes(x, shorter, spec.changed(strict_ties=True), careful("float32"))


def test_a_fixed_point_step_may_drift_past_a_whole_pixel():
    x, spec = (
        np.arange(700, dtype=np.uint16)[None],
        Spec(kernel="nearest", nearest_rounding="floor", coords="asymmetric"),
    )
    y = x[:, np.arange(601) * (700 * 256 // 601) >> 8]
    assert [passes(x, y, spec, Arithmetic(step_bits=bits)) for bits in (8, 16)] == [True, False]


@pytest.mark.parametrize("fields", [{"error_diffusion": True}, {"intermediate_bits": 15}])
def test_a_field_that_would_do_nothing_is_refused(fields):
    with pytest.raises(msgspec.ValidationError, match="need"):
        msgspec.convert(fields, Arithmetic)


def gradient_profile(spec):
    return msgspec.structs.replace(catalog.find_profile("torch.bilinear"), spec=spec)


@pytest.mark.parametrize(
    "spec",
    [
        Spec(blur=0.5, edge="mirror"),
        Spec(kernel="cubic", antialias=True, reducing_gap=1.5, window=(0.1, 0.2, 0.9, 1)),
        Spec(kernel="bspline", edge="constant", border_value=3),
        Spec(kernel="nearest", by_ratio=[{"when": "enlarging", "kernel": "spline16"}]),
    ],
    ids=repr,
)
def test_a_gradient_is_the_transpose_of_all_the_steps(spec):
    case, profile = Case("", "float32", "HW", (41, 9), (7, 22), channels=1), gradient_profile(spec)
    gradient = Gradient().input(case, spec)
    impulses = np.eye(41 * 9).reshape(41, 9, -1)
    jacobian = oracle(impulses, case.size, spec=spec, layout="HWC") - oracle(
        0 * impulses, case.size, spec=spec, layout="HWC"
    )
    right = np.einsum("ij,ijk->k", gradient, jacobian).reshape(41, 9).astype(np.float32)
    findings = [
        Gradient().judge(profile, parse_policy("derived"), Sample(case, gradient, each)).finding
        for each in (right, right * np.float32(1.001))
    ]
    assert [each is None for each in findings] == [True, False]


@pytest.mark.parametrize("spec", [Spec(transfer="srgb"), Spec(premultiply_alpha=True)], ids=repr)
def test_the_gradient_of_what_is_not_linear_is_refused(spec):
    with pytest.raises(InputError, match="not linear"):
        Gradient().input(Case("", "float32", "HWC", (4, 4), (2, 2), channels=4), spec)


def test_half_floats_held_between_passes_may_all_round_one_way():
    # So narrow an image of two values has few intermediate values, whose errors do not cancel.
    spec = Spec(kernel="mitchell", antialias=True, edge="symmetric_once")
    x = np.random.default_rng(0).integers(0, 2, (1002, 3)).astype(np.float16)
    held = oracle(x, (1002, 2), spec=spec, layout="HW").astype(np.float16)
    y = oracle(held, (1000, 2), spec=spec, layout="HW").astype(np.float16)
    sample, allowed = sample_of(x, y, spec, "HW"), (Arithmetic(sums="float32", intermediate="width-first"),)
    assert not judge_derived(sample, allowed, "binary").finding
