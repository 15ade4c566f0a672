"""Calling a backend in batches, so that whatever it does is a verdict on one call."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..reference import parse_layout
from ..reference.errors import InputError
from .calls import Call, Outcome
from .declaration import Backend, Environment, Profile
from .foreign.callees import callee_of
from .provenance import LoadedCode
from .supports import Supports
from .transport.arena import Arena
from .transport.process import Process
from .transport.workers import LOAD_SECONDS, LibraryMissing, LoadFailed, Worker
from .worker import messages

__all__ = ["Call", "Caller", "NotInstalled", "Outcome", "WillNotLoad"]


class NotInstalled(InputError):
    """The backend's library is not in its interpreter."""

    def __init__(self, message: str, backend: str = "") -> None:
        super().__init__(message)
        self.backend = backend


class WillNotLoad(InputError):
    """Importing the backend failed."""


class Caller:
    """Calls one backend under one interpreter and set of environment variables.

    Each function file, shared library, model and command has a process of its own, so that none can get
    another's modules or libraries. The profiles of a built-in library share one.
    """

    # A run takes one profile after another, and a profile's other operators may lie in a second file.
    most_processes: float = 2

    def __init__(
        self, backend: Backend, environment: Environment, timeout: float | None, repeats: bool
    ) -> None:
        """Unless it `repeats` each call, repeatability is not checked."""
        self.backend, self._environment = backend, environment
        self._timeout, self._repeats = timeout, repeats
        self._arena = Arena()
        # The worker that was used last comes last.
        self._workers: dict[object, Worker] = {}
        self._requests: dict[tuple[str, str], tuple[object, messages.Load]] = {}
        self._load_failures: dict[tuple[object, str], str] = {}
        self._spare: Process | None = None

    def start(self) -> None:
        """Start a process ahead of the first `load`, so that several callers' can start side by side."""
        self._spare = self._spare or Process(self._environment, self._arena.descriptor)

    def load(self, profile: Profile) -> None:
        with self._worker_for(profile) as (worker, request):
            worker.load(request)

    def loaded(self, profile: Profile) -> LoadedCode:
        """Load the profile's function if need be, and say what its worker has loaded so far."""
        with self._worker_for(profile) as (worker, request):
            reply = worker.load(request)
        files = worker.files.values()
        return LoadedCode(
            version=reply.version,
            python=reply.python,
            parameters=reply.parameters,
            files={file.name: file.digest for file in files},
            prefix=reply.prefix,
            definition=reply.definition,
            named_file=reply.named_file,
            checkout=reply.checkout,
            own_paths=frozenset(file.path for file in files if not file.is_installed),
            hidden=frozenset(worker.hidden),
        )

    def call(self, profile: Profile, args: dict[str, Any], calls: Sequence[Call]) -> Iterator[Outcome]:
        """Yield each call's outcome, in order."""
        with self._worker_for(profile) as (worker, request):
            yield from worker.call(request, profile, profile.args | args, calls)

    def ask(self, profile: Profile, keywords: dict[str, Any]) -> Outcome:
        """Call a function that takes only keywords, and returns plain data."""
        question = Call(np.empty(0), (), None, parse_layout("W"), "contiguous", Supports(), keywords)
        return next(self.call(profile, {}, [question._replace(is_question=True)]))

    def fingerprint(self, profile: Profile) -> dict[str, str]:
        """Describe the function as its worker has loaded it."""
        with self._worker_for(profile) as (worker, request):
            worker.load(request)
            reply = worker.start().request(messages.Fingerprint(profile.function), LOAD_SECONDS)
            if not isinstance(reply, messages.Fingerprinted):
                raise LoadFailed(getattr(reply, "message", "its worker stopped."))
        return reply.parts

    def close(self) -> None:
        self.kill()  # so that they end side by side
        for worker in self._workers.values():
            worker.stop()
        if self._spare:
            self._spare.stop()
        self._arena.close()

    def kill(self) -> None:
        """End the processes without waiting. A signal handler may call this."""
        for process in filter(None, [self._spare, *(each.process for each in self._workers.values())]):
            process.kill()

    @contextmanager
    def _worker_for(self, profile: Profile) -> Iterator[tuple[Worker, messages.Load]]:
        """Give the profile's worker and the request that loads it, and word any failure to load."""
        if self.backend.from_documentation:
            name = self.backend.name
            raise NotInstalled(
                f"{name} cannot be run: its profiles are taken from its documentation. Name one in --like, "
                f"or compute it as reference.{profile.name}.",
                name,
            )
        if (profile.name, profile.function) not in self._requests:
            self._requests[profile.name, profile.function] = self._load_request(profile)
        unit, request = self._requests[profile.name, profile.function]
        # Several profiles may share a function whose import hangs.
        if (unit, profile.function) in self._load_failures:
            raise WillNotLoad(f"{profile.name} will not load:\n{self._load_failures[unit, profile.function]}")
        try:
            yield self._running_worker(unit), request
        except LibraryMissing as missing:
            where, name = self._environment.python or "this interpreter", self.backend.name
            if str(missing) == self.backend.library:
                is_shared = str(missing).endswith(".so")
                lack = f"{missing} was not found" if is_shared else f'{where} has no module "{missing}"'
                advice = f" Install it with `{self.backend.install}`." if self.backend.install else ""
                raise NotInstalled(f"{name} is not installed: {lack}.{advice}", name) from None
            raise WillNotLoad(f'{profile.name} will not load: {where} has no module "{missing}".') from None
        except LoadFailed as failure:
            self._load_failures[unit, profile.function] = str(failure)
            raise WillNotLoad(f"{profile.name} will not load:\n{failure}") from None

    def _running_worker(self, unit: object) -> Worker:
        worker = self._workers.pop(unit, None)
        worker = worker or Worker(self._environment, self._arena, self._timeout, self._repeats)
        self._workers[unit] = worker
        if not worker.process:
            running = [each for each in self._workers.values() if each.process]
            if len(running) >= self.most_processes:
                running[0].stop()
            worker.start(self._spare)
            self._spare = None
        return worker

    def _load_request(self, profile: Profile) -> tuple[object, messages.Load]:
        """Return what decides the profile's process, and the request that loads its function there."""
        callee, environment = callee_of(profile, self.backend.folder), self._environment
        request = messages.Load(
            function=profile.function,
            project=self.backend.folder,
            library=self.backend.library,
            has_own_environment=bool(environment.python or "PYTHONPATH" in environment.env),
            is_adapter=callee is not None,
            callee_files=callee.files if callee else (),
            callee_folder=callee.folder if callee else "",
            load_check=profile.load_check,
            args=profile.args if profile.load_check else {},
        )
        if callee:
            return (callee.files, repr(request.args)), request
        return os.path.normpath(profile.function.rpartition(":")[0]), request
