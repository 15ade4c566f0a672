"""A call of a backend, and what came of it."""

from typing import Any, Literal, NamedTuple

from numpy.typing import NDArray

from ..reference import Layout
from .crashes.crash import Crash
from .declaration import Profile
from .supports import Supports


class Call(NamedTuple):
    """The arguments of one call, and the kind of result that is expected."""

    array: NDArray[Any]
    size: tuple[int, ...]
    scale: tuple[float, ...] | None
    layout: Layout
    view: str
    supports: Supports
    keywords: dict[str, Any] | None = None
    # The output's shape and dtype, if they are not those of a plain resize.
    result: tuple[tuple[int, ...], str] | None = None
    # A question passes only its keywords, and returns plain data in the place of an array.
    is_question: bool = False
    # Whether a repeat may give other bytes. Both results are then judged.
    may_vary: bool = False
    # Further arrays, which are passed by keyword and guarded like the first.
    extra_arrays: dict[str, NDArray[Any]] | None = None
    # The sequence of calls that this one is part of, if any, and the call that other threads make meanwhile.
    sequence: str = ""
    rival: "Call | None" = None
    # A pipeline's question: it passes the array too, and returns an array of any shape and dtype.
    passes_image: bool = False

    def all_keywords(self, profile: Profile, args: dict[str, Any]) -> dict[str, Any]:
        """Return every keyword argument but the arrays."""
        keywords = args | {"layout": self.layout.name} if profile.takes_layout else args
        keywords = keywords | {"scale": self.scale} if self.scale else keywords
        return keywords | self.keywords if self.keywords else keywords

    @property
    def output_shape(self) -> tuple[int, ...]:
        if self.result:
            return self.result[0]
        if self.is_question:
            return (0,)
        shape = list(self.array.shape)
        for axis, length in zip(self.layout.spatial, self.size, strict=True):
            shape[axis] = length
        return tuple(shape)


class Outcome(NamedTuple):
    """A call's output or answer or, if `kind` is set, how it failed.

    An output is valid until the caller's next batch.
    """

    output: NDArray[Any] | None
    kind: str = ""
    message: str = ""
    printed: str = ""
    # The output of the repeat, if it differed and that is no fault in itself.
    repeat_output: NDArray[Any] | None = None
    answer: Any = None
    # Of an exception: its type's name, the "file:line" that raised it, and whose doing it was. That is the
    # backend's, our own adapter's, or that of a signature which does not take the arguments.
    exception: str = ""
    place: str = ""
    origin: Literal["backend", "adapter", "signature"] = "backend"
    # Of a crash.
    signal: int = 0
    crash: Crash | None = None
    # What came back in the place of the expected shape or dtype.
    returned: str = ""
    # The array that a failed call gave all the same, unless it was huge or held no numbers.
    stray_output: NDArray[Any] | None = None

    @property
    def result(self) -> Any:
        """Return the output or the answer, or None if the call failed."""
        return self.answer if self.output is None else self.output
