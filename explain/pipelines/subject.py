"""A pipeline as a plain function, and the reasons for which one may not be understood."""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from ...backends.declaration import DEFAULT_ENVIRONMENT, Backend, Profile
from ...conformance.judge.finding import Finding
from ...conformance.judge.sample import Array
from ...conformance.operators.pipeline.sweep import PIPELINE, case_at
from ...conformance.operators.registry import OPERATORS
from ...conformance.run.executor import Executor
from ...conformance.run.verdicts import call_finding

# It takes RGB bytes in HWC, and raises `NoResult` if it gives none.
Function = Callable[[Array], Array]

Topic = Literal[
    "no-result",
    "not-an-image",
    "random",
    "ignores-colour",
    "mixes-channels",
    "not-linear",
    "mirrored",
    "not-a-grid",
    "no-rule",
    "no-spec",
    "departs",
    "unrelated",
]


class Obstacle(Struct, frozen=True):
    """What was seen that no stages explain."""

    topic: Topic
    facts: dict[str, Any] = {}


class NotUnderstood(Exception):
    def __init__(self, topic: Topic, **facts: Any) -> None:
        super().__init__(topic)
        self.obstacle = Obstacle(topic, facts)


class NoResult(NotUnderstood):
    """A call raised, crashed, or returned no array."""

    def __init__(self, finding: Finding, size: tuple[int, ...]) -> None:
        super().__init__("no-result", message=finding.message, size=size)
        self.finding = finding


def function_of(
    executor: Executor,
    backend: Backend,
    profile: Profile,
    environment: str = DEFAULT_ENVIRONMENT,
    is_own: bool = False,
) -> Function:
    """Return a function that calls the profile in a worker: a peer's, or the one that `is_own` to a run."""
    profile = OPERATORS[PIPELINE].profile_of(profile)

    def call(image: Array) -> Array:
        case = replace(case_at(image.shape[:2]), environment=environment)
        [outcome] = executor.outcomes(backend, profile, [case], [image], as_peer=not is_own)
        if outcome.kind == "unrepeatable":
            raise NotUnderstood("random", size=case.source)
        if outcome.output is None:
            raise NoResult(call_finding(outcome), case.source)
        return outcome.output

    return call
