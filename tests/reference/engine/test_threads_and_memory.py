"""Threads, forks and memory."""

import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from engine_checks import noise, run_python
from resizecheck.reference import Spec, resize

CUBIC = Spec(kernel="cubic", antialias=True)


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize(
    "spec", [CUBIC, Spec(kernel="nearest"), Spec(edge="wrap", premultiply_alpha=True)], ids=repr
)
@pytest.mark.parametrize(
    ("layout", "shape", "size"),
    [
        ("HWC", (700, 900, 3), (333, 401)),
        ("HWC", (201, 307, 4), (777, 1501)),
        ("NCHW", (90, 8, 21, 23), (30, 9)),
        ("NCDHW", (1, 2, 30, 70, 90), (41, 50, 99)),
    ],
)
def test_the_result_does_not_depend_on_the_thread_count(spec, layout, shape, size):
    for dtype in ("uint8", "float32"):
        x = noise(shape, dtype)
        assert (
            len({resize(x, size, spec=spec, layout=layout, threads=n).tobytes() for n in (1, 2, 3, 7)}) == 1
        )


def checksum(width):
    return int(resize(noise((500, 600, 3), "uint8"), (400, width), spec=CUBIC, threads=2).sum())


def test_callers_on_several_threads_share_the_engine():
    widths = [300, 301, 700, 300] * 6
    with ThreadPoolExecutor(4) as callers:
        assert list(callers.map(checksum, widths)) == list(map(checksum, widths))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_work_in_a_forked_child():
    expected = checksum(300)
    with multiprocessing.get_context("fork").Pool(1) as children:
        assert children.apply_async(checksum, (300,)).get(timeout=60) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_working_memory_is_strips_and_not_an_image():
    program = """
def peak():
    return int(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]) * 1024
kept = []  # nothing is freed, so the peak is also what is held now
for shape, size, layout, spec in [
    ((4000, 6000), (3000, 4500), "HW", Spec(kernel="cubic", antialias=True)),
    ((2, 2000, 3000), (1500, 2250), "CHW", Spec(premultiply_alpha=True)),
    ((2, 6000, 1000), (1, 7000, 900), "DHW", Spec(edge="wrap")),
]:
    x = np.ones(shape, np.uint8)
    resize(x[..., :9, :9], 5, spec=spec, layout=layout)
    before = peak()
    kept += x, resize(x, size, spec=spec, layout=layout)
    print((peak() - before - kept[-1].nbytes) / x.nbytes)
"""
    # The smallest whole intermediate image or plane, in bytes, would be over half of the input.
    shares = list(map(float, run_python(program).stdout.split()))
    assert len(shares) == 3
    assert max(shares) < 0.375


def test_plans_are_not_confused_between_arrays_of_one_shape():
    x = noise((40, 40, 3), "int16")
    for view in (x, x[::-1], x.swapaxes(0, 1), x.view("uint16"), x.astype(">i2")):
        expected = resize(view.astype("float64"), (20, 20), spec=Spec(kernel="nearest"))
        assert np.array_equal(resize(view, (20, 20), spec=Spec(kernel="nearest")), expected)
