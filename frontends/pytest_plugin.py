"""The pytest plugin. It loads in every project, so it imports nothing until it meets a resizecheck.toml."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

CONFIG_FILE = "resizecheck.toml"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("resizecheck")
    group.addoption("--resizecheck-matrix", metavar="NAME|FILE", help="the matrix, in place of the config's")
    group.addoption("--resizecheck-case", metavar="ID", action="append", default=[], help="only this case")
    group.addoption(
        "--resizecheck-bench",
        action="store_true",
        help="collect the timing matrix as pytest-benchmark tests, in place of the gate",
    )
    group.addoption(
        "--resizecheck-out", metavar="DIR", type=Path, help="write results.json and the reports here"
    )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.name != CONFIG_FILE:
        return None
    if parent.config.getoption("resizecheck_bench"):
        from .pytest_benchmarks import BenchFile

        return BenchFile.from_parent(parent, path=file_path)
    from .pytest_items import ConfigFile

    return ConfigFile.from_parent(parent, path=file_path)


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter, config: pytest.Config) -> None:
    # Results travel in the reports, so that they come back from xdist's workers wherever those run.
    if hasattr(config, "workerinput"):
        return
    reports = (report for listed in terminalreporter.stats.values() for report in listed)
    if parts := [report.resizecheck for report in reports if hasattr(report, "resizecheck")]:
        from .pytest_items import summarise

        summarise(parts, terminalreporter, config.getoption("resizecheck_out"))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if call.when == "call" and (part := getattr(item, "resizecheck_part", None)):
        report.resizecheck = part
