"""`diff` gives the numbers that the libraries themselves give, and says what it left out."""

import os
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from markupsafe import Markup
from PIL import Image
from resizecheck.backends import catalog
from resizecheck.conformance.results.files import read_results_as
from resizecheck.explain.compare.records import DiffResults
from resizecheck.explain.probe.images import generated
from resizecheck.reports.compare import report

PHOTO = generated(24, 32)["photo-like"]
DEEP = PHOTO.astype(np.uint16) * 256 + 77
FUNCTIONS = """
import cv2
import numpy as np

def _resize(x, size, flag):
    return cv2.resize(x, size[::-1], interpolation=flag).reshape(*size, -1)

def linear(x, size):
    return _resize(x, size, cv2.INTER_LINEAR)

def same(x, size):
    return linear(x, size)

def linear_unit(x, size):
    return linear(x.astype(np.float32), size) / 255

def area_unit(x, size):
    return _resize(x.astype(np.float32), size, cv2.INTER_AREA) / 255

def darker(x, size):
    return linear(x, size) * np.float32(0.95)

def cubic_at_one_size(x, size):
    return _resize(x, size, cv2.INTER_CUBIC if size == (9, 13) and len(x) == 24 else cv2.INTER_LINEAR)

def blue_first(x, size):
    return np.ascontiguousarray(linear(x, size)[..., ::-1])

def holed(x, size):
    y = linear(x, size)
    if x.shape[:2] == (24, 32):
        y[0, 0, 0], y[1, 1, 0] = np.nan, np.inf
    return y

def broken(x, size):
    return undefined

def crashes_on_grey(x, size):
    if x.shape == (24, 32, 1):
        import os
        os.abort()
    return linear(x, size)
"""


@pytest.fixture
def project(project):
    project.write("f.py", FUNCTIONS)
    Image.fromarray(PHOTO).save(project.path / "a b.png")
    return project


def diff(project, *arguments, image="a b.png", size="13x9", status=0):
    """Return what was printed, and the pairs by their two names."""
    output = project("diff", *arguments, "--image", image, "--size", size, status=status)
    pairs = project.results()["diff"]["pairs"]
    return " ".join(output.split()), {(pair["a"], pair["b"]): pair for pair in pairs}


def figures(pair):
    return [pair[key] for key in ("largest", "mean", "share", "psnr")]


def figures_between(a, b):
    gaps = np.atleast_3d(np.abs(np.asarray(a, float) - np.asarray(b, float)))
    psnr = 10 * np.log10(255**2 / (gaps**2).mean()) if gaps.any() else None
    return pytest.approx([gaps.max(), gaps.mean(), gaps.any(axis=2).mean(), psnr], rel=1e-4)


def test_diff_measures_what_the_libraries_give(project):
    _, pairs = diff(project, "pillow.bicubic", "opencv.cubic")
    assert figures(pairs["pillow.bicubic", "opencv.cubic"]) == figures_between(
        Image.fromarray(PHOTO).resize((13, 9), Image.BICUBIC),
        cv2.resize(PHOTO, (13, 9), interpolation=cv2.INTER_CUBIC),
    )


def test_diff_parts_convention_rounding_and_defect(project):
    names = ["opencv.linear", "opencv.linear-exact", "torch.bilinear-corners", "scipy.linear"]
    _, pairs = diff(project, *names, size="16x12")
    assert pairs["opencv.linear", "opencv.linear-exact"]["kind"] in ("rounding", "identical")
    assert pairs["opencv.linear", "torch.bilinear-corners"]["kind"] == "convention"
    defect = pairs["torch.bilinear-corners", "scipy.linear"]
    assert (defect["kind"], "scipy.linear: " in defect["why"]) == ("defect", True)


def test_two_nearests_that_part_only_at_ties_are_called_that(project):
    output, pairs = diff(
        project, "opencv.nearest-exact", "onnxruntime.nearest", "opencv.nearest", size="56x56"
    )
    assert pairs["opencv.nearest-exact", "onnxruntime.nearest"]["kind"] == "tie"
    assert pairs["opencv.nearest-exact", "opencv.nearest"]["kind"] == "convention"
    assert "only at ties between two source pixels, which lie in 8 columns." in output


