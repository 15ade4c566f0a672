"""Compiles the Cython modules. Everything else is declared in pyproject.toml."""

import os
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

# Cython finds a .pxd by its package's path, and no folder here is named after the package,
# so the sources are mirrored into one that is.
STAGE = Path("build/cython")
FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
UNCHECKED = {"boundscheck": False, "wraparound": False, "cdivision": True, "initializedcheck": False}


def stage(source: Path, name: str | None = None) -> Path:
    staged = (STAGE / "resizecheck" / source).with_name(name or source.name)
    staged.parent.mkdir(parents=True, exist_ok=True)
    if not staged.exists() or staged.read_bytes() != source.read_bytes():
        staged.write_bytes(source.read_bytes())
    return staged


def extension(staged: Path, flags: list[str]) -> Extension:
    return Extension(
        ".".join(staged.relative_to(STAGE).with_suffix("").parts),
        [str(staged)],
        include_dirs=[numpy.get_include(), str(staged.parent)],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
        # CFLAGS come last, so that a sanitizer's -O1 and -g win.
        extra_compile_args=FLAGS + flags + os.environ.get("CFLAGS", "").split(),
    )


def extensions(folder: str, directives: dict[str, bool]) -> list[Extension]:
    for pattern in ("*.pxd", "*.pxi", "*.h"):
        for source in Path(folder).rglob(pattern):
            stage(source)
    modules = [extension(stage(source), []) for source in sorted(Path(folder).rglob("*.pyx"))]
    return cythonize(
        modules,
        include_path=[str(STAGE)],
        compiler_directives={"language_level": 3, **directives},
        quiet=True,
    )


setup(
    ext_modules=extensions("reference", UNCHECKED) + extensions("conformance", {}),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
