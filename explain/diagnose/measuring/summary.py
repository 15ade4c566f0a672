"""All that can be measured of wrong values that no model explains, the most telling first."""

from collections.abc import Sequence

from ....conformance.results.records import Failure
from ...probe.prober import Prober
from ...probe.statements import Statement
from ..choosing import LARGEST_PROBE, affordable, clearest
from ..trials import Trials
from . import regions, values
from .errors import Errors, errors_of
from .impulses import measurements

CLEAR_CASES, OTHER_CASES = 5, 12
ONLY_TIES = Statement("tie:wrong-side", "only-ties")


def measured(prober: Prober, members: Sequence[Failure], trials: Trials) -> list[Statement]:
    """Say where the wrong values lie and what they are."""
    # One huge value would drown the errors of all the others, and a NaN has no size.
    usual = [case for case in trials.failing if case.is_plain and case.content != "outlier"] or trials.failing
    clear = clearest(usual, CLEAR_CASES)
    errors: list[Errors] = []
    with prober.budget.share(0.4):
        for case in dict.fromkeys([*clear, *affordable(usual, OTHER_CASES)]):
            is_affordable = prober.budget.affords(case.values, 5) and (
                case.values <= LARGEST_PROBE or len(errors) < 2
            )
            example = prober.example(case) if is_affordable else None
            errors += filter(None, [example and errors_of(prober, example)])
    if not errors and trials.smallest:
        errors, clear = list(filter(None, [errors_of(prober, trials.smallest)])), [trials.smallest.case]
    clear_errors = [each for each in errors if each.case in clear]
    return described(prober, errors, [*members, *trials.failures], clear_errors) if errors else []


def described(
    prober: Prober, errors: Sequence[Errors], members: Sequence[Failure], clear: Sequence[Errors] = ()
) -> list[Statement]:
    """Describe some wrong outputs. The function is called again only at the cases of the `clear` ones."""
    found = regions.regions_of(errors, members, prober.profile.spec) if len(errors) > 1 else []
    where = [regions.statement_of(found, len(errors))] if found else []
    what = (
        values.constant(errors, members)
        or values.displaced(errors[:CLEAR_CASES])
        or values.narrow_type(errors)
    )
    what = what or values.row_pitch(prober, errors[0])
    is_callable = prober.executor.is_live and clear and clear[0].case.is_plain
    statements = [what] if what else []
    strongest = sorted(clear, key=lambda each: -each.clarity)
    for first in range(min(len(clear), 2) if is_callable else 0):
        statements = statements or measurements(prober, strongest[first:][:3])
    if not found and _is_gross(errors[0]):
        statements += regions.extent_of(errors[0])
    is_at_ties = members and all(each.finding.only_ties or each.finding.kind == "tie" for each in members)
    return [*[ONLY_TIES] * bool(is_at_ties), *where, *statements]


def _is_gross(errors: Errors) -> bool:
    """Whether the errors are so large that the lines without any must be right, and not just lucky."""
    gaps = abs(errors.got[errors.wrong].astype(float) - errors.expected[errors.wrong])
    return bool((~(gaps <= 4 * errors.tolerance)).mean() > 0.7)
