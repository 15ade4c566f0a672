"""Saving a run's results, or the error that a command ended in."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..conformance.results.records import Results
from ..explain.compare.agreement import gaps_between_specs
from ..reference.errors import InputError
from ..reports import folder
from ..reports.run import report


def report_files(results: Results) -> dict[str, str]:
    return report.files(results, gaps_between_specs(results.profiles))


def save(results: Results, out: Path) -> None:
    folder.write_results(results, report_files(results), out)


@contextmanager
def results_folder(out: Path) -> Iterator[None]:
    """Claim the folder and put its earlier results aside. If the command ends in an error, save that."""
    with folder.claimed(out):
        folder.put_results_aside(out)
        try:
            yield
        except InputError as error:
            if not (out / folder.RESULTS_FILE).exists():
                save(Results(matrix="", aborted=str(error)), out)
            raise
