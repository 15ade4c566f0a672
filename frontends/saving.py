"""Saving a run's results, or the error that a command ended in."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..conformance.results.records import Results
from ..explain.compare.agreement import gaps_between_specs
from ..explain.compare.meanings import meanings_of
from ..reference.errors import InputError
from ..reports import folder
from ..reports.pipelines.stage_list import stage_words
from ..reports.run import report
from .reruns import from_here


def report_files(results: Results, out: Path) -> dict[str, str]:
    meanings = meanings_of(results.profiles)
    gaps = gaps_between_specs([each.profiles[0] for each in meanings])
    stages = {each.name: stage_words(each.original.stages) for each in results.profiles if each.original}
    return report.files(results, report.Extras(f"{from_here(out)}/", meanings, gaps, stages))


def save(results: Results, out: Path) -> None:
    folder.write_results(results, report_files(results, out), out)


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
