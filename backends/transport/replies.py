"""From a worker's replies about a call to its outcome."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..calls import Call, Outcome
from ..worker.messages import Answered, CallFailed, PackedArray, RepeatDiffered


def outcome_of(call: Call, output: NDArray[Any] | None, reply: object, printed: str) -> Outcome:
    match reply:
        case Answered(answer=PackedArray(shape, dtype, data)):
            return Outcome(np.frombuffer(data, dtype).reshape(shape), printed=printed)
        case Answered(answer=answer):
            return Outcome(None, printed=printed, answer=answer)
        case RepeatDiffered(output=data) if output is not None:
            repeat_output = np.frombuffer(data, output.dtype).reshape(output.shape)
            return Outcome(output, printed=printed, repeat_output=repeat_output)
        case CallFailed(returned_shape=tuple(shape)):
            expected = f", expected {call.output_shape} as {call.layout.name}{_shape_hint(call, shape)}"
            return failed(reply._replace(message=reply.message + expected), printed)
        case CallFailed():
            return failed(reply, printed)
    return Outcome(output, printed=printed)


def failed(reply: CallFailed, printed: str = "") -> Outcome:
    stray = reply.stray_output
    return Outcome(
        None,
        reply.kind,
        storable(reply.message),
        printed,
        exception=reply.exception,
        place=storable(reply.place),
        origin=reply.origin,
        signal=reply.signal,
        returned=reply.returned,
        stray_output=np.frombuffer(stray.data, stray.dtype).reshape(stray.shape) if stray else None,
    )


def storable(text: str) -> str:
    """Escape the lone surrogates by which Python holds bytes that are not UTF-8."""
    return text.encode(errors="backslashreplace").decode()


def _shape_hint(call: Call, shape: tuple[int, ...]) -> str:
    if not call.result and shape == call._replace(size=call.size[::-1]).output_shape:
        return f". The result is transposed: size comes as ({', '.join(call.layout.spatial_names)})"
    channel = (call.layout.channel_axis, 1)
    if shape == tuple(length for axis, length in enumerate(call.output_shape) if (axis, length) != channel):
        return ". The channel axis of length 1 was dropped"
    return ""
