"""Executors, which give the outcome of each call that a run needs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Self

from ...backends.caller import Caller, Outcome
from ...backends.declaration import Backend, Profile
from ...backends.provenance import LoadedCode
from ..cases.case import Case
from ..judge.sample import Array
from ..operators.protocol import decoded
from ..operators.registry import operator_of


class Executor(ABC):
    """Where inputs and outcomes come from: live workers, or files that a target wrote."""

    # False if it has outcomes only for a fixed set of inputs.
    is_live = True

    @property
    def is_fresh(self) -> bool:
        """Whether the next call is the first of a new process."""
        return False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None:
        """End any processes. The next call starts new ones."""

    @abstractmethod
    def turn_to(self, backend: Backend) -> None:
        """Say that the next calls are for this backend and its peers, so that others' workers can end."""

    @abstractmethod
    def load(self, backend: Backend, profile: Profile, environment: str, as_peer: bool = False) -> LoadedCode:
        """Load the profile's code if need be, and say what has been loaded so far."""

    def input_for(self, profile: Profile, case: Case) -> Array:
        return operator_of(case).input(case, profile.spec)

    @abstractmethod
    def outcomes(
        self,
        backend: Backend,
        profile: Profile,
        cases: Sequence[Case],
        inputs: Sequence[Array],
        as_peer: bool = False,
    ) -> Iterator[Outcome]:
        """Yield each call's outcome. The cases share an environment, and the profile supports them.

        An output is valid until the next batch with the same `as_peer`.
        """


class WorkerExecutor(Executor):
    """Makes the calls in worker processes. A peer gets workers of its own, which do not repeat calls."""

    def __init__(self, timeout: float | None = None) -> None:
        self._timeout = timeout
        self._callers: dict[tuple[Any, ...], Caller] = {}
        self._current = ""

    @property
    def is_fresh(self) -> bool:
        return not self._callers

    def close(self) -> None:
        while self._callers:
            self._callers.popitem()[1].close()

    def kill(self) -> None:
        """End the workers at once. A signal handler may call this."""
        for caller in self._callers.values():
            caller.kill()

    def turn_to(self, backend: Backend) -> None:
        if backend.name != self._current:
            self.close()
            self._current = backend.name

    def caller(self, backend: Backend, environment: str, as_peer: bool = False) -> Caller:
        chosen = backend.environments[environment]
        key = (as_peer, backend.name, chosen.python, *chosen.env.items())
        if key not in self._callers:
            self._callers[key] = Caller(backend, chosen, self._timeout, repeats=not as_peer)
        return self._callers[key]

    def load(self, backend: Backend, profile: Profile, environment: str, as_peer: bool = False) -> LoadedCode:
        return self.caller(backend, environment, as_peer).loaded(profile)

    def outcomes(
        self,
        backend: Backend,
        profile: Profile,
        cases: Sequence[Case],
        inputs: Sequence[Array],
        as_peer: bool = False,
    ) -> Iterator[Outcome]:
        operator, name = operator_of(cases[0]), cases[0].environment
        calls = [operator.call(profile, case, array) for case, array in zip(cases, inputs, strict=True)]
        outcomes = self.caller(backend, name, as_peer).call(profile, backend.environments[name].args, calls)
        return map(decoded, cases, outcomes)
