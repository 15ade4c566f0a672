import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from judging import complaint, quick
from PIL import Image
from resizecheck import Spec, assert_resized, oracle, resize
from resizecheck.backends import catalog
from resizecheck.backends.arithmetic import DTYPES, Arithmetic, careful
from resizecheck.conformance.cases.case import Case
from resizecheck.conformance.cases.inputs import make_image
from resizecheck.conformance.judge import strips
from resizecheck.conformance.judge.bounds import growing_bounds
from resizecheck.conformance.judge.derived import judge_derived
from resizecheck.conformance.judge.envelopes import envelope
from resizecheck.conformance.judge.tolerance.ceiling import Ceiling
from resizecheck.conformance.judge.tolerance.variants import variants_for
from resizecheck.reference import axis_maps, build_taps, parse_layout

EDGES = st.sampled_from(["clamp", "renormalize", "mirror", "symmetric", "wrap", "zero"])
KERNELS = st.sampled_from(["box", "linear", "cubic", "lanczos", "area", "pool", "mks2021", "nearest"])
SPECS = st.builds(Spec, kernel=KERNELS, edge=EDGES, antialias=st.booleans())
LENGTHS = st.tuples(st.integers(1, 60), st.integers(1, 60))


def right_sample(spec, source, size, dtype):
    x = make_image(Case("", dtype, "HWC", source, size, channels=2, content="wide"), spec, source)
    return strips.ResizeSample(
        x, resize(x, size, spec=spec), spec, parse_layout("HWC"), axis_maps(spec, source, size)
    )


def passes(x, y, like, **options):
    x = np.asarray(x)
    return not complaint(x, np.asarray(y, x.dtype), like, "HWC"[: x.ndim], **options)


