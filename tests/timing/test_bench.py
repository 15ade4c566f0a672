"""`bench` without a baseline, as a user runs it."""

import json

import jsonschema
import pytest
from bench_project import OPTIONS, named, timing


def test_libraries_are_ranked_only_within_a_spec(project):
    names = ("pillow.bilinear", "torch.bilinear-aa", "opencv.linear")
    output = project("bench", *names, "--case", "icon", "--budget", "0.1")
    jsonschema.validate(project.results(), json.loads(project("schema")))
    groups = {}
    for each in timing(project)["measurements"]:
        groups.setdefault(each["heat"], []).append(each)
        assert len(each["samples"]) == 1 < len(each["samples"][0])
        assert 0 < each["error"] < 1.5
        assert each["first_seconds"] > 0
        assert each["megapixels_per_second"] == pytest.approx(256 * 256 / each["seconds"]["value"] / 1e6)
    assert sorted(sorted(each["profile"] for each in group) for group in groups.values()) == [
        ["opencv.linear", "reference"],
        ["pillow.bilinear", "reference", "torch.bilinear-aa"],
    ]
    assert all(
        [each["rank"] for each in group] == list(range(1, len(group) + 1)) for group in groups.values()
    )
    assert "To reference" in output


def test_environments_of_one_backend_are_ranked_together(project):
    project("bench", "opencv.cubic", "opencv.cubic@no-ipp", "--case", "icon", "--budget", "0.1")
    ranked = {each["profile"]: each["heat"] for each in timing(project)["measurements"]}
    assert ranked == {"opencv.cubic": 0, "opencv@no-ipp.cubic": 0, "reference": 0}


def test_only_the_marked_call_is_timed_on_pinned_threads(project):
    project.write(
        "my.py",
        """
        import os, time
        import numpy as np
        from old import nearest

        def resize(x, size, timed=lambda call: call()):
            time.sleep(0.1)
            def call():
                if "RESIZECHECK_SHIFT" in os.environ:
                    assert os.environ["OMP_NUM_THREADS"] == "1" == str(len(os.sched_getaffinity(0)))
                np.ones(3_000_000 * (size == (5, 5)))
                return nearest(x, size)
            return timed(call)
        """,
    )
    project("bench", "my.py:resize", *OPTIONS, "--budget", "0.1")
    small, large = named(project)
    assert min(small["samples"][0]) < 0.05
    assert small["peak_bytes"] < 5e6 < 20e6 < large["peak_bytes"] < 35e6


def test_work_on_other_threads_of_the_same_core_is_counted(project):
    work = "list(__import__('concurrent.futures').futures.ThreadPoolExecutor(4).map(burn, range(4)))"
    project.plant(work, when="True")
    burn = "def burn(_):\n    end = time.thread_time() + 0.005\n    while time.thread_time() < end: pass\n"
    project.write("my.py", burn + (project.path / "my.py").read_text())
    project("bench", "my.py:resize", *OPTIONS, "--budget", "0.1")
    assert min(each["seconds"]["value"] for each in named(project)) > 0.019


def test_a_wrong_result_is_not_ranked_and_fails(project):
    project.plant("y = y ^ 1", when="size == (5, 5)")
    output = project("bench", "my.py:resize", *OPTIONS, "--budget", "0.1", status=1)
    assert "is not ranked on 1 case: its values are wrong" in output
    assert [each["case"]["size"] for each in named(project) if not each["rank"]] == [[5, 5]]
    (kept,) = (json.loads(path.read_text()) for path in project.path.glob("resizecheck-history/*.json"))
    assert all(each["rank"] for each in kept["timing"]["measurements"])
    project("accept")
    assert "wrong" in project("bench", "my.py:resize", *OPTIONS, "--budget", "0.1")
    assert [each["rank"] for each in timing(project)["measurements"]].count(None) == 1


@pytest.mark.parametrize("options", [(*OPTIONS, "--near"), OPTIONS[2:]], ids=["near", "unknown"])
def test_a_function_whose_spec_is_near_or_unknown_is_timed_with_its_error(project, options):
    project.write("two.toml", '[[family]]\nresize = ["9x15 -> 3x5", "3x3 -> 5x5"]')  # without ties
    project.plant("y = y ^ 2", when="True")
    output = project("bench", "my.py:resize", *options, "--budget", "0.1")
    assert [(each["rank"], each["error"]) for each in named(project)] == [(None, 2)] * 2
    assert all('kernel="nearest"' in each["meaning"] for each in named(project))
    assert "not ranked" in output
    assert "the values of 2 were not judged" in output
    project.plant("y = y[1:]", when="size == (5, 5)")
    project("bench", "my.py:resize", *options, "--budget", "0.1", status=1)
    assert [each["finding"]["kind"] for each in project.results()["failures"]] == ["shape"]


