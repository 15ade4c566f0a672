"""Finds the packages and compiles the Cython modules. Everything else is declared in pyproject.toml."""

import itertools
import os
import tomllib
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, find_namespace_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError

# Cython finds a .pxd by its package's path, and no folder here is named after the package,
# so the sources are mirrored into one that is.
STAGE = Path("build/cython")
ENGINE = Path("reference/engine")

UNCHECKED = {"boundscheck": False, "wraparound": False, "cdivision": True, "auto_pickle": False}
FLAGS = ["-O3", "-g0", "-ffp-contract=off"]
# The loops specialise on constant arguments, which needs every `inline` honoured.
LOOP_FLAGS = ["-DCYTHON_INLINE=inline __attribute__((always_inline))"]

# These affect only speed, and each is left out if the compiler does not know it.
TUNING = ["-fno-math-errno", "-fno-trapping-math"]
# The loops are vectorised by hand, so the compiler's own attempts would only bloat their set-up code. So
# would its unrolling of any loop longer than the six taps that they work on, and its copying of loops
# around a branch.
LOOP_TUNING = [
    "-fno-tree-vectorize",
    "--param=max-completely-peel-times=6",
    "-fno-unswitch-loops",
    "-fno-split-loops",
    "-falign-loops=32",  # a short loop that straddles 32 bytes can take half as long again
]
# dispatch.pyx tests the processor for each of these extensions.
AVX2 = ["-mavx2", "-mfma", "-mf16c"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl"]
INSTRUCTION_SETS = {"baseline": [], "avx2": ["-DISA_AVX2", *AVX2], "avx512": ["-DISA_AVX512", *AVX512]}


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
        extra_compile_args=FLAGS + TUNING + flags + os.environ.get("CFLAGS", "").split(),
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
    """Return the module itself, or for the loops a build for each instruction set and precision."""
    if not module.name.endswith(".engine.loops"):
        return [module]
    builds = []
    depends = [*module.sources, *map(str, Path(module.sources[0]).parent.rglob("*.h"))]
    for (name, flags), size in itertools.product(INSTRUCTION_SETS.items(), (4, 8)):
        stem = f"loops_{name}_float{8 * size}"
        text = f'#define PyInit_loops PyInit_{stem}\n#define REAL_BYTES {size}\n#include "loops.c"\n'
        source = stage(ENGINE / f"{stem}.c", text.encode())
        builds.append(extension(source, LOOP_FLAGS + LOOP_TUNING + flags, depends))
    return builds


class BuildForCompiler(build_ext):
    """Builds with only the flags and instruction sets that the compiler in use accepts."""

    def accepts(self, program: str, flags: list[str]) -> bool:
        source = stage(Path("probe.c"), f"{program}\nint main(void) {{ return 0; }}\n".encode())
        try:
            self.compiler.compile([str(source)], self.build_temp, extra_postargs=flags)
        except CompileError:
            return False
        return True

    def build_extensions(self) -> None:
        # Clang only warns of most flags that it ignores. Those stay, since they do no harm.
        refused = {flag for flag in TUNING + LOOP_TUNING if not self.accepts("", [flag])}
        # This also fails for a macOS universal2 build, which compiles each file for Arm too.
        if not self.accepts("#if !__x86_64__\n#error not x86-64\n#endif", []):
            self.extensions = [module for module in self.extensions if ".loops_avx" not in module.name]
        for module in self.extensions:
            module.extra_compile_args = [flag for flag in module.extra_compile_args if flag not in refused]
        super().build_extensions()


def find_packages() -> list[str]:
    """Return a package for every folder of the source, those that hold only data included."""
    folders = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["package-dir"]
    below = {f"{top}.{name}" for top, folder in folders.items() for name in find_namespace_packages(folder)}
    return sorted({*folders, *below})


modules = translate("reference", UNCHECKED) + translate("conformance", {})
# This one is a plain library and no module. Workers load it through ctypes, under any interpreter.
crash_handler = Extension(
    "resizecheck.backends.worker.crashes.handler", ["backends/worker/crashes/handler.c"]
)
setup(
    packages=find_packages(),
    ext_modules=[build for module in modules for build in builds_of(module)] + [crash_handler],
    cmdclass={"build_ext": BuildForCompiler},
    options={"build_ext": {"parallel": os.cpu_count()}},
)
