"""Answering a run's requests, which `messages.py` lists."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import json
import mmap
import os
import signal
import sys
from contextlib import suppress
from typing import IO, Any

from . import messages
from .checkouts import Location, checkout_of, locate
from .errors import describe, failure_from
from .guards import LIBC
from .inventory import Inventory, memory_status
from .loading import Importer, function_in

PR_SET_PDEATHSIG = 1
MOST_NAMES = 20
# It tells the processes that a backend spawns how its function was imported.
IMPORT_VARIABLE = "RESIZECHECK_IMPORT"


def serve(arena_descriptor: int, requests: IO[bytes], replies: IO[bytes]) -> None:
    end_with_parent(signal.SIGKILL)
    # If memory runs out, the kernel should take the worker rather than the run.
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as file:
        file.write("1000")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    server = Server(arena_descriptor, replies)
    while header := requests.read(messages.LENGTH_BYTES):
        server.handle(messages.decode(requests.read(messages.length_of(header))))


def end_with_parent(signal_number: int) -> None:
    if sys.platform == "linux":
        LIBC.prctl(PR_SET_PDEATHSIG, signal_number)


def wait_for_exit(child: int) -> int:
    """Return a child's exit code, or the negative of the signal that ended it."""
    status = os.waitpid(child, 0)[1]
    return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


def import_as_the_worker_does() -> None:
    fields, *options = json.loads(os.environ[IMPORT_VARIABLE])
    Importer(Location(*fields), *options).install()


