"""The functions that scripts use. Their source is copied into them, so it keeps to Python 3.8 and NumPy."""

from __future__ import annotations

import faulthandler
import os
import sys
import zlib
from base64 import b64decode
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ....backends.views import GAP_BYTE
from ....backends.worker.guards import GuardedBuffer, PoisonedOutput
from ....backends.worker.sequences import after_other_values, check_in_threads
from ....conformance.judge.envelopes import within


def set_environment(variables: dict[str, str]) -> None:
    """Set the variables and start again, since the interpreter and the linker read some as they start."""
    if any(os.environ.get(name) != value for name, value in variables.items()):
        os.environ.update(variables)
        if os.path.isfile(sys.argv[0]):
            os.execv(sys.executable, [sys.executable, *sys.argv])


def find_project(files: list[str], from_script: str, from_start: str) -> str:
    """Return the project's folder, which holds these files, wherever it and this script now are.

    The others are the paths that led to it, from this script and from the folder in which the run started.
    """
    here, script = Path.cwd(), Path(sys.argv[0]).resolve().parent
    above = [here, *here.parents, script, *script.parents]
    places = [script / from_script] if from_script and files else []
    places += [folder / path for folder in above for path in (from_start, ".")]
    for place in places:
        if place.is_dir() and all((place / name).exists() for name in files):
            return str(place.resolve())
    print(f"error: cannot find {', '.join(files)}. Run this in the project's folder.", file=sys.stderr)
    sys.exit(2)


def work_in(folder: str) -> None:
    """Go to the folder in which the run started, where the function's own relative paths begin."""
    sys.argv[0] = os.path.abspath(sys.argv[0])
    if os.path.isdir(folder):
        os.chdir(folder)


def unpacked(dtype: str, shape: tuple[int, ...], text: str) -> Any:
    return np.frombuffer(zlib.decompress(b64decode(text)), dtype).reshape(shape).copy()


@lru_cache(maxsize=None)
def guarded_memory(purpose: str, megabytes: int) -> GuardedBuffer:
    return GuardedBuffer(megabytes << 20)


class GuardedCall:
    """A call whose arrays touch unreadable memory: after their end on side 0, before their start on side 1.

    `view` and `out_view` are the length in bytes, the strides and the offset of the input and the output.
    Only a function that fills an output has the second. Calls with the same `name` share their memory.
    `writable` is the shape and strides of the output's padded rows, if the function may write the padding.
    """

    def __init__(
        self,
        function: Any,
        x: Any,
        size: Any,
        keywords: dict[str, Any],
        result: tuple[tuple[int, ...], str],
        view: tuple[Any, ...] | None = None,
        out_view: tuple[Any, ...] | None = None,
        alignment: int = 1,
        padding: int = 0,
        name: str = "",
        writable: Any = None,
    ) -> None:
        self.name = name
        self.function, self.x, self.size, self.keywords, self.result = function, x, size, keywords, result
        self.view = view or (x.nbytes, None, 0)
        self.margins = alignment, padding
        self.out = None
        if out_view:
            room = (*out_view, *self.margins)
            self.out = PoisonedOutput(
                np, self.memory("output", out_view[0]), np.empty(*result), room, writable
            )

    def memory(self, purpose: str, length: int) -> GuardedBuffer:
        return guarded_memory(self.name + purpose, ((length + 2 * sum(self.margins)) >> 20) + 1)

    def call(self, side: int = 0, swapped: bool = False) -> Any:
        """Make the call, and check that it leaves its inputs as they were."""
        stored, x = self.placed(side)
        x[...] = self.x
        inputs = [stored, *(each for each in self.keywords.values() if isinstance(each, np.ndarray))]
        before = [each.tobytes() for each in inputs]
        y = self.result_on(x, side, swapped)
        assert [each.tobytes() for each in inputs] == before, "it wrote to its input"
        return y

    def placed(self, side: int) -> tuple[Any, Any]:
        """Return the input's bytes and its array, in guarded memory."""
        length, strides, offset = self.view
        buffer = self.memory("input", length)
        start = buffer.placements(length, *self.margins)[side]
        stored = np.ndarray(length, np.uint8, buffer.memory, start)
        stored.fill(GAP_BYTE)
        return stored, np.ndarray(self.x.shape, self.x.dtype, buffer.memory, start + offset, strides)

    def result_on(self, x: Any, side: int = 0, swapped: bool = False) -> Any:
        if not self.out:
            return self.function(x, self.size, **self.keywords)
        self.function(x, self.size, out=self.out.fresh(side, swapped), **self.keywords)
        return self.out.taken(side)

    def of_values(self) -> Any:
        """Return a function that makes the call on the values that it is given, always in one array."""
        x = self.placed(0)[1]

        def call(values: Any) -> Any:
            x[...] = values
            return np.asarray(self.result_on(x))

        return call

    def output(self, side: int, swapped: bool = False) -> Any:
        y = self.call(side, swapped)
        y = np.asarray(y.detach().cpu() if hasattr(y, "detach") else y).copy()
        assert (y.shape, y.dtype.name) == self.result, (
            f"it returned {y.dtype} {y.shape}, expected {self.result}"
        )
        return y

    def outputs(self) -> list[Any]:
        """Call it on each side. On the second, the input is aligned."""
        first, second = self.output(0), self.output(1)
        if self.out:
            self.out.check_written(first, second)
        return [first, second]


