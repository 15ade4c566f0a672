"""A project whose gate runs in this process, without diagnosis, so that a test can afford many runs."""

import tomllib

import pytest
from click.testing import CliRunner
from resizecheck.conformance.plan.planning import Request, make_plan
from resizecheck.conformance.run.loop import run_plan
from resizecheck.frontends import saving
from resizecheck.frontends.known_commands import accept
from resizecheck.reports.run import report

CONFIG = """
matrix = "sizes.toml"
[backends.mine]
function = "my.py:resize"
like = "pillow.nearest"
supports = { dtypes = ["uint8", "float32"], channels = [3, 4] }
"""
MATRIX = """
[[family]]
name = "sizes"
resize = ["13x9 -> 17x12", "21x15 -> 8x7", "9x31 -> 9x11"]
dtype = ["uint8", "float32"]
channels = [3, 4]
"""


class Gate:
    """Twelve cases, of which the six with four channels get the planted fault."""

    def __init__(self, project):
        self.project, self.file = project, project.path / "known-failures.toml"
        project.write("resizecheck.toml", CONFIG)
        project.write("sizes.toml", MATRIX)

    def plant(self, fault="pass", when="x.shape[2] == 4"):
        self.project.plant(fault, when)

    def run(self, *backends, out="resizecheck-out", **request):
        self.results = run_plan(make_plan(Request(backends=backends, **request)), jobs=1).results
        self.text = report.text(self.results)
        saving.save(self.results, self.project.path / out)
        return self.results.summary.failed, self.results.summary.known

    def accept(self, *arguments):
        return CliRunner().invoke(accept, list(map(str, arguments)), catch_exceptions=False).output

    def adopt(self, fault, **where):
        """Plant a fault and accept it."""
        self.plant(fault, **where)
        self.run()
        return self.accept()

    def entries(self):
        return tomllib.loads(self.file.read_text(encoding="utf-8-sig")).get("known", [])

    def write_entry(self, keys, name="typed"):
        self.project.write(self.file.name, f'[[known]]\nname = "{name}"\nreason = "It is wrong."\n{keys}\n')


@pytest.fixture
def mine(project, monkeypatch):
    monkeypatch.chdir(project.path)
    return Gate(project)