class Server:
    """Holds the functions of one file, or our adapters for one library, model or command."""

    def __init__(self, arena_descriptor: int, replies: IO[bytes]) -> None:
        self._arena_descriptor, self._replies = arena_descriptor, replies
        self._arena = mmap.mmap(arena_descriptor, 0)
        self._functions: dict[str, Any] = {}
        self._adapters: dict[str, Any] = {}
        self._is_prepared = False

    def handle(self, request: Any) -> None:
        if isinstance(request, messages.RunBatch):
            self._run(request)
        elif isinstance(request, messages.Time):
            self._reply(self._time(request))
        elif isinstance(request, messages.Forget):
            self._stopwatch.forget()
            self._reply(messages.Forgotten())
        else:
            try:
                self._reply(
                    self._load(request) if isinstance(request, messages.Load) else self._describe(request)
                )
            except BaseException as error:
                self._reply(messages.LoadFailed(describe(error)))

    def _reply(self, message: object) -> None:
        messages.send(self._replies, message)

    def _load(self, request: messages.Load) -> object:
        # A shared library is found by its adapter, which also knows how to ask for its version.
        is_shared = (request.library or "").endswith(".so")
        for library in filter(None, (None if is_shared else request.library, "numpy")):
            if importlib.util.find_spec(library) is None:
                return messages.LibraryMissing(library)
        if not self._is_prepared:
            self._prepare(request)
        where, _, attribute = request.function.rpartition(":")
        try:
            module = self._adapter(where) if request.is_adapter else self._importer.import_module()
        except ModuleNotFoundError as error:
            if error.name and error.name == request.library:
                return messages.LibraryMissing(error.name)
            advice = f"Install it for {sys.executable}, or name another interpreter with --python."
            return messages.LoadFailed(describe(error) + advice)
        try:
            function = self._functions[request.function] = function_in(module, attribute)
        except AttributeError as error:
            return messages.LoadFailed(describe(error) + _functions_of(module))
        if request.load_check:
            try:
                function_in(module, request.load_check.rpartition(":")[2])(**request.args)
            except (OSError, AttributeError) as error:
                return messages.LoadFailed(str(error))
        version = module.library_version() if is_shared else _version_of(request.library)
        files = [self._inventory.record(path) for path in request.callee_files]
        named_file = files[-1].path if files else _real_file(module)
        return messages.Loaded(
            pid=os.getpid(),
            version=str(version) if version else None,
            python=sys.version.split()[0],
            prefix=os.path.realpath(sys.prefix),
            parameters=_parameters_of(function),
            definition=_definition_of(function, module, attribute),
            named_file=named_file,
            checkout=self._importer.location.checkout,
            files=files + self._inventory.new_files(memory_status().get(b"VmLib", 0)),
            hidden=tuple(self._importer.hidden),
        )

    def _prepare(self, request: messages.Load) -> None:
        # These import NumPy, which has to come before any file of the user's can hide a module.
        from . import batches, stopwatch

        self._batches, self._stopwatch = batches, stopwatch
        if request.is_adapter:
            checkout = request.callee_folder and checkout_of(request.callee_folder, request.project)
            location = Location("", "", checkout, [], [])
        else:
            location = locate(request.function.rpartition(":")[0], request.project)
        options = (request.project, request.has_own_environment)
        os.environ[IMPORT_VARIABLE] = json.dumps([location, *options])
        self._importer = Importer(location, *options)
        self._importer.install()
        self._inventory = Inventory(self._importer)
        self._is_prepared = True

    def _adapter(self, path: str) -> Any:
        """Import one of our own files, under a name which shows that it is no file of the user's."""
        if path not in self._adapters:
            # It may import the modules beside it.
            sys.modules[str(__package__)].__path__.append(os.path.dirname(path))
            name = f"{__package__}.{os.path.basename(path)[: -len('.py')]}"
            spec: Any = importlib.util.spec_from_file_location(name, path)
            sys.modules[name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules[name])
            self._adapters[path] = sys.modules[name]
        return self._adapters[path]

    def _describe(self, request: messages.Fingerprint) -> messages.Fingerprinted:
        from .fingerprints import fingerprint

        return messages.Fingerprinted(fingerprint(self._functions[request.function]))

    def _time(self, request: messages.Time) -> object:
        try:
            return self._stopwatch.time(request)
        except BaseException as error:
            return failure_from(error)

    def _run(self, request: messages.RunBatch) -> None:
        if self._arena.size() != len(self._arena):
            self._arena = mmap.mmap(self._arena_descriptor, 0)
        if not (request.in_copy and _has_one_thread()):
            self._run_here(request)
            return
        with mmap.mmap(-1, 1) as has_replied:
            copy = os.fork()
            if not copy:
                end_with_parent(signal.SIGKILL)
                self._run_here(request)
                has_replied[0] = 1
                os._exit(0)
            code = wait_for_exit(copy)
            if not has_replied[0]:
                self._reply(messages.Died(code, was_copy=True))

    def _run_here(self, request: messages.RunBatch) -> None:
        if not self._batches.Batch(
            request, self._functions[request.function], self._arena, self._reply
        ).run():
            self._reply(messages.WorkerBroken())
            return
        memory = memory_status()
        files = self._inventory.new_files(memory.get(b"VmLib", 0))
        self._reply(messages.BatchEnded(memory.get(b"VmRSS", 0), files, tuple(self._importer.hidden)))


def _has_one_thread() -> bool:
    """Whether a fork would be a true copy. It would lack the threads that a library has started."""
    return os.path.isdir("/proc/self/task") and len(os.listdir("/proc/self/task")) == 1


def _parameters_of(function: Any) -> tuple[str, ...]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # a compiled function need not state its signature
        return ()
    return tuple(
        each.name for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
    )


def _definition_of(function: Any, module: Any, attribute: str) -> str:
    """Return one FILE:NAME for a function, by whichever alias or re-export it was reached."""
    home = sys.modules.get(getattr(function, "__module__", None) or "")
    for holder in (home, module):
        names = [name for name, value in getattr(holder, "__dict__", {}).items() if value is function]
        if names:
            return f"{_real_file(holder)}:{min(names)}"
    return f"{_real_file(module)}:{attribute}"


def _functions_of(module: Any) -> str:
    own = (each for each in vars(module).items() if getattr(each[1], "__module__", "") == module.__name__)
    names = [name for name, value in own if callable(value) and not name.startswith("_")]
    return f"It defines: {', '.join(names[:MOST_NAMES])}." if names else ""


def _version_of(library: str | None) -> object:
    return library and getattr(importlib.import_module(library), "__version__", None)


def _real_file(module: Any) -> str:
    file = getattr(module, "__file__", None)
    return os.path.realpath(file) if file else str(module.__name__)
