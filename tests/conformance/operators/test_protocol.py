"""Every operator gets peers, export and verify from the shared code. So does a new one, with two arrays."""

from pathlib import Path

import numpy as np
import pytest
import resizecheck
from resizecheck.conformance.cases.inputs import make_image, make_noise
from resizecheck.conformance.operators.bounded import BoundedOperator
from resizecheck.conformance.operators.registry import OPERATORS
from resizecheck.conformance.plan.planning import Request
from resizecheck.conformance.plan.targets import FunctionOptions
from resizecheck.conformance.vectors import exporting

FUNCTIONS = Path(__file__).parents[2] / "zoo" / "contracts.py"
BACKEND = """
[backends.{name}]
function = "{file}:resize"
like = "torch.bilinear"
args.fault = "{fault}"
operators.gradient = {{ function = "{file}:gradient", supports.dtypes = "float32" }}
operators.affine-grid.function = "{file}:affine_grid"
operators.affine-grid.supports = {{ dtypes = "float32", layouts = "NHWC" }}
operators.infer.function = "{file}:infer"
operators.infer.supports = {{ dtypes = ["float32", "int8"], layouts = "NCHW" }}
"""


@pytest.mark.parametrize(
    ("fault", "family"),
    [("backward-is-asymmetric", "gradient-ratios"), ("grid-is-y-first", "grid"), ("infers-float32", "infer")],
)
def test_each_operator_can_be_compared_with_a_peer(tmp_path, fault, family):
    faults = {"old": "", "same": "none", "new": fault}
    (config := tmp_path / "c.toml").write_text(
        "".join(BACKEND.format(name=n, fault=f, file=FUNCTIONS) for n, f in faults.items())
    )
    results = resizecheck.run(
        "same", "new", against="old", config=config, matrix="contracts", cases=family, jobs=1
    )
    same, new = (each.counts for each in results.profiles)
    assert same.passed
    assert not same.failed
    assert new.failed
    assert all(cause.script for cause in results.causes)


@pytest.mark.parametrize(
    ("matrix", "family", "layout"),
    [("gradients", "gradient-ratios", "HWC"), ("affine-grid", "grid", "NHWC"), ("quick", "nan", "HWC")],
)
def test_each_operator_with_arrays_is_exported_and_verified(project, matrix, family, layout):
    options = ("--like", "torch.bilinear", "--dtype", "float32", "--layout", layout)
    project("export", "v", *options, "--matrix", matrix, "--case", family)
    request = Request(
        function=FunctionOptions("torch.bilinear", (layout,), ("float32",)), matrix=matrix, cases=(family,)
    )
    vectors, _ = exporting.vectors_for(request)
    operator, profile = OPERATORS[vectors.cases[0].operator], vectors.profile
    exact = [
        operator.expected(profile, case, operator.input(case, profile.spec)).ravel() for case in vectors.cases
    ]
    outputs = np.concatenate(exact).astype(np.float32)
    low, high = (np.fromfile(project.path / "v" / name, np.float32) for name in ("lowest.bin", "highest.bin"))
    assert not ((outputs < low) | (outputs > high)).any()
    assert np.median((high - low)[np.isfinite(high - low)]) < 1e-2
    outputs.tofile(project.path / "v/outputs.bin")
    assert " 0 failed" in project("verify", "v")
    (outputs * 1.01).tofile(project.path / "v/outputs.bin")
    project("verify", "v", status=1)


def test_inference_has_nothing_to_export(project):
    project.write("m.toml", '[[family]]\noperator = "infer"\naxis = "2->3"')
    assert "no case would run" in project(
        "export", "v", "--like", "torch.bilinear", "--matrix", "m.toml", status=2
    )


class MaskedResize(BoundedOperator):
    """The resized image times a mask, which is a second array."""

    name = "masked"

    def input(self, case, spec):
        return make_image(case, spec, case.source)

    def extra_arrays(self, case):
        return {"mask": make_noise(case, self.output_shape(case))}

    def expected(self, profile, case, source):
        resized = resizecheck.oracle(source, case.size, spec=profile.spec, layout=case.layout)
        return resized * self.extra_arrays(case)["mask"]

    def bound(self, profile, case, source):
        return np.full(self.output_shape(case), 1e-6)


MASKED = """
import resizecheck

def masked(x, size, mask):
    y = resizecheck.resize(x, size, spec="torch.bilinear", layout="HWC") * mask
    if {when}:
        {fault}
    return y
"""


@pytest.mark.parametrize(
    ("when", "fault", "kinds"),
    [
        ("False", "pass", set()),
        ("size[1] > 2", "y[-1] = 0", {"value"}),
        ("True", "mask[0] = 0", {"input-changed"}),
    ],
)
def test_a_new_operator_needs_only_its_class_and_a_line_in_the_registry(
    project, monkeypatch, when, fault, kinds
):
    monkeypatch.setitem(OPERATORS, "masked", MaskedResize())
    monkeypatch.chdir(project.path)
    project.write("my.py", MASKED.format(when=when, fault=fault))
    project.write("m.toml", '[[family]]\noperator = "masked"\naxis = "7..9 -> 5..6"')
    project.write(
        "resizecheck.toml",
        '[backends.mine]\nfunction = "my.py:masked"\nlike = "torch.bilinear"\n'
        'operators.masked = { function = "my.py:masked", supports.dtypes = "float32" }',
    )
    results = resizecheck.run(matrix="m.toml", jobs=1, out="out")
    assert {each.finding.kind for each in results.failures} == kinds
    assert results.summary.ran == 6
    for cause in results.causes:
        script = f"out/repro/{cause.name}.py"
        assert "AssertionError" in project.python(script).stderr
        project.write("my.py", MASKED.format(when="False", fault="pass"))
        assert project.python(script).returncode == 0
