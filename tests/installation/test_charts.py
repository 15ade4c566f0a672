"""Every kind of chart, with whichever release of matplotlib is installed."""

from pathlib import Path
from xml.etree import ElementTree

import msgspec
from msgspec.structs import replace
from resizecheck import Spec
from resizecheck.reports import plots
from resizecheck.reports.bench import charts
from resizecheck.timing.records import BenchResults, Point, Step, Trend

(STORED,) = (Path(__file__).parents[1] / "conformance/results/stored/history").glob("*.json")
# To matplotlib this is a hidden label and broken mathematics.
NAME = "_$\\x^$<"


def texts(svg):
    assert "DejaVu" not in svg
    assert " id=" not in svg
    return [each.text for each in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_a_name_stays_text_in_every_chart():
    measured = msgspec.json.decode(STORED.read_bytes(), type=BenchResults).timing.measurements[-1]
    assert f"{NAME}, 304 µs" in texts(charts.time_and_error([replace(measured, profile=NAME)], [NAME]))
    points = [Point("2020-01-01", NAME, machine, None, 1, level) for machine, level in [(NAME, 1), ("b", 2)]]
    trend = Trend("profile", "case", 1, points, [Step(1, 2)], outlier=2)
    assert texts(charts.trend(trend)).count(NAME) == 3
    assert NAME in texts(plots.kernel_svg(Spec(kernel="cubic"), [(0.5, 0.56)], ("expected", NAME)))


def test_matplotlib_is_imported_only_to_draw(project):
    project.plant(when="False")
    gate = "run", "my.py:resize", "--like", "pillow.nearest", "--matrix", "tiny.toml"
    outcome = project.python("-X", "importtime", "-m", "resizecheck", *gate)
    assert outcome.returncode == 0
    assert "reports.drawing" in outcome.stderr
    assert "matplotlib" not in outcome.stderr
