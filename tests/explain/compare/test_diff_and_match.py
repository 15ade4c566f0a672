import json

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps
from resizecheck import InputError
from resizecheck.explain.probe.images import generated, read_image

PHOTO = generated(24, 32)["photo-like"]
DEEP = PHOTO.astype(np.uint16) * 256 + 77


def pairs_of(project, *arguments):
    found = json.loads(project("diff", *arguments, "--json"))["diff"]["pairs"]
    return {(pair["a"], pair["b"]): pair for pair in found}


def test_diff_measures_what_the_libraries_give(project):
    Image.fromarray(PHOTO).save(project.path / "a b.png")
    pair = pairs_of(project, "pillow.bicubic", "opencv.cubic", "--image", "a b.png", "--size", "13x9")
    gaps = np.abs(
        np.asarray(Image.fromarray(PHOTO).resize((13, 9), Image.BICUBIC), float)
        - cv2.resize(PHOTO, (13, 9), interpolation=cv2.INTER_CUBIC)
    )
    due = [gaps.max(), gaps.mean(), gaps.any(axis=2).mean(), 10 * np.log10(255**2 / (gaps**2).mean())]
    assert [
        pair["pillow.bicubic", "opencv.cubic"][key] for key in ("largest", "mean", "share", "psnr")
    ] == pytest.approx(due)


def test_diff_parts_convention_rounding_and_defect(project):
    project.plant()
    names = [
        "opencv.linear",
        "opencv.linear-exact",
        "opencv.area",
        "reference.opencv.area",
        "my.py:resize",
        "pillow.nearest",
    ]
    pairs = pairs_of(project, *names, "--size", "701x101")
    assert pairs["opencv.linear", "opencv.linear-exact"]["kind"] == "rounding"
    assert pairs["opencv.linear", "my.py:resize"]["kind"] == "convention"
    assert pairs["opencv.area", "reference.opencv.area"]["kind"] == "defect"
    assert "stops averaging" in pairs["opencv.area", "reference.opencv.area"]["why"]


def test_diff_takes_a_folder_of_mixed_files(project):
    (project.path / "photos").mkdir()
    cv2.imwrite(str(project.path / "photos/deep.PNG"), DEEP)
    np.save(project.path / "photos/floats.npy", PHOTO.astype(np.float32))
    Image.fromarray(PHOTO).convert("L").save(project.path / "photos/grey.jpg")
    assert (
        pairs_of(project, "pillow.bilinear", "opencv.linear", "--image", "photos")[
            "pillow.bilinear", "opencv.linear"
        ]["largest"]
        < 1.5
    )
    assert [each["pictures"] for each in project.results()["diff"]["outputs"]] == [3, 3]
    project.write("photos/broken.png", "not a picture")
    assert "broken.png" in project("diff", "pillow.bilinear", "opencv.linear", "--image", "photos", status=2)


def test_sixteen_bits_are_kept(tmp_path):
    cv2.imwrite(str(tmp_path / "colour.png"), DEEP[..., ::-1])
    tifffile.imwrite(tmp_path / "colour.tif", DEEP, photometric="rgb")
    tifffile.imwrite(tmp_path / "grey.tif", DEEP[..., 0], byteorder=">")
    Image.fromarray(DEEP[..., 0]).save(tmp_path / "grey.png")
    for path in tmp_path.iterdir():
        assert np.array_equal(read_image(path), DEEP if path.stem == "colour" else DEEP[..., :1]), path


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_are_turned_upright(tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(PHOTO).save(path := tmp_path / f"turned{suffix}", exif=exif)
    assert np.array_equal(read_image(path), ImageOps.exif_transpose(Image.open(path)))


def test_palettes_are_expanded(tmp_path):
    palette = Image.fromarray(PHOTO).quantize(16)
    palette.save(tmp_path / "plain.png")
    palette.save(tmp_path / "clear.png", transparency=0)
    assert np.array_equal(read_image(tmp_path / "plain.png"), palette.convert("RGB"))
    assert np.array_equal(read_image(tmp_path / "clear.png")[..., 3] == 0, np.asarray(palette) == 0)


def test_a_channels_first_array_is_not_guessed_at(tmp_path):
    np.save(tmp_path / "chw.npy", PHOTO.transpose(2, 0, 1))
    with pytest.raises(InputError, match="channels-first"):
        read_image(tmp_path / "chw.npy")


def test_match_gives_calls_that_run_and_agree(project):
    found = {
        each["profile"]: each for each in json.loads(project("match", "opencv.linear", "--json"))["matches"]
    }
    conditions = {"pillow.bilinear": "only when enlarging", "torch.bilinear": "", "onnxruntime.linear": ""}
    assert {name: found[name]["condition"] for name in conditions} == conditions
    assert (found["megengine.linear"]["condition"], found["megengine.linear"]["installed"]) == ("", False)
    names = {"Image": Image, "image": Image.fromarray(PHOTO), "width": 50, "height": 41}
    gap = np.abs(np.asarray(eval(found["pillow.bilinear"]["call"], names), int) - cv2.resize(PHOTO, (50, 41)))
    assert gap.max() <= found["pillow.bilinear"]["largest_difference"] == 1


def test_match_says_what_is_in_the_way(project):
    output = project("match", "pillow.bicubic")
    assert "opencv: none" in output
    assert "cubic coefficient is -0.5; opencv.cubic uses -0.75" in output
    assert 'mode="bicubic", antialias=True' in output
