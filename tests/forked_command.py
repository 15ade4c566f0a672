"""Running the command in a fork of a process that has imported it, since most tests would mostly import."""

import multiprocessing.forkserver
import os
import runpy
import sys
import tempfile
from functools import cache

# Variables that begin so take effect as an interpreter starts or imports.
READ_AT_THE_START = ("PYTHON", "LANG", "LC_", "TMPDIR", "HOME", "XDG_", "MPL", "RESIZECHECK_")


def _start_variables():
    return {name: value for name, value in os.environ.items() if name.startswith(READ_AT_THE_START)}


USUAL_START_VARIABLES = _start_variables()


def is_usable():
    """Whether a fork would behave as a new interpreter."""
    return _start_variables() == USUAL_START_VARIABLES


@cache
def _context():
    from unittest import mock  # a fork imports this file too

    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["command_template", __name__])
    folders = filter(None, [os.path.dirname(__file__), os.environ.get("PYTHONPATH")])
    with mock.patch.dict(os.environ, PYTHONPATH=os.pathsep.join(folders)):
        multiprocessing.forkserver.ensure_running()
    return context


def run(folder, arguments):
    """Return the command's exit status, and what it printed."""
    with tempfile.NamedTemporaryFile("r") as log:
        process = _context().Process(
            target=_become_command, args=(folder, arguments, dict(os.environ), log.name)
        )
        process.start()
        process.join()
        return process.exitcode, log.read()


def _become_command(folder, arguments, environment, log):
    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = arguments
    runpy.run_module("resizecheck", run_name="__main__")
