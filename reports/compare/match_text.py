"""What `match` says, on a terminal and as JSON."""

from collections.abc import Callable, Iterator, Sequence

from ...explain.compare.matching import Match
from ...explain.compare.resizers import ImageResizer
from ...reference import Spec
from .. import spec_text
from ..wording import printable
from .diff_text import last_line
from .identity_text import VERBS

REGIMES = {
    "always": "",
    "enlarging": "only when enlarging",
    "shrinking": "only when shrinking",
    "shrinking-by-whole-factors": "only when shrinking by whole factors",
    "enlarging-by-whole-factors": "only when enlarging by whole factors",
    "halving": "only when halving exactly",
}
# Phrases for an axis, by its lengths in and out.
_AXES: dict[str, Callable[[int, int], bool]] = {
    "keeps its length": lambda n, m: n == m,
    "shrinks to one pixel": lambda n, m: m == 1,
    "grows from one pixel": lambda n, m: n == 1,
}


def document(spec: Spec | None, matches: Sequence[Match]) -> dict[str, object]:
    """Return what `--json` prints."""
    entries = [
        {
            "library": match.library,
            "profile": match.profile.name,
            "call": match.profile.call if match.agreement else None,
            "nearest_call": None if match.agreement else match.profile.call,
            "condition": _condition(match),
            "obstacle": _obstacle(spec, match),
            "mean_distance": match.distance and match.distance[0],
            "sweep": match.sweep,
            "defects": match.defects,
            "largest_difference": match.largest_difference,
            "dtype": match.dtype,
            "installed": not match.absent,
            "from_documentation": match.from_documentation,
        }
        for match in matches
    ]
    return {"spec": spec, "matches": entries}


def text(own: ImageResizer, matches: Sequence[Match]) -> str:
    if own.spec is None:
        return printable("\n".join([f"No Spec fits {own.profile.name}.", *_ranking(matches)]))
    if own.identity:
        verb = VERBS[own.identity.verdict]
    else:
        verb = "is" if own.prober.backend.is_builtin else "is declared as"
    lines = [f"{own.profile.name} {verb} {spec_text.summary(own.profile.spec)}"]
    for match in matches:
        lines += ["", *_lines(own.profile.spec, match)]
    return printable("\n".join(lines))


def _ranking(matches: Sequence[Match]) -> Iterator[str]:
    yield "These calls come nearest to its results on a photo-like picture, in levels of 255."
    for match in matches:
        yield f"\n{' '.join(filter(None, [match.profile.name, _condition(match)]))}: {_distance(match)}"
        yield from _call(match)


def _distance(match: Match) -> str:
    mean, largest = match.distance or (0, 0)
    return f"{mean:.3g} apart on average, and {largest:.3g} at most"


def _call(match: Match) -> Iterator[str]:
    if match.profile.call:
        yield f"  {match.profile.call}"


def _lines(spec: Spec, match: Match) -> Iterator[str]:
    profile, condition, obstacle = match.profile, _condition(match), _obstacle(spec, match)
    if not match.agreement:
        nearest = f"The nearest {condition}".rstrip()
        yield f"{match.library}: none. {nearest} is {profile.name}, {_distance(match)}."
        yield from _call(match)
        yield f"  {obstacle}"
        return
    yield f"{profile.name}: {condition or _everywhere(spec, match)}"
    yield from _call(match)
    if obstacle:
        yield f"  Otherwise: {obstacle}"
    for defect in match.defects:
        yield f"  Known defect of {defect.library}, {defect.name}: {defect.reason}"
    if match.largest_difference is not None:
        gap = f"{match.largest_difference:.3g} of 255"
        yield f"  On pictures at a few sizes they are up to {gap} apart, in {match.dtype}."
    elif match.failure:
        name, finding = match.failure
        yield f"  Not measured: {name} failed: {last_line(finding)}"
    elif match.from_documentation:
        yield f"  Not measured: {match.absent} is described from its documentation, and is never run."
    elif not match.absent:
        yield "  Not measured: they take no picture in common."
    else:
        yield f"  Not measured: {match.absent} is not installed."


def _everywhere(spec: Spec, match: Match) -> str:
    if match.sweep:
        return (
            f"the same meaning, and the same results but for rounding at all {match.sweep.tried} sizes tried"
        )
    is_equal = spec.canonical(scaled=False) == match.profile.spec.canonical(scaled=False)
    return f"the same meaning at every size{'' if is_equal else ' tried'}"


def _departures(match: Match) -> str:
    """Say where the real results differ though the Specs agree."""
    if (sweep := match.sweep) and sweep.example:
        cause = "ties go another way" if sweep.only_at_ties else "the results differ"
        example = "{} to {}".format(*sweep.example)
        return f"but {cause} at {sweep.differing} of {sweep.tried} sizes tried, such as {example}"
    if match.has_departures:
        return "but for its known defects"
    return "but a tie may go either way" if not sweep and match.profile.spec.traits.has_ties else ""


def _condition(match: Match) -> str:
    if not match.agreement:
        return match.direction and f"when {match.direction}"
    parts = [REGIMES[match.agreement.regime.name]]
    if match.agreement.margin:
        parts.append("away from the borders")
    if match.exceptions:
        parts.append(_exceptions(match.exceptions))
    if departures := _departures(match):
        parts = [*parts, departures] if any(parts) else ["the same meaning", departures]
    return ", ".join(filter(None, parts))


def _exceptions(axes: Sequence[tuple[int, int]]) -> str:
    phrases = set()
    for n, m in axes:
        phrase = next((words for words, holds in _AXES.items() if holds(n, m)), None)
        if not phrase:
            return f"except at some sizes, such as {n} to {m}"
        phrases.add(phrase)
    return f"except where an axis {' or '.join(sorted(phrases))}"


def _obstacle(spec: Spec | None, match: Match) -> str:
    if spec is None or (match.agreement and not match.agreement.rank and not match.exceptions):
        return ""
    return spec_text.contrast(spec, match.profile.spec, match.profile.name, spec_text.SELDOM_SEEN)
