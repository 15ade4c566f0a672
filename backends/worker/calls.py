"""Making one call under guard, and repeating it."""

from __future__ import annotations

import json
import mmap
from collections import defaultdict
from typing import Any, Callable

import numpy as np

from .guards import LIBC, CallFault, GuardedBuffer, PoisonedOutput
from .messages import ArrayCall, Question

# Up to this size, copying two arrays' bytes to compare them is quicker than asking for their addresses.
SMALL_BYTES = 1 << 15
INPUT, OUTPUT = "", "out"
# Each argument's buffer, by keyword. They are kept, since mapping memory costs more than most calls.
_buffers: dict[str, GuardedBuffer] = defaultdict(lambda: GuardedBuffer(0))


class GuardedCall:
    """One call, which can be made with its arrays against the guard on either side.

    The call's inputs lie in `memory`, which holds the arena from the offset `start` on. Calls share their
    guarded memory, unless they have `own_buffers`.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        call: ArrayCall,
        memory: memoryview,
        start: int = 0,
        own_buffers: bool = False,
    ) -> None:
        buffers = defaultdict(lambda: GuardedBuffer(0)) if own_buffers else _buffers
        self._function, self._call = function, call
        alignment, padding = call.alignment, call.padding
        self._inputs = []
        for name, (at, length, shape, dtype, strides, offset) in (
            (INPUT, call.input),
            *call.extra_inputs.items(),
        ):
            buffer = buffers[name] = buffers[name].with_room_for(length, alignment, padding)
            places = buffer.placements(length, alignment, padding)
            original: bytes | memoryview = memory[at - start : at - start + length]
            original = bytes(original) if length <= SMALL_BYTES else original
            self._inputs.append((name, original, buffer, places, (shape, dtype, strides, offset)))
        self._out: PoisonedOutput | None = None
        if call.out_placement:
            buffers[OUTPUT] = buffers[OUTPUT].with_room_for(call.out_placement[0], alignment, padding)
            placement = (*call.out_placement, alignment, padding)
            self._out = PoisonedOutput(np, buffers[OUTPUT], call.output, placement, call.out_writable)

    def make(self, side: int, swaps_poison: bool = False) -> Any:
        """Make the call, check its conduct, and return its result, which is valid until the next call."""
        result = self._result(self._arrays(side), side, swaps_poison)
        for name, original, guarded, places, _ in self._inputs:
            if not _is_unchanged(guarded.memory, places[side], original):
                raise CallFault("input-changed", f"it wrote to its input {name}".rstrip(), result)
        return result

    def of_values(self) -> Callable[[Any], Any]:
        """Return a function that makes the call on the values that it is given, always in one array."""
        arrays = self._arrays(0)

        def call(values: Any) -> Any:
            arrays[INPUT][...] = values
            result = self._result(dict(arrays), 0)
            return result.copy() if self._out else result

        return call

    def repeat(self, first: Any, output: Any) -> Any:
        """Repeat a call that returned `first`, of which `output` is a copy, on the other side.

        Return None if that gives the same bytes, or else the other result if it is to be judged too.
        Rounding may follow an array's alignment, so only calls at one address have to agree:

        | The repeat                                    | Verdict                     |
        |-----------------------------------------------|-----------------------------|
        | lies in the memory of the first result        | see `_check_result_is_kept` |
        | gives the same bytes                          | None                        |
        | leaves the poison in `out`, or depends on it  | "unwritten"                 |
        | differs, in a call that may vary              | both are judged             |
        | differs, but each side agrees with itself     | both are judged             |
        | differs otherwise                             | "unrepeatable"              |
        """
        second = self.make(1)
        if _same_bytes(second, output):
            if not self._out and np.may_share_memory(first, second):
                self._check_result_is_kept(first, output)
            return None
        second = second.copy()
        if self._out:
            # Two results that differ for another reason may hold their poisons by chance, but hardly three.
            third = self.make(1, swaps_poison=True).copy()
            self._out.check_written(output, second, third)
            if not self._call.may_vary and self._depends_on_poison(second, third):
                raise CallFault(
                    "unwritten", "its result depends on what the output held before the call", output
                )
        if self._call.may_vary:
            return second
        # A race may give the same bytes by chance, so each side has to do so twice.
        for side, earlier in ((1, second), (1, second), (0, output), (0, output)):
            if not _same_bytes(self.make(side), earlier):
                raise CallFault("unrepeatable", "the same call, repeated at once, gave other bytes", output)
        return second

    def _result(self, arrays: dict[str, Any], side: int, swaps_poison: bool = False) -> Any:
        call, array = self._call, arrays.pop(INPUT)
        keywords = {**call.keywords, **arrays} if arrays else call.keywords
        if self._out:
            self._function(array, call.size, out=self._out.fresh(side, swaps_poison), **keywords)
            return self._out.checked(side)
        result = self._function(array, call.size, **keywords)
        if type(result) is not np.ndarray:
            result = _as_array(result)
        self._check_type(result)
        return result

    def _arrays(self, side: int) -> dict[str, Any]:
        arrays = {}
        for name, original, guarded, places, (shape, dtype, strides, offset) in self._inputs:
            at, length = places[side], len(original)
            guarded.holds(name or "input", at, length)
            guarded.memory[at : at + length] = original
            arrays[name] = np.ndarray(shape, dtype, guarded.memory, at + offset, strides)
        return arrays

    def _check_type(self, result: Any) -> None:
        expected = self._call.output
        if result.shape != expected.shape:
            returned = f"shape {result.shape}"
            raise CallFault(
                "shape", f"it returned {returned}", result, returned=returned, returned_shape=result.shape
            )
        if result.dtype != expected.dtype:
            message = f"it returned {result.dtype}, expected {np.dtype(expected.dtype)}"
            raise CallFault("dtype", message, result, returned=str(result.dtype))

    def _depends_on_poison(self, usual: Any, swapped: Any) -> bool:
        """Whether the two poisons gave different results, and each gives its own again."""
        return (
            not _same_bytes(swapped, usual)
            and _same_bytes(self.make(1), usual)
            and _same_bytes(self.make(1, swaps_poison=True), swapped)
        )

    def _check_result_is_kept(self, first: Any, output: Any) -> None:
        """Raise if a call with other values overwrites the first result.

        A function may rightly return a view of its input, or a result that it has cached.
        """
        if any(np.may_share_memory(first, np.frombuffer(each.memory, "B")) for each in _buffers.values()):
            return
        arrays = self._arrays(0)
        other = arrays.pop(INPUT)
        other[...] = not other.any()
        try:
            self._function(other, self._call.size, **self._call.keywords, **arrays)
        except Exception:  # these values are no case of the run, and it may refuse them
            return
        if not _same_bytes(first, output):
            raise CallFault("output-reused", "a later call overwrote the array that it had returned", output)


def answer_to(function: Callable[..., Any], question: Question) -> Any:
    """Return the function's answer. It goes through JSON, so that it holds none of a library's own types."""
    answer = function(**question.keywords)
    if answer is None:
        raise CallFault("shape", "it returned None", returned="NoneType")
    return json.loads(json.dumps(answer, default=_plain))


def _plain(value: Any) -> Any:
    if isinstance(value, (np.ndarray, np.generic)):
        return value.tolist()
    return np.dtype(value).name if isinstance(value, (np.dtype, type)) else repr(value)


def _as_array(result: Any) -> Any:
    if not any(hasattr(result, name) for name in ("__array__", "__array_interface__")):
        name = type(result).__name__
        raise CallFault("shape", f"it returned {name}, not an array", returned=name)
    return np.asarray(result.detach().cpu() if hasattr(result, "detach") else result)


def _is_unchanged(guarded: mmap.mmap, at: int, original: bytes | memoryview) -> bool:
    if type(original) is bytes:
        return guarded[at : at + len(original)] == original
    return _same_bytes(np.frombuffer(guarded, "B", len(original), at), np.frombuffer(original, "B"))


def _same_bytes(result: Any, contiguous: Any) -> bool:
    if contiguous.nbytes <= SMALL_BYTES:
        return bool(result.tobytes() == contiguous.tobytes())
    result = np.ascontiguousarray(result)
    return not LIBC.memcmp(result.ctypes.data, contiguous.ctypes.data, contiguous.nbytes)
