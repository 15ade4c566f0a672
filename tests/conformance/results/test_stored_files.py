"""Files that a release wrote open whole in every later one. Never regenerate those in `stored`."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest
from resizecheck.conformance.results.files import read_results_as
from resizecheck.conformance.results.records import Results
from resizecheck.timing.records import BenchResults

STORED = Path(__file__).parent / "stored"


def holds(whole, part):
    if isinstance(part, dict):
        return all(
            holds(whole[key], value) if key in whole else value in (None, []) for key, value in part.items()
        )
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize(
    ("kind", "path"),
    [(Results, STORED / "results.json"), (BenchResults, *STORED.glob("history/*.json"))],
    ids=["run", "bench"],
)
def test_results_lose_nothing(kind, path):
    assert holds(json.loads(msgspec.json.encode(read_results_as(kind, path))), json.loads(path.read_text()))


def test_a_project_goes_on_working(project):
    shutil.copytree(STORED, project.path, dirs_exist_ok=True)
    shutil.copy(STORED.parents[3] / "examples/kernels.py", project.path)
    assert "1 passed, 0 failed, 2 known" in project("run", "--config", "config.toml")
    assert "3 passed, 0 failed" in project("verify", "vectors")
    assert "in 1 run" in project("history", "--history", "history")
