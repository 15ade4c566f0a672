"""benchmarks/fit_costs.py, which fits the planner's cost constants."""

import importlib
import random
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from resizecheck.reference import instruction_set
from resizecheck.reference.engine.planning import cost_constants

BENCHMARKS = Path(__file__).parents[3] / "benchmarks"


def test_timings_that_follow_other_constants_are_fitted_exactly(monkeypatch, isa):
    monkeypatch.syspath_prepend(BENCHMARKS)
    script = importlib.import_module("fit_costs")
    current = np.array(list(cost_constants.costs_for(isa).values()))
    measured = list(script.measure(script.MODELS[0], 60, 0, random.Random(0)))
    common = sum(case.terms.any(axis=0) for case in measured) >= script.MIN_CASES
    measured = [case for case in measured if not case.terms[:, ~common].any()]
    true = current * np.random.default_rng(0).uniform(0.3, 3, len(current))
    cases = [script.Case(case.terms, case.terms @ true * 1e-9) for case in measured]

    def spread(constants):
        ratios = np.concatenate([case.terms @ constants / case.seconds for case in cases])
        return ratios.max() / ratios.min()

    assert spread(current) > 1.5
    assert spread(script.fit(cases, current)) < 1.05


def test_the_script_writes_a_file_that_can_replace_the_constants(tmp_path):
    copy = shutil.copy(cost_constants.__file__, tmp_path)
    command = [sys.executable, BENCHMARKS / "fit_costs.py", "--cases", "30", "--rounds", "1", "--write", copy]
    subprocess.run(command, check=True)
    written = runpy.run_path(copy)["costs_for"]
    changed = [
        isa for isa in cost_constants.INSTRUCTION_SETS if written(isa) != cost_constants.costs_for(isa)
    ]
    assert changed == [instruction_set()]
    assert written(changed[0]).keys() == cost_constants.COSTS.keys()
    assert min(written(changed[0]).values()) >= 0
