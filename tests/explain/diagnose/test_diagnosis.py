"""What a diagnosis says, and that its scripts fail until the fault is mended."""

import ast
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import resizecheck
from resizecheck.backends import catalog
from resizecheck.backends.worker import loading
from resizecheck.backends.worker.guards import POISONS
from resizecheck.conformance.results.causes import join_causes
from resizecheck.explain.diagnose.reproducers import runtime
from resizecheck.explain.diagnose.reproducers.embedding import Embedder
from resizecheck.explain.probe.budget import Budget

LINEAR = """
import resizecheck

def resize(x, size):
    return resizecheck.resize(x, size, spec="{spec}", layout="HWC")
"""


@pytest.fixture
def gate(project, monkeypatch):
    monkeypatch.chdir(project.path)

    def run(function="my.py:resize", like="pillow.nearest", **options):
        options = {"matrix": "tiny.toml", "jobs": 1, "out": "out"} | options
        return resizecheck.run(function, like=like, **options)

    return run


def script_of(project, results):
    (cause,) = results.causes
    return project.path / "out" / "repro" / f"{cause.name}.py"


def assert_fails_until_mended(project, script, name="my.py"):
    assert "AssertionError" in project.python(script).stderr
    project.plant(name=name)
    assert project.python(script).stdout == "ok\n"


@pytest.mark.parametrize("options", [{}, {"against": "old.py:resize"}], ids=["like", "against"])
def test_a_fault_on_aligned_input_is_named_as_that(project, gate, options):
    project.plant(name="old.py")
    project.plant("y[0] ^= 128", when="x.ctypes.data % 16 == 0")
    results = gate(**options)
    assert [cause.labels[0] for cause in results.causes] == ["conduct:alignment"]
    assert "conduct:history" not in results.causes[0].labels
    assert_fails_until_mended(project, script_of(project, results))


@pytest.mark.parametrize(
    "options",
    [
        {"policy": "exact"},
        {"policy": "absolute:2"},
        {"policy": "share:atol=2,share=10%"},
        {"against": "old.py:resize", "policy": "relative:rtol=0.01,atol=1"},
    ],
    ids=lambda options: options["policy"],
)
def test_a_script_states_limits_under_a_fixed_policy(project, gate, options):
    project.plant(name="old.py")
    project.plant("y[0] ^= 128", when="size[1] == 3")
    script = script_of(project, gate(**options))
    assert "check_limits" in script.read_text()
    project.plant("y[0] ^= 64", when="size[1] == 3")  # another wrong output is no mend
    assert_fails_until_mended(project, script)


def test_a_script_moves_with_its_project_and_loads_a_package(project, gate, tmp_path):
    project.write("src/pkg/__init__.py", "")
    project.write("src/pkg/api.py", "from .impl import resize")
    project.plant("y[0] ^= 128", name="src/pkg/impl.py")
    script = script_of(project, gate("src/pkg/api.py:resize")).relative_to(project.path)
    assert str(tmp_path) not in (project.path / script).read_text()
    project.path = Path(shutil.copytree(project.path, tmp_path / "moved"))
    assert_fails_until_mended(project, script, "src/pkg/impl.py")


def test_a_script_sets_the_environment_before_python_starts(project):
    project.plant("y[0] ^= 128", name="lib/impl.py")
    project.write("my.py", "from impl import resize")
    project.write(
        "resizecheck.toml",
        f"""
        [backends.mine]
        function = "my.py:resize"
        like = "pillow.nearest"
        env.PYTHONPATH = '{project.path / "lib"}'
        """,
    )
    project("run", "--matrix", "tiny.toml", status=1)
    (script,) = project.path.glob("resizecheck-out/repro/*.py")
    assert_fails_until_mended(project, script, "lib/impl.py")


def test_an_exception_that_needs_an_earlier_call_has_that_call_in_its_script(project, gate):
    project.plant("raise KeyError", when="sys.__dict__.setdefault('first', size) != size")
    results = gate()
    assert "conduct:history" in results.causes[0].labels
    assert "KeyError" in project.python(script_of(project, results)).stderr


def test_a_function_with_no_spec_is_contrasted_with_its_peer(project, gate):
    project.write("my.py", LINEAR.format(spec="torch.bicubic"))
    project.write("old.py", LINEAR.format(spec="torch.bicubic-corners"))
    (cause,) = gate(like=None, against="old.py:resize").causes
    assert cause.labels == ("spec:coords=half_pixel",)
    assert 'old.py:resize uses "align_corners"' in cause.headline


def test_nothing_is_guessed_of_a_function_whose_peer_fits_no_spec(project, gate):
    project.plant("y ^= 85", when="True", name="old.py")
    project.plant()
    assert [cause.labels[0] for cause in gate(like=None, against="old.py:resize").causes] == ["peer:differs"]


def test_a_peers_fault_does_not_shrink_into_its_rounding(project, gate):
    right = LINEAR.format(spec="torch.bilinear")
    project.write("my.py", right)
    wrong = right.replace("return ", "return (x.shape[1] > 4) + np.float32(1 + 2**-23) * ")
    project.write("old.py", "import numpy as np" + wrong)
    project.write("widths.toml", '[[family]]\naxis = "2..8 -> 2..8"\nother = "3 -> 2"\ndtype = ["float32"]')
    results = gate(like="torch.bilinear", against="old.py:resize", matrix="widths.toml", dtype="float32")
    (fault,) = [each for each in results.causes if each.labels == ("peer:float32-peer-differs",)]
    assert len(results.causes) == 2
    assert re.search(r"as HWC \(\d+, 5, |as HWC \(5, ", fault.example), fault.example


