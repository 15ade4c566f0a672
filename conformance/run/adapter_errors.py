"""Telling an error of one of our own adapters from a failure of the code that it calls."""

from ...backends import catalog
from ...reference.errors import InputError
from ..plan.chunks import Chunk
from .evidence import Trial

# A library that raises on so many calls, and has answered none, is not being called in a way that it knows.
MOST_UNANSWERED_CALLS = 100


class AdapterFailed(InputError):
    """The calls never reached the code under test, so there is no verdict on that code."""


class AdapterWatch:
    """Follows the calls of one profile, and raises if their failures are our own adapter's doing."""

    def __init__(self) -> None:
        self.has_failed = False
        self.has_answered = False
        self._unanswered = 0

    def see(self, chunk: Chunk, trial: Trial, is_new_failure: bool) -> None:
        case, _, outcome = trial
        if outcome.result is not None and case.source != case.size:  # a copy may come before any check
            self.has_answered = True
        if (
            not is_new_failure
            or outcome.kind != "exception"
            or not catalog.is_adapter(chunk.profile.function)
        ):
            return
        self._unanswered += chunk.backend.is_builtin and not self.has_answered
        if outcome.origin != "backend":
            cause = f"resizecheck's own adapter failed on {case.id}"
        elif self._unanswered >= MOST_UNANSWERED_CALLS:
            cause = f"the library resized nothing, and raised on {self._unanswered} calls, such as {case.id}"
        else:
            return
        self.has_failed = True
        raise AdapterFailed(
            f"{chunk.profile.name} was not judged: {cause}.\n{outcome.message.rstrip()}\n"
            "If you gave it `args`, check them. Otherwise the adapter does not suit this release of the "
            "library: try another, or leave this profile out."
        )