def check_repeatable(call: GuardedCall) -> None:
    first = [each.tobytes() for each in call.outputs()]
    for _ in range(100):
        for side in (0, 0, 1):
            assert call.output(side).tobytes() == first[side], "the same call gave other bytes"


def check_output_is_not_read(call: GuardedCall) -> None:
    same = call.outputs()[1].tobytes() == call.output(1, swapped=True).tobytes()
    assert same, "its result depends on what the output held before the call"


def check_output_is_kept(call: GuardedCall) -> None:
    first = call.call()
    kept = np.array(first)
    call.x = np.full_like(call.x, not call.x.any())
    call.call()
    assert np.array(first).tobytes() == kept.tobytes(), "a later call overwrote the result"


def outputs_after_others(call: GuardedCall, other: GuardedCall) -> list[Any]:
    return [after_other_values(call.of_values(), other.of_values(), call.x)]


def check_threads(*calls: GuardedCall) -> None:
    for _ in range(20):
        check_in_threads([(call.of_values(), call.x) for call in calls])


def is_refused(call: Any) -> bool:
    try:
        call()
    except (AssertionError, NameError, ImportError, SyntaxError):  # these are mistakes, not refusals
        raise
    except Exception:
        return True
    return False


def check_answer(answer: Any, shape: Any, dtype: Any, may_not_know: bool = False) -> None:
    """If it `may_not_know`, any length may be None."""
    is_pair = isinstance(answer, (tuple, list)) and len(answer) == 2
    assert is_pair, f"it returned {answer!r}"
    lengths, name = answer
    if lengths is not None and shape is not None and len(lengths) == len(shape):
        lengths = tuple(
            length if got is None and may_not_know else got for got, length in zip(lengths, shape)
        )
    if isinstance(name, (np.dtype, type)):
        name = np.dtype(name).name
    assert (lengths, name) == (shape, dtype), f"it inferred {answer!r}, expected {(shape, dtype)!r}"


def check_limits(y: Any, low: Any, high: Any, at: Any = None, allowed: int = 0) -> None:
    """If the limits are not of every value, `at` has an index for each. `allowed` of them may be outside."""
    if at is None:
        at = np.argwhere(np.ones(y.shape))
    got, low, high = y[tuple(np.transpose(at))], np.ravel(low), np.ravel(high)
    wrong = np.flatnonzero(~within(got, low, high))
    if len(wrong) > allowed:
        k = wrong[0]
        raise AssertionError(f"at {list(map(int, at[k]))}: got {got[k]}, expected {low[k]} to {high[k]}")


def check_finite(y: Any, at: tuple[int, ...], finite: bool) -> None:
    assert np.isfinite(y[at]) == finite, f"at {list(at)}: got {y[at]}"


def check_mean_error(y: Any, exact: Any, unit: Any, limit: float) -> None:
    """The mean error, in units, may not pass the limit. A value whose unit is 0 does not count."""
    counts = np.broadcast_to(unit, y.shape) != 0
    mean = ((y - exact) / np.where(counts, unit, 1))[counts].mean()
    assert mean / limit <= 1, f"the mean error is {mean:+.2f}, which is past {limit:+.2f}"


def check_changed(y: Any, checksum: int) -> None:
    """No single value and no law shows this fault, so this looks for the output that was judged wrong."""
    assert zlib.crc32(y.tobytes()) != checksum, "it still gives the output that was judged wrong"


def widened(bits: Any) -> Any:
    """Return bfloat16's bits as float32."""
    return (bits.astype(np.uint32) << 16).view(np.float32)


def run_in_child(main: Any) -> None:
    """Run it in a copy of this process, so that even an exit with status 0 is a failure."""
    reader, writer = os.pipe()
    if not os.fork():
        main()
        os.write(writer, b"done")
        os._exit(0)
    os.close(writer)
    os.wait()
    assert os.read(reader, 4), "it ended the process"


def show_crashes() -> None:
    faulthandler.enable()


def stop_after(seconds: float) -> None:
    """Show where it hangs, and exit with status 1."""
    faulthandler.dump_traceback_later(seconds, exit=True)
