"""Each command, used once with only the required dependencies. `tox -e floors` runs this on their oldest."""

import importlib.util
import json
import re

import imagecodecs
import numpy as np
import pytest
import resizecheck
import tifffile
from PIL import Image

LIKE = ("--like", "pillow.nearest")
TINY = ("--matrix", "tiny.toml")
ONE_CASE = '[[family]]\nname = "one"\naxis = "7 -> 5"\nother = "3->4"'  # odd lengths have no ties


def test_every_command_is_named_by_a_test_here(project):
    commands = re.findall(r"^  (\w+)", project("--help").partition("Commands:")[2], re.MULTILINE)
    named = {word for name in globals() if name.startswith("test_") for word in name.split("_")}
    assert "run" in commands
    assert set(commands) <= named


def test_list_header_and_schema(project):
    assert "pillow.bilinear" in project("list")
    assert "#include" in project("header")
    assert "$defs" in json.loads(project("schema"))


@pytest.mark.parametrize("profile", ["reference.pillow.bicubic", "pillow"])
def test_run_on_a_built_in_backend(project, profile):
    project("run", profile, *TINY)
    assert project.results()["summary"]["passed"] >= 30


def test_init_then_run_then_accept(project):
    project.plant("y[0, 0, 0] ^= 1")
    project("init", "my.py:resize", *LIKE)
    project("run", *TINY, status=1)
    assert "<html" in (project.path / "resizecheck-out/report.html").read_text("utf-8")
    project("accept")
    project("run", *TINY)
    assert project.results()["summary"]["known"] == 1


def test_bad_input_is_explained(project):
    assert "pillow.nearest" in project("run", "pillow.neerest", status=2)
    assert "--matrix" in project("run", "--matrx", status=2)


def test_merge(project):
    profiles = ("reference.pillow.nearest", "reference.pillow.bilinear")
    for shard in (1, 2):
        project("run", *profiles, *TINY, "--shard", f"{shard}/2", "--out", f"shard{shard}")
    project("merge", "shard1", "shard2")
    passed = [project.results(folder)["summary"]["passed"] for folder in ("shard1", "shard2")]
    assert project.results()["summary"]["passed"] == sum(passed) > max(passed)


def test_export_then_verify(project):
    project.write("one.toml", ONE_CASE)
    project("export", "vectors", *LIKE, "--matrix", "one.toml")
    (project.path / "zeros.bin").write_bytes(bytes((project.path / "vectors/lowest.bin").stat().st_size))
    project("verify", "vectors", "--outputs", "vectors/lowest.bin")
    project("verify", "vectors", "--outputs", "zeros.bin", status=1)


def test_bench_then_history(project):
    project.write("one.toml", ONE_CASE)
    project.plant(name="old.py")
    project.plant("time.sleep(0.01)", when="True")
    options = (*LIKE, "--matrix", "one.toml", "--budget", "2")
    project("bench", "my.py:resize", *options, "--baseline", "old.py:resize", "--strict", status=1)
    assert project.results()["timing"]["gate"]
    project("bench", "old.py:resize", *options)
    project("history")


def test_identify_and_match(project):
    project.plant()
    assert "nearest" in project("identify", "my.py:resize", "--plot", "kernel.svg")
    assert "<svg" in (project.path / "kernel.svg").read_text("utf-8")
    assert "torch.bilinear-aa" in project("match", "pillow.bilinear")


def test_diff_reads_every_kind_of_image(project):
    deep = np.random.default_rng(0).integers(0, 2**16, (30, 40, 3), np.uint16)
    picture = Image.fromarray((deep >> 8).astype(np.uint8))
    folder = project.path / "images"
    folder.mkdir()
    for suffix in ("png", "jpg", "tif", "webp", "bmp", "gif"):
        picture.save(folder / f"rgb.{suffix}")
    for mode in ("1", "L", "P", "RGBA"):
        picture.convert(mode).save(folder / f"mode-{mode}.png")
    (folder / "deep.png").write_bytes(imagecodecs.png_encode(deep))
    tifffile.imwrite(folder / "deep.tif", deep, photometric="rgb", compression="zlib")
    np.save(folder / "floats.npy", deep.astype(np.float32))
    project(
        "diff", "reference.pillow.bilinear", "reference.pillow.bicubic", "--image", folder, "--size", "16x12"
    )
    results = (project.path / "resizecheck-out/results.json").read_text("utf-8")
    assert [path.name for path in folder.iterdir() if path.name not in results] == []


def test_the_python_interface():
    x = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
    theirs = np.asarray(Image.fromarray(x).resize((16, 12), Image.Resampling.BILINEAR))
    ours = resizecheck.resize(x, (12, 16), spec="pillow.bilinear")
    assert np.abs(ours.astype(int) - theirs).max() <= 1
    resizecheck.assert_resized(x, theirs, like="pillow.bilinear")
    with pytest.raises(AssertionError):
        resizecheck.assert_resized(x, theirs[::-1], like="pillow.bilinear")


def test_audit_says_what_it_lacks(project):
    project.write("model.onnx", "not a model")
    has_runtime = importlib.util.find_spec("onnxruntime")
    expected = "not an ONNX model" if has_runtime else "pip install onnxruntime onnx"
    assert expected in project("audit", "model.onnx", status=2)
