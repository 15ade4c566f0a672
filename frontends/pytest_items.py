"""A resizecheck.toml as pytest items: one for each profile and family, since an item costs a millisecond."""

import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import pytest

from ..conformance.plan.planning import Chunk, Plan, Request, make_plan
from ..conformance.results.merging import combine
from ..conformance.results.records import Results
from ..conformance.run.loop import Gatherer, add_causes, judged_part
from ..conformance.run.session import Session
from ..reference.errors import InputError
from ..reports import folder, terminal, wording

# A fault usually fails many items, and each is explained by itself.
DIAGNOSIS_SECONDS = 1.0


class ConfigFile(pytest.File):
    def collect(self) -> Iterator["FamilyItem"]:
        option = self.config.getoption
        request = Request(
            config=self.path, matrix=option("resizecheck_matrix"), cases=tuple(option("resizecheck_case"))
        )
        try:
            plan = make_plan(request)
        except InputError as error:
            raise self.CollectError(str(error)) from None
        workers = Session(plan.timeout)
        self.config.add_cleanup(workers.close)
        families: dict[str, list[Chunk]] = defaultdict(list)
        for chunk in plan.chunks:
            families[f"{chunk.profile.name}/{chunk.family}"].append(chunk)
        if not any(chunk.cases for chunk in plan.chunks):
            raise self.CollectError(f"no case can run: these backends support none of {plan.matrix.name}.")
        for name, chunks in families.items():
            yield FamilyItem.from_parent(
                self, name=name, plan=plan, chunks=chunks, workers=workers, total=len(families)
            )


class FamilyItem(pytest.Item):
    def __init__(
        self, *, plan: Plan, chunks: list[Chunk], workers: Session, total: int, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self._plan, self._chunks, self._workers, self._total = plan, chunks, workers, total

    def runtest(self) -> None:
        gatherer, stop_at_first, done = Gatherer(self._plan), self.config.getoption("maxfail") == 1, []
        start = time.perf_counter()
        for chunk in self._chunks:
            result = self._workers.run(chunk, self._plan.entries[chunk.backend.name], stop_at_first)
            done.append(judged_part(chunk, result, stop_at_first))
            if not gatherer.add(result) or (stop_at_first and result.counts.failed):
                gatherer.results.stopped = "first-failure"
                break
        results = gatherer.finish()
        results.seconds = round(time.perf_counter() - start, 3)
        add_causes(results, self._plan, done, DIAGNOSIS_SECONDS, self._workers)
        self.resizecheck_part = [
            self.nodeid.partition("::")[0],
            self._total,
            msgspec.json.encode(results).decode(),
        ]
        backend = results.backends[0]
        if backend.status == "will-not-load":
            pytest.fail(wording.printable(backend.message), pytrace=False)
        if results.summary.failed:
            lines = [wording.profile_line(results.profiles[0], results.causes)]
            lines += [line for cause in results.causes for line in ["", *wording.cause_lines(cause, None)]]
            pytest.fail(wording.printable("\n".join(lines)), pytrace=False)
        if not results.summary.ran:
            pytest.skip(backend.message or wording.tally(results.summary))
        if not results.summary.passed:
            pytest.xfail(wording.tally(results.summary))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def summarise(parts: list[list[Any]], reporter: pytest.TerminalReporter, out: Path | None) -> None:
    results = combine([msgspec.json.decode(text, type=Results) for _, _, text in parts])
    if len(parts) < sum({config: total for config, total, _ in parts}.values()):
        results.stopped = results.stopped or "selected-cases"
    reporter.section("resizecheck")
    reporter.write_line(terminal.render(results, None, with_causes=False))
    if out:
        try:
            with folder.claimed(out):
                folder.write_results(results, out)
        except InputError as error:
            raise pytest.UsageError(str(error)) from None
        reporter.write_line(f"Results: {out}")
