"""The choice of instruction set."""

import os
import platform
import shutil
import sys
from pathlib import Path

import pytest
import resizecheck
from engine_checks import run_python
from resizecheck.reference import instruction_sets


@pytest.mark.parametrize("name", instruction_sets())
def test_the_environment_caps_the_instruction_set(name):
    assert run_python("print(instruction_set())", RESIZECHECK_ISA=name).stdout.strip() == name


def test_a_mistyped_instruction_set_is_an_input_error():
    failed = run_python("resize(np.zeros((2, 2)), (3, 3), spec=Spec())", RESIZECHECK_ISA="avx-2")
    assert 'InputError: unknown RESIZECHECK_ISA "avx-2". Did you mean "avx2"?' in failed.stderr


@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="reads /proc on x86")
def test_every_instruction_set_of_this_processor_was_built_and_is_found():
    """Otherwise the tests that run on each instruction set would leave some out, and still pass."""
    flags = set(Path("/proc/cpuinfo").read_text().split())
    avx2 = {"avx2", "fma", "f16c"}
    needs = {
        "baseline": set(),
        "avx2": avx2,
        "avx512": avx2 | {"avx512f", "avx512bw", "avx512dq", "avx512vl"},
    }
    assert instruction_sets() == tuple(name for name in needs if needs[name] <= flags)


def test_an_instruction_set_that_was_not_built_is_not_chosen(tmp_path):
    without_avx = shutil.ignore_patterns("loops_avx*", "__pycache__")
    shutil.copytree(Path(resizecheck.__file__).parent, tmp_path / "resizecheck", ignore=without_avx)
    program = "print(instruction_sets(), instruction_set(), resize(np.ones(2), 3, spec=Spec(), layout='W'))"
    ran = run_python(program, PYTHONPATH=os.pathsep.join([str(tmp_path), *sys.path]), RESIZECHECK_ISA="avx2")
    assert ran.stdout == "('baseline',) baseline [1. 1. 1.]\n", ran.stderr
