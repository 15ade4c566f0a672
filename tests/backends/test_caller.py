"""What a caller makes of single calls, and how it recovers from them."""

import shutil
import sys
import textwrap
from contextlib import closing, contextmanager

import numpy as np
import pytest
from msgspec.structs import replace
from resizecheck.backends import catalog
from resizecheck.backends.caller import Call, Caller, WillNotLoad
from resizecheck.backends.declaration import Declaration, ProfileDeclaration
from resizecheck.backends.supports import Supports
from resizecheck.backends.timer import CallFault, Timer
from resizecheck.backends.transport import memory, workers
from resizecheck.reference import parse_layout


def call_of(value, shape=(2, 3, 1), dtype=np.uint8, **fields):
    """Describe a resize of a flat image to its own size."""
    array = np.full(shape, value, dtype)
    return Call(array, shape[:2], None, parse_layout("HWC"), "contiguous", Supports(), **fields)


@pytest.fixture
def backend_of(tmp_path):
    def build(source="", **declared):
        (tmp_path / "k.py").write_text(
            "import ctypes, os, time\nimport numpy as np\n" + textwrap.dedent(source)
        )
        declared = declared if "command" in declared else {"function": "k.py:f"} | declared
        return catalog.build("mine", Declaration(like="pillow.box", **declared), tmp_path)

    return build


@contextmanager
def caller_of(backend):
    with closing(Caller(backend, backend.environments["default"], None, repeats=True)) as caller:
        yield caller


def outcomes(backend, *calls):
    with caller_of(backend) as caller:
        return list(caller.call(backend.profiles[0], {}, calls))


def kinds(backend, *calls):
    return [each.kind for each in outcomes(backend, *calls)]


def test_an_exception_comes_with_its_type_place_and_origin(backend_of):
    backend = backend_of("def f(x, size, scale=None, *, n=0, **_):\n    return x + None")
    (own,) = outcomes(backend, call_of(1))
    assert (own.exception, own.place, own.origin) == ("TypeError", "k.py:4", "backend")
    with caller_of(backend) as caller:
        assert caller.loaded(backend.profiles[0]).parameters == ("x", "size", "scale", "n")
    assert outcomes(backend_of("def f(x): pass"), call_of(1))[0].origin == "signature"
    no_size, negative = (
        call_of(1)._replace(size=3, result=((1,), "uint8")),
        call_of(1, result=((1,), "uint8")),
    )
    found = outcomes(catalog.builtin("pillow"), no_size, negative._replace(size=(-1, 1)))
    assert [each.origin for each in found] == ["adapter", "backend"]
    pillow = catalog.builtin("pillow")
    thumbnails = replace(pillow, profiles=(catalog.find_profile("pillow.thumbnail"),))
    (lacking,) = outcomes(thumbnails, call_of(1)._replace(size=(99, 99)))
    assert (lacking.kind, lacking.origin) == ("not-implemented", "adapter")


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("pass", ""),
        ("grid[0] = 9", "input-changed"),
        ("ctypes.string_at(grid.ctypes.data + grid.nbytes, 1)", "crash"),
        ("ctypes.string_at(grid.ctypes.data - 1, 1)", "crash"),
    ],
)
def test_further_arrays_are_guarded_like_the_input(backend_of, body, kind):
    backend = backend_of(f"def f(x, size, grid, mask):\n    {body}\n    return x + mask + int(grid[2])")
    call = call_of(1, extra_arrays={"grid": np.arange(3.0), "mask": np.full((2, 3, 1), 4, np.uint8)})
    (outcome,) = outcomes(backend, call)
    assert outcome.kind == kind
    assert kind == "crash" or ((outcome.stray_output if kind else outcome.output) == 7).all()


def test_a_timer_passes_further_arrays_and_reports_a_crash(backend_of):
    backend = backend_of("""
        left = [0] * 4
        def f(x, size, mask):
            left.pop() if left else os.abort()
            return x + mask
        """)
    (profile,) = backend.profiles
    with closing(Timer(backend, backend.environments["default"], None, 1)) as timer:
        staged = timer.stage(profile, call_of(1, extra_arrays={"mask": np.full((2, 3, 1), 4, np.uint8)}))
        assert (staged.output == 5).all()
        assert min(timer.time(profile, 2, warm=True)) > 0
        with pytest.raises(CallFault) as fault:
            timer.time(profile, 1, warm=False)
    assert (fault.value.outcome.kind, fault.value.outcome.signal) == ("crash", 6)