def test_what_differs_between_processes_is_not_blamed_on_earlier_calls_or_the_heap(project, gate):
    project.plant("y ^= 1 + process % 250", when="(calls.append(1) or len(calls)) > 2")
    counted = "calls = []\nwith open('processes', 'a') as f:\n    f.write('.')\n    process = f.tell()\n"
    project.write("my.py", counted + (project.path / "my.py").read_text())
    (cause,) = gate().causes
    assert cause.labels == ("conduct:unrepeatable",)


def test_a_function_that_varies_from_call_to_call_is_not_measured(project, gate):
    project.plant("y ^= 1 + (calls.append(1) or len(calls)) // 2 % 250", when="True")
    project.write("my.py", "calls = [1]\n" + (project.path / "my.py").read_text())
    labels = {label for cause in gate().causes for label in cause.labels}
    assert "conduct:unrepeatable" in labels
    assert not [each for each in labels if each.startswith(("values:not-linear", "weights:"))]


def test_an_output_that_happens_to_equal_the_poison_is_not_called_unwritten(project, gate):
    body = (
        "calls = []\ndef resize(x, size, out):\n    out[...] = {1} if calls else {0}\n    calls.append(1)\n"
    )
    project.write("my.py", body.format(*POISONS))
    declaration = '[backends.mine]\nfunction = "my.py:resize"\nlike = "pillow.nearest"\ntakes_output = true'
    project.write("resizecheck.toml", declaration)
    kinds = {each.finding.kind for each in gate("mine", like=None).failures}
    assert kinds == {"unrepeatable", "value"}


def test_one_command_gives_one_text_however_slow_the_function(project, gate):
    causes = []
    for pause in (0, 0.003):
        project.plant(f"time.sleep({pause}); y[:, -1] //= 2", when="size[1] > 1")
        causes.append(gate().causes)
    assert causes[0] == causes[1] != []


def test_joined_causes_lose_the_counts_of_one_shard(project, gate):
    project.write("my.py", LINEAR.format(spec="torch.bilinear-corners"))
    (cause,) = gate(like="torch.bilinear").causes
    assert cause.headline.endswith(f"all {cause.count} pass.")
    (joined,) = join_causes([cause, cause])
    assert joined.headline.endswith("With that one change, all pass.")
    assert joined.count == 2 * cause.count


def test_a_step_cannot_spend_more_than_its_share():
    budget = Budget(100)
    with budget.share(0.25):
        budget.spend(20)
        assert (budget.affords(40_000), budget.affords(50_000)) == (True, False)
        budget.spend(5)
        assert not budget.has_calls
    assert budget.affords(0, calls=75)


def test_assert_resized_names_the_other_spec():
    x = np.random.default_rng(0).integers(0, 256, (9, 11, 3), np.uint8)
    y = resizecheck.resize(x, (14, 17), spec="torch.bilinear-corners", layout="HWC")
    with pytest.raises(AssertionError, match='The coordinate mapping is "align_corners"'):
        resizecheck.assert_resized(x, y, "torch.bilinear", "HWC")


def defined_in(source):
    body = ast.parse(source, feature_version=(3, 8)).body
    names = [node.name for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    return names + [
        target.id for node in body for target in getattr(node, "targets", ()) if hasattr(target, "id")
    ]


@pytest.mark.parametrize(
    "module",
    [Path(loading.__file__), *catalog.BUILTIN_FOLDER.parent.glob("*/call_*.py")],
    ids=lambda path: path.stem,
)
def test_the_code_that_a_script_copies_has_no_two_things_of_one_name(module):
    embedder = Embedder()
    files = (module, Path(runtime.__file__))
    copied = "\n".join(embedder.source(file, defined_in(file.read_text("utf-8"))) for file in files)
    names = [*defined_in(copied), "main"]
    assert len(names) == len(set(names))
    assert not any(getattr(node, "level", 0) for node in ast.walk(ast.parse(copied)))


@pytest.mark.parametrize(
    ("body", "labels"),
    [
        ("return resize(x, size, 'torch.bilinear-corners')", ["spec:coords=align_corners"]),
        ("y = resize(x, size); y[-1] = 7; return y", ["where:last-row"]),
        (
            "return resize(x, size, 'torch.bilinear-corners') + 0 * x.sum()",
            ["spec:coords=align_corners", "contract:resize-non-finite"],
        ),
    ],
)
def test_failures_on_inputs_with_a_nan_are_a_cause_apart_only_if_the_nan_is_to_blame(
    project, gate, body, labels
):
    project.write(
        "my.py",
        f"""
        import resizecheck
        def resize(x, size, spec="torch.bilinear"):
            return resizecheck.resize(x, size, spec=spec, layout="HWC")
        def wrong(x, size):
            {body}
        """,
    )
    results = gate(
        "my.py:wrong", "torch.bilinear", dtype="float32", matrix="quick", cases=("nan", "sequence")
    )
    assert [cause.labels[0] for cause in results.causes] == labels


def test_what_a_single_call_leaves_unwritten_is_no_second_cause(project, monkeypatch):
    monkeypatch.chdir(project.path)
    project.plant(name="right.py")
    project.write(
        "my.py", "from right import nearest\ndef resize(x, size, out): out[:-1] = nearest(x, size)[:-1]"
    )
    family = '[[family]]\nname = "{}"\naxis = "5..8 -> 3"\nother = "3->4"\nrepeat = {}\n'
    project.write("both.toml", family.format("twice", "true") + family.format("once", "false"))
    declaration = '[backends.mine]\nfunction = "my.py:resize"\nlike = "pillow.nearest"\ntakes_output = true'
    project.write("resizecheck.toml", declaration)
    results = resizecheck.run(matrix="both.toml", jobs=1)
    assert {each.finding.kind for each in results.failures} == {"unwritten", "value"}
    assert [cause.labels[0] for cause in results.causes] == ["conduct:unwritten"]
