"""Importing this makes a process ready to be forked for a command. See `forked_command.py`."""

import gc
from importlib import import_module

from resizecheck.backends import catalog

MODULES = """
    frontends.cli frontends.gate frontends.saving conformance.run.process_pool conformance.known.accepting
    explain.diagnose.diagnosis explain.compare.identities explain.compare.resizers timing.bench timing.history
    reports.run.causes reports.plots
"""
LIBRARIES = ("psutil", "PIL.Image", "matplotlib.figure", "matplotlib.backends.backend_svg")

for name in (*(f"resizecheck.{each}" for each in MODULES.split()), *LIBRARIES):
    import_module(name)
list(catalog.library_profiles())
gc.freeze()
