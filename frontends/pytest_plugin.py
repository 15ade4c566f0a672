"""The pytest plugin. It loads in every project, so it imports nothing until it meets a resizecheck.toml."""

# Annotations name classes that older releases of pytest lack.
from __future__ import annotations

from pathlib import Path
from typing import Any

import pytest

CONFIG_FILE = "resizecheck.toml"
OPTIONS = ("resizecheck_matrix", "resizecheck_case", "resizecheck_bench", "resizecheck_out")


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


def pytest_configure(config: pytest.Config) -> None:
    if int(pytest.__version__.partition(".")[0]) < 7:  # it lacks the hooks that the gate needs
        if any(map(config.getoption, OPTIONS)):
            raise pytest.UsageError("the --resizecheck options need pytest 7 or later.")
        return
    config.pluginmanager.register(_Collection(config), "resizecheck-collection")


class _Collection:
    """Finds the configs, and hands the reports of their items to a verdict on the whole session."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._verdict: Any = None
        self._is_asked_for = any(map(config.getoption, OPTIONS))

    def verdict(self) -> Any:
        if self._verdict is None:
            from .pytest_verdict import SessionVerdict

            self._verdict = SessionVerdict(self._config, self._is_asked_for)
        return self._verdict

    @property
    def _is_worker(self) -> bool:
        return hasattr(self._config, "workerinput")

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        config = self._config
        # `testpaths` would hide the project's config, and the session would pass without its gate.
        path = config.invocation_params.dir / CONFIG_FILE
        follows_testpaths = config.getini("testpaths") and not config.getoption("file_or_dir")
        is_listed = any(Path(each).resolve() in (path, path.parent) for each in config.args)
        if follows_testpaths and not is_listed and path.is_file():
            config.args = [*config.args, CONFIG_FILE]
        if self._is_asked_for and not self._is_worker:
            self.verdict()

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        if file_path.name != CONFIG_FILE:
            return None
        if self._config.getoption("resizecheck_bench"):
            from .pytest_benchmarks import BenchFile

            return BenchFile.from_parent(parent, path=file_path)
        from .pytest_items import ConfigFile

        return ConfigFile.from_parent(parent, path=file_path)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Any:
        # Results travel in the reports, so that they come back from xdist's workers wherever those run.
        report = (yield).get_result()
        if call.when == "call" and (part := getattr(item, "resizecheck_part", None)):
            report.resizecheck = part

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed and report.nodeid.endswith(CONFIG_FILE) and not self._is_worker:
            self.verdict().add_error(report.longreprtext)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if f"{CONFIG_FILE}::" in report.nodeid and not self._is_worker:
            self.verdict().add_report(report)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._verdict:
            self._verdict.finish(session)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._verdict:
            self._verdict.show(terminalreporter)