@pytest.mark.parametrize(
    ("fault", "kind"),
    [("y = y ^ 1", "value"), ("os._exit(3)", "crash"), ("1 / 0", "exception"), ("time.sleep(60)", "hang")],
)
def test_what_goes_wrong_only_after_many_calls_fails(project, fault, kind):
    project.plant(fault, when="size == (5, 5) and len(calls.__iadd__([0])) > 4")
    project.write("my.py", "calls = []" + (project.path / "my.py").read_text())
    arguments = ("bench", "my.py:resize", *OPTIONS, "--budget", "0.1", "--timeout", "2")
    assert "while it was being timed" in project(*arguments, status=1)
    assert [each["finding"]["kind"] for each in project.results()["failures"]] == [kind]
    assert project.results()["summary"] == {"passed": 1, "failed": 1, "known": 0, "unsupported": 0}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["opencv.linear", "--baseline", "pillow.bilinear"], "same Spec"),
        (["opencv", "pillow", "--baseline", "pillow"], "name the one"),
        (["old.py:resize", "--policy", "exact"], "--policy would have no effect"),
        (["pillow.box", "--near"], "a function of your own"),
        (["old.py:resize", "--near", "--baseline", "pillow.nearest"], "--near cannot go with one"),
        (["pillow.box", "--threads", "4096"], "cannot be timed"),
        (["pillow.box@fast"], 'environment of pillow.box "fast"'),
        (["pillow.box", "--threshold", "0.05"], "give per cent"),
        (["pillow.box", "--case", "icons"], 'Did you mean "icon"'),
        (["old.py:resize", "--baseline", "old.py:nearest"], "--like"),
        (["pillow.box", "--strict"], "--strict has no effect"),
        (["pillow.box", "--threshold", "10"], "--threshold has no effect"),
        (["pillow.box", "--history", "kept", "--no-history"], "--history has no effect"),
        (["pillow.box", "--budget", "inf"], "budget"),
        (["pillow.bicubic", "opencv.cubic", "--dtype", "float64"], "float64 for pillow"),
        (["pillow.bicubic", "--layout", "NCHW"], "NCHW for pillow"),
        (["pillow.box", "--matrix", "gradients"], "no case would run for pillow.box"),
        (["torch.bilinear", "--matrix", "shape-contracts"], "no arrays to time"),
    ],
)
def test_bad_requests(project, arguments, message):
    assert message in project("bench", *arguments, status=2)


def test_with_no_names_the_libraries_do_not_stand_in_for_a_project(project):
    project.write("resizecheck.toml", "")
    assert "declares no backend" in project("bench", status=2)


def test_every_layout_and_dtype_that_is_asked_for_is_timed(project):
    asked = ("--layout", "NCHW", "--layout", "NHWC", "--dtype", "float32", "--dtype", "float64")
    project("bench", "reference.opencv.linear", *asked, "--case", "icon", "--budget", "0.1")
    assert len({(each["case"]["layout"], each["case"]["dtype"]) for each in named(project)}) == 4


def test_one_id_selects_the_job_in_each_backends_layout(project):
    case = "icon/uint8-HWC-256x256-to-48x48-c4-noise"
    project("bench", "pillow.bilinear", "reference.pillow.bilinear", "--case", case, "--budget", "0.1")
    assert {each["case"]["layout"] for each in named(project)} == {"HWC", "NHWC"}


def test_every_operator_with_arrays_is_timed(project):
    project.write(
        "three.toml",
        """
        [defaults]
        dtype = "float32"
        layout = "supported"
        environment = "default"
        [[family]]
        name = "forward"
        resize = "8x8 -> 5x5"
        [[family]]
        name = "backward"
        operator = "gradient"
        resize = "8x8 -> 5x5"
        [[family]]
        name = "grid"
        operator = "affine-grid"
        size = [4, 6]
        """,
    )
    project("bench", "torch.bilinear", "--matrix", "three.toml", "--budget", "0.1")
    has_ratio = {each["case"]["family"]: bool(each["ratio"]) for each in named(project)}
    assert has_ratio == {"forward": True, "backward": False, "grid": False}
    assert all(each["error"] < 1e-3 for each in named(project))


def test_a_function_with_a_scale_parameter_is_timed_with_factors(project):
    project.write("scaled.toml", '[[family]]\nname = "half"\ninput = "8x8"\nscale = 0.5\n')
    project.write(
        "my.py", "from old import nearest\ndef resize(x, size, scale=None): return nearest(x, size)"
    )
    options = ("--like", "pillow.nearest", "--matrix", "scaled.toml", "--budget", "0.1")
    project("bench", "my.py:resize", *options)
    assert [each["case"]["scale"] for each in named(project)] == [[0.5, 0.5]]


def test_a_known_failure_that_gets_worse_while_it_is_timed_fails(project):
    project.plant("y[0, 0, 0] ^= 1", when="True")
    project("run", "my.py:resize", *OPTIONS, status=1)
    project("accept")
    project.plant("y[0, 0, 0] ^= 1; y = y ^ 128 if len(calls.__iadd__([0])) > 20 else y", when="True")
    project.write("my.py", "calls = []" + (project.path / "my.py").read_text())
    assert "while it was being timed" in project("bench", "my.py:resize", *OPTIONS, status=1)
