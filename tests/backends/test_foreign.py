"""Backends that are not Python: C symbols, commands, and outputs that come back in a file."""

import csv
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
PADDED = '[[family]]\nname = "tiny"\naxis = "1..6 -> 1..5"\nother = "3->4"\n'
PADDED += 'view = ["contiguous", "cropped"]\n'
LIKE = ("--like", "opencv.linear")


def build(project, *arguments, replace=("", "")):
    source = (EXAMPLES / "bilinear.c").read_text()
    assert replace[0] in source
    project.write("bilinear.c", source.replace(*replace))
    project.write("resizecheck.h", project("header"))
    arguments = arguments or ("-shared", "-fPIC", "-o", "libmine.so")
    subprocess.run(["cc", "-O1", "-Wall", "-I.", "bilinear.c", *arguments], cwd=project.path, check=True)


def test_the_example_kernel_passes_quick_in_packed_and_planar_layouts(project):
    build(project)
    project("run", "libmine.so:bilinear", *LIKE, "--layout", "HWC,NCHW,NHWCD4")
    assert project.results()["summary"]["passed"] > 6000


@pytest.mark.parametrize(
    ("change", "kinds"),
    [
        (("x < target->width;", "x < target->width - (target->width == 3);"), {"unwritten"}),
        (("x < target->width;", "x < target->width + (target->width == 3 && y == 0);"), {"overrun"}),
        (("y < target->height;", "y < target->height + (target->width == 3);"), {"crash"}),
        (("y * target->row_stride", "y * target->width * channels"), {"overrun"}),
        (("!= RESIZECHECK_UINT8", "!= RESIZECHECK_UINT8 || target->width == 3"), {"not-implemented"}),
        (("] = (uint8_t)", "] ^= (uint8_t)"), {"unwritten"}),
    ],
    ids=["short row", "long row", "extra row", "stride ignored", "refusal", "output read"],
)
def test_faults_with_the_output_buffer_are_verdicts_that_their_scripts_show(project, change, kinds):
    build(project, replace=change)
    project.write("padded.toml", PADDED)
    project("run", "libmine.so:bilinear", *LIKE, "--matrix", "padded.toml", status=1)
    found = {each["finding"]["kind"] for each in project.results()["failures"]}
    assert kinds <= found <= kinds | {"crash"}
    scripts = list(project.path.glob("resizecheck-out/repro/*.py"))
    assert all(project.python(script).returncode for script in scripts)
    build(project)
    assert [project.python(script).stdout for script in scripts] == ["ok\n"] * len(scripts) != []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["libmine.so:bilinea"], "undefined symbol: bilinea"),
        (["libmine.so"], "FILE.so:SYMBOL"),
        (["libother.so:bilinear"], "no such file"),
        (["libmine.so:bilinear", "--layout", "NCDHW"], "cannot take NCDHW"),
        (["no-such-tool {input}.png {output}.png"], 'no program "no-such-tool"'),
        (["libmine.so:bilinear", "--layout", "CHWN4"], "rows of packed pixels"),
        (["libmine.so:bilinear", "--dtype", "bfloat16"], "cannot be given bfloat16"),
        (["bilinear.c:bilinear"], "Build a shared library"),
        (["cp {input}.jpg {output}.png"], ".jpg is none of the lossless"),
        (["cp {input}.png {output}.png", "--dtype", "float32"], "Use .tiff or .npy"),
        (["cp {input} {output}"], "as in {input}.png"),
        (["cp {input}.png {output}.png {widht}"], 'Did you mean "width"?'),
    ],
)
def test_what_cannot_be_called_is_named(project, arguments, message):
    project.write("libmine.so", "")
    if "symbol: bilinea" in message:
        build(project)
    assert message in project("run", *arguments, *LIKE, "--matrix", "tiny.toml", status=2)


def test_a_c_kernel_can_be_timed_against_a_library(project):
    build(project)
    # The example is several times slower than OpenCV, so as the baseline it gives a sure pass.
    sides = ("opencv.linear", "--baseline", "libmine.so:bilinear")
    project("bench", *sides, *LIKE, "--case", "icon", "--budget", "0.1")
    assert {each["role"] for each in project.results()["timing"]["measurements"]} >= {"subject", "baseline"}


def test_imagemagick_as_a_command(project):
    command = "convert {input}.ppm -filter Triangle -resize {width}x{height}! {output}.ppm"
    arguments = ("run", command, "--matrix", "tiny.toml", "--policy", "absolute:1")
    assert shutil.which("convert"), "this test needs ImageMagick"
    assert "PASS convert as pillow.bilinear: 30 passed" in project(*arguments, "--like", "pillow.bilinear")
    project(*arguments, "--like", "pillow.nearest", status=1)


@pytest.mark.parametrize(
    ("given", "written", "dtype", "channels"),
    [
        ("pgm", "pgm", "uint16", 1),
        ("png", "png", "uint16", 1),
        ("tiff", "tiff", "uint16", 3),
        ("png", "-depth 16 -define png:bit-depth=16 png", "uint8", 1),
    ],
)
def test_imagemagick_with_16_bit_files(project, given, written, dtype, channels):
    options, _, suffix = written.rpartition(" ")
    options += " -filter Triangle -resize {width}x{height}!"
    command = f"convert {{input}}.{given} {options} {{output}}.{suffix}"
    project.write(
        "few.toml",
        '[[family]]\naxis = "1..3 -> 5"\nother = "3->4"\ncontent = ["noise", "{}"]'.format(
            "flat-max" if dtype == "uint16" else "wide"
        ),
    )
    arguments = (
        "--like",
        "pillow.bilinear",
        "--dtype",
        dtype,
        "--channels",
        channels,
        "--policy",
        "absolute:1",
    )
    assert "6 passed" in project("run", command, *arguments, "--matrix", "few.toml")


