"""All that can be measured of wrong values that no model explains, the most telling first."""

from collections.abc import Sequence
from itertools import cycle
from operator import attrgetter

from msgspec.structs import replace

from ....conformance.cases.case import Case
from ....conformance.results.records import Failure
from ...probe.prober import Prober
from ...probe.statements import Statement
from ..call_faults import UNREPEATABLE, is_at_ties, is_unrepeatable
from ..choosing import LARGEST_PROBE, affordable, clearest, spread
from ..conditions.moves import has_free_lengths, with_lengths
from ..indices import axis_names
from ..trials import Trials
from . import regions, values
from .content import OF_CONTENT, needed_content
from .errors import Errors, errors_of
from .impulses import measurements
from .passes import in_one_pass
from .regions import Region

CLEAR_CASES, OTHER_CASES, FRESH_CASES = 5, 12, 12
ROOMY_LENGTHS = (19, 13, 34, 23, 16, 41, 29, 10, 37, 27, 70, 21)
ONLY_TIES = Statement("tie:wrong-side", "only-ties")


def measured(trials: Trials, failures: Sequence[Failure]) -> list[Statement]:
    """Say where the wrong values lie and what they are."""
    prober, smallest = trials.prober, trials.smallest
    cases = _usual([each.case for each in failures])
    clear = clearest(cases, CLEAR_CASES)
    with prober.budget.share(0.4):
        errors = _errors_at(trials, [*clear, *affordable(cases, OTHER_CASES), *_extremes(cases)])
    if not errors and smallest:
        errors, clear = list(filter(None, [errors_of(prober, smallest)])), [smallest.case]
    if not errors:
        return []
    found = _places(trials, errors, failures, cases)
    with prober.budget.share(0.2):
        alone = _errors_of_one_pass(trials, clear)
    return described(prober, errors, failures, alone + [each for each in errors if each.case in clear], found)


def _extremes(cases: Sequence[Case]) -> list[Case]:
    """Pick the cheap cases with the most channels and images. What holds for few may not hold for them."""
    cheap = [case for case in cases if case.values <= LARGEST_PROBE]
    return [max(cheap, key=attrgetter(count)) for count in ("channels", "batch") if cheap]


def _errors_of_one_pass(trials: Trials, cases: Sequence[Case]) -> list[Errors]:
    """Return the wrong outputs of the first pass that mostly fails by itself, if one does."""
    for some in in_one_pass(trials.prober, cases):
        if 2 * len(errors := _errors_at(trials, some)) > len(some):
            return errors
    return []


def placed(trials: Trials, cases: Sequence[Case]) -> list[Statement]:
    """Say where a single call's values are wrong, for a fault that its repeat shows as something else."""
    once = [replace(case, repeat=False) for case in _usual(cases)]
    errors = _errors_at(trials, [*clearest(once, CLEAR_CASES), *affordable(once, OTHER_CASES)])
    return _places(trials, errors, [], once) or (regions.extent_of(errors[0]) if errors else [])


