"""Runs calls as `match` prints them, under the library's own interpreter.

Arguments: the library, a JSON file of calls, and the file for their results.
"""

import json
import re
import sys

import numpy as np


def planes(x):
    return np.ascontiguousarray(np.moveaxis(x, -1, 0)[None])


def pixels(y):
    return np.moveaxis(np.asarray(y)[0], 0, -1)


def pillow(call, x, names):
    from PIL import Image

    image = Image.fromarray(x)
    return eval(call, {**names, "Image": Image, "image": image}) or image


def opencv(call, x, names):
    return eval(call, {**names, "cv2": __import__("cv2"), "x": x})


def scipy(call, x, names):
    return eval(call, {**names, "scipy": __import__("scipy.ndimage"), "x": x})


def skimage(call, x, names):
    return eval(call, {**names, "skimage": __import__("skimage.transform"), "x": x})


def jax(call, x, names):
    return eval(call, {**names, "jax": __import__("jax"), "x": x})


def tensorflow(call, x, names):
    return eval(call, {**names, "tf": __import__("tensorflow"), "x": x[None]})[0]


def torch(call, x, names):
    import torch

    return pixels(eval(call, {**names, "torch": torch, "x": torch.from_numpy(planes(x))}))


def paddle(call, x, names):
    import paddle

    return pixels(eval(call, {**names, "paddle": paddle, "x": paddle.to_tensor(planes(x))}))


def torchvision(call, x, names):
    import torch
    from PIL import Image
    from torchvision import transforms
    from torchvision.transforms import InterpolationMode, v2  # noqa: F401

    names = {**names, "transforms": transforms, "InterpolationMode": InterpolationMode}
    if call.endswith("(image)"):
        return eval(call, {**names, "image": Image.fromarray(x)})
    return pixels(eval(call, {**names, "tensor": torch.from_numpy(planes(x))}))


def megengine(call, x, names):
    import megengine
    from megengine.core._imperative_rt.core2 import apply
    from megengine.core.ops import builtin

    names = {**names, "megengine": megengine, "apply": apply, "builtin": builtin}
    if "NHWC" in call:
        return eval(call, {**names, "x": megengine.Tensor(x[None])}).numpy()[0]
    return pixels(eval(call, {**names, "x": megengine.Tensor(planes(x))}).numpy())


def onnxruntime(call, x, names):
    import onnx
    import onnxruntime

    inputs = {"x": planes(x), "sizes": np.array([1, x.shape[2], names["height"], names["width"]])}
    if region := re.search(r"# roi: (.*)", call):
        inputs["roi"] = np.array(region[1].split(","), "float32")
    kinds = {name: onnx.helper.np_dtype_to_tensor_dtype(each.dtype) for name, each in inputs.items()}
    given = [onnx.helper.make_tensor_value_info(n, kinds[n], each.shape) for n, each in inputs.items()]
    y = onnx.helper.make_tensor_value_info("y", kinds["x"], [None] * 4)
    graph = onnx.helper.make_graph([eval(call, {"onnx": onnx})], "call", given, [y])
    model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 19)], ir_version=9)
    onnx.checker.check_model(model)
    return pixels(onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)[0])


def openvino(call, x, names):
    import openvino
    from openvino import opset11

    given = opset11.parameter(list(planes(x).shape), x.dtype.type)
    model = openvino.Model(eval(call, {**names, "opset11": opset11, "x": given}), [given])
    return pixels(
        openvino.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(planes(x))[0]
    )


def tvm(call, x, names):
    import tvm
    from tvm import relax

    given, builder = relax.Var("x", relax.TensorType(planes(x).shape, x.dtype.name)), relax.BlockBuilder()
    with builder.function("main", [given]):
        builder.emit_func_output(builder.emit(eval(call, {**names, "relax": relax, "x": given})))
    function = relax.VirtualMachine(tvm.compile(builder.get(), target="llvm"), tvm.cpu())["main"]
    return pixels(function(tvm.runtime.tensor(planes(x))).numpy())


if __name__ == "__main__":
    library, calls, results = sys.argv[1:]
    outputs = []
    with open(calls) as file:
        for call, values, dtype, (height, width) in json.load(file):
            x = np.array(values, dtype)
            names = {"height": height, "width": width, "channels": x.shape[2]}
            names.update(fy=height / x.shape[0], fx=width / x.shape[1])
            outputs.append(np.asarray(globals()[library](call, x, names)))
    np.savez(results, *outputs)