@pytest.mark.parametrize(
    ("result", "kind"),
    [
        ("np.add(x, 0, out=kept.setdefault(x.shape, np.empty_like(x)))", "output-reused"),
        ("np.add(x, 0, out=pool[: x.size].reshape(x.shape))", "output-reused"),
        ("kept.setdefault(x.tobytes(), x.copy())", ""),
        ("x", ""),
        ("x[::-1]", ""),
        ("np.broadcast_to(x[0, 0], x.shape)", ""),
    ],
)
def test_a_result_must_outlast_the_next_call(backend_of, result, kind):
    backend = backend_of(f"kept, pool = {{}}, np.empty(10**6, np.uint8)\ndef f(x, size): return {result}")
    assert kinds(backend, call_of(0), call_of(5), call_of(5, (1000, 1000, 1))) == [kind] * 3


BREAKS = """
broken = set()
def f(x, size, device="a"):
    if x.flat[0] == 0:
        broken.add(device)
    if device in broken:
        raise RuntimeError("the device is lost")
    return x.copy()
"""


@pytest.mark.parametrize("values", [[1, 0, 1, 1], [0, 1, 1, 1]], ids=["with a canary", "without"])
@pytest.mark.parametrize("second", ["profile", "args"])
def test_a_canary_belongs_to_its_profile_and_args(backend_of, values, second):
    profiles = {name: ProfileDeclaration(args={"device": name}) for name in "ab"}
    backend = backend_of(BREAKS, profiles=profiles)
    a, b = backend.profiles
    with caller_of(backend) as caller:
        assert not next(caller.call(a, {}, [call_of(1)])).kind
        found = caller.call(*((b, {}) if second == "profile" else (a, b.args)), list(map(call_of, values)))
        assert [each.kind for each in found] == ["" if value else "exception" for value in values]


def test_a_function_that_always_raises_costs_few_workers(backend_of):
    found = outcomes(backend_of("def f(x, size): raise ValueError(os.getpid())"), *[call_of(1)] * 300)
    assert [each.kind for each in found] == ["exception"] * 300
    assert len({each.message for each in found}) == 4


def test_a_death_after_the_last_call_is_its_failure(backend_of):
    """The worker looks at `sys.modules` once the calls have ended."""
    backend = backend_of("""
        import sys
        class Fatal(str):
            def partition(self, _): os.abort()
        def f(x, size):
            sys.modules[Fatal("fatal")] = np
            return x.copy()
        """)
    assert kinds(backend, call_of(1), call_of(1)) == ["", "crash"]


def test_memory_that_is_kept_after_the_last_call_is_its_failure(backend_of, monkeypatch):
    monkeypatch.setattr(memory, "budget_bytes", lambda: 120 << 20)
    monkeypatch.setattr(memory, "INTERVAL_SECONDS", np.inf)
    backend = backend_of("kept = []\ndef f(x, size): return kept.append(np.ones(30 << 20, np.uint8)) or x")
    assert kinds(backend, call_of(1), call_of(1)) == ["", "memory"]


def test_an_import_that_hangs_is_waited_for_once(backend_of, monkeypatch, tmp_path):
    monkeypatch.setattr(workers, "LOAD_SECONDS", 0.5)
    backend = backend_of("time.sleep(600)", profiles={name: ProfileDeclaration() for name in "ab"})
    with caller_of(backend) as caller:
        for profile in backend.profiles:
            with pytest.raises(WillNotLoad, match=f"{profile.name} will not load:\nimporting it did not end"):
                caller.load(profile)
            (tmp_path / "k.py").write_text("def f(x, size): pass")


def test_an_old_python_is_named(backend_of, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\nsys.version, sys.version_info = '3.7.9 ', (3, 7, 9)"
    )
    backend = backend_of(python=sys.executable, env={"PYTHONPATH": tmp_path})
    with pytest.raises(WillNotLoad, match=r"It is Python 3\.7\.9, and a backend needs 3\.8 or later"):
        outcomes(backend, call_of(1))


def test_a_command_may_write_compressed_tiff(backend_of):
    assert shutil.which("convert"), "this test needs ImageMagick"
    command = "convert {input}.tiff -compress LZW {output}.tiff"
    call = call_of(0, (2, 3, 3), np.uint16)
    call.array.flat = np.arange(18) * 3001
    assert np.array_equal(outcomes(backend_of(command=command), call)[0].output, call.array)
