"""Making failing and passing cases for a run that has few, as after `-x` or `--case`."""

from collections.abc import Callable, Sequence

from ....conformance.cases.case import Case
from ....conformance.results.records import Failure
from ...probe.prober import Example, Prober
from ..choosing import spread
from ..trials import Trials
from .clauses import hold
from .drawing import Draws, is_drawn
from .experiments import names_in

# With fewer failures than this, and fewer passes than this, too much would be concluded from chance.
FEW_FAILURES, FEW_PASSES = 12, 2000
# A second round is drawn about what the first found, unless so many cases have failed.
CASES_A_ROUND, ENOUGH_FAILURES = 160, 40


def surveyed(
    prober: Prober, failures: Sequence[Failure], passing: Sequence[Case], counts: Callable[[Example], bool]
) -> tuple[list[Failure], list[Case]]:
    """Add random cases to the failures and the passes, if these are few. Not every new failure `counts`."""
    trials = Trials(prober, (each.case for each in failures), counts)
    if len(failures) < FEW_FAILURES and len(passing) < FEW_PASSES:
        names = names_in([*passing, *trials.failing])
        for seed in (1, 2):
            if len(trials.failing) < ENOUGH_FAILURES and prober.budget.has_calls:
                draws = Draws(prober, spread(trials.failing, FEW_FAILURES), names, seed)
                trials.try_all(draws.small(lambda columns: hold((), columns), CASES_A_ROUND))
    return [*failures, *trials.failures], [*passing, *trials.passing]


def of_the_run(failures: Sequence[Failure]) -> list[Failure]:
    """Leave out the failures that a survey added."""
    return [each for each in failures if not is_drawn(each.case)]