def test_two_commands_of_one_program_both_run_and_init_writes_one(project):
    project.write("same.toml", '[[family]]\nresize = "2x3 -> 2x3"')
    right, wrong = "cp {input}.raw {output}.raw", "cp /dev/null {output}.raw --suffix {input}.raw"
    for commands in ((right, wrong), (wrong, right)):
        output = project("run", *commands, *LIKE, "--matrix", "same.toml", status=1)
        assert "1 passed, 1 failed" in output
    assert "it wrote 0 bytes, but" in output
    assert "call_command" not in output
    project("init", right, *LIKE)
    assert "1 passed" in project("run", "--matrix", "same.toml")


def test_an_abort_shows_the_start_of_what_was_printed(project):
    noise = (
        'fprintf(stderr, "the cause\\n"); for (int i = 0; i < 900; i++) fprintf(stderr, "frame\\n"); abort();'
    )
    start = "resizecheck_image *target) {"
    build(
        project,
        "-shared",
        "-fPIC",
        "-o",
        "libmine.so",
        "-include",
        "stdio.h",
        "-include",
        "stdlib.h",
        replace=(start, start + noise),
    )
    output = project("run", "libmine.so:bilinear", *LIKE, "--matrix", "tiny.toml", "-x", status=1)
    assert "It aborts" in output
    assert "the cause" in output
    assert "call_c.py" not in output


def test_a_command_in_a_config_gets_raw_files_and_its_words_are_shown(project):
    project.write("tool.sh", 'if [ "$3" = 2 ]; then echo no twos >&2; exit 3; fi; cp "$1" "$2"')
    project.write("same.toml", '[[family]]\nresize = ["2x3 -> 2x3", "4x1 -> 4x1"]')
    command = "sh tool.sh {input}.raw {output}.raw {width}"
    project.write("resizecheck.toml", f'[backends.tool]\ncommand = "{command}"\nlike = "pillow.nearest"')
    output = project("run", "--matrix", "same.toml", status=1)
    assert "no twos" in output
    assert "sh exited with 3" in output
    assert project.results()["summary"]["passed"] == 1


def test_a_command_may_have_spaces_in_its_words(project):
    project.write("my tool.py", "import shutil, sys\nshutil.copy(*sys.argv[1:])")
    project.write("same.toml", '[[family]]\nresize = "2x3 -> 2x3"')
    command = f"{shlex.quote(sys.executable)} 'my tool.py' {{input}}.npy {{output}}.npy"
    project("run", command, "--like", "pillow.bicubic", "--dtype", "float32", "--matrix", "same.toml")


def test_a_command_of_another_checkout_imports_that_checkouts_package(project, monkeypatch):
    command = f"{shlex.quote(sys.executable)} -S -m tool {{input}}.raw {{output}}.raw"
    project.write("base/resizecheck.toml", f'[backends.tool]\ncommand = "{command}"\nlike = "pillow.nearest"')
    project.write("base/src/tool.py", "import os, sys\nos.link(*sys.argv[1:])")
    project.write("src/tool.py", "raise SystemExit('the new code ran')")
    project.write("same.toml", '[[family]]\nresize = "2x3 -> 2x3"')
    monkeypatch.setenv("PYTHONPATH", str(project.path / "src"))  # as an editable install would
    assert "1 passed" in project("run", "--config", "base/resizecheck.toml", "--matrix", "same.toml")


def run_harness(project, **options):
    build(project, EXAMPLES / "harness.c", "-o", "harness", **options)
    subprocess.run(["../harness"], cwd=project.path / "vectors", check=True)


def test_exported_cases_come_back_from_a_c_program(project):
    project("export", "vectors", *LIKE, "--case", "unit", "--case", "tails")
    run_harness(project)
    project("verify", "vectors")
    with (project.path / "vectors/cases.csv").open() as file:
        assert project.results()["summary"]["passed"] == len(list(csv.DictReader(file))) > 1000
    low, got, high = (
        np.fromfile(project.path / f"vectors/{n}.bin", "u1") for n in ("lowest", "outputs", "highest")
    )
    assert ((low <= got) & (got <= high)).all()
    assert (high - low).mean() < 2

    run_harness(project, replace=("(index + 0.5) * from / to - 0.5", "(double)index * from / to"))
    assert '"asymmetric"' in project("verify", "vectors", status=1)
    project("accept")
    project("verify", "vectors")


def test_outputs_of_the_wrong_length_and_a_second_export(project):
    project("export", "vectors", *LIKE, "--matrix", "tiny.toml", "--dtype", "uint8,float32")
    lowest = (project.path / "vectors/lowest.bin").read_bytes()
    assert "No such file" in project("verify", "vectors", status=2)
    (project.path / "vectors/outputs.bin").write_bytes(lowest + b"\0")
    assert "take only" in project("verify", "vectors", status=2)
    (project.path / "vectors/outputs.bin").write_bytes(b"")
    assert "ends before this case" in project("verify", "vectors", status=1)
    assert project.results()["summary"]["passed"] == 0
    (project.path / "vectors/outputs.bin").write_bytes(lowest[:-1])
    output = project("verify", "vectors", status=1)
    assert f"outputs.bin has {len(lowest) - 1:,} of {len(lowest):,} bytes" in output
    assert "Only when" not in output
    arguments = ("--matrix", "tiny.toml", "--dtype", "bfloat16")
    assert "only plain calls" in project("export", "others", *LIKE, *arguments, status=2)
    assert "already exists" in project("export", "vectors", "--like", "pillow.box", status=2)
    assert (project.path / "vectors/lowest.bin").read_bytes() == lowest
