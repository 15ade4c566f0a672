"""A project folder in which tests use the command as a user would."""

import collections
import gc
import json
import os
import subprocess
import sys
import textwrap

import forked_command
import pytest

# As the command does for itself. BLAS's threads slow the start of every script, and spin beside other tests.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# A right nearest resize, like pillow.nearest, to plant faults in.
NEAREST = """
import os, sys, time
import numpy as np

def nearest(x, size):
    for axis, m in enumerate(size):
        x = x.take((2 * np.arange(m) + 1) * x.shape[axis] // (2 * m), axis)
    return x

def resize(x, size):
    y = nearest(x, size)
    if {when}:
        {fault}
    return y
"""
TINY_MATRIX = """
[[family]]
name = "tiny"
axis = "1..6 -> 1..5"
other = "3->4"
"""


class Project:
    """A folder in which to use the command as a user would."""

    command = (sys.executable, "-m", "resizecheck")

    def __init__(self, path, may_fork=True):
        """Unless it `may_fork`, each command gets a new interpreter, and has to import all that it needs."""
        self.path, self.may_fork = path, may_fork
        self.write("tiny.toml", TINY_MATRIX)

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(textwrap.dedent(text), encoding="utf-8")

    def plant(self, fault="pass", when="size[1] == 3 and x.shape[1] == 4", name="my.py"):
        """A nearest resize that runs `fault` on one of the tiny matrix's 30 cases, with its result in `y`."""
        self.write(name, NEAREST.format(when=when, fault=fault))

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([*self.command, *map(str, arguments)], cwd=self.path, **pipes, **options)

    def __call__(self, *arguments, status=0):
        code, output = self._run(arguments)
        assert code == status, output
        assert "Traceback (most recent" not in output, output
        return output

    def _run(self, arguments):
        if self.may_fork and forked_command.is_usable():
            return forked_command.run(self.path, list(map(str, arguments)))
        process = self.start(*arguments)
        output = process.communicate()[0]
        return process.returncode, output

    def gate(self, *arguments, status=0):
        return self(
            "run",
            "my.py:resize",
            "--like",
            "pillow.nearest",
            "--matrix",
            "tiny.toml",
            *arguments,
            status=status,
        )

    def results(self, folder="resizecheck-out"):
        return json.loads((self.path / folder / "results.json").read_text())

    def python(self, *arguments, **env):
        command = [sys.executable, *map(str, arguments)]
        # A pytest started from here is no worker of the one that runs these tests.
        own = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_XDIST")}
        return subprocess.run(command, cwd=self.path, capture_output=True, text=True, env=own | env)


@pytest.fixture
def project(tmp_path, request):
    folder = tmp_path / "mon projét"
    folder.mkdir()
    return Project(folder, may_fork=request.path.parent.name != "installation")


def pytest_collection_finish():
    """Collect garbage as seldom as the command does, and never look through the imported libraries again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Leave a law that starts processes to `make test-full`, but for every fourth resizer of each kind."""
    seen = collections.Counter()
    for item in items:
        if item.get_closest_marker("starts_processes"):
            key = (item.originalname, item.callspec.params["prepared"].kind)
            if seen[key] % 4:
                item.add_marker(pytest.mark.full)
            seen[key] += 1
