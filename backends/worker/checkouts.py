"""Which checkout a function belongs to, and from which folders its imports should come."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

CHECKOUT_MARKERS = (".git", ".hg", "pyproject.toml", "setup.py", "setup.cfg")
CONFIG_MARKERS = ("resizecheck.toml",)
PACKAGE_FOLDERS = ("site-packages", "dist-packages")


class Location(NamedTuple):
    """Where a function's module lies. `file` is empty if the module was given by name."""

    module: str
    file: str
    checkout: str
    # The folders that the name implies: that of the top package or the file, or else the project's.
    named_folders: list[str]
    # The others up to the top of the checkout, each with its `src`.
    other_folders: list[str]

    @property
    def search_path(self) -> list[str]:
        return self.named_folders + self.other_folders


def locate(where: str, project: str) -> Location:
    """Locate FILE.py, or a module that a project's config or the command line names."""
    if not where.endswith(".py"):
        checkout = checkout_of(project, project)
        return Location(where, "", checkout, [project], _other_folders(project, checkout, [project]))
    folder = os.path.realpath(os.path.dirname(where))
    file = os.path.join(folder, os.path.basename(where))
    root = _import_root(file)
    parts = os.path.relpath(file[: -len(".py")], root).split(os.sep)
    if parts[-1] == "__init__" and len(parts) > 1:
        parts.pop()
    module = ".".join(part.replace(".", "_") for part in parts)
    if is_in_package_folder(file):
        return Location(module, file, folder, [], [folder])
    checkout = checkout_of(root if _is_package(folder) else folder, project)
    named = [root] if _is_package(folder) else [*dict.fromkeys([folder, root])]
    return Location(module, file, checkout, named, _other_folders(folder, checkout, named))


def checkout_of(folder: str, project: str) -> str:
    """Return the top of the checkout that holds a folder."""
    upward, here = _with_parents(folder), os.getcwd()
    marked, configured = _nearest(upward, CHECKOUT_MARKERS), _nearest(upward, CONFIG_MARKERS)
    # A copy with a config of its own may have been put inside the current checkout.
    if marked and configured and is_inside(configured, marked) and is_inside(here, marked):
        return marked if is_inside(here, configured) else configured
    if marked or configured:
        return marked or configured
    if is_inside(folder, project):
        return project
    return next((each for each in reversed(upward) if not is_inside(project, each)), folder)


def is_inside(path: str, folder: str) -> bool:
    return bool(folder) and (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def is_in_package_folder(path: str) -> bool:
    return any(part in PACKAGE_FOLDERS for part in path.split(os.sep))


def _import_root(file: str) -> str:
    """Return the folder above the file's top package. A relative import shows one without `__init__.py`."""
    with open(file, "rb") as source:
        dots = re.findall(rb"(?m)^[ \t]*from[ \t]+(\.+)[\w. \t]*\bimport\b", source.read())
    root = os.path.dirname(file)
    for _ in range(max(map(len, dots), default=0)):
        root = os.path.dirname(root)
    while _is_package(root) and root != os.path.dirname(root):
        root = os.path.dirname(root)
    return root


def _is_package(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "__init__.py"))


def _with_parents(folder: str) -> list[str]:
    parent = os.path.dirname(folder)
    return [folder] if parent == folder else [folder, *_with_parents(parent)]


def _nearest(folders: list[str], markers: tuple[str, ...]) -> str:
    for folder in folders:
        if any(os.path.exists(os.path.join(folder, marker)) for marker in markers):
            return folder
    return ""


def _other_folders(start: str, checkout: str, named: list[str]) -> list[str]:
    upward = [each for each in _with_parents(start) if is_inside(each, checkout)]
    # A package's own folder comes last. It is there only for a file that imports its neighbours by bare name.
    folders = [path for each in upward if not _is_package(each) for path in (each, os.path.join(each, "src"))]
    return [each for each in dict.fromkeys([*folders, start]) if each not in named and os.path.isdir(each)]
