"""Opening a model without its weights, which may be gigabytes and say nothing about its resizes."""

from __future__ import annotations

import mmap
import os
from math import prod
from typing import Any

import onnx
from onnx.external_data_helper import load_external_data_for_tensor, uses_external_data

# Sizes, scales and whatever they are computed from are far smaller than this.
SMALL_BYTES = 4096
# So many values fit in that, however they are stored.
MOST_SMALL_VALUES = 256
# The wire types of protocol buffers.
VARINT, DELIMITED = 0, 2
FIXED_BYTES = {1: 8, 5: 4}
_TENSOR = onnx.TensorProto.DESCRIPTOR
_DESCRIBING_FIELDS = ("dims", "data_type", "name")


def load_without_weights(path: str) -> Any:
    """Return the model, in which each large tensor has only its name, dtype and shape."""
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        try:
            model = onnx.load_from_string(_lightened(data, 0, len(data), onnx.ModelProto.DESCRIPTOR))
        except (IndexError, KeyError):
            raise ValueError("it is not an ONNX model, or it is cut short.") from None
    if not model.graph.node or not model.opset_import:
        raise ValueError("it is not an ONNX model.")
    return model


def values_of(tensor: Any, model_path: str) -> Any:
    """Return a small tensor's values, which may lie in another file, or None for a large tensor."""
    if prod(tensor.dims) > MOST_SMALL_VALUES or tensor.data_type == onnx.TensorProto.STRING:
        return None
    if uses_external_data(tensor):
        stored, tensor = tensor, onnx.TensorProto()
        tensor.CopyFrom(stored)
        load_external_data_for_tensor(tensor, os.path.dirname(model_path))
        tensor.data_location = onnx.TensorProto.DEFAULT
    return onnx.numpy_helper.to_array(tensor)


def _lightened(data: mmap.mmap, at: int, end: int, message: Any) -> bytes:
    """Copy a message field by field, leaving out the values of large tensors unread."""
    parts = []
    while at < end:
        start = at
        tag, at = _read_varint(data, at)
        field, wire_type, after_tag = message.fields_by_number.get(tag >> 3), tag & 7, at
        length = 0
        if wire_type == VARINT:
            _, at = _read_varint(data, at)
        elif wire_type == DELIMITED:
            length, at = _read_varint(data, at)
        else:
            length = FIXED_BYTES[wire_type]
        at += length
        if at > end:
            raise IndexError(at)
        if message is _TENSOR and not (field and field.name in _DESCRIBING_FIELDS):
            continue
        if length > SMALL_BYTES and field and field.message_type:
            inner = _lightened(data, at - length, at, field.message_type)
            parts += [data[start:after_tag], _varint(len(inner)), inner]
        else:
            parts.append(data[start:at])
    return b"".join(parts)


def _read_varint(data: mmap.mmap, at: int) -> tuple[int, int]:
    """Return the number that starts here, and where it ends."""
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def _varint(value: int) -> bytes:
    groups = bytearray()
    while value > 0x7F:
        groups.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*groups, value])
