"""Faults that lie outside small cases of noise: `quick` catches each, and passes the code without it."""

import numpy as np
import pytest
from PIL import Image
from resizecheck.conformance.plan.planning import Request, make_plan
from resizecheck.conformance.plan.targets import FunctionOptions
from resizecheck.conformance.run.loop import run_plan

NEAREST = """
import time
import numpy as np

def nearest(x, size):
    for axis, m in enumerate(size):
        x = x.take((2 * np.arange(m) + 1) * x.shape[axis] // (2 * m), axis)
    return x
"""
SHORTCUT = """
def resize(x, size):
    if x.shape[2] > 1 and {check}:
        return {shortcut}
    return nearest(x, size)
"""
# For each, a check that looks at too little, the one that is right, and the shortcut that follows.
SHORTCUTS = {
    "grey": (
        "(x[:4] == x[:4, :, :1]).all()",
        "(x == x[..., :1]).all()",
        "nearest(x[..., :1], size).repeat(x.shape[2], 2)",
    ),
    "opaque": (
        "(x[::2, ::2, -1] == 255).all()",
        "(x[..., -1] == 255).all()",
        "np.dstack([nearest(x[..., :-1], size), np.full(size, 255, x.dtype)])",
    ),
    "equal rows": (
        "(x[:, :-4] == x[:1, :-4]).all()",
        "(x == x[:1]).all()",
        "nearest(x[:1], size)",
    ),
    "empty": ("not x[:-1].any()", "not x.any()", "np.zeros((*size, x.shape[2]), x.dtype)"),
}
STATE = {
    "stale": """
cache = {}
def resize(x, size):
    key = x.ctypes.data, x.shape, x.strides, size
    if key not in cache:
        cache.clear()
        cache[key] = nearest(x, size)
    return cache[key].copy()
""",
    "value": """
cache = {}
def resize(x, size):
    key = x.shape, size, x.ravel()[::97].tobytes()
    return cache.setdefault(key, nearest(x, size)).copy()
""",
    "output-reused": """
rings = {}
def resize(x, size):
    ring = rings.setdefault((size, x.shape[2]), [np.empty((*size, x.shape[2]), x.dtype) for _ in range(8)])
    ring.append(ring.pop(0))
    ring[-1][...] = nearest(x, size)
    return ring[-1]
""",
    "race": """
rows = None
def resize(x, size):
    global rows
    rows = nearest(x, size[:1])
    time.sleep(0.0002)
    return nearest(np.resize(rows, (size[0], *x.shape[1:])), size)
""",
}
THREAD_SAFE = """
[backends.mine]
function = "my.py:resize"
like = "pillow.nearest"
supports.thread_safe = true
"""


def cases_of_quick():
    request = Request(backends=("any:function",), function=FunctionOptions("pillow.nearest"))
    return [case for chunk in make_plan(request).chunks for case in chunk.cases]


def run(project, source, *families):
    project.write("my.py", NEAREST + source)
    function, like = f"{project.path / 'my.py'}:resize", FunctionOptions("pillow.nearest")
    return run_plan(make_plan(Request(backends=(function,), function=like, cases=families)), jobs=1).results


def test_no_kind_of_large_fault_hangs_on_one_case():
    cases = cases_of_quick()
    kinds = {
        "12 megapixels in": lambda c: np.prod(c.source) >= 12e6,
        "8 megapixels out": lambda c: np.prod(c.size) >= 8e6,
        "source offsets": lambda c: np.prod(c.shape) > 2**24,
        "odd strides past 2^24": lambda c: any(
            h * w * c.channels > 2**24 and w * c.channels % 2 for h, w in (c.source, c.size)
        ),
        "tiles both ways": lambda c: min(c.source + c.size) > 1024,
        "a thousand channels": lambda c: c.channels > 1024,
    }
    counts = {name: sum(map(holds, cases)) for name, holds in kinds.items()}
    assert min(counts.values()) >= 3, counts
    jobs = {(case.source, case.size, case.channels) for case in cases}
    for source, size in [((1080, 1920), (720, 1280)), ((2160, 3840), (1080, 1920)), ((480, 640), (224, 224))]:
        assert {(source, size, channels) for channels in (1, 3, 4)} <= jobs


def test_large_cases_come_last():
    families = [case.family for case in cases_of_quick()]
    first = min(map(families.index, ("network-inputs", "video", "whole-photos")))
    assert set(families[first:]) == {"network-inputs", "video", "whole-photos"}


