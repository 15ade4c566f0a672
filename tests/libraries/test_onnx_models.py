"""A user's own model as a backend."""

import onnx
import onnx.parser
import pytest
import resizecheck

FAMILIES = ["unit", "whole-ratios", "channels", "patterns"]
OPEN = "float[N, C, H, W] x"


@pytest.fixture
def gate(tmp_path):
    def run(inputs, arguments, constants="", attributes='mode = "linear"', cast="", **options):
        text = f"""<ir_version: 9, opset_import: ["": 19]>
            resize ({inputs}) => (float[?, ?, ?, ?] y) <{constants}>
            {{ {cast} y = Resize <{attributes}> ({arguments}) }}"""
        onnx.save(onnx.parser.parse_model(text.replace("<>", "")), path := tmp_path / "model.onnx")
        usual = {"like": "onnxruntime.linear", "layout": "NCHW", "cases": FAMILIES, "jobs": 1}
        return resizecheck.run(str(path), **usual | options)

    return run


@pytest.mark.parametrize(
    ("target", "arguments", "axes"),
    [
        ("int64[4] t", "x, , , t", ""),
        ("int64[2] t", "x, , , t", ", axes = [2, 3]"),
        ("int64[2] t", "x, , , t", ", axes = [3, 2]"),
        ("float[4] t", "x, , t", ""),
    ],
)
def test_a_model_may_take_its_sizes_or_scales(gate, target, arguments, axes):
    summary = gate(f"{OPEN}, {target}", arguments, attributes='mode = "linear"' + axes).summary
    assert (summary.failed, summary.unsupported) == (0, 0)
    assert summary.passed > 1000


def test_a_fixed_size_is_given_to_every_case_and_the_cases_left_out_are_no_passes(gate):
    fixed = ("float[1, 3, H, W] x", "x, , , t", "int64[4] t = {1, 3, 12, 20}")
    summary = gate(*fixed).summary
    assert summary.failed == 0
    assert 30 <= summary.passed <= 48 < summary.unsupported
    wrong = gate(*fixed, attributes='mode = "linear", coordinate_transformation_mode = "asymmetric"')
    assert {each.case.size for each in wrong.failures} == {(12, 20)}
    assert "asymmetric" in wrong.causes[0].headline


def test_a_fixed_scale_and_a_fixed_input(gate):
    summary = gate(OPEN, "x, , t", "float[4] t = {1, 1, 2, 1.5}").summary
    assert summary.failed == 0
    assert summary.passed > 500
    summary = gate("float[2, 3, 8, 6] x", "x, , t", "float[4] t = {1, 1, 2, 1.5}").summary
    assert summary.failed == 0
    assert summary.passed >= 10


@pytest.mark.parametrize(
    ("image", "scales"),
    [
        ("float[1, 3, 75, 101] x", "0.5, 0.5"),
        ("float[N, C, 16, W] x", "0.75, 3"),
        (OPEN, "0.33, 2.6666667"),
        (OPEN, "0.03125, 0.03125"),
    ],
)
def test_a_constant_scale_is_read_from_the_graph(gate, image, scales):
    summary = gate(image, "x, , t", f"float[4] t = {{1, 1, {scales}}}").summary
    assert (summary.failed, summary.passed > 5) == (0, True)


def test_constant_sizes_fix_the_batch_and_the_channels_too(gate):
    summary = gate(OPEN, "x, , , t", "int64[4] t = {1, 3, 8, 9}").summary
    assert (summary.failed, summary.passed > 20) == (0, True)


def test_a_model_may_return_another_dtype(gate):
    model = ("uint8[N, C, H, W] x, int64[4] t", "z, , , t")
    summary = gate(*model, cast="z = Cast <to = 1> (x)").summary
    assert (summary.failed, summary.passed > 1000) == (0, True)
    corners = 'mode = "linear", coordinate_transformation_mode = "align_corners"'
    assert (
        "align_corners" in gate(*model, attributes=corners, cast="z = Cast <to = 1> (x)").causes[0].headline
    )