def test_only_the_fields_that_matter_at_this_size_are_named(project):
    _, pairs = diff(project, "opencv.area", "pillow.bilinear", size="50x41")
    why = pairs["opencv.area", "pillow.bilinear"]["why"]
    assert why.startswith("In opencv.area, the kernel is")
    assert not any(word in why for word in ("ratio", "Antialiasing", "edge"))


def test_a_function_that_reverses_the_channels_is_told_so(project):
    _, pairs = diff(project, "f.py:blue_first", "opencv.linear")
    [pair] = pairs.values()
    assert (pair["kind"], pair["why"]) == ("convention", "In f.py:blue_first, the channels are reversed.")


FIXED = """
[backends.fixed]
function = "f.py:linear"
like = "opencv.linear"
supports = [{ fixed_input = [20, 40], fixed_size = [9, 15], channels = [3] }]
"""


def test_a_side_with_fixed_sizes_sets_them(project):
    project.write("resizecheck.toml", FIXED)
    output = " ".join(project("diff", "fixed", "opencv.linear", "--image", "a b.png").split())
    assert "resized to width 15, height 9" in output
    assert "cut or repeated to width 40, height 20" in output
    assert project.results()["diff"]["pairs"][0]["kind"] == "identical"
    assert "Its sizes are fixed" in " ".join(project("identify", "fixed").split())


@pytest.mark.parametrize("options", [[], ["--dtype", "float32"]], ids=["given bytes", "given floats"])
def test_functions_that_divide_by_255(project, options):
    output, pairs = diff(project, "f.py:linear_unit", "f.py:area_unit", "f.py:linear", *options)
    linear, area = (
        cv2.resize(PHOTO.astype(np.float32), (13, 9), interpolation=flag)
        for flag in (cv2.INTER_LINEAR, cv2.INTER_AREA)
    )
    expected = figures_between(*(255 * (each / 255).astype(float) for each in (linear, area)))
    assert figures(pairs["f.py:linear_unit", "f.py:area_unit"]) == expected
    assert "f.py:linear_unit, f.py:area_unit: black comes back as 0, and white as 1." in output
    mixed = pairs["f.py:linear_unit", "f.py:linear"]
    assert "different ranges" in mixed["why"]
    assert mixed["largest"] == pytest.approx(linear.max() * 254 / 255, abs=1)


def test_a_wrong_gain_is_not_taken_for_another_range(project):
    _, pairs = diff(project, "f.py:linear", "f.py:darker", "--dtype", "float32")
    linear = cv2.resize(PHOTO.astype(np.float32), (13, 9))
    assert figures(pairs["f.py:linear", "f.py:darker"]) == figures_between(linear, linear * np.float32(0.95))


def test_floats_are_neither_rounded_nor_clamped(project):
    project.write(
        "cubic.py",
        """
        import cv2

        def resize(x, size):
            return cv2.resize(x.astype("float32"), size[::-1], interpolation=cv2.INTER_CUBIC)
        """,
    )
    project.write(
        "resizecheck.toml",
        """
        [backends.floats]
        function = "cubic.py:resize"
        like = "opencv.cubic"
        supports = { dtypes = "float32", channels = 3 }
        """,
    )
    edges = generated(24, 32)["edges"]
    Image.fromarray(edges).save(project.path / "edges.png")
    _, pairs = diff(project, "opencv.cubic", "floats", image="edges.png", size="50x41")
    both = [cv2.resize(edges.astype(dtype), (50, 41), interpolation=cv2.INTER_CUBIC) for dtype in "Bf"]
    pair = pairs["opencv.cubic", "floats"]
    assert figures(pair) == figures_between(*both)
    assert pair["kind"] == "convention"
    assert "do not clamp an overshoot alike" in pair["why"]


def test_a_functions_options_do_not_change_what_a_library_is_given(project):
    project.write(
        "planes.py",
        """
        import cv2
        import numpy as np

        def resize(x, size):
            return np.stack([cv2.resize(plane, size[::-1]) for plane in x])
        """,
    )
    _, pairs = diff(project, "pillow.bicubic", "planes.py:resize", "--dtype", "float32", "--layout", "CHW")
    assert figures(pairs["pillow.bicubic", "planes.py:resize"]) == figures_between(
        Image.fromarray(PHOTO).resize((13, 9), Image.BICUBIC), cv2.resize(PHOTO.astype(np.float32), (13, 9))
    )


