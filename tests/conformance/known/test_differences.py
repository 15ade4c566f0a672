"""No entry about the oracle excuses a difference between two releases or two functions."""

import pytest
from resizecheck.conformance.plan.targets import FunctionOptions

BYTES = FunctionOptions(dtypes=("uint8",))
LAST_ROW = "y[-1] = 0"
# OpenCV, but for a mirrored result where it has a known defect: one axis grows and the other shrinks.
BROKEN_OPENCV = """
import cv2

real = cv2.resize

def resize(x, size, **options):
    y = real(x, size, **options)
    return y[::-1].copy() if (size[0] > x.shape[1]) != (size[1] > x.shape[0]) else y

cv2.resize = resize
"""


def add_to_config(mine, text):
    config = mine.project.path / "resizecheck.toml"
    config.write_text(config.read_text() + text)


@pytest.mark.parametrize("fault", [LAST_ROW, "raise ValueError", "y = y[1:]"])
def test_what_was_accepted_against_the_oracle_differs_from_a_right_function(mine, fault):
    mine.adopt(fault)
    assert mine.run(against="my.py:nearest") == (6, 0)
    mine.write_entry('when = "channels == 4"')
    assert mine.run(against="my.py:nearest") == (6, 0)


def test_a_known_exception_is_no_difference_only_if_the_peer_raises_it_too(mine):
    mine.adopt("raise ValueError('too wide')")
    for exception, counts in (("ValueError('too wide')", (0, 6)), ("ValueError('other')", (6, 0))):
        mine.project.plant(f"raise {exception}", "x.shape[2] == 4", name="old.py")
        assert mine.run(against="old.py:resize") == counts


def test_a_known_read_before_the_input_is_no_difference_only_if_the_peer_makes_it_too(mine):
    fault = "import ctypes; ctypes.string_at(x.ctypes.data - 1, 2)"
    mine.adopt(fault)
    for theirs, counts in ((fault, (0, 6)), ("pass", (6, 0))):
        mine.project.plant(theirs, "x.shape[2] == 4", name="old.py")
        assert mine.run(against="old.py:resize") == counts


def test_a_known_hang_is_a_difference_from_a_peer_that_was_not_asked(mine):
    mine.plant("time.sleep(60)", when="x.shape == (9, 13, 4) and x.dtype == np.uint8")
    mine.write_entry('when = "channels == 4"\nkinds = "hang"')
    assert mine.run(against="my.py:nearest", timeout=1) == (1, 0)


def test_an_accepted_difference_is_pinned_on_both_sides(mine):
    mine.plant(LAST_ROW)
    mine.project.plant(name="old.py")
    mine.run(against="old.py:resize")
    mine.accept()
    assert mine.run(against="old.py:resize") == (0, 6)
    assert mine.run() == (6, 0)
    assert mine.run(against="my.py:nearest") == (6, 0)
    mine.project.plant("y[-1] = y[-1, ::-1]", "x.shape[2] == 4", name="old.py")
    assert mine.run(against="old.py:resize") == (6, 0)


def test_a_built_in_entry_excuses_no_change_of_release(mine):
    pytest.importorskip("cv2")
    mine.plant()
    mine.project.write("new/sitecustomize.py", BROKEN_OPENCV)
    mine.project.write("sizes.toml", '[[family]]\nresize = ["6x9 -> 34x5", "21x15 -> 8x7"]\nchannels = 3')
    path = (mine.project.path / "new").as_posix()
    add_to_config(
        mine,
        f'[backends.new]\nextends = "opencv"\nenv.PYTHONPATH = "{path}"\n'
        f'[backends.opencv.environments.new]\nenv.PYTHONPATH = "{path}"\ncases_per_family = 0\n',
    )
    assert mine.run("opencv.area", function=BYTES)[0] == 0
    assert mine.results.summary.known
    for name, peer in (("new.area", "opencv"), ("opencv.area", "new"), ("opencv.area", "@new")):
        mine.run(name, against=peer, function=BYTES)
        assert mine.results.summary.failed
        assert not mine.results.summary.known


@pytest.mark.parametrize(("releases", "counts"), [("ab", (3, 0)), ("aa", (0, 3))])
def test_two_environments_may_differ_in_a_known_way_only_if_they_load_one_release(mine, releases, counts):
    loader = "import os, sys\nsys.path.insert(0, os.environ['RELEASE'])\nfrom library import resize\n"
    mine.project.write("my.py", loader)
    for name in "ab":
        fault = f"{LAST_ROW}  # release {name}"
        mine.project.plant(fault, "x.shape[2] == 4 and os.getenv('FAST')", name=f"{name}/library.py")
    add_to_config(
        mine,
        f'env.RELEASE = "{releases[0]}"\n'
        f'environments.fast = {{ env.RELEASE = "{releases[1]}", env.FAST = 1, cases_per_family = 0 }}\n',
    )
    mine.write_entry('when = "channels == 4"\nmax_share = 0.2')
    assert mine.run(against="@fast", function=BYTES) == counts, mine.results.error