def test_a_right_model_does_not_fail_for_its_runtimes_defects(gate):
    results = gate(OPEN, "x, , t", "float[4] t = {1, 1, 1.05, 1.05}", cases=["unit", "patterns"])
    assert (results.exit_status, results.stale) == (0, [])
    assert ("same-shape-drops-scale",) in {each.known for each in results.failures}
    floor = 'mode = "nearest", nearest_mode = "floor", coordinate_transformation_mode = "asymmetric"'
    sized = (f"{OPEN}, int64[4] t", "x, , , t")
    results = gate(*sized, attributes=floor, like="onnxruntime.nearest-floor", cases=["small"])
    assert (results.exit_status, results.summary.known > 10) == (0, True)
    assert gate(*sized, attributes=floor, like="onnxruntime.nearest").exit_status == 1


@pytest.mark.parametrize("policy", [pytest.param("not_larger", marks=pytest.mark.full), "not_smaller"])
@pytest.mark.parametrize(
    "model",
    [(OPEN, "x, , , t", "int64[2] t = {20, 30}"), (f"{OPEN}, int64[2] t", "x, , , t")],
    ids=["own", "given"],
)
def test_a_model_may_keep_the_aspect_ratio(gate, model, policy):
    attributes = f'mode = "linear", axes = [2, 3], keep_aspect_ratio_policy = "{policy}"'
    results = gate(*model, attributes=attributes, cases=["unit", "patterns", "long"])
    assert (results.exit_status, results.summary.passed > 20) == (0, True)
    corners = f'{attributes}, coordinate_transformation_mode = "align_corners"'
    assert gate(*model, attributes=corners, cases=["patterns"]).exit_status == 1


@pytest.mark.parametrize(
    "constant",
    [
        "t = Constant <value_floats = [1.0, 1.0, 0.33, 0.33]> ()",
        "t = Constant <value = float[4] {1, 1, 0.33, 0.33}> ()",
        "a = Constant <value_floats = [1.0, 1.0]> () b = Constant <value_floats = [0.33]> ()"
        " t = Concat <axis = 0> (a, b, b)",
    ],
)
def test_every_form_of_a_constant_is_read(gate, constant):
    results = gate(OPEN, "x, , t", cast=constant, cases=["patterns"])
    assert (results.exit_status, results.summary.passed > 50) == (0, True)


def test_sizes_may_be_computed_from_the_shape(gate):
    sizes = """s = Shape (x) f = Cast <to = 1> (s) k = Constant <value_floats = [1.0, 1.0, 1.5, 0.5]> ()
        g = Mul (f, k) t = Cast <to = 7> (g)"""
    results = gate(OPEN, "x, , , t", cast=sizes, cases=["patterns"])
    assert (results.exit_status, results.summary.passed > 50) == (0, True)
    plus = "s = Shape (x) k = Constant <value_ints = [0, 0, 3, 3]> () t = Add (s, k)"
    with pytest.raises(resizecheck.InputError, match="neither one size nor one scale"):
        gate(OPEN, "x, , , t", cast=plus)


def test_a_model_may_transpose_its_image(tmp_path):
    text = """<ir_version: 9, opset_import: ["": 19]> resize (float[N, H, W, C] x) => (float[?, ?, ?, ?] y)
        <float[4] t = {1, 1, 2, 0.75}> { a = Transpose <perm = [0, 3, 1, 2]> (x)
        b = Resize <mode = "linear"> (a, , t) y = Transpose <perm = [0, 2, 3, 1]> (b) }"""
    onnx.save(onnx.parser.parse_model(text), path := tmp_path / "model.onnx")
    results = resizecheck.run(str(path), like="torch.bilinear", layout="NHWC", cases="patterns", jobs=1)
    assert (results.exit_status, results.summary.passed > 50) == (0, True)


def test_a_model_that_cannot_serve_says_why(gate, tmp_path):
    with pytest.raises(resizecheck.InputError, match=r"not HWC\. Pass --layout"):
        gate(f"{OPEN}, int64[4] t", "x, , , t", layout="HWC")
    with pytest.raises(resizecheck.InputError, match="it has 3 inputs"):
        gate(f"{OPEN}, float[8] roi, int64[4] t", "x, roi, , t")
    (tmp_path / "broken.onnx").write_text("not a model")
    with pytest.raises(resizecheck.InputError, match="will not load"):
        resizecheck.run(str(tmp_path / "broken.onnx"), like="onnxruntime.linear", layout="NCHW")