def test_a_crop_is_another_convention(project):
    _, pairs = diff(project, "onnxruntime.linear-crop", "torch.bilinear-corners")
    [pair] = pairs.values()
    assert pair["kind"] == "convention"
    assert pair["convention"] == pytest.approx(pair["largest"], abs=1.5)


def test_specs_that_agree_only_here_are_not_called_the_same(project):
    output, _ = diff(project, "pillow.bilinear", "opencv.linear", size="50x41")
    assert "Their Specs differ, but not their exact results on these pictures at this size." in output


def test_a_fitted_spec_that_the_picture_refutes_is_not_given_as_the_cause(project):
    _, pairs = diff(project, "pillow.bicubic", "f.py:cubic_at_one_size")
    [pair] = pairs.values()
    assert pair["kind"] == "unknown"
    assert pair["why"].startswith("The Spec that fits the probes of f.py:cubic_at_one_size does not fit")


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "P with transparency", "1", "CMYK"])
def test_pillow_means_what_pillow_does_to_the_file(project, mode):
    alpha = Image.fromarray(
        generated(24, 32)["edges"][..., 0] // 2 + PHOTO[..., 0] // 2 * (PHOTO[..., 1] > 99)
    )
    image = Image.fromarray(PHOTO).convert(mode.split()[0])
    if mode in ("RGBA", "LA"):
        image.putalpha(alpha)
    path = project.path / ("a.tif" if mode == "CMYK" else "a.png")
    image.save(path, **({"transparency": image.getpixel((5, 5))} if "transparency" in mode else {}))
    profiles = [
        each
        for each in catalog.builtin("pillow").profiles
        if hasattr(Image.Resampling, each.args["mode"]) and "alpha" not in each.args
        if each.call.endswith(f".{each.args['mode']})")  # and so is a plain `resize`
    ]
    _, pairs = diff(project, "opencv.linear", *(each.name for each in profiles), image=path)
    shown = {"P": "RGB", "P with transparency": "RGBA", "1": "L"}.get(mode, mode)
    opencv = cv2.resize(np.asarray(Image.open(path).convert(shown)), (13, 9))
    for profile in profiles:
        real = Image.open(path).resize((13, 9), Image.Resampling[profile.args["mode"]]).convert(shown)
        pair = pairs["opencv.linear", profile.name]
        assert figures(pair) == figures_between(real, opencv), profile.name
        assert pair["kind"] == "convention"
    assert project.results()["summary"]["failed"] == 0


@pytest.mark.parametrize("missing", [-3.4e38, 1e10, -9999, np.nan])
def test_a_no_data_value_hides_no_difference(project, missing):
    clean = PHOTO[..., 0].astype(np.float32)
    clean[:4, :4] = 0
    marked = clean.copy()
    marked[0, 0] = missing  # no output reads it
    tifffile.imwrite(project.path / "height.tif", marked)
    _, pairs = diff(project, "opencv.nearest-exact", "opencv.linear", image="height.tif", size="7x5")
    [pair] = pairs.values()
    both = [
        cv2.resize(clean, (7, 5), interpolation=flag) for flag in (cv2.INTER_NEAREST_EXACT, cv2.INTER_LINEAR)
    ]
    assert pair["kind"] == "convention"
    assert figures(pair) == figures_between(*both)


def test_differences_too_large_for_a_float_are_still_saved(project):
    pixels = PHOTO[..., 0] / 255
    pixels[::3] = np.finfo(np.float64).min
    np.save(project.path / "huge.npy", pixels)
    _, pairs = diff(project, "opencv.nearest", "opencv.linear", image="huge.npy")
    assert pairs["opencv.nearest", "opencv.linear"]["largest"] > 1e200
    read_results_as(DiffResults, project.path / "resizecheck-out")


def test_nan_or_infinity_on_one_side_is_a_difference(project):
    output, pairs = diff(project, "f.py:linear", "f.py:holed", "--dtype", "float32")
    [pair] = pairs.values()
    assert (pair["kind"], pair["non_finite"], pair["largest"]) == ("defect", 2, 255)
    assert pair["share"] == pytest.approx(2 / (13 * 9))
    assert "Only one side has NaN or infinity in 2 values" in output


