"""Recording which of the user's files a worker has loaded."""

from __future__ import annotations

import os
import re
import sys
import time
from contextlib import suppress
from typing import Iterator

from .checkouts import is_inside
from .loading import Importer
from .messages import LoadedFile

SYSTEM_PREFIXES = (
    *("/bin/", "/lib/", "/lib64/", "/usr/bin/", "/usr/lib", "/usr/local/lib", "/usr/local/cuda"),
    *("/nix/store/", "/opt/homebrew/", "/opt/intel/", "/opt/rocm"),
    *(os.path.join(os.path.realpath(prefix), "lib", "") for prefix in (sys.prefix, sys.base_prefix)),
)
# The worker loads its own handler of crashes.
OWN_FOLDER = os.path.dirname(os.path.realpath(__file__))
DIGEST_CHARACTERS = 16
BLOCK_BYTES = 1 << 20


def memory_status() -> dict[bytes, int]:
    """Return Linux's figures on this process's memory, in bytes: VmRSS, VmHWM and VmLib."""
    try:
        with open("/proc/self/status", "rb", buffering=0) as file:
            figures = re.findall(rb"(Vm(?:RSS|HWM|Lib)):\s*(\d+)", file.read())
    except OSError:
        return {}
    return {name: 1024 * int(kibibytes) for name, kibibytes in figures}


class Inventory:
    """Finds the sources, extension modules and shared libraries that have been loaded, each once."""

    def __init__(self, importer: Importer) -> None:
        self._importer, self._checkout = importer, importer.location.checkout
        # The package that the user named counts even if it is installed.
        self._named_package = importer.location.module.partition(".")[0]
        self._started = time.time()
        self._seen_modules: set[str] = set()
        self._seen_paths: set[str] = set()
        self._last_signs = (0, 0, 0)

    def record(self, path: str, module: str = "", content: bytes | None = None) -> LoadedFile:
        real = os.path.realpath(path)
        self._seen_paths.add(real)
        if is_inside(real, self._checkout) and not self._is_installed(module, real):
            name = os.path.relpath(real, self._checkout)
        else:
            packages = module.split(".") if path.endswith("__init__.py") else module.split(".")[:-1]
            name = "/".join([*packages, os.path.basename(path)])
        name = os.fsencode(name).decode(errors="backslashreplace")
        return LoadedFile(name, real, _digest(real, content), self._is_installed(module, real))

    def new_files(self, library_bytes: int) -> list[LoadedFile]:
        """Return what has been loaded since the last time. If nothing has, this costs next to nothing."""
        signs = (len(sys.modules), len(self._importer.sources), library_bytes)
        if signs == self._last_signs:
            return []
        self._last_signs = signs
        files = []
        for path, module, content in self._candidates():
            with suppress(OSError):  # the backend may have removed a file that it made
                if os.path.realpath(path) not in self._seen_paths and not self._is_generated(path, content):
                    files.append(self.record(path, module, content))
        return files

    def _candidates(self) -> Iterator[tuple[str, str, bytes | None]]:
        for path, (module, source) in list(self._importer.sources.items()):
            yield path, module, source
        for module in sys.modules.keys() - self._seen_modules - {"__main__", "__mp_main__"}:
            self._seen_modules.add(module)
            path = _file_of(sys.modules.get(module))
            if not path:
                continue
            if module.partition(".")[0] == self._named_package or not self._is_installed(module, path):
                yield path, module, None
            elif path.endswith(".so"):  # or it would be taken for a library that the user's code links
                self._seen_paths.add(os.path.realpath(path))
        for path in _mapped_libraries():
            if not self._is_installed("", path) and not is_inside(path, OWN_FOLDER):
                yield path, "", None

    def _is_installed(self, module: str, path: str) -> bool:
        return self._importer.is_installed(module, path) or path.startswith(SYSTEM_PREFIXES)

    def _is_generated(self, path: str, source: bytes | None) -> bool:
        """Whether the backend has made the file itself, as a just-in-time compiler does in each process."""
        if source is not None and is_inside(path, self._checkout):
            return False
        return self._started < os.stat(path).st_ctime <= time.time()


def _file_of(module: object) -> str:
    """Return a module's file, without waking a module that loads itself on first use."""
    try:
        path = object.__getattribute__(module, "__dict__").get("__file__")
    except AttributeError:
        return ""
    return path if isinstance(path, str) and os.path.isabs(path) else ""


def _mapped_libraries() -> set[str]:
    """Return the shared libraries in this process. Only Linux lists them."""
    try:
        with open("/proc/self/maps", "rb") as file:
            paths = re.findall(rb"(?m)^\S+ r-xp [^/\n]*(/.*\.so[.\d]*)$", file.read())
    except OSError:
        return set()
    return set(map(os.fsdecode, paths))


def _digest(path: str, content: bytes | None) -> str:
    import hashlib  # the worker of a built-in library hashes nothing, and need not load OpenSSL

    digest = hashlib.sha256(content or b"")
    if content is None:
        with open(path, "rb") as file:
            for block in iter(lambda: file.read(BLOCK_BYTES), b""):
                digest.update(block)
    return digest.hexdigest()[:DIGEST_CHARACTERS]
