"""A project folder that holds one wrong resizer, and the few cases of `quick` around its first failure."""

import inspect
import subprocess
import sys
import tomllib
from contextlib import chdir
from functools import cached_property
from importlib import import_module
from pathlib import Path

import tomli_w
from click.testing import CliRunner
from msgspec.structs import replace
from planted import timeout_for
from resizecheck import InputError
from resizecheck.backends.catalog import find_meaning
from resizecheck.conformance.judge.finding import NUMERIC
from resizecheck.conformance.plan.planning import Request, make_plan
from resizecheck.conformance.run.chunks import ChunkRunner
from resizecheck.conformance.run.evidence import gather
from resizecheck.conformance.run.executor import WorkerExecutor
from resizecheck.conformance.run.loop import run_plan
from resizecheck.frontends.cli import app

# The cases before the first failure pass, and some faults need one of them to have been called.
CASES_BEFORE, CASES_AFTER = 3, 4
_CAUGHT_BY = tomllib.loads(Path(__file__).with_name("caught_by.toml").read_text(encoding="utf-8"))
LIKELY_FAMILY = {name: family for family, names in _CAUGHT_BY.items() for name in names}

FAULTY = """\
import sys
sys.path.insert(0, {folder!r})
from {module} import {name} as resize
"""
RIGHT = """\
import resizecheck
from resizecheck import Rule, Spec
def resize({parameters}):
    return resizecheck.resize(array, {lengths}, spec={spec!r}, layout={layout!r})
"""
CHANGE = """\
import numpy as np
def resize({parameters}, *, before=resize):
    if (array.shape, tuple(size)) not in {calls!r}:
        return before({arguments})
    {code}
"""


def failed(results):
    return {each.id for each in results.failures if not each.known}


def kinds_of(results):
    return {"values" if each.finding.kind in NUMERIC else each.finding.kind for each in results.failures}


def _family_of(case):
    lengths = {"scale": [case.scale]} if case.scale else {"size": [case.size]}
    settings = {name: getattr(case, name) for name in ("channels", "batch", "content", "view")}
    settings |= {name: getattr(case, name) for name in ("window", "sequence") if getattr(case, name)}
    return {"name": case.family, "input": [case.source], **lengths, **settings}


class Scene:
    """The function under test is always `kernel.py:resize`, which a test may rewrite as a user would."""

    def __init__(self, entry, folder):
        self.entry, self.folder = entry, folder
        self.function = getattr(import_module(entry.file.stem), entry.name)
        self.takes_scale = "scale" in inspect.signature(self.function).parameters
        self._write_project()
        self._source = None
        self.executor = WorkerExecutor(timeout_for(entry))
        self.plant()
        self.cases = self._around_first_failure()
        self.write("matrix.toml", tomli_w.dumps({"family": [_family_of(case) for case in self.cases]}))
        if entry.cause.startswith("conduct:"):  # what the search has left in the worker may matter
            self.executor.close()

    def _run_to_first_failure(self, cases=()):
        plan = self.plan(matrix="quick", cases=cases)
        with chdir(self.folder):
            return run_plan(plan, runner=ChunkRunner(plan, self.executor, stop_at_first=True))

    def _around_first_failure(self):
        run = self._run_to_first_failure((LIKELY_FAMILY.get(self.entry.name, "small"),))
        run = run if run.results.failures else self._run_to_first_failure()
        assert run.results.exit_status == 1, f"`quick` does not fail it. {run.results.error}"
        first = run.results.failures[0].case
        chunks = (each for chunk in run.plan.chunks for each in chunk.either_way)
        cases = next(chunk.cases for chunk in chunks if first in chunk.cases)
        at = cases.index(first)
        after = 0 if self.entry.kind == "hang" else CASES_AFTER
        chosen = cases[max(at - CASES_BEFORE, 0) : at + 1 + after]
        # An input does not depend on its family. With one for each case, a plan takes no time to make.
        return [replace(case, family=f"case-{number}") for number, case in enumerate(chosen)]

    def _write_project(self):
        entry = self.entry
        supports = {"dtypes": entry.dtype, "layouts": entry.layout}
        if entry.channels:
            supports["channels"] = entry.channels
        backend = {"function": "kernel.py:resize", "like": entry.like, "supports": supports}
        config = {"matrix": "matrix.toml", "backends": {"mine": backend}}
        if timeout_for(entry):
            config["timeout"] = timeout_for(entry)
        self.write("resizecheck.toml", tomli_w.dumps(config))
        self.write("twin.py", self._right_source)

    def write(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")

    @property
    def _parameters(self):
        return "array, size, scale=None" if self.takes_scale else "array, size"

    @property
    def _right_source(self):
        lengths = "None if scale else size, scale=scale" if self.takes_scale else "size"
        spec = find_meaning(self.entry.like, self.folder).spec
        return RIGHT.format(parameters=self._parameters, lengths=lengths, spec=spec, layout=self.entry.layout)

    def plant(self, *changes):
        """Write the wrong resizer. Each change is some code, and the cases on which it runs instead."""
        file = self.entry.file
        source = FAULTY.format(folder=str(file.parent), module=file.stem, name=self.entry.name)
        arguments = self._parameters.removesuffix("=None")
        for code, cases in changes:
            calls = {(case.shape, case.size) for case in cases}
            code = code.replace("ARGUMENTS", arguments)
            source += CHANGE.format(parameters=self._parameters, calls=calls, arguments=arguments, code=code)
        self._write_kernel(source)

    def mend(self):
        self._write_kernel(self._right_source)

    def _write_kernel(self, source):
        """Workers are slow to start, so one is kept unless its code has changed or its state matters."""
        if source != self._source or self.entry.cause == "conduct:history":
            self.executor.close()
        self._source = source
        self.write("kernel.py", source)

    def plan(self, **options):
        with chdir(self.folder):
            return make_plan(Request(**{"known_failures": ()} | options))

    def run(self, **options):
        """Return the results of the run loop, which has no diagnosis to wait for."""
        plan = self.plan(**options)
        with chdir(self.folder):
            results = run_plan(plan, runner=ChunkRunner(plan, self.executor)).results
        assert not results.error
        return results

    def command(self, *arguments):
        """Run the command line in this process, and return its exit status."""
        with chdir(self.folder):
            try:
                outcome = CliRunner().invoke(app, arguments, catch_exceptions=False)
            except InputError as error:
                print(error)
                return 2
        print(outcome.output)
        return outcome.exit_code

    def run_script(self, path):
        command = [sys.executable, str(path)]
        return subprocess.run(command, capture_output=True, text=True, timeout=120, cwd=self.folder.parent)

    @cached_property
    def trials(self):
        """Each case with its input and its outputs: none, one, or also that of a repeat which differs."""
        chunk = self.plan().chunks[0].either_way[-1 if self.takes_scale else 0]
        inputs = [self.executor.input_for(chunk.profile, case) for case in self.cases]
        evidence = gather(self.executor, chunk.backend, chunk.profile, (), self.cases, inputs)
        return [(each.own.case, each.own.source, _outputs(each.own.outcome)) for each in evidence]


def _outputs(outcome):
    return [each.copy() for each in (outcome.output, outcome.repeat_output) if each is not None]
