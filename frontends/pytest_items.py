"""A resizecheck.toml as pytest items: one for each profile and family, since an item costs a millisecond."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from msgspec.structs import replace

from ..backends.typed_files import to_json
from ..conformance.plan.chunks import Chunk
from ..conformance.plan.planning import Request
from ..conformance.results.records import Results
from ..conformance.run.chunks import ChunkRunner
from ..conformance.run.executor import WorkerExecutor
from ..reference.errors import InputError
from ..reports import wording
from . import gate, reruns
from .gate_commands import run


class ConfigFile(pytest.File):
    def collect(self) -> Iterator["FamilyItem"]:
        option = self.config.getoption
        request = Request(
            config=self.path, matrix=option("resizecheck_matrix"), cases=tuple(option("resizecheck_case"))
        )
        try:
            plan = gate.plan_of(request)
        except InputError as error:
            raise self.CollectError(str(error)) from None
        if not any(chunk.cases for chunk in plan.chunks):
            raise self.CollectError(f"no case can run: these backends support none of {plan.matrix.name}.")
        runner = ChunkRunner(plan, WorkerExecutor(plan.timeout), stop_at_first=option("maxfail") == 1)
        self.config.add_cleanup(runner.executor.close)
        families: dict[str, list[Chunk]] = defaultdict(list)
        for chunk in plan.chunks:
            families[f"{chunk.profile.name}/{chunk.family}"].append(chunk)
        for name, chunks in families.items():
            yield FamilyItem.from_parent(self, name=name, runner=runner, chunks=chunks, total=len(families))


class FamilyItem(pytest.Item):
    def __init__(self, *, runner: ChunkRunner, chunks: list[Chunk], total: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._runner, self._chunks, self._total = runner, chunks, total

    def runtest(self) -> None:
        plan = replace(self._runner.plan, chunks=self._chunks)
        out = self.config.getoption("resizecheck_out")
        results = gate.check(
            plan, runner=self._runner, diagnosis_calls=gate.CALLS_FOR_ONE_FAMILY, out=out
        ).results
        conclude_item(self, reruns.with_commands_for_pytest(results, plan, run, out), self._total)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def conclude_item(item: pytest.Item, results: Results, total: int) -> None:
    """Hand an item's results to the session's verdict, and fail, skip or xfail it as they say."""
    if results.stopped == "interrupted":
        raise KeyboardInterrupt
    item.resizecheck_part = [total, to_json(results).decode()]  # type: ignore[attr-defined]
    if failure := _failure_text(results):
        pytest.fail(wording.printable(failure), pytrace=False)
    if not results.summary.ran:
        reasons = results.profiles[0].unsupported if results.profiles else {}
        pytest.skip(results.backends[0].message or f"unsupported: {wording.reasons(reasons)}")
    if not results.summary.passed:
        pytest.xfail(wording.tally(results.summary))


def _failure_text(results: Results) -> str:
    if results.aborted or results.backends[0].status == "will-not-load":
        return results.error
    if results.summary.failed:
        lines = [wording.profile_line(results.profiles[0], results.causes)]
        lines += [line for cause in results.causes for line in ["", *wording.cause_lines(cause, None)]]
        return "\n".join(lines)
    if results.stopped == "gave-up":
        return "not run: this profile was given up after repeated crashes or hangs."
    return ""
