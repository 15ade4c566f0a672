"""The script that starts a worker. Even Python 2 can read it, in order to say that it is too old."""

import importlib
import os
import sys
import types

# This folder becomes a package, under a name that hides none of a backend's modules.
PACKAGE = "resizecheck_worker"
OLDEST_PYTHON = (3, 8)

if sys.version_info < OLDEST_PYTHON:
    sys.exit("It is Python " + sys.version.split()[0] + ", and a backend needs 3.8 or later.")

folder = os.path.dirname(os.path.realpath(__file__))
sys.path[:] = [entry for entry in sys.path if entry != folder]
sys.modules[PACKAGE] = types.ModuleType(PACKAGE)
sys.modules[PACKAGE].__path__ = [folder]

if __name__ == "__main__":
    importlib.import_module(".supervisor", PACKAGE).main()
else:  # multiprocessing runs this file again in each process that a backend spawns
    importlib.import_module(".server", PACKAGE).import_as_the_worker_does()
