"""`resizecheck.run` tests the very callable that it was given, or refuses it."""

from types import ModuleType

import pytest
from resizecheck.backends.worker.fingerprints import fingerprint

PRELUDE = """
import functools, os, sys
import numpy as np
import resizecheck
import my
from my import nearest

def black(x, size): return nearest(x, size) * 0
def times(x, size, factor): return nearest(x, size) * factor
def make(factor): return lambda x, size: times(x, size, factor)
def plain(x, size): return my.nearest(x, size) * FACTOR * OPTIONS["factor"]

class Resizer:
    def __init__(self, factor): self.factor, self.calls = factor, 0
    def resize(self, x, size):
        self.calls += 1
        return times(x, size, self.factor)

def stateful(x, size):
    global session
    session = session or object()
    cache[size] = PID
    return nearest(x, size)

FACTOR, OPTIONS, PID, session, cache = 1, {"factor": 1}, os.getpid(), None, {}
wrapper = functools.wraps(nearest)(lambda x, size: black(x, size))
partial = functools.partial(times, factor=1)
closure, resizer = make(1), Resizer(1)
def rebound(x, size): return black(x, size)
first, rebound = rebound, nearest

def verdict(function):
    try:
        summary = resizecheck.run(function, like="pillow.nearest", matrix="tiny.toml", jobs=1).summary
    except resizecheck.InputError as error:
        return f"refused: {error}"
    return "failed" if summary.failed else "passed"

if __name__ == "__main__":
    x = np.ones((2, 2, 1), np.uint8)
    """


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("f = wrapper", "failed"),
        ("f = first", "failed"),
        ("f = partial", "passed"),
        ("f = closure", "passed"),
        ("f = resizer.resize; f(x, (1, 1))", "passed"),
        ("f = stateful; f(x, (1, 1))", "passed"),
        ("f = functools.wraps(nearest)(make(0))", "refused"),
        ("f = Resizer(0).resize", "refused"),
        ("f = closure = make(0)", "its factor is 0"),
        ("f = partial = functools.partial(times, factor=0)", "its keywords['factor'] is 0"),
        ("f = my.resize = functools.wraps(my.resize)(make(0))", "refused"),
        ("f = resizer.resize; resizer.factor = 0", "factor is 0"),
        ("f = plain; FACTOR = 0", "its FACTOR is 0"),
        ("f = plain; OPTIONS['factor'] = 0", "its OPTIONS['factor'] is 0"),
        ("f = plain; my.nearest = black", "its my.nearest is black"),
    ],
)
def test_a_callable_is_tested_as_it_is_or_refused(project, statements, expected):
    project.plant()
    # Inside a function, `f` is no name of the module's.
    hidden = "print((lambda function: verdict(function))(globals().pop('f')))"
    project.write("script.py", f"{PRELUDE}{statements}\n    {hidden}\n")
    done = project.python("script.py")
    assert expected in done.stdout.partition("\n")[0], done.stdout + done.stderr


def test_a_function_whose_assertions_pytest_has_rewritten_is_taken(project):
    project.plant("assert y.size", name="test_mine.py")
    with (project.path / "test_mine.py").open("a") as file:
        file.write(
            "def test_it():\n    import resizecheck\n"
            "    results = resizecheck.run(resize, like='pillow.nearest', matrix='tiny.toml')\n"
            "    assert results.summary.passed == 30\n"
        )
    done = project.python("-m", "pytest", "-q")
    assert done.returncode == 0, done.stdout


def test_modules_that_import_each_other_are_described_once(tmp_path):
    modules = {f"m{number}": ModuleType(f"m{number}") for number in range(12)}
    for module in modules.values():
        vars(module).update(modules, __file__=str(tmp_path / "m.py"))
    namespace = dict(modules)
    exec(compile(f"def f(): return {'.'.join(modules)}", tmp_path / "k.py", "exec"), namespace)
    assert 12 * 12 < len(fingerprint(namespace["f"])) < 200
