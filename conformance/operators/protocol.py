"""What every operator provides. The rest of the program asks nothing else about one."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from ...backends import bfloat16
from ...backends.calls import Call, Outcome
from ...backends.declaration import Profile
from ...backends.forms import FITS
from ...reference import Spec, parse_layout
from ..cases.case import Case
from ..cases.forms import given_size, refusal_of
from ..judge.finding import Finding, Verdict
from ..judge.fixed import against_output
from ..judge.policies import Policy
from ..judge.sample import Array
from .simplifying import simpler_cases


class Sample(NamedTuple):
    """A case, its input, and the result that a backend gave: an array, or an inference's answer."""

    case: Case
    source: Array
    output: Any


class Operator(ABC):
    """One thing that a backend can be asked to compute."""

    name: str
    # False if a case's size says everything, so that a matrix need not give an input's lengths.
    has_source_lengths = True
    # False if a peer must take the case's own layout, since the arguments cannot be stored another way.
    can_change_layout = True
    # The forms of call that every backend gets, without listing them in `supports`.
    implied_forms: tuple[str, ...] = ()

    def profile_of(self, profile: Profile) -> Profile:
        """Return the profile with this operator's function and tables, of which there may be none."""
        profile = profile.for_operator(self.name)
        if not self.implied_forms:
            return profile
        tables = (replace(table, forms=table.forms + self.implied_forms) for table in profile.supports)
        return replace(profile, supports=tuple(tables))

    def own_cases(self, profile: Profile) -> Sequence[Case] | None:
        """Return the cases of all its families, if they follow from the profile and not from a matrix."""
        return None

    def complete(self, case: Case) -> Case:
        """Return the case with the parameters that this operator implies, or raise if it is past a limit."""
        return case

    @abstractmethod
    def input(self, case: Case, spec: Spec) -> Array:
        """Make the first argument. It depends on the case alone."""

    @abstractmethod
    def call(self, profile: Profile, case: Case, source: Array) -> Call:
        """Describe the call, with any further arrays that it takes."""

    def companion(self, profile: Profile, case: Case) -> Case | None:
        """Name another case whose result `judge` needs, if there is one."""
        return None

    @abstractmethod
    def expected(self, profile: Profile, case: Case, source: Array) -> Any:
        """Compute the exact result."""

    @abstractmethod
    def judge(
        self, profile: Profile, policy: Policy, sample: Sample, companion: Sample | None = None
    ) -> Verdict:
        """Judge a result against the exact one."""

    @abstractmethod
    def compare(self, ours: Any, theirs: Any, policy: Policy) -> Finding | None:
        """Judge a result against a peer's."""

    def simpler(self, case: Case, spec: Spec) -> Iterator[Case]:
        """Yield the cases to try when shrinking a failure, the likeliest first."""
        return (each for each in map(self.complete, simpler_cases(case, spec)) if each != case)


class ArrayOperator(Operator):
    """An operator that is called as `f(array, size, ...)` and returns an array.

    It can be timed and exported.
    """

    # Whether a repeated call may give other bytes. Both results are then judged.
    may_vary = False

    def size_argument(self, case: Case) -> Any:
        return given_size(case)

    def keywords(self, profile: Profile, case: Case) -> dict[str, Any]:
        """Return the operator's own keyword arguments."""
        return {}

    def extra_arrays(self, case: Case) -> dict[str, Array]:
        """Make the arrays that are passed by keyword. Like the input, they depend on the case alone."""
        return {}

    def input_shape(self, case: Case) -> tuple[int, ...]:
        return case.shape

    def output_shape(self, case: Case) -> tuple[int, ...]:
        return parse_layout(case.layout).shape(case.batch, case.channels, case.size)

    @abstractmethod
    def limits(self, profile: Profile, case: Case, source: Array) -> tuple[Array, Array]:
        """Return the lowest and the highest result that the derived policy could accept."""

    @abstractmethod
    def distance(self, profile: Profile, sample: Sample) -> float:
        """Measure the result's largest distance from the exact one."""

    def call(self, profile: Profile, case: Case, source: Array) -> Call:
        keywords, scale = self.keywords(profile, case), case.scale
        table = case.table_in(profile.supports) or profile.supports[0]
        if case.form in FITS:
            keywords["fit"] = case.form.replace("-", "_")
            scale = None
        if case.window:
            keywords["window"] = case.window_pixels
        if refusal := refusal_of(case):
            keywords |= profile.refuses[refusal]
        if case.out_dtype and not table.fixed_out_dtype:
            keywords["out_dtype"] = case.out_dtype
        if case.dtype == bfloat16.NAME:
            keywords["bfloat16"] = True
            source = bfloat16.to_bits(source)
        return Call(
            source,
            self.size_argument(case),
            scale,
            parse_layout(case.layout),
            case.view,
            table,
            keywords,
            (self.output_shape(case), case.out_dtype or source.dtype.name),
            may_vary=self.may_vary,
            extra_arrays=self.extra_arrays(case),
        )

    def compare(self, ours: Array, theirs: Array, policy: Policy) -> Finding | None:
        return against_output(ours, theirs, policy)


def decoded(case: Case, outcome: Outcome) -> Outcome:
    """Return the outcome with bfloat16's bits as float32 again."""
    if case.dtype != bfloat16.NAME or case.out_dtype or outcome.output is None:
        return outcome
    repeat = None if outcome.repeat_output is None else bfloat16.from_bits(outcome.repeat_output)
    return outcome._replace(output=bfloat16.from_bits(outcome.output), repeat_output=repeat)
