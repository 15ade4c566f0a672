"""`audit`, on networks that torch exports and on graphs that are written by hand."""

import json
import warnings

import jsonschema
import numpy as np
import onnx
import onnx.parser
import pytest
from markupsafe import Markup
from resizecheck.backends.graphs.model_files import load_without_weights
from resizecheck.backends.graphs.resize_nodes import find
from resizecheck.explain.audit.auditing import audit

SWEEP = [[224, 224], [97, 131]]


def save(path, text, opset=19, functions=""):
    imports = f'"": {opset}' + (', "my": 1' if functions or "my." in text else "")
    onnx.save(onnx.parser.parse_model(f"<ir_version: 9, opset_import: [{imports}]> {text} {functions}"), path)
    return path


def nodes_in(path, **shapes):
    return [each["nodes"] for each in find(str(path), shapes, SWEEP)["passes"]]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """A small decoder, whose sizes come from the shapes of its skip connections."""
    import torch
    from torch.nn import functional

    class Decoder(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.down = torch.nn.Conv2d(3, 64, 5, stride=6, padding=2)

        def forward(self, x):
            small = self.down(x)
            skip = functional.interpolate(small[:, :3], size=functional.avg_pool2d(x, 5).shape[2:])
            large = functional.interpolate(skip, scale_factor=1.5, mode="bicubic", align_corners=True)
            return functional.grid_sample(large, torch.zeros(1, 4, 4, 2), align_corners=False)

    path = tmp_path_factory.mktemp("audit") / "decoder.onnx"
    options = {"input_names": ["x"], "dynamic_axes": {"x": {2: "height", 3: "width"}}, "opset_version": 17}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(Decoder().eval(), torch.rand(1, 3, 120, 120), path, dynamo=False, **options)
    return path


def test_a_tie_that_differs_from_torch_is_found_at_the_models_shapes(project, exported):
    output = project("audit", exported, "--shape", "x=1x3x120x120")
    assert "1x3x20x20 to 1x3x24x24" in output
    assert 'interpolate(x, size=(24, 24), mode="nearest")' in output
    assert "row 18 and column 18. Each lies on a tie" in output
    assert 'scale_factor=(1.5, 1.5), mode="bicubic", align_corners=True)\n    The same as torch.' in output
    assert "NOT CHECKED /GridSample" in output
    results = project.results()
    jsonschema.validate(results, json.loads(project("schema")))
    assert results["summary"] == {"passed": 1, "failed": 0, "known": 1, "unsupported": 1}
    out = project.path / "resizecheck-out"
    assert "/GridSample" in Markup((out / "report.html").read_text()).striptags()
    for name in ("summary.md", "junit.xml"):
        assert "/GridSample" in (out / name).read_text()
    strict = project(
        "audit", exported, "--shape", "height=120", "--shape", "width=60", "--strict", "--json", status=1
    )
    assert json.loads(strict)["nodes"][0]["checks"][0]["torch"]["lines"] == {"H": [18]}


def test_open_lengths_are_swept(exported):
    first, second = nodes_in(exported)
    assert [(each[0]["shape"], each[0]["sizes"]) for each in (first, second)] == [
        ((1, 3, 38, 38), [1, 3, 44, 44]),
        ((1, 3, 17, 22), [1, 3, 19, 26]),
    ]


def test_subgraphs_and_functions_are_searched(tmp_path):
    graph = """net (float[1, 2, 4, 6] x, bool c, int64 n) => (float[?, ?, ?, ?] y) <float[4] s = {1, 1, 2, 2}>
    {
        a = my.Grow <how = "cubic"> (x, s)
        b = If (c) <then_branch = yes () => (float[?, ?, ?, ?] t) { t = Resize (a, , s) },
                    else_branch = no () => (float[?, ?, ?, ?] e) { e = my.Grow (a, s) }>
        y = Loop (n, c, b) <body = body (int64 i, bool go, float[?, ?, ?, ?] v)
            => (bool on, float[?, ?, ?, ?] w)
            { on = Identity (go) w = Resize <mode = "linear"> (v, , s) }> }"""
    function = """<domain: "my", opset_import: ["": 19]> Grow <how: string = "linear"> (x, s) => (y)
        { y = Resize <mode: string = @how> (x, , s) }"""
    (nodes,) = nodes_in(save(tmp_path / "m.onnx", graph, functions=function))
    assert [(each["name"], each["attributes"].get("mode"), each["shape"][2:]) for each in nodes] == [
        ("Grow 0 > Resize 0", "cubic", (4, 6)),
        ("If 1 > then_branch > Resize 0", None, (8, 12)),
        ("If 1 > else_branch > Grow 0 > Resize 0", "linear", (8, 12)),
        ("Loop 2 > body > Resize 1", "linear", (16, 24)),
    ]


# A node in each opset and form, on a 1x2x9x14 input. Then its output's shape, and the torch profile.
FORMS = [
    (7, 'Upsample <mode = "nearest", scales = [1.0, 1.0, 2.0, 3.0]> (x)', "", (1, 2, 18, 42), "nearest"),
    (9, 'Upsample <mode = "linear"> (x, s)', "float[4] s = {1, 1, 2, 1.5}", (1, 2, 18, 21), None),
    (10, "Resize (x, s)", "float[4] s = {1, 1, 0.8, 0.8}", (1, 2, 7, 11), None),
    (10, "Resize (x, s)", "float[4] s = {1, 1, 0.6, 2.5}", (1, 2, 5, 35), None),
    (13, "Resize (x, , , t)", "int64[4] t = {1, 2, 9, 7}", (1, 2, 9, 7), "nearest"),
    (
        11,
        'Resize <mode = "linear"> (x, e, e, t)',
        "float[0] e = {}, int64[4] t = {1, 2, 5, 20}",
        (1, 2, 5, 20),
        "bilinear",
    ),
    (13, 'Resize <mode = "linear"> (x, , , t)', "int64[4] t = {1, 4, 5, 14}", (1, 4, 5, 14), "bilinear"),
    (
        18,
        'Resize <mode = "linear", antialias = 1, exclude_outside = 1, axes = [-1, 2]> (x, , , t)',
        "int64[2] t = {5, 4}",
        (1, 2, 4, 5),
        "bilinear-aa",
    ),
    (
        18,
        'Resize <mode = "cubic", axes = [2, 3], keep_aspect_ratio_policy = "not_larger"> (x, , , t)',
        "int64[2] t = {20, 20}",
        (1, 2, 13, 20),
        None,
    ),
    (
        19,
        'Resize <mode = "linear", coordinate_transformation_mode = "tf_crop_and_resize"> (x, r, , t)',
        "float[8] r = {0, 0, 0.25, 0.1, 1, 1, 0.75, 1.2}, int64[4] t = {1, 2, 5, 6}",
        (1, 2, 5, 6),
        None,
    ),
]


def test_every_opset_and_form_means_what_the_runtime_computes(tmp_path):
    """Functions let one model hold them all, each under its own opset."""
    calls = " ".join(f"y{number} = my.F{number} (x)" for number in range(len(FORMS)))
    functions = []
    for number, (opset, node, constants, *_) in enumerate(FORMS):
        tensors = (each.strip(" ,").split(" ", 2) for each in constants.split("}")[:-1])
        made = " ".join(f"{name} = Constant <value = {kind} {rest[2:]}}}> ()" for kind, name, rest in tensors)
        functions.append(
            f'<domain: "my", opset_import: ["": {opset}]> F{number} (x) => (y) {{ {made} y = {node} }}'
        )
    graph = f"net (float[1, 2, 9, 14] x) => (float[?, ?, ?, ?] y0) {{ {calls} }}"
    results = audit(save(tmp_path / "m.onnx", graph, functions=" ".join(functions)), {}, False, None, None)
    checks = [node.checks[0] for node in results.nodes]
    assert [(each.status, each.output, each.torch and each.torch.profile) for each in checks] == [
        ("passed", shape, like and f"torch.{like}") for *_, shape, like in FORMS
    ]
    assert {each.torch.outcome for each in checks if each.torch} == {"same"}


def test_what_cannot_be_checked_is_no_pass(project):
    def run(text, status, *options):
        return project("audit", save(project.path / "m.onnx", text), *options, status=status)

    assert "has no Resize" in run("net (float[1] x) => (float[1] y) { y = Relu (x) }", 2)
    channels = "net (float[1, 2, 4, 4] x) => (float[?] y) <float[4] s = {2, 2, 2, 2}> { y = Resize (x, , s) }"
    assert "no resize of images" in run(channels, 2)
    assert "the input x is 1x2x4x4, not 1x3x4x4" in run(channels, 2, "--shape", "1x3x4x4")
    cubic = """net (uint8[1, 2, 4, 4, 4] x, int64[5] t) => (uint8[?] y)
        { y = Resize <mode = "cubic", coordinate_transformation_mode = "asymmetric"> (x, , , t) }"""
    assert "as an example" in (output := run(cubic, 1))
    assert "by no known defect" in output
    project.write("m.onnx", "not a model")
    assert "not an ONNX model" in project("audit", "m.onnx", status=2)


def test_weights_are_not_read(tmp_path):
    text = """net (float[1, 3, 8, 8] x) => (float[?, ?, ?, ?] y) <float[4] s = {1, 1, 2, 2}>
        { a = Conv (x, w) y = Resize (a, , s) }"""
    model = onnx.load(save(tmp_path / "m.onnx", text))
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((9000, 3, 3, 3), "float32"), "w"))
    onnx.save(model, tmp_path / "inside.onnx")
    assert load_without_weights(str(tmp_path / "inside.onnx")).ByteSize() < 1000
    options = {"save_as_external_data": True, "size_threshold": 0, "all_tensors_to_one_file": False}
    model.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(np.float32([1, 1, 2, 2]), "s"))
    onnx.save(model, tmp_path / "outside.onnx", **options)
    (tmp_path / "w").unlink()
    for name in ("inside.onnx", "outside.onnx"):
        ((node,),) = nodes_in(tmp_path / name)
        assert (node["shape"], node["scales"]) == ((1, 9000, 6, 6), [1, 1, 2, 2])
