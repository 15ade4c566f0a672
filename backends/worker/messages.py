"""The messages between a run and a worker, and how they travel.

| Request       | Replies                                                                           |
|---------------|-----------------------------------------------------------------------------------|
| `Load`        | `Loaded`, `LibraryMissing` or `LoadFailed`                                        |
| `RunBatch`    | any of `CallFailed`, `Answered`, `RepeatDiffered`, `CallTimed` and `CanaryFound`; |
|               | then `BatchEnded` or `WorkerBroken`                                               |
| `Time`        | `Timed` or `CallFailed`                                                           |
| `Forget`      | `Forgotten`                                                                       |
| `Fingerprint` | `Fingerprinted` or `LoadFailed`                                                   |

`Died` may come in the place of any reply. Arrays lie in the arena, a file that both sides map, and a call
that simply gives its output sends no message. The arena starts with one 64-bit word for each call,
which holds `PENDING` until the call has ended, and then the length of the worker's log at that time.
"""

from __future__ import annotations

import io
import pickle
from typing import IO, Any, NamedTuple

# What a start-up script prints comes before this.
GREETING = b"\nresizecheck worker\n"
PENDING = -1
LENGTH_BYTES = 8
# The sequence of a call that is not repeated.
ONCE = "once"
# It names a folder that a worker may make for temporary files, and that is removed when the worker ends.
SCRATCH_VARIABLE = "RESIZECHECK_SCRATCH"


class Load(NamedTuple):
    """Import a function, which is given as FILE.py:NAME or module:NAME."""

    function: str
    project: str
    library: str | None
    # Whether the backend names its own interpreter or PYTHONPATH.
    has_own_environment: bool
    is_adapter: bool
    # What an adapter calls: a shared library, a model, or a program and its script.
    callee_files: tuple[str, ...]
    # The folder whose checkout these belong to.
    callee_folder: str
    # A function that raises, given `args`, if what the adapter calls will not load.
    load_check: str | None
    args: dict[str, Any]


class LoadedFile(NamedTuple):
    """A file of the backend's code. Its `name` is the same on any machine."""

    name: str
    path: str
    digest: str
    is_installed: bool


class Loaded(NamedTuple):
    """The function is ready. `LoadedCode` explains the fields."""

    pid: int
    version: str | None
    python: str
    prefix: str
    parameters: tuple[str, ...]
    definition: str
    named_file: str
    checkout: str
    files: list[LoadedFile]
    hidden: tuple[str, ...]


class LibraryMissing(NamedTuple):
    library: str


class LoadFailed(NamedTuple):
    message: str


class StoredArray(NamedTuple):
    """An array whose first value lies `offset` bytes into the `length` bytes at `at` in the arena."""

    at: int
    length: int
    shape: tuple[int, ...]
    dtype: str
    strides: tuple[int, ...] | None
    offset: int


class ArrayCall(NamedTuple):
    """A call `function(input, size, **keywords, **extra_inputs)`, and where its output is to be stored."""

    input: StoredArray
    output: StoredArray
    size: Any
    keywords: dict[str, Any]
    extra_inputs: dict[str, StoredArray]
    # The length, strides and offset of the buffer that is passed as `out`, if the function takes one.
    out_placement: tuple[Any, ...] | None
    # The shape and strides of its bytes that may be written, if those include padding.
    out_writable: tuple[Any, ...] | None
    alignment: int
    padding: int
    may_vary: bool
    sequence: str
    rival: ArrayCall | None


def array_call(fields: tuple[Any, ...]) -> ArrayCall:
    """Name the fields of a call that travelled as plain tuples. Pickling named ones takes too long."""
    new = tuple.__new__
    stored, output, size, keywords, extras, *others, rival = fields
    extras = extras and {name: new(StoredArray, each) for name, each in extras.items()}
    arrays = new(StoredArray, stored), new(StoredArray, output)
    return new(ArrayCall, (*arrays, size, keywords, extras, *others, rival and array_call(rival)))


class Question(NamedTuple):
    """A call `function(**keywords)`, which returns plain data. A pipeline's also passes an image."""

    keywords: dict[str, Any]
    image: PackedArray | None = None


class Canary(NamedTuple):
    """A small call that has worked, and the part of the arena that held its inputs."""

    call: ArrayCall
    inputs: bytes


class Staging(NamedTuple):
    """How the stopwatch is to keep a call, so that it can be timed."""

    name: str
    threads: int
    measures_memory: bool


class RunBatch(NamedTuple):
    """Make these calls, the first of which has the index `first`."""

    function: str
    first: int
    # Each is a `Question`, or the fields of an `ArrayCall`.
    calls: list[tuple[Any, ...]]
    repeats: bool
    in_copy: bool
    canary: Canary | None
    # Without a canary, the worker counts as broken at the next exception after so many.
    exceptions_allowed: float
    staging: Staging | None


class PackedArray(NamedTuple):
    """An array that travels in a message. Each side may have another NumPy, whose pickles would not load."""

    shape: tuple[int, ...]
    dtype: str
    data: bytes


class CallFailed(NamedTuple):
    """One call went wrong. `Outcome` explains the fields."""

    call: int
    kind: str
    message: str
    exception: str = ""
    place: str = ""
    origin: Any = "backend"
    returned: str = ""
    returned_shape: tuple[int, ...] | None = None
    stray_output: PackedArray | None = None
    signal: int = 0


class Answered(NamedTuple):
    call: int
    answer: Any


class RepeatDiffered(NamedTuple):
    """The repeat of a call gave these other bytes, which is no fault in itself."""

    call: int
    output: bytes


class CallTimed(NamedTuple):
    """A call has been staged, and this is what its first run took."""

    call: int
    seconds: float
    peak_bytes: int | None


class CanaryFound(NamedTuple):
    canary: Canary


class BatchEnded(NamedTuple):
    """Every call was made. `files` are those that have been loaded since the last reply that had any."""

    resident_bytes: int
    files: list[LoadedFile]
    hidden: tuple[str, ...]


class WorkerBroken(NamedTuple):
    """An exception seems to have left the worker unable to work, so the remaining calls were not made."""


class Died(NamedTuple):
    """The worker, or only its forked copy, has ended. A negative code is a signal."""

    code: int
    was_copy: bool = False
    # What the crash record says of it. The run's side fills this in.
    crash: Any = None


class Time(NamedTuple):
    """Run a staged call so many times in a row, after one more run if `warm`."""

    name: str
    calls: int
    warm: bool


class Timed(NamedTuple):
    warm_up_seconds: float
    seconds: float


class Forget(NamedTuple):
    """Drop every staged call."""


class Forgotten(NamedTuple):
    pass


class Fingerprint(NamedTuple):
    """Describe a function that has been loaded."""

    function: str


class Fingerprinted(NamedTuple):
    parts: dict[str, str]


class _Unpickler(pickle.Unpickler):
    """This module has another name on each side, so its classes are found by their own."""

    def find_class(self, module: str, name: str) -> Any:
        return globals()[name] if module.endswith("worker.messages") else super().find_class(module, name)


def send(stream: IO[bytes], message: object) -> None:
    data = pickle.dumps(message, protocol=4)
    stream.write(len(data).to_bytes(LENGTH_BYTES, "little") + data)
    stream.flush()


def length_of(header: bytes | bytearray) -> int:
    return int.from_bytes(header, "little")


def decode(data: bytes | bytearray) -> Any:
    return _Unpickler(io.BytesIO(data)).load()