@quick
@given(SPECS, LENGTHS, LENGTHS, st.sampled_from(DTYPES), st.sampled_from([64, 1 << 16]))
def test_a_right_output_passes_and_one_wrong_value_fails_in_any_strip(spec, source, size, dtype, strip):
    sample, allowed = right_sample(spec, source, size, dtype), (careful(dtype),)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(strips, "STRIP_OUTPUTS", strip)
        assert judge_derived(sample, allowed).finding is None
        low, high = envelope(sample, allowed)
        assert ((low <= sample.output) & (sample.output <= high)).all()
        index = (size[0] * 2 // 3, size[1] // 2, 1)
        step = 4 if dtype.startswith("float") else 1 if dtype != "int64" else 1 << 20
        rises = dtype.startswith("float") or int(high[index]) + step <= np.iinfo(dtype).max
        if rises or int(low[index]) - step >= np.iinfo(dtype).min:
            sample.output[index] = high[index] + step if rises else low[index] - step
            assert judge_derived(sample, allowed).finding is not None


@quick
@given(SPECS, LENGTHS, LENGTHS, st.sampled_from(DTYPES), st.sampled_from(list(catalog.library_profiles())))
def test_no_bound_exceeds_the_ceiling(spec, source, size, dtype, profile):
    sample = right_sample(spec, source, size, dtype)
    taps = [build_taps(spec, each) for each in sample.maps]
    for variant in variants_for(sample, profile.arithmetic[dtype]):
        *_, (bound, _) = growing_bounds(strips.Strip(sample, taps), variant)
        assert bound.max() + variant.rounding <= Ceiling(sample, taps).of(variant)


def test_the_variant_is_named_and_must_explain_the_whole_image():
    x = np.random.default_rng(0).choice(np.array([0, 255], np.uint8), (12, 12))
    spec = catalog.find_spec("pillow.bicubic")
    width_first = resize(resize(x, (12, 31), spec=spec), (29, 31), spec=spec)
    height_first = resize(resize(x, (29, 12), spec=spec), (29, 31), spec=spec)
    mixed = np.vstack([width_first[:15], height_first[15:]])
    verdicts = [
        judge_derived(
            strips.ResizeSample(x, y, spec, parse_layout("HW"), axis_maps(spec, x.shape, y.shape)),
            (careful("uint8"),),
        )
        for y in (resize(x, (29, 31), spec=spec), width_first, height_first, mixed)
    ]
    assert [verdict.variant for verdict in verdicts] == ["no-intermediate", "width-first", "height-first", ""]


def test_a_tie_may_go_either_way_for_a_whole_column_only():
    x = np.array([[1, 2], [3, 4]], np.uint8)
    assert passes(x, [[1, 1, 2], [3, 3, 4]], "pillow.nearest")
    assert passes(x, [[1, 2, 2], [3, 4, 4]], "pillow.nearest")
    assert not passes(x, [[1, 1, 2], [3, 4, 4]], "pillow.nearest")
    assert not passes(x, [[1, 1, 2], [3, 3, 4]], Spec(kernel="nearest", strict_ties=True))
    assert not passes(x, [[1], [3]], "pillow.nearest")  # halving is exact in any arithmetic


@quick
@given(st.integers(1, 12), st.integers(1, 12), st.integers(0, 2**32))
def test_any_consistent_choice_of_ties_passes_even_on_two_values(rows, columns, seed):
    random = np.random.default_rng(seed)
    x = random.integers(0, 2, (6 * rows, 6 * columns)).astype(np.uint8)
    picks = [6 * np.arange(count) + 2 + random.integers(0, 2, count) for count in (rows, columns)]
    assert passes(x, x[np.ix_(*picks)], "pillow.nearest")


def test_a_tied_box_pixel_belongs_to_exactly_one_cell():
    x = np.array([[0, 240, 0]], np.uint8)
    assert [passes(x, [y], "pillow.box") for y in ([120, 0], [0, 120], [0, 0], [120, 120])] == [
        True,
        True,
        False,
        False,
    ]


def test_large_integers_are_compared_as_integers():
    assert not passes(np.array([[2**62]]), [[2**62 + 1]], "torch.nearest")


def test_nearest_does_not_pass_as_linear_on_a_large_offset():
    x = (3e4 + np.random.default_rng(0).random((1, 4000))).astype(np.float32)
    assert not passes(x, resize(x, (1, 1501), spec="pillow.nearest"), "torch.bilinear")


def test_truncation_fits_the_bound_but_breaks_the_law():
    x, spec = np.random.default_rng(0).integers(0, 256, (50, 50), np.uint8), Spec()
    y = oracle(x, (71, 67), spec=spec).astype(np.uint8)
    sample = strips.ResizeSample(x, y, spec, parse_layout("HW"), axis_maps(spec, x.shape, y.shape))
    assert judge_derived(sample, (careful("uint8"),)).finding is None
    assert judge_derived(sample, (careful("uint8"),), "noise").finding.kind == "bias"
    assert judge_derived(sample, (Arithmetic(rounding="down"),), "noise").finding is None
    assert not passes(np.full((3, 3), 255, np.uint8), np.full((5, 5), 254), "pillow.bilinear")


def test_alpha_is_judged_premultiplied():
    x = np.random.default_rng(0).integers(0, 256, (9, 9, 4), np.uint8)
    x[:5, :, 3] = 0
    y = np.array(Image.fromarray(x).resize((13, 14), Image.BICUBIC))
    y[y[..., 3] == 0, :3] = 77
    assert passes(x, y, "pillow.bicubic-alpha")
    assert not passes(x, resize(x, (14, 13), spec="pillow.bicubic"), "pillow.bicubic-alpha")


def test_nan_in_the_input_excuses_only_its_neighbourhood():
    x = np.random.default_rng(0).random((20, 20), np.float32)
    x[3, 3] = np.nan
    y = resize(x, (31, 31), spec="torch.bilinear")
    assert passes(x, y, "torch.bilinear")
    for wrong in (np.nan, y[25, 25] + 0.01):
        y[25, 25] = wrong
        assert not passes(x, y, "torch.bilinear")


@pytest.mark.parametrize(
    ("policy", "offsets", "expected"),
    [
        ("exact", [0, 0, 0, 0], True),
        ("exact", [0, 1, 0, 0], False),
        ("absolute:2", [2, -2, 0, 0], True),
        ("absolute:2", [3, 0, 0, 0], False),
        ("relative:rtol=0.1,atol=1", [11, 0, 0, 0], True),
        ("relative:rtol=0.1,atol=1", [12, 0, 0, 0], False),
        ("share:atol=1,share=25%", [9, 1, 1, 1], True),
        ("share:atol=1,share=25%", [9, 2, 0, 0], False),
    ],
)
def test_fixed_policies(policy, offsets, expected):
    assert (
        passes(np.full((1, 2), 100, np.uint8), [np.add(100, offsets)], "opencv.linear", policy=policy)
        == expected
    )


def test_assert_resized_says_what_it_saw():
    x = np.array([[0, 255]], np.uint8)
    with pytest.raises(AssertionError, match=r"at \[0, 1\]: got 70, expected 63.7\d* ± 0\.\d"):
        assert_resized(x, np.array([[0, 70, 191, 255]], np.uint8), like="pillow.bilinear")
    with pytest.raises(AssertionError, match="not a resize of"):
        assert_resized(np.zeros((2, 2, 3)), np.zeros((4, 4, 1)), like="pillow.bilinear")


def test_assert_resized_takes_the_strict_policy_for_nan():
    x = np.random.default_rng(0).random((9, 9, 1), np.float32)
    x[4, 4] = np.nan
    y = resize(np.nan_to_num(x), (3, 3), spec="opencv.linear")
    y[1, 1] = np.nan
    y[0, 0] = np.nextafter(y[0, 0], 2)
    assert_resized(x, y, like="opencv.linear", policy="strict-non-finite")
