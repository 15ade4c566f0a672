"""What every report says of known-failure entries that need their owner's attention."""

from collections.abc import Iterator, Sequence

from ..backends.catalog import is_from_documentation
from ..backends.releases import side_of
from ..conformance.known.accepting import Revision
from ..conformance.known.entries import Entry
from ..conformance.results.known import KnownRecord, Unbounded
from ..conformance.results.records import Results
from .wording import plural

# The key that bounds each kind of failure. The kinds that are left have counts and errors, or nothing.
_KEYS = {
    "exception": "`exception` or `message`",
    "not-implemented": "`exception` or `message`",
    "crash": "`signal`",
    "shape": "`returned` or `instead`",
    "dtype": "`returned` or `instead`",
}
_IDLE = {
    "versions": "has `versions`, but {backend} has no version. Declare its `library`.",
    "matrix": "names a `matrix` other than {matrix}, so it can never be stale here. Is that misspelt?",
    "cases": "covers no case that {backend} ran. Check its `when`, `profiles`, `checks` and `environment`.",
}


def notices(results: Results) -> Iterator[tuple[str, str]]:
    """Yield a label and a sentence for each untested release, and each entry that needs attention."""
    for backend in results.backends:
        if side := side_of(backend.version, backend.tested):
            tested = " to ".join(dict.fromkeys((backend.tested[0], backend.tested[-1])))
            yield (
                "UNTESTED",
                f"{backend.name} {backend.version} is {side} than the releases that its profiles were tested "
                f"on ({tested}), so it may lack some, or have defects that are not on record.",
            )
    for like in dict.fromkeys(each.like for each in results.profiles if is_from_documentation(each.like)):
        yield "UNTESTED", f"{like} is taken from documentation, and has not been compared with the library."
    stale, idle = results.stale, results.idle
    for entry in results.known:
        start = f'The known failure "{entry.name}"'
        if entry in stale:
            yield "STALE", f"{start} no longer matches any failure of {entry.backend}. {_REMOVE}"
        elif entry.passing:
            cases = plural(len(entry.passing), "case")
            yield (
                "STALE",
                f"{start} lists {cases} that {entry.backend} now passes, {_such_as(entry)}. {_REMOVE}",
            )
        if change := _change(entry, results):
            yield "CHANGED", f"{start} {change}"
        if entry.unbounded:
            cases = plural(entry.unbounded.count, "failure")
            advice = _how_to_bound(entry.unbounded)
            yield "UNBOUNDED", f"{start} is unbounded: it would excuse worse than its {cases}. {advice}"
        if entry in idle:
            yield (
                "UNUSED",
                f"{start} {_IDLE[entry.idle].format(backend=entry.backend, matrix=results.matrix)}",
            )


_REMOVE = "Until `resizecheck accept` removes that, the fault can return unseen."


def _such_as(entry: KnownRecord) -> str:
    return f"such as {entry.passing[0]}" if len(entry.passing) > 1 else entry.passing[0]


def _change(entry: KnownRecord, results: Results) -> str:
    profiles = {each.name for each in results.profiles if each.backend == entry.backend}
    for failure in results.failures if entry.changed else ():
        if failure.id in entry.changed and failure.profile in profiles and not failure.known:
            was = f'was "{entry.changed[failure.id]}", and ' if entry.changed[failure.id] else ""
            cases = plural(len(entry.changed), "case")
            return f'no longer fits the failure of {cases}. {failure.id} {was}is "{failure.symptom}".'
    return ""


def _how_to_bound(unbounded: Unbounded) -> str:
    if unbounded.can_accept:
        return "`resizecheck accept` will record how each case fails."
    keys = dict.fromkeys(_KEYS[kind] for kind in unbounded.kinds if kind in _KEYS)
    if unbounded.most_wrong or unbounded.largest_error:
        seen = f"{unbounded.most_wrong:,} wrong values and an error of {unbounded.largest_error:.3g}"
        keys[f"`instead`, `max_share`, `max_wrong` or a small `max_error` (the worst had {seen})"] = None
    return f"Give it {', and '.join(keys) or '`kinds`'}, or delete it and accept its failures."


def revision_lines(path: str, old: Sequence[Entry], revision: Revision) -> Iterator[str]:
    """Say what `accept` did to one file."""
    if revision.added:
        yield f"Added {plural(revision.added, 'case')} to {path}."
    if revision.replaced:
        yield f"Replaced {plural(revision.replaced, 'case')} that failed otherwise in {path}."
    if revision.bounded:
        yield f"Bounded {plural(revision.bounded, 'case')} that {path} only listed."
    if revision.removed:
        yield f"Removed {plural(revision.removed, 'stale case')} from {path}."
    for before, after in zip(old, revision.revised, strict=True):
        if after is None:
            yield f'Removed the entry "{before.name}" from {path}. Its reason was: {before.reason}'
    for entry in revision.new:
        yield f'New entry "{entry.name}" ({plural(len(entry.failures), "case")}): {entry.reason}'
    for name in revision.spared:
        yield f'Kept "{name}", which names no `backend`: it may be about one that this run left out.'


def accept_summary(lines: Sequence[str], results: Results) -> Iterator[str]:
    yield from lines or ["That run has no new failures, and shows nothing to be stale."]
    if results.stopped or results.shard:
        yield "That run did not take every case, so a whole run may find more."
