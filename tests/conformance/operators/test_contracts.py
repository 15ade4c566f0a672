"""The contracts pass a right backend and catch each planted fault, with a script that shows it."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import resizecheck
from resizecheck.backends import bfloat16, catalog
from resizecheck.conformance.plan.planning import Request, make_plan

FUNCTIONS = Path(__file__).parents[2] / "zoo" / "contracts.py"
CONFIG = """
[backends.mine]
function = "{file}:resize"
like = "torch.bilinear"
arithmetic.bfloat16 = {{}}
args.fault = "{fault}"
refuses.unknown-mode.mode = "other"
supports = [
    {{ dtypes = ["float32", "uint8"] }},
    {{ dtypes = "bfloat16", shared = false }},
    {{ dtypes = "uint8", out_dtypes = "float32" }},
]
operators.gradient = {{ function = "{file}:gradient", supports.dtypes = "float32" }}

[backends.mine.operators.affine-grid]
function = "{file}:affine_grid"
supports = {{ dtypes = "float32", layouts = "NHWC" }}

[backends.mine.operators.infer]
function = "{file}:infer"
supports = {{ dtypes = ["float32", "int8"], layouts = "NCHW", forms = ["symbolic-input", "wrong-rank"] }}
"""
NEAREST = """
[backends.mine]
function = "{file}:nearest"
like = "pillow.nearest"
args.fault = "{fault}"
supports.dtypes = "float32"
operators.gradient = {{ function = "{file}:nearest_gradient", supports.dtypes = "float32" }}
"""
FAULTS = [
    ("accepts-fractions", "shape-contracts", "must-raise", "not-refused"),
    ("ignores-mode", "shape-contracts", "must-raise", "not-refused"),
    ("takes-any-dtype", "shape-contracts", "unsupported", "value"),
    ("forgets-symbols", "shape-contracts", "infer-partly-known", "shape"),
    ("infers-float32", "shape-contracts", "infer", "dtype"),
    ("infers-any-rank", "shape-contracts", "infer-invalid", "not-refused"),
    ("backward-is-asymmetric", "gradients", "gradient-ratios", "value"),
    ("grid-is-y-first", "affine-grid", "grid", "value"),
    ("multiplies-every-pixel", "non-finite", "non-finite", "non-finite"),
    ("truncates-bfloat16", "quick", "bfloat16", "value"),
    ("rounds-before-converting", "quick", "out-dtype", "value"),
]


@pytest.fixture
def gate(tmp_path):
    def run(fault="", **options):
        (tmp_path / "resizecheck.toml").write_text(CONFIG.format(file=FUNCTIONS, fault=fault))
        return resizecheck.run(config=tmp_path / "resizecheck.toml", jobs=1, **options)

    return run


def test_a_right_backend_passes(gate):
    runs = [gate(matrix="contracts"), gate(cases=["bfloat16", "out-dtype"])]
    assert [(each.id, each.finding.message) for results in runs for each in results.failures] == []
    passed = {
        name for results in runs for name, counts in results.profiles[0].families.items() if counts.passed
    }
    assert passed >= {family for _, _, family, _ in FAULTS}


@pytest.mark.parametrize(("fault", "matrix", "family", "kind"), FAULTS, ids=[each[0] for each in FAULTS])
def test_a_planted_fault_is_caught_and_its_script_fails(gate, fault, matrix, family, kind):
    results = gate(fault, matrix=matrix, cases=family)
    assert kind in {each.finding.kind for each in results.failures}
    script = results.causes[0].script
    wrong, right = (
        subprocess.run([sys.executable, "-c", each], capture_output=True, text=True)
        for each in (script, script.replace(f"'fault': '{fault}'", "'fault': ''"))
    )
    assert "AssertionError" in wrong.stderr
    assert right.stdout == "ok\n", right.stderr


@pytest.mark.parametrize(
    ("fault", "matrix", "label"),
    [
        ("backward-is-asymmetric", "gradients", "spec:coords=asymmetric"),
        ("assigns", "gradients", "gradient:lost-terms"),
        ("forgets-the-edge", "gradients", "spec:edge=zero"),
        ("grid-is-y-first", "affine-grid", "grid:input-order"),
        ("grid-is-aligned", "affine-grid", "grid:alignment"),
    ],
)
def test_another_convention_is_named(gate, fault, matrix, label):
    assert [cause.labels[0] for cause in gate(fault, matrix=matrix).causes] == [label]


def test_bfloat16_faults_are_named(gate):
    assert gate("truncates-bfloat16", cases="bfloat16").causes[0].labels[0] == "arithmetic:truncation"
    options = {"like": "torch.bilinear-corners", "dtype": "bfloat16", "cases": "bfloat16"}
    assert resizecheck.run(f"{FUNCTIONS}:resize", **options).causes[0].labels[0] == "spec:coords=half_pixel"


@pytest.mark.parametrize("fault", ["", "both-go-down", "backward-goes-down", "drops-ties", "doubles-ties"])
def test_a_gradient_must_break_ties_as_its_forward_pass_does(tmp_path, fault):
    (config := tmp_path / "resizecheck.toml").write_text(NEAREST.format(file=FUNCTIONS, fault=fault))
    results = resizecheck.run(config=config, matrix="gradients", jobs=1)
    is_right = fault in ("", "both-go-down")
    assert [cause.labels[0] for cause in results.causes] == ([] if is_right else ["gradient:ties"])
    for cause in results.causes:
        assert (
            b"AssertionError"
            in subprocess.run([sys.executable, "-c", cause.script], capture_output=True).stderr
        )


def test_a_script_checks_for_the_infinity_that_is_expected(tmp_path):
    (file := tmp_path / "my.py").write_text(
        f"import runpy, numpy\nnearest = runpy.run_path({str(FUNCTIONS)!r})['nearest']\n"
    )
    header = file.read_text()
    file.write_text(f"{header}def resize(x, size): return numpy.nan_to_num(nearest(x, size))")
    results = resizecheck.run(f"{file}:resize", like="pillow.nearest", dtype="float32", matrix="non-finite")
    command = [sys.executable, "-B", "-c", results.causes[0].script]
    assert b"AssertionError" in subprocess.run(command, capture_output=True).stderr
    file.write_text(f"{header}resize = nearest")
    assert subprocess.run(command, capture_output=True).stdout == b"ok\n"


def test_a_gradient_may_vary_but_every_result_is_judged(gate):
    assert gate("adds-in-any-order", matrix="gradients").failures == []
    racing = gate("adds-in-a-race", matrix="gradients", cases="gradient-ratios")
    assert [each.finding.kind for each in racing.failures] == ["value"] * racing.summary.ran


def test_only_the_strict_policy_minds_a_nan_under_a_zero_weight(gate):
    strict = {"matrix": "non-finite", "policy": "strict-non-finite"}
    assert {each.finding.kind for each in gate(**strict).failures} == {"non-finite"}
    assert resizecheck.run("reference.pillow.bicubic", "reference.torch.bilinear", **strict).failures == []


def test_bfloat16_rounds_as_torch_does():
    torch = pytest.importorskip("torch")
    ties = 1 + np.arange(8, dtype=np.float32) / 256
    values = np.concatenate([ties, np.random.default_rng(0).normal(size=1000).astype(np.float32)])
    assert np.array_equal(bfloat16.rounded(values, "bfloat16"), torch.tensor(values).bfloat16().float())


def cases_by_environment(name):
    chunks = make_plan(Request(backends=(name,))).chunks
    counts = dict.fromkeys(catalog.builtin(name.partition(".")[0]).environments, 0)
    for case in (case for chunk in chunks for case in chunk.cases):
        counts[case.environment] += 1
    return counts, sum(sum(chunk.unsupported.values()) for chunk in chunks)


def test_a_costly_environment_takes_a_few_cases_and_what_is_left_out_is_unsupported():
    tvm, _ = cases_by_environment("tvm.linear")
    assert tvm["default"] > 6000
    assert 40 < tvm["static"] <= 60
    (few, left_out), (every, none) = map(cases_by_environment, ["jax.linear", "jax.linear@default"])
    assert few["default"] < 200
    assert few["default"] + left_out == every["default"] + none


def test_cuda_runs_only_when_it_is_named():
    assert cases_by_environment("torch.bilinear")[0]["cuda"] == 0
    counts, _ = cases_by_environment("torch.bilinear@cuda")
    assert counts["cuda"] == sum(counts.values()) > 6000
    with pytest.raises(resizecheck.InputError, match='Did you mean "cuda"'):
        make_plan(Request(backends=("torch@cdua",)))


def test_cuda_without_a_gpu_says_so(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(resizecheck.InputError, match="no CUDA device"):
        resizecheck.run("torch.nearest@cuda", cases="unchanged", jobs=1)
