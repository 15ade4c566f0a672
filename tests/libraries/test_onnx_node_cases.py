"""Our reference gives what the ONNX standard's own test cases expect."""

import importlib

import numpy as np
import onnx
import pytest
from onnx.backend.test.case import node
from resizecheck import Spec, affine_grid, oracle

# The public `collect_testcases` would build every operator's cases, which takes a minute.
for module in ("resize", "affinegrid"):
    importlib.import_module(f"{node.__name__}.{module}")


def cases_of(operator):
    return [
        pytest.param(case, id=case.name)
        for case in node._NodeTestCases
        if [each.op_type for each in case.model.graph.node] == [operator]
    ]


def parts_of(case):
    (graph_node,), ((arrays, (expected,)),) = case.model.graph.node, case.data_sets
    attributes = {each.name: onnx.helper.get_attribute_value(each) for each in graph_node.attribute}
    attributes = {
        key: value.decode() if isinstance(value, bytes) else value for key, value in attributes.items()
    }
    given = dict(zip((each.name for each in case.model.graph.input), arrays, strict=True))
    return [given.get(name) for name in graph_node.input], attributes, expected


def test_every_case_is_there():
    assert len(cases_of("Resize")) >= 39
    assert len(cases_of("AffineGrid")) >= 4


@pytest.mark.parametrize("case", cases_of("Resize"))
def test_resize(case):
    inputs, attributes, expected = parts_of(case)
    x, roi, scales, sizes = [*inputs, None, None][:4]
    axes = list(attributes.get("axes", range(4)))

    def spatial(values):
        return [values[axes.index(axis)].item() for axis in (2, 3)]

    spec = Spec(
        kernel=attributes.get("mode", "nearest"),
        coords=attributes.get("coordinate_transformation_mode", "half_pixel"),
        cubic_a=attributes.get("cubic_coeff_a", -0.75),
        antialias=bool(attributes.get("antialias")),
        edge="renormalize" if attributes.get("exclude_outside") else "clamp",
        nearest_rounding=attributes.get("nearest_mode", "round_prefer_floor"),
        roi=None if roi is None else (*spatial(roi), *spatial(roi[len(axes) :])),
        extrapolation_value=attributes.get("extrapolation_value", 0),
        size_rounding="round" if "keep_aspect_ratio_policy" in attributes else "floor",
        filter_unchanged=True,
    )
    size, scale = (None if each is None else spatial(each) for each in (sizes, scales))
    if policy := {"not_larger": min, "not_smaller": max}.get(attributes.get("keep_aspect_ratio_policy")):
        size, scale = None, policy(m / n for m, n in zip(size, x.shape[2:], strict=True))
    result = oracle(x, size, scale=scale, spec=spec, layout="NCHW")
    assert result.shape == expected.shape
    np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("case", cases_of("AffineGrid"))
def test_affine_grid(case):
    (theta, shape), attributes, expected = parts_of(case)
    grid = affine_grid(theta, shape[2:], align_corners=bool(attributes.get("align_corners")))
    np.testing.assert_allclose(grid, expected, rtol=1e-5, atol=1e-5, strict=True)
