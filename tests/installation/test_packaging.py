"""What is installed, and what it declares that it needs."""

import importlib
import pkgutil
import tomllib
from pathlib import Path

import resizecheck
from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
FOLDERS = PYPROJECT["tool"]["setuptools"]["package-dir"]
COMPILED_AWAY = (".pyx", ".pxd", ".pxi", ".pyc", ".so")


def versions(requirements, operator):
    """Return the version that follows `operator` in each requirement, which must have exactly one."""
    found = {}
    for requirement in map(Requirement, requirements):
        (bound,) = (each for each in requirement.specifier if each.operator == operator)
        found[requirement.name] = Version(bound.version)
    return found


def test_the_floors_group_pins_each_dependency_at_its_declared_floor():
    project = PYPROJECT["project"]
    declared = project["dependencies"] + project["optional-dependencies"]["pytest"]
    assert versions(PYPROJECT["dependency-groups"]["floors"], "==") == versions(declared, ">=")


def test_every_top_folder_that_is_a_package_is_declared():
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} <= set(FOLDERS.values())


def test_every_file_of_the_source_is_installed():
    site = Path(resizecheck.__file__).parents[1]
    expected = [
        site.joinpath(*package.split("."), path.relative_to(ROOT / folder))
        for package, folder in FOLDERS.items()
        for path in (ROOT / folder).rglob("[!.]*")
        if path.is_file() and path.suffix not in COMPILED_AWAY
    ]
    assert len(expected) > 100
    assert [path for path in expected if not path.exists()] == []


def test_every_module_that_needs_no_optional_library_can_be_imported():
    """An annotation that an old dependency cannot evaluate would break a rarely used module."""
    names = [module.name for module in pkgutil.walk_packages(resizecheck.__path__, "resizecheck.")]
    # Adapters and workers run in other processes, and not every processor can load every build.
    elsewhere = (".call_", ".worker.", ".graphs.", ".loops_", ".__main__")
    imported = [
        importlib.import_module(name) for name in names if not any(part in name for part in elsewhere)
    ]
    assert len(imported) > 100