def test_the_closest_pairs_include_those_of_one_file_or_library(project):
    output, pairs = diff(project, "pillow", "opencv.cubic", "f.py:linear", "f.py:same")
    assert f"results.json has all {len(pairs)} pairs" in output
    agreeing = sum(each["kind"] in ("identical", "rounding") for each in pairs.values())
    assert (
        f"{agreeing} of {len(pairs)} pairs agree" in (project.path / "resizecheck-out/summary.md").read_text()
    )
    assert "f.py:linear f.py:same identical" in output
    assert "pillow.lanczos pillow.mks2021 convention" in output


def test_diff_takes_a_folder_of_mixed_files(project):
    folder = project.path / "photos"
    project.write("photos/labels.txt", "cat")
    cv2.imwrite(str(folder / "deep.PNG"), DEEP)
    np.save(folder / "floats.npy", PHOTO.astype(np.float32))
    Image.fromarray(PHOTO).convert("L").save(folder / os.fsdecode(b"gr\xfc.jpg"))
    names = "pillow.bilinear", "opencv.linear"
    output, pairs = diff(project, *names, image="photos", size="224")
    assert pairs[names]["largest"] < 1.5
    assert [each["pictures"] for each in project.results()["diff"]["outputs"]] == [3, 3]
    assert "photos/gr\\xfc.jpg" in output
    assert "Left out, as not pictures: photos/labels.txt." in output

    project.write("photos/broken.png", "not a picture")
    output, kept = diff(project, *names, image="photos", size="224", status=2)
    assert "Not read, photos/broken.png: it is damaged" in output
    assert kept == pairs
    for name in ("results.json", "summary.md", "report.html"):
        saved = Markup((project.path / "resizecheck-out" / name).read_text())
        assert "photos/broken.png could not be read" in saved.striptags()


def test_a_folder_with_no_picture_is_an_error(project):
    project.write("photos/labels.txt", "cat")
    output, _ = diff(project, "pillow.box", "opencv.linear", image="photos", status=2)
    assert "there is no picture to resize" in output


def test_a_side_that_raises_is_an_error_and_loses_no_other_pair(project):
    output, pairs = diff(project, "pillow.box", "opencv.linear", "f.py:broken", status=2)
    assert "f.py:broken: failed on 1 of 1 picture (a b.png): NameError: name 'undefined'" in output
    assert list(pairs) == [("pillow.box", "opencv.linear")]


def test_a_side_that_crashes_on_one_picture_is_an_error(project):
    Image.fromarray(PHOTO[..., 0]).save(project.path / "grey.png")
    output, pairs = diff(project, "opencv.linear", "f.py:crashes_on_grey", "--image", "grey.png", status=2)
    assert "failed on 1 of 2 pictures (grey.png)" in output
    assert "Aborted" in output
    assert pairs["opencv.linear", "f.py:crashes_on_grey"]["kind"] == "identical"


def test_a_side_that_hangs_is_not_called_again(project):
    project.plant("time.sleep(600)", when="True")
    arguments = "pillow.nearest", "my.py:resize", "--like", "pillow.nearest", "--timeout", "1"
    project("diff", *arguments, status=2)
    skipped = project.results()["diff"]["outputs"][1]["skipped"]
    assert [each.get("finding", {}).get("kind") for each in skipped] == ["hang", None, None]


def test_a_named_profile_that_resizes_nothing_is_an_error(project):
    output, _ = diff(project, "pillow.box", "pillow.bicubic-alpha", "opencv.linear", status=2)
    assert "pillow.bicubic-alpha resized nothing" in output
    output, _ = diff(project, "opencv.linear", "pillow")
    left_out = "left out 1 of 1 picture (a b.png): unsupported (the number of channels)"
    assert f"pillow.bicubic-alpha and 3 more: {left_out}" in output


def test_a_picture_that_no_two_sides_take_is_an_error(project):
    np.save(project.path / "doubles.npy", PHOTO / 255)
    output, pairs = diff(project, "pillow.box", "opencv.linear", "--image", "doubles.npy", status=2)
    assert "no two sides resized doubles.npy" in output
    assert len(pairs) == 1


def test_the_results_of_an_earlier_release_open_whole():
    results = read_results_as(DiffResults, Path(__file__).parent / "stored")
    assert [pair.kind for pair in results.diff.pairs] == ["convention", "unknown", "unknown"]
    assert results.diff.is_complete
    for text in (report.text(results), *report.files(results).values()):
        assert "No Spec fits my.py:blank." in Markup(text).striptags()
        assert "antialiasing is on" in text
    with pytest.raises(AttributeError):
        results.diff.pairs[0].largest = 0
