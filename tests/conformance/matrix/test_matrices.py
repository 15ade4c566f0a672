from itertools import combinations, product
from zlib import crc32

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from resizecheck import InputError, Spec
from resizecheck.backends.supports import Supports
from resizecheck.conformance.cases.inputs import make_image
from resizecheck.conformance.matrix.covering import combine
from resizecheck.conformance.matrix.definition import load_matrix
from resizecheck.conformance.matrix.expansion import expand


def cases_of(name, **supports):
    families = [family for family in load_matrix(str(name)).families if family.applies_to(Spec())]
    return [
        case
        for family in families
        for case in expand(family, Spec(), (Supports(**supports),), ["default"]).cases
    ]


@pytest.fixture
def typed(tmp_path):
    def cases(text, **supports):
        (tmp_path / "m.toml").write_text("[[family]]\n" + text, encoding="utf-8")
        return cases_of(tmp_path / "m.toml", **supports)

    return cases


@pytest.mark.parametrize("layout", ["HW", "HWC", "NCHW", "NCW", "NCDHW", "NCHW16c"])
def test_quick_has_five_thousand_distinct_cases(layout):
    ids = [case.id for case in cases_of("quick", layouts=(layout,))]
    assert len(set(ids)) == len(ids) >= 5000


def test_size_pairs_has_every_pair_on_each_axis():
    cases, every = cases_of("size-pairs"), set(product(range(1, 65), repeat=2))
    assert len(cases) == 4096
    assert all({(case.source[axis], case.size[axis]) for case in cases} == every for axis in (0, 1))


def test_ids_and_inputs_are_stable():
    """Known-failures files name cases, so a change here belongs in the changelog."""
    added = (
        *("many-channels", "shortcuts", "refilled", "threads", "windows", "video-ratios"),
        *("network-inputs", "video", "whole-photos"),
    )
    everything = cases_of("quick")
    assert crc32(" ".join(case.id for case in everything).encode()) == 2973850122
    cases = [case for case in everything if case.family not in added]  # those of the first release
    assert cases[0].id == "small/uint8-HWC-17x1-to-2x1-c4-binary"
    assert crc32(" ".join(case.id for case in cases).encode()) == 2454892313
    assert make_image(cases[0], Spec(), cases[0].source).ravel()[:4].tolist() == [0, 255, 255, 255]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 7), min_size=2, max_size=5), st.integers(1, 30))
def test_pairwise_axes_cover_every_pair(lengths, crossed):
    axes = {f"a{number}": list(range(length)) for number, length in enumerate(lengths)}
    (columns,) = combine("family", {"crossed": list(range(crossed))} | axes, tuple(axes), (), ())
    assert set(columns["crossed"]) == set(range(crossed))
    for a, b in combinations(axes, 2):
        assert set(zip(columns[a], columns[b], strict=True)) == set(product(axes[a], axes[b]))


@pytest.mark.parametrize(
    "text",
    [
        'input = "640x480"\nsize = "224x100"',
        'Input = ["640 × 480"]\nsize = [100, 224]',
        "input = [[480, 640]]\nsize = [[100, 224]]",
        'resize = "640X480 -> 224x100"',
        "resize = [[480, 640], [100, 224]]",
        'shape = [480, 640, 3]\nlayout = "hwc"\nsize = "224x100"',
    ],
)
def test_text_is_width_first_and_lists_follow_the_layout(typed, text):
    assert [(case.source, case.size) for case in typed(text)] == [((480, 640), (100, 224))]


def test_exclusions_and_scales(typed):
    text = 'input = "10x10"\nscale = [0.29, "3/2", [2, 1]]\nexclude = "out_w == 15"'
    assert [(case.size, case.scale) for case in typed(text)] == [((2, 2), None), ((20, 10), None)]
    assert [case.scale for case in typed(text, scale=True)] == [(0.29, 0.29), (2, 1)]


@pytest.mark.parametrize(
    ("text", "due"),
    [
        ('axis = "3->4"\nchanels = 3', '"channels"'),
        ('axis = "3->0"', "at least 1"),
        ('axis = "9..3 -> 4"', "empty"),
        ('input = "4x4"', "size or scale"),
        ('axis = "3->4"\nexclude = "out_x == 1"', "Did you mean"),
        ("axis = '3->4'\nexclude = 'dtype == \"unit8\"'", '"uint8"'),
        ("axis = '3->4'\nexclude = 'in_w.real'", "only comparisons"),
        ('axis = "1..9999999 -> 1..9999999"', "past the limit"),
        ('resize = "90000x90000 -> 2x2"', "past the limit"),
        ('axis = "3->4"\ncheck = { against = "pillow", policy = "derived" }', "against the oracle"),
    ],
)
def test_a_bad_matrix_says_why(typed, text, due):
    with pytest.raises(InputError, match=due):
        typed(text)
