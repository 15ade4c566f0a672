"""The gate's verdict on a whole pytest session, which is the one that the command line would give."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from ..conformance.results.merging import combine
from ..conformance.results.records import Results
from ..reference.errors import InputError
from ..reports import wording
from ..reports.run import report
from . import saving

NO_GATE = (
    "a --resizecheck option was given, but no item of a resizecheck.toml ran. Name the file as an argument."
)


class SessionVerdict:
    def __init__(self, config: pytest.Config, is_asked_for: bool) -> None:
        self._config, self._is_asked_for = config, is_asked_for
        self._parts: list[Results] = []
        self._items_by_config: dict[str, int] = {}
        self._errors: list[str] = []
        self._has_items = False
        self._results: Results | None = None
        self._out: Path | None = config.getoption("resizecheck_out")
        self._runs_tests = not (config.getoption("collectonly") or config.getoption("setuponly", False))
        if self._out and self._runs_tests:
            if config.getoption("resizecheck_bench"):
                raise pytest.UsageError(
                    "--resizecheck-out has no effect with --resizecheck-bench. Use --benchmark-json."
                )
            self._out = config.invocation_params.dir / self._out
            claims = ExitStack()
            config.add_cleanup(claims.close)
            try:
                claims.enter_context(saving.results_folder(self._out))
            except InputError as error:
                raise pytest.UsageError(str(error)) from None

    def add_error(self, message: str) -> None:
        self._errors.append(message)

    def add_report(self, item: pytest.TestReport) -> None:
        self._has_items = True
        if part := getattr(item, "resizecheck", None):
            total, text = part
            self._items_by_config[item.nodeid.partition("::")[0]] = total
            self._parts.append(msgspec.json.decode(text, type=Results))
        elif item.failed:
            self._errors.append(f"{item.nodeid} ended without results:\n{item.longreprtext}")

    def finish(self, session: pytest.Session) -> None:
        """Save the results, and fail a session whose gate is no verdict, though none of its items failed."""
        if not self._runs_tests:
            return
        if self._is_asked_for and not self._has_items and not self._errors:
            self._errors.append(NO_GATE)
        if not self._parts and not self._errors:
            return
        results = combine(self._parts) if self._parts else Results(matrix="")
        if self._errors:
            results = replace(results, aborted=self._errors[0])
        elif session.exitstatus == pytest.ExitCode.INTERRUPTED and not session.testsfailed:
            results = replace(results, stopped="interrupted")
        elif len(self._parts) < sum(self._items_by_config.values()) and not results.stopped:
            results = replace(results, stopped="selected-cases")
        self._results = results
        if results.exit_status and session.exitstatus in (
            pytest.ExitCode.OK,
            pytest.ExitCode.NO_TESTS_COLLECTED,
        ):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        if self._out:
            try:
                saving.save(results, self._out)
            except InputError as error:
                raise pytest.UsageError(str(error)) from None

    def show(self, terminal: pytest.TerminalReporter) -> None:
        if not self._results:
            return
        terminal.section("resizecheck")
        terminal.write_line(report.text(self._results, None, with_causes=False))
        if self._results.error:
            terminal.write_line(f"error: {wording.printable(self._results.error)}", red=True)
        if self._out:
            terminal.write_line(f"Results: {self._config.getoption('resizecheck_out')}")