def test_a_path_for_one_job_is_caught(project):
    source = """
def resize(x, size):
    y = nearest(x, size)
    if x.shape == (480, 640, 3) and size == (224, 224):
        y[-1, -1] ^= 1
    return y
"""
    failures = run(project, source, "network-inputs").failures
    assert [each.id for each in failures] == ["network-inputs/uint8-HWC-640x480-to-224x224-c3-noise"]


@pytest.mark.parametrize("name", SHORTCUTS)
def test_a_hasty_shortcut_is_caught_and_a_careful_one_passes(project, name):
    hasty, careful, shortcut = SHORTCUTS[name]
    assert run(project, SHORTCUT.format(check=hasty, shortcut=shortcut), "shortcuts").summary.failed >= 3
    assert run(project, SHORTCUT.format(check=careful, shortcut=shortcut), "shortcuts").exit_status == 0


@pytest.mark.parametrize("kind", STATE)
def test_state_is_caught_and_its_script_shows_it(project, kind):
    project.write("resizecheck.toml", THREAD_SAFE)
    project.write("my.py", NEAREST + STATE[kind])
    project("run", "--case", "threads" if kind == "race" else "refilled", "-j1", status=1)
    failures = project.results()["failures"]
    assert len(failures) >= 3
    assert {each["finding"]["kind"] for each in failures} == {kind}
    script = next((project.path / "resizecheck-out/repro").glob("*.py"))
    assert project.python(script).returncode != 0
    project.write("my.py", NEAREST + "resize = nearest")
    assert project.python(script).stdout == "ok\n"


def test_code_without_state_passes_and_threads_need_a_declaration(project):
    project.write("my.py", NEAREST + "resize = nearest")
    assert "would run" in project(
        "run", "my.py:resize", "--like", "pillow.nearest", "--case", "threads", status=2
    )
    project.write("resizecheck.toml", THREAD_SAFE)
    assert "24 passed" in project("run", "--case", "threads", "--case", "refilled")


@pytest.mark.parametrize(
    ("fault", "failed", "unsupported"),
    [("raise ValueError", 0, 48), ("raise IndexError", 48, 0), ("x = x[..., ::-1]", 48, 0)],
)
def test_many_channels_may_be_refused_but_not_got_wrong(project, fault, failed, unsupported):
    source = f"def resize(x, size):\n    if x.shape[2] > 257: {fault}\n    return nearest(x, size)"
    summary = run(project, source, "many-channels").summary
    assert (summary.passed, summary.failed, summary.unsupported) == (21, failed, unsupported)


def test_a_cache_of_whole_inputs_is_no_fault(project):
    source = """
cache = {}
def resize(x, size):
    return cache.setdefault((x.shape, size, x.tobytes()), nearest(x, size))
"""
    assert run(project, source, "refilled").exit_status == 0


def test_own_pictures_and_sizes_join_the_gate(project):
    (project.path / "photos").mkdir()
    pixels = np.random.default_rng(0).integers(0, 256, (37, 53, 4), np.uint8)
    Image.fromarray(pixels).save(project.path / "photos/a b.png")
    Image.fromarray(pixels[..., 0]).save(project.path / "photos/grey.png")
    project.write("photos/notes.txt", "no picture")
    pixels.tofile(project.path / "seen.bin")
    project.plant("y[0] += 1", when="x.tobytes() == open('seen.bin', 'rb').read() and size == (20, 30)")
    assert "32 passed" in project.gate("--image", "photos")
    project.gate("--image", "photos", "--size", "30x20", "--size", "20x30", status=1)
    assert [each["id"] for each in project.results()["failures"]] == [
        "own/uint8-HWC-53x37-to-30x20-c4-photos/a b.png"
    ]
    assert "34 passed" in project.gate("--size", "30x20")
    assert "34 passed" in project.gate("--image", "photos", "--dtype", "float32,uint16", "--channels", "3")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--image", "none.png"), "no such file"),
        (("--image", "broken.png"), "cannot read broken.png"),
        (("--size", "0x5"), "whole number"),
        (("--size", "3x4x5"), "spatial axes"),
    ],
)
def test_a_bad_picture_or_size_is_refused(project, arguments, message):
    project.plant()
    project.write("broken.png", "text")
    assert message in project.gate(*arguments, status=2)
