"""Ports of "short side, centre crop, normalise" to ONNX, with room for one slip in each stage."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

PILLOW_BICUBIC = {"mode": "cubic", "cubic_coeff_a": -0.5, "antialias": 1, "exclude_outside": 1}


class Graph:
    def __init__(self):
        self.nodes, self.constants = [], []

    def __call__(self, operator, *inputs, **attributes):
        name = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, list(map(self._named, inputs)), [name], **attributes))
        return name

    def _named(self, value):
        if isinstance(value, str):
            return value
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"constant{len(self.constants)}"))
        return self.constants[-1].name


def save_classifier(
    path,
    short=64,
    crop=56,
    *,
    keeps_aspect_itself=False,
    rounds=False,
    resize=PILLOW_BICUBIC,
    in_floats=False,
    crop_rounds_up=False,
    order=(0, 1, 2),
    mean=(0.485, 0.456, 0.406),
    axes=(0, 1, 2, 3),
    input_size=("height", "width"),
):
    node = Graph()
    x = node("Transpose", node("Unsqueeze", "image", [0]), perm=[0, 3, 1, 2])
    x = node("Cast", x, to=TensorProto.FLOAT) if in_floats else x
    lengths = node("Shape", x, start=2)
    side = node("ReduceMin", lengths)
    scaled = node("Mul", lengths, [short])
    size = node("Div", node("Add", scaled, node("Div", side, [2])) if rounds else scaled, side)
    if isinstance(input_size[0], int):  # an exporter folds the arithmetic of a fixed size
        size = [1, 3, *((short * n + rounds * min(input_size) // 2) // min(input_size) for n in input_size)]
    else:
        resize = resize | {"axes": [2, 3]}
    if keeps_aspect_itself:
        size, resize = [short, short], resize | {"keep_aspect_ratio_policy": "not_smaller"}
    x = node("Resize", x, "", "", size, **resize)
    start = node("Div", node("Sub", node("Shape", x, start=2), [crop - crop_rounds_up]), [2])
    x = node("Slice", x, start, node("Add", start, [crop]), [2, 3])
    x = node("Div", node("Cast", x, to=TensorProto.FLOAT), np.float32(255))
    mean, deviation = (np.float32(each).reshape(3, 1, 1) for each in (mean, (0.229, 0.224, 0.225)))
    x = node(
        "Transpose", node("Gather", node("Div", node("Sub", x, mean), deviation), order, axis=1), perm=axes
    )
    image = helper.make_tensor_value_info("image", TensorProto.UINT8, [*input_size, 3])
    result = helper.make_tensor_value_info(x, TensorProto.FLOAT, None)
    graph = helper.make_graph(node.nodes, "preprocess", [image], [result], node.constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9), path)
    return str(path)
