"""Run as a script, this makes its folder a package, under a name that hides none of a backend's modules."""

import importlib
import os
import sys
import types

if __name__ == "__main__":
    folder, package = os.path.dirname(os.path.realpath(__file__)), types.ModuleType("resizecheck_worker")
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    package.__path__, sys.modules[package.__name__] = [folder], package
    importlib.import_module(".server", package.__name__).main()
