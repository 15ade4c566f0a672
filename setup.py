"""Compiles the Cython modules. Everything else is declared in pyproject.toml."""

import itertools
import os
import sysconfig
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

# Cython finds a .pxd by its package's path, and no folder here is named after the package,
# so the sources are mirrored into one that is.
STAGE = Path("build/cython")
ENGINE = Path("reference/engine")

FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
UNCHECKED = {"boundscheck": False, "wraparound": False, "cdivision": True, "auto_pickle": False}
# The loops specialise on constant arguments, which needs every `inline` honoured. They are vectorised
# by hand, so the compiler's own attempts would only bloat their set-up code. So would its unrolling of any
# loop longer than the four vectors that they work on, and its copying of loops around a branch.
LOOP_FLAGS = [
    "-DCYTHON_INLINE=inline __attribute__((always_inline))",
    "-fno-tree-vectorize",
    "--param=max-completely-peel-times=4",
    "-fno-unswitch-loops",
    "-fno-split-loops",
    "-falign-loops=32",  # a short loop that straddles 32 bytes can take half as long again
]
AVX2 = ["-mavx2", "-mfma", "-mf16c"]
INSTRUCTION_SETS = {"baseline": []}
if sysconfig.get_platform().endswith("x86_64"):
    INSTRUCTION_SETS["avx2"] = ["-DISA_AVX2", *AVX2]
    INSTRUCTION_SETS["avx512"] = [
        "-DISA_AVX512",
        *AVX2,
        "-mavx512f",
        "-mavx512bw",
        "-mavx512dq",
        "-mavx512vl",
    ]


def stage(path: Path, content: bytes) -> Path:
    """Write a file under STAGE, leaving an unchanged one alone so that it is not compiled again."""
    staged = STAGE / "resizecheck" / path
    staged.parent.mkdir(parents=True, exist_ok=True)
    if not staged.exists() or staged.read_bytes() != content:
        staged.write_bytes(content)
    return staged


def extension(staged: Path, flags: list[str], depends: list[str]) -> Extension:
    return Extension(
        ".".join(staged.relative_to(STAGE).with_suffix("").parts),
        [str(staged)],
        depends=depends,
        include_dirs=[numpy.get_include(), str(staged.parent)],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
        # CFLAGS come last, so that a sanitizer's -O1 and -g win.
        extra_compile_args=FLAGS + flags + os.environ.get("CFLAGS", "").split(),
    )


def translate(folder: str, directives: dict[str, bool]) -> list[Extension]:
    sources = sorted(
        path for path in Path(folder).rglob("*") if path.suffix in (".pyx", ".pxd", ".pxi", ".h")
    )
    staged = [stage(source, source.read_bytes()) for source in sources]
    # Cython misses a change to a .pxd that is cimported from a parent package, and would keep stale structs.
    declared = max((path.stat().st_mtime for path in staged if path.suffix == ".pxd"), default=0)
    for translated in (path.with_suffix(".c") for path in staged if path.suffix == ".pyx"):
        if translated.exists() and translated.stat().st_mtime < declared:
            translated.unlink()
    modules = [extension(path, [], []) for path in staged if path.suffix == ".pyx"]
    directives = {"language_level": 3, **directives}
    return cythonize(modules, include_path=[str(STAGE)], compiler_directives=directives, quiet=True)


def builds_of(module: Extension) -> list[Extension]:
    """The loops are translated once, and compiled for each instruction set and precision."""
    if not module.name.endswith(".engine.loops"):
        return [module]
    builds = []
    depends = [*module.sources, *map(str, Path(module.sources[0]).parent.glob("*.h"))]
    for (name, flags), size in itertools.product(INSTRUCTION_SETS.items(), (4, 8)):
        stem = f"loops_{name}_float{8 * size}"
        text = f'#define PyInit_loops PyInit_{stem}\n#define REAL_BYTES {size}\n#include "loops.c"\n'
        builds.append(extension(stage(ENGINE / f"{stem}.c", text.encode()), LOOP_FLAGS + flags, depends))
    return builds


modules = translate("reference", UNCHECKED) + translate("conformance", {})
setup(
    ext_modules=[build for module in modules for build in builds_of(module)],
    options={"build_ext": {"parallel": os.cpu_count()}},
)
