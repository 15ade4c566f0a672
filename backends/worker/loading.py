"""Importing a function from its own checkout, and from source."""

from __future__ import annotations

import glob
import importlib
import os
import sys
from functools import reduce
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from typing import Any

from .checkouts import Location, is_in_package_folder, is_inside, locate

# A file that has the name of a module in use, such as `types.py`, is imported under this prefix.
ALIAS_PREFIX = "backend_"


class Importer:
    """An import hook that prefers one checkout's modules, and compiles all uninstalled code from source.

    The other folders of the current checkout give way where the user has plainly chosen another copy of a
    package: to a backend's own interpreter or PYTHONPATH, and to an installed build of unbuilt sources.
    """

    def __init__(self, location: Location, project: str, has_own_environment: bool = False) -> None:
        self.location = location
        self._is_current = is_inside(os.getcwd(), location.checkout)
        self._first = location.search_path
        if not location.named_folders or (has_own_environment and self._is_current):
            self._first = location.named_folders
        self._usual_path = [entry for entry in sys.path if entry not in self._first]
        self._search_path = [*self._first, *self._usual_path, *location.search_path, project]
        self._standard_library = os.path.dirname(os.__file__)
        # `pip install --target` makes folders of installed packages under any name.
        self._target_folders = [
            entry
            for entry in self._usual_path
            if not is_in_package_folder(entry)
            and not any(is_inside(own, entry) for own in location.search_path)
            if glob.glob(os.path.join(glob.escape(entry), "*.dist-info"))
        ]
        self._named_files = _files_by_module(location)
        self._preferred: set[str] = set()
        # The module's name and the text of each file that was compiled, by path.
        self.sources: dict[str, tuple[str, bytes]] = {}
        # The files that would have been imported, if the checkout had no module of the same name.
        self.hidden: set[str] = set()

    def install(self) -> None:
        sys.path[:] = dict.fromkeys(self._search_path)
        sys.meta_path.insert(0, self)
        from_bytecode = SourceFileLoader.get_code

        # Bytecode counts as fresh if the source's size and second match, which a quick edit leaves alone.
        def get_code(loader: Any, name: str) -> Any:
            if loader.path != self.location.file and self.is_installed(name, loader.path):
                return from_bytecode(loader, name)
            source = loader.get_data(loader.path)
            self.sources[loader.path] = (name, source)
            return loader.source_to_code(source, loader.path)

        SourceFileLoader.get_code = get_code  # type: ignore[assignment,method-assign]

    def is_installed(self, module: str, path: str) -> bool:
        """Whether a file belongs to a library, and not to the user's own code."""
        if is_in_package_folder(path) or module.partition(".")[0] in ("resizecheck", "resizecheck_worker"):
            return True
        if is_inside(path, self._standard_library):
            return True
        return any(is_inside(path, each) for each in self._target_folders)

    def import_module(self) -> Any:
        """Import the named module, under the alias if another has its name."""
        name = self.location.module
        top = sys.modules.get(name.partition(".")[0])
        top_file = self._named_files.get(name.partition(".")[0])
        if self.location.file and top and getattr(top, "__file__", None) != top_file:
            name = ALIAS_PREFIX + name
        return importlib.import_module(name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        is_named = name in self._named_files
        if is_named:
            own = _spec_at(name, self._named_files[name])
        elif path is None:
            own = PathFinder.find_spec(name, self._first)
        else:
            # The hook of an editable install may answer for a package's modules too.
            return PathFinder.find_spec(name, path) if name.partition(".")[0] in self._preferred else None
        if path is not None or own is None:
            return own
        usual = self._usual_spec(name)
        if not is_named and not own.origin:  # a folder without `__init__.py` gives way to a real package
            return usual if usual and usual.origin else None
        if usual and usual.origin:
            if os.path.realpath(usual.origin) == os.path.realpath(own.origin or ""):
                return own if is_named else usual
            if not is_named and self._gives_way(own, usual):
                return usual
            self.hidden.add(usual.origin)
        self._preferred.add(name)
        return own

    def _usual_spec(self, name: str) -> ModuleSpec | None:
        """Find a module as Python would without the checkout."""
        for finder in sys.meta_path:
            if finder is PathFinder:
                spec = PathFinder.find_spec(name, self._usual_path)
            elif hasattr(finder, "find_spec") and not isinstance(finder, Importer):
                spec = finder.find_spec(name, None)
            else:
                continue
            if spec:
                return spec
        return None

    def _gives_way(self, own: ModuleSpec, usual: ModuleSpec) -> bool:
        """Whether the checkout's module yields to another of the same name."""
        origin = usual.origin or ""
        if not usual.has_location:  # it is built into the interpreter
            return True
        if PathFinder.find_spec(own.name, self.location.named_folders):
            return False
        if not self.is_installed(usual.name, origin):
            return False
        is_standard = is_inside(origin, self._standard_library) and not is_in_package_folder(origin)
        if _is_in_package(own) or is_standard:
            return True
        return self._is_current and _has_extensions(usual) and not _has_extensions(own)


def _files_by_module(location: Location) -> dict[str, str]:
    """Map the named module and each package around it to its file, under its own name and under the alias."""
    if not location.file:
        return {}
    name, files = location.module, {location.module: location.file}
    aliases = {}
    folder = os.path.dirname(location.file)
    if os.path.basename(location.file) == "__init__.py":
        folder = os.path.dirname(folder)
    while "." in name:
        name = name.rpartition(".")[0]
        if os.path.isfile(os.path.join(folder, "__init__.py")):
            files[name] = os.path.join(folder, "__init__.py")
        elif "." in os.path.basename(folder):  # no search would find it
            files[name] = folder
        else:
            aliases[ALIAS_PREFIX + name] = folder
        folder = os.path.dirname(folder)
    aliases.update({ALIAS_PREFIX + name: file for name, file in files.items()})
    return {**files, **aliases}


def _spec_at(name: str, path: str) -> ModuleSpec | None:
    if not os.path.isdir(path):
        return spec_from_file_location(name, path)
    spec = ModuleSpec(name, None, is_package=True)
    spec.submodule_search_locations = [path]
    return spec


def _is_in_package(spec: ModuleSpec) -> bool:
    """Whether a module that was found by its bare name is really part of a package."""
    folder = os.path.dirname(spec.origin or "")
    folder = os.path.dirname(folder) if spec.submodule_search_locations else folder
    return os.path.isfile(os.path.join(folder, "__init__.py"))


def _has_extensions(spec: ModuleSpec) -> bool:
    folders = spec.submodule_search_locations or ()
    names = (name for folder in folders for _, _, files in os.walk(folder) for name in files)
    return (spec.origin or "").endswith(".so") or any(name.endswith((".so", ".dylib")) for name in names)


def function_in(module: Any, attribute: str) -> Any:
    function = reduce(getattr, attribute.split("."), module)
    if not callable(function):
        raise TypeError(f"{attribute} is not a function")
    return function


def load_function(reference: str, project: str) -> Any:
    """Import FILE.py:NAME or module:NAME as a worker does."""
    where, _, attribute = reference.rpartition(":")
    importer = Importer(locate(where, project), project)
    importer.install()
    return function_in(importer.import_module(), attribute)
