"""Writing a run's failures down as known, so that only new faults fail from then on."""

import re
from collections import defaultdict
from pathlib import Path

import msgspec
import tomli_w

from ...backends.typed_files import FORMAT
from ..results.records import Failure, Results
from .entries import Entry, read_entries

# The same fault errs a little more or less on another processor.
ERROR_MARGIN = 1.25


def known_failures_text(results: Results, path: Path) -> tuple[str, int]:
    """The file's text with an entry added for each cause, and how many were added."""
    taken = {entry.name for entry in read_entries(path)} if path.exists() else set()
    text = path.read_bytes().decode("utf-8") if path.exists() else f"format = {FORMAT}\n"
    groups: dict[tuple[str, str], list[Failure]] = defaultdict(list)
    for failure in results.failures:
        if not failure.known:
            groups[failure.profile, failure.cause].append(failure)
    backends = {record.name: record.backend for record in results.profiles}
    environments = {record.name: record.environment for record in results.backends}
    headlines = {(cause.profile, cause.name): f"{cause.headline} {cause.example}" for cause in results.causes}
    for (profile, cause), failures in groups.items():
        name = stem = re.sub(r"[^\w.]+", "-", cause)
        while name in taken:
            name = f"{stem}-{len(taken) + len(name) - len(stem)}"
        taken.add(name)
        error = max(failure.finding.error for failure in failures)
        entry = Entry(
            name=name,
            reason=headlines.get((profile, cause), failures[0].finding.message),
            backend=backends[profile],
            profiles=(profile,) if profile != backends[profile] else (),
            kinds=tuple(sorted({failure.finding.kind for failure in failures})),
            checks=tuple(sorted({failure.check for failure in failures})) if failures[0].check else (),
            max_error=float(f"{error * ERROR_MARGIN:.3g}") if 0 < error < 1e300 else None,
            matrix=results.matrix,
            environment=environments.get(backends[profile]),
            cases=tuple(sorted({failure.id for failure in failures})),
        )
        text += "\n[[known]]\n" + tomli_w.dumps(msgspec.to_builtins(entry))
    return text, len(groups)