def _places(
    trials: Trials, errors: Sequence[Errors], failures: Sequence[Failure], cases: Sequence[Case]
) -> list[Statement]:
    """Find regions in the outputs of failing cases, some of which are at hand."""
    if len(errors) < 2:
        return []
    prober = trials.prober
    # A region that is too narrow shows best in outputs that have no short axis.
    cheap = sorted((each for each in cases if each.values <= LARGEST_PROBE), key=lambda case: min(case.size))
    roomy = cheap[len(cheap) // 2 :]
    found, count = _tested_regions(trials, errors, failures, roomy)
    statements = [regions.statement_of(found, count)] if found else []
    # A later pass along an axis spreads the errors of an earlier one over its lines, unless it is left out.
    names = axis_names(errors[0].case)
    for axis, name in enumerate(names[1:-1] if len(names) > 3 and prober.executor.is_live else ""):
        if all(each.axis in "NC" or (each.axis != name and each.axis in names) for each in found):
            kept = _with_unchanged(prober, axis, [each for each in roomy if axis_names(each) == names])
            with prober.budget.share(0.2):
                some = _errors_at(trials, kept[:4])
                some += _errors_at(trials, kept[4:OTHER_CASES]) if some else []
                there, count = _tested_regions(trials, some, [], kept, name) if len(some) > 1 else ([], 0)
            statements += [regions.statement_of(there, count, name)] if there else []
    return statements


def _with_unchanged(prober: Prober, axis: int, cases: Sequence[Case]) -> list[Case]:
    """Give one axis of small cases a length with room for a pattern, in both the source and the output."""
    small = [each for each in cases if each.values <= LARGEST_PROBE // 10 and has_free_lengths(each)]
    made = []
    for case, length in zip(spread(small, OTHER_CASES + FRESH_CASES), cycle(ROOMY_LENGTHS)):
        source, size = ((*each[:axis], length, *each[axis + 1 :]) for each in (case.source, case.size))
        made.append(with_lengths(replace(case, scale=None, window=None), source, size, prober.profile.spec))
    return [each for each in made if each and each.values <= LARGEST_PROBE and prober.takes(each)]


def _tested_regions(
    trials: Trials,
    errors: Sequence[Errors],
    failures: Sequence[Failure],
    cases: Sequence[Case],
    only: str = "",
) -> tuple[list[Region], int]:
    """Return the regions that hold in outputs that they were not fitted to, and the count of outputs."""
    prober = trials.prober
    spec, errors = prober.profile.spec, list(errors)
    seen = {(each.case.source, each.case.size) for each in errors}
    fresh = spread([case for case in cases if (case.source, case.size) not in seen], 2 * FRESH_CASES)
    held: list[Region] = []
    for some in (fresh[1::2], fresh[::2]):
        found = regions.regions_of(errors, failures, spec, only)
        with prober.budget.share(0.3):
            others = _errors_at(trials, some) if found else []
        if found and not others and any(case.values <= LARGEST_PROBE for case in some):
            return [], 0  # they could not be tested
        errors += others
        if (held := regions.holding(found, others, spec)) == found:
            break
    return held, len(errors)


def _usual(cases: Sequence[Case]) -> list[Case]:
    """One huge value would drown the errors of all the others, and a NaN has no size."""
    return [case for case in cases if case.is_plain and case.content != "outlier"] or list(cases)


def _errors_at(trials: Trials, cases: Sequence[Case]) -> list[Errors]:
    """Call the cases, of which only the first two may be large. Return the outputs that have the fault."""
    chosen = [case for at, case in enumerate(dict.fromkeys(cases)) if at < 2 or case.values <= LARGEST_PROBE]
    examples = (each for _, each in trials.prober.attempts(chosen) if each and not trials.is_foreign(each))
    return list(filter(None, (errors_of(trials.prober, each) for each in examples)))


def described(
    prober: Prober,
    errors: Sequence[Errors],
    members: Sequence[Failure] = (),
    clear: Sequence[Errors] = (),
    where: Sequence[Statement] = (),
) -> list[Statement]:
    """Describe some wrong outputs. The function is called again only at the cases of the `clear` ones."""
    is_callable = prober.executor.is_live and clear and clear[0].case.is_plain
    if is_callable and is_unrepeatable(prober, clear[0].case):  # so what other inputs give would show nothing
        return [UNREPEATABLE, *where]
    what = (
        values.constant(errors, members)
        or values.displaced(errors[:CLEAR_CASES], errors[CLEAR_CASES:])
        or values.narrow_type(errors)
    )
    what = what or values.row_pitch(prober, errors[0])
    statements = [what] if what else []
    strongest = sorted(clear, key=lambda each: -each.clarity)
    with prober.budget.share(0.4):
        content = needed_content(prober, strongest[0]) if is_callable else None
    if content and content.label == OF_CONTENT:
        statements.append(content)
    for first in range(min(len(clear), 3) if is_callable else 0):
        statements = statements or measurements(prober, strongest[first:][:3])
    if content and not any(each.label.startswith("values:") for each in statements):
        statements.append(content)
    if not where and _is_gross(errors[0]):
        statements += regions.extent_of(errors[0])
    only_ties = members and all(is_at_ties(each.finding) for each in members)
    return [*[ONLY_TIES] * bool(only_ties), *where, *statements]


def _is_gross(errors: Errors) -> bool:
    """Whether the errors are so large that the lines without any must be right, and not just lucky."""
    gaps = abs(errors.got[errors.wrong].astype(float) - errors.expected[errors.wrong])
    return bool((~(gaps <= 4 * errors.tolerance)).mean() > 0.7)
