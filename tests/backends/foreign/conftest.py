"""Compiling a kernel, and calling a backend without the cost of a whole run."""

import subprocess
import tomllib

import numpy as np
import pytest
from resizecheck.backends import catalog
from resizecheck.backends.caller import Call, Caller
from resizecheck.backends.declaration import Declaration
from resizecheck.backends.foreign.callees import HEADER
from resizecheck.backends.typed_files import convert
from resizecheck.reference import parse_layout


@pytest.fixture(scope="session")
def compile_library():
    def compile_library(folder, source, *flags, name="libmine.so", suffix=".c"):
        (folder / f"mine{suffix}").write_text(source)
        command = ["cc", "-O1", "-shared", "-fPIC", f"-I{HEADER.parent}", f"mine{suffix}", "-o", name, *flags]
        subprocess.run(command, cwd=folder, check=True)

    return compile_library


class Backend:
    """A backend that is declared in TOML, and called on arrays of noise."""

    def __init__(self, folder, toml, timeout):
        keys = {"like": "pillow.nearest"} | tomllib.loads(toml)
        backend = catalog.build("mine", convert(keys, Declaration, "the test"), folder)
        self.profile = backend.profiles[0]
        self.caller = Caller(backend, backend.environments["default"], timeout, repeats=True)

    def call_for(self, shape=(5, 7, 3), size=(5, 7), view="contiguous", layout="HWC", **keywords):
        array = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
        return Call(array, size, None, parse_layout(layout), view, self.profile.supports[0], keywords)

    def __call__(self, *arguments, **keywords):
        return next(self.caller.call(self.profile, {}, [self.call_for(*arguments, **keywords)]))


@pytest.fixture
def declare():
    backends = []

    def declare(folder, toml, timeout=None):
        backends.append(Backend(folder, toml, timeout))
        return backends[-1]

    yield declare
    for backend in backends:
        backend.caller.close()
