"""Comparing with a peer: its own faults are errors, and it is given what the backend is given."""

import pytest

AGAINST = ("run", "my.py:resize", "--against", "old.py:resize", "--matrix", "tiny.toml")
SCALED = """
import resizecheck

def resize(x, size, scale=None):
    factors = scale if {uses_scale} else None
    return resizecheck.resize(x, None if factors else size, scale=factors, spec="torch.bilinear")

def sizes_only(x, size):
    return resize(x, size)
"""


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("cv2.resize(x, size)", "NameError"),
        ("os.abort()", "signal 6"),
        ("raise NotImplementedError", "NotImplementedError"),
        ("y = y[1:]", "shape"),
    ],
)
def test_a_peer_of_the_users_that_gives_no_result_is_an_error(project, fault, message):
    project.plant()
    project.plant(fault, name="old.py")
    output = project(*AGAINST, status=2)
    assert "the peer old.py:resize gave no result for tiny/uint8-HWC-4x3-to-3x4" in output
    assert message in output
    project.write(
        "resizecheck.toml",
        'matrix = "tiny.toml"\nagainst = "old.py:resize"\n'
        '[backends.mine]\nfunction = "my.py:resize"\nlike = "pillow.nearest"',
    )
    session = project.python("-m", "pytest")
    assert session.returncode == 1
    assert message in session.stdout


def test_a_library_that_raises_makes_the_case_unsupported_with_its_reason(project):
    project.write("m.toml", '[[family]]\nresize = "3x3 -> 2x2"\nchannels = [3, 5]')
    output = project(
        "run",
        "reference.opencv.area",
        "--against",
        "opencv.area",
        "--policy",
        "absolute:1",
        "--matrix",
        "m.toml",
        "--dtype",
        "uint8",
        "--layout",
        "HWC",
    )
    assert "opencv.area fails (error)" in output


def test_the_repeated_call_is_compared_too(project):
    project.plant("y = y ^ 1", when="x.ctypes.data % 4096 == 0")
    project.plant(name="old.py")
    project(*AGAINST, status=1)
    assert all(each["finding"]["in_repeat"] for each in project.results()["failures"])


def test_a_function_with_a_scale_parameter_is_given_factors(project):
    arguments = ("--like", "torch.bilinear", "--case", "scale")
    project.write("my.py", SCALED.format(uses_scale=True))
    project("run", "my.py:resize", *arguments)
    project("run", "my.py:sizes_only", *arguments)
    project("run", "my.py:resize", "--against", "my.py:sizes_only", "--case", "scale")
    project.write("my.py", SCALED.format(uses_scale=False))
    project("run", "my.py:resize", *arguments, status=1)
    failed = project.results()["failures"][0]["id"]
    assert "-by-" in failed
    assert "0 passed, 1 failed" in project("run", "my.py:resize", *arguments[:3], failed, status=1)


def test_a_scale_parameter_can_be_declared_to_mean_something_else(project):
    project.write("my.py", SCALED.format(uses_scale=False))
    project.write(
        "resizecheck.toml",
        '[backends.mine]\nfunction = "my.py:resize"\nlike = "torch.bilinear"\nsupports.scale = false',
    )
    assert " 0 failed" in project("run", "--case", "scale")


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ("raise ValueError", 1, "it raises on the valid call too"),
        (
            "return nearest(x, size) if len(size) == 2 and all(n == int(n) > 0 for n in size) else oops",
            1,
            "NameError",
        ),
    ],
)
def test_not_every_exception_is_a_refusal(project, body, status, message):
    project.plant()
    with (project.path / "my.py").open("a") as file:
        file.write(f"\ndef resize(x, size):\n    {body}\n")
    arguments = ("--like", "pillow.nearest", "--matrix", "shape-contracts", "--case", "must-raise")
    assert message in project("run", "my.py:resize", *arguments, status=status)


def test_code_is_not_compared_with_itself(project):
    project.plant()
    project.plant(name="old.py")
    project("run", "my.py:resize", "--against", "./my.py:resize", "--matrix", "tiny.toml", status=2)
    backend = '[backends.{0}]\nfunction = "{0}.py:resize"\nlike = "pillow.nearest"\n'
    project.write("resizecheck.toml", 'against = "old"\n' + backend.format("my") + backend.format("old"))
    assert "PASS: 30 passed" in project("run", "--matrix", "tiny.toml")
    assert set(project.results()["profiles"][0]["code"]) == {"my.py", "old: old.py"}
