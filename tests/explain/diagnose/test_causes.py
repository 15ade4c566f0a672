"""Each fault is told truly, and as one cause. Most of these once got a false cause."""

import re
from pathlib import Path

import faulty
import numpy as np
import pytest
import resizecheck
from resizecheck.conformance.cases.case import Case
from resizecheck.conformance.cases.conditions import parse_condition
from resizecheck.explain.diagnose import diagnosis, explaining
from resizecheck.explain.diagnose.measuring.edits import Edit, Row, common_edit
from resizecheck.explain.identify.identification import identify_pair
from resizecheck.explain.probe.budget import Budget, fitting_within

FAULTY = Path(faulty.__file__)
MATRIX = """
[[family]]
name = "sizes"
axis = ["21->14", "8->26", "28->27", "15->22", "52->9", "7->50", "13->5", "6->6", "14->23", "2->7"]
other = ["9->17", "17->9", "8->26", "3->3", "12->7"]
along = "width"
channels = [1, 3]
content = ["noise", "binary"]
spread = ["content"]

[[family]]
name = "contents"
axis = ["12->7", "9->14"]
other = "11->6"
along = "width"
channels = 3
content = ["flat-max", "nearly-grey"]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("causes")
    (path / "matrix.toml").write_text(MATRIX)
    return path


@pytest.fixture
def causes(folder):
    def run(name, like="pillow.bilinear", **options):
        function = f"{FAULTY}:{name}"
        results = resizecheck.run(function, like=like, matrix=folder / "matrix.toml", jobs=1, **options)
        return results.causes

    return run


def text_of(cause):
    return " ".join([cause.headline, *cause.notes])


def case(name, like, dtype, *phrases, full=False):
    return pytest.param(name, like, dtype, phrases, id=name, marks=[pytest.mark.full] * full)


@pytest.mark.parametrize(
    ("name", "like", "dtype", "phrases"),
    [
        case("in_linear_light", "pillow.bilinear", "uint8", "srgb", "With that one change", full=True),
        case("clamps_only_the_top", "pillow.bicubic", "uint8", "saturated only at the top", full=True),
        case("overshoot_wraps", "opencv.cubic", "uint16", "wrap around", full=True),
        case("plain_opencv", "pillow.bicubic", "uint8", 'kernel is "linear"', "Antialiasing is off"),
        case("area_stops_averaging", "torch.area", "float32", '"linear"', "some axis grows", full=True),
        case("wrong_shuffle", "pillow.bilinear", "uint8", "channel 2", "tap from channel 1"),
        case("loses_vertical_taps", "pillow.bilinear", "float32", "the height, the last tap is dropped"),
        case(
            "late_rows_read_early", "pillow.bilinear", "uint8", "rows 12 and up", "1 row too early", full=True
        ),
        case(
            "zoom",
            "torch.bilinear-corners",
            "uint8",
            "last row or column",
            "Every wrong value is 0",
            full=True,
        ),
        case("vector_tail_truncates", "pillow.bilinear", "uint8", "block of 8", "results down", full=True),
        case("negative_weights_flip", "pillow.bicubic", "uint8", "have lost their sign", full=True),
        case("crashes_or_strays", "pillow.bilinear", "uint8", "last column", "it crashes", full=True),
        case("wrong_at_one_size", "pillow.bilinear", "uint8", "exactly 21×9 to 14×17"),
        case(
            "tail_truncates", "pillow.bilinear", "uint8", "block of 8", "rounds its results down", full=True
        ),
        case("clips_to_its_input", "pillow.bicubic", "float32", "range of the input", full=True),
        case("rows_taken_as_padded", "pillow.bilinear", "uint8", "values apart", "multiple of 4", full=True),
        case("differences_overflow", "pillow.bilinear", "uint8", "It is not linear", full=True),
        case("weights_a_little_high", "torch.area", "float32", "1.000", full=True),
        case("hides_its_fault", "pillow.bilinear", "uint8", "the input is not noise", full=True),
        case("blue_first", "pillow.bilinear", "uint8", "channels are reversed", full=True),
        case("gain_and_offset", "pillow.bilinear", "float32", "multiplied by 2", "offset by -1", full=True),
        case("left_in_linear_light", "pillow.bilinear", "uint8", "to the power 2.4", full=True),
        case("off_centre", "pillow.bilinear", "uint8", "(i + 0.5) n / m - 0.3", full=True),
        case("cropped", "pillow.bilinear", "float32", "0.125", full=True),
    ],
)
def test_a_fault_is_told_as_one_cause(causes, name, like, dtype, phrases):
    (cause,) = causes(name, like, dtype=dtype)
    assert [phrase for phrase in phrases if phrase not in text_of(cause)] == [], text_of(cause)


def test_an_error_that_is_barely_past_the_bound_gets_its_size_and_no_cause(causes):
    (cause,) = causes("rounds_just_too_late", dtype="uint8")
    assert re.match(r"Its values are off by up to 0\.5\d*, where 0\.5", cause.headline)
    assert {label.partition(":")[0] for label in cause.labels} <= {"symptom", "when"}


@pytest.mark.parametrize(
    ("name", "words", "truth"),
    [
        ("wrong_from_a_width", "the input width is at least 37", "in_w >= 37"),
        ("wrong_from_a_pixel_count", "the output's pixel count is", "out_w * out_h >= 400"),
    ],
)
def test_a_threshold_is_closed_in_on_and_holds_for_every_case_that_could_fail(causes, name, words, truth):
    (cause,) = causes(name)
    assert f"Only when {words}" in text_of(cause)
    (stated,) = (parse_condition(label[5:]) for label in cause.labels if label.startswith("when:"))
    lengths = np.random.default_rng(0).integers(2, 60, (2000, 4)).tolist()
    facts = [Case("", "uint8", "HWC", (a, b), (c, d)).facts() for a, b, c, d in lengths]
    failing = list(filter(parse_condition(truth), facts))
    assert all(map(stated, failing))
    assert sum(map(stated, facts)) <= 1.05 * len(failing)


def test_a_run_that_stops_at_its_first_failure_says_as_much_as_a_whole_one(causes):
    (cause,) = causes("fourth_row_loses_taps", stop_at_first=True)
    assert cause.count == 1
    for phrase in ("row 3 of every 4", "the last tap is dropped", "the input height is at least 4"):
        assert phrase in text_of(cause)


def gated_on(tmp_path, name, like, axis, other):
    matrix = tmp_path / "matrix.toml"
    matrix.write_text(f'[[family]]\nname = "few"\naxis = {axis}\nother = "{other}"\nalong = "width"\n')
    return resizecheck.run(f"{FAULTY}:{name}", like=like, matrix=matrix, jobs=1).causes


@pytest.mark.full
def test_a_model_is_not_claimed_for_an_axis_that_the_run_left_alone(tmp_path):
    (cause,) = gated_on(tmp_path, "width_aligns_corners", "pillow.bilinear", '"9..24 -> 31"', "5->5")
    assert cause.headline.startswith("Along the width only")


@pytest.mark.full
def test_the_size_at_which_a_slight_fault_can_be_seen_is_not_its_condition(tmp_path):
    (cause,) = gated_on(
        tmp_path, "halving_truncates", "opencv.linear", ["80->40", "96->48", "70->41"], "80->40"
    )
    assert "rounds its results down" in cause.headline
    assert not re.search("limit|at least", text_of(cause))


def test_fitting_a_spec_stops_when_its_budget_is_spent():
    x = np.random.default_rng(0).integers(0, 256, (19, 41, 3), np.uint8)
    found = []
    for calls in (20, 100_000):
        with fitting_within(budget := Budget(calls)):
            found.append(identify_pair("", x, faulty.right(x, (11, 14))))
        assert 0 < budget.spent < calls + 1
    assert len(found) == 1


@pytest.mark.full
def test_failures_that_a_model_does_not_explain_are_another_cause(causes):
    coordinates, white = causes("two_faults")
    assert "Along an axis that grows" in coordinates.headline
    assert "align_corners" in coordinates.headline
    assert "253" in text_of(white)
    assert "align_corners" not in text_of(white)


@pytest.mark.full
def test_a_weight_that_strays_far_along_a_long_axis_is_found():
    function = f"{FAULTY}:indices_wrap"
    (cause,) = resizecheck.run(function, like="pillow.bilinear", cases="long", jobs=1).causes
    read, expected = re.search(r"source columns \[(\d+)-.*, (\d+)-\d+\] the weights", cause.headline).groups()
    assert int(read) < 5000 < 65_000 < int(expected)


def test_a_tie_is_called_a_tie_once_for_all_dtypes(causes):
    peer = f"{FAULTY}:nearest_up"
    (cause,) = causes("nearest_down", "pillow.nearest", against=peer, dtype=("uint8", "float32"))
    assert "breaks ties otherwise" in cause.headline


def test_the_setting_that_is_advised_makes_the_run_pass(causes, folder):
    (cause,) = causes("refuses_long_axes")
    setting = re.search(r"supports table: (.*)", text_of(cause))[1]
    assert setting == "max_size = 40"
    config = folder / "resizecheck.toml"
    declaration = f"[backends.mine]\nfunction = '{FAULTY}:refuses_long_axes'\nlike = 'pillow.bilinear'\n"
    config.write_text(f"{declaration}[backends.mine.supports]\n{setting}\n")
    assert resizecheck.run(config=config, matrix=folder / "matrix.toml", jobs=1).exit_status == 0


def test_a_budget_that_runs_out_gives_measurements_and_no_advice(causes, monkeypatch):
    monkeypatch.setattr(diagnosis, "budget_for", lambda cases: 30)
    (cause,) = causes("loses_vertical_taps")
    assert "off by up to" in text_of(cause)
    assert "--case" not in text_of(cause)


def test_a_bug_in_the_diagnosis_does_not_lose_the_verdict(causes, monkeypatch):
    monkeypatch.setattr(explaining, "shrink_case", None)
    (cause,) = causes("wrong_from_a_width")
    assert cause.count > 0
    assert "a bug in the diagnosis: TypeError" in cause.notes[-1]


@pytest.mark.parametrize(
    ("name", "words"),
    [("in_linear_light", "srgb"), ("blue_first", "channel"), ("wrong_from_a_width", "column 13")],
)
def test_assert_resized_gives_the_explanation_of_a_run(name, words):
    x = np.random.default_rng(0).integers(0, 256, (19, 41, 3), np.uint8)
    with pytest.raises(AssertionError, match=f"\n.*{words}"):
        resizecheck.assert_resized(x, getattr(faulty, name)(x, (11, 14)), "pillow.bilinear", "HWC")


def test_taps_that_pile_up_at_an_edge_are_not_called_shifted():
    at_the_edge = Row(np.array([1.0, 0, 0, 0, 0]), np.array([0.5, 0.4, 0.1, 0, 0]), 0.01)
    inside = Row(np.array([0.5, 0.4, 0.1, 0, 0]), np.array([0, 0.5, 0.4, 0.1, 0]), 0.01)
    assert common_edit([at_the_edge]) is None
    assert common_edit([inside]) == (Edit("shifted", (-1,)), False)
    assert common_edit([at_the_edge, inside]) is None
