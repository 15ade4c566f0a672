"""The models of defects that several libraries have, by the names that an entry's `instead` gives them."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from .claim import Claim

Model = Callable[[Claim], Iterable[Claim]]


def right_result(claim: Claim) -> Iterator[Claim]:
    """Both the result and its peer's are right."""
    yield claim


def other_ties(claim: Claim) -> Iterator[Claim]:
    """Every value is right for some choice at each tie, though the choices contradict each other."""
    # The judge gives this kind only after it has found such choices.
    yield claim.but(test=lambda: claim.finding.kind == "tie")


def input_returned(claim: Claim) -> Iterator[Claim]:
    """The input comes back as it is."""
    if claim.has_wrong_values and claim.output.shape == claim.source.shape:
        yield claim.equal_to(claim.source)


def not_a_number(claim: Claim) -> Iterator[Claim]:
    """Every value is NaN."""
    yield claim.equal_to(np.nan)


def not_flat(claim: Claim) -> Iterator[Claim]:
    """A flat image need not stay flat, but every value is within the ordinary bound."""
    yield claim.without_laws()


def overshoot_wraps(claim: Claim) -> Iterator[Claim]:
    """A result past the integer range wraps around, or saturates. Past int32, it is the lowest value."""
    if not claim.has_wrong_values or claim.output.dtype.kind == "f":
        yield claim
        return
    if claim.output.itemsize >= 4:
        yield claim.overflowing_to_lowest()
        return
    limits, expected = np.iinfo(claim.output.dtype), claim.expected
    period = 2**limits.bits
    unwrapped = claim.output + period * np.rint((expected - claim.output) / period).astype(np.int32)
    below, above = expected < limits.min, expected > limits.max
    saturated = (below & (claim.output == limits.min)) | (above & (claim.output == limits.max))
    yield claim.but(output=unwrapped).ignoring(saturated)


def size_from_float32(claim: Claim) -> Iterator[Claim]:
    """Each length is the floor of a float32 product."""
    case = claim.case
    if case.scale:
        size = (np.array(case.source, np.float32) * np.array(case.scale, np.float32)).astype(int).tolist()
        yield claim.returning_size(size)


def size_as_given(claim: Claim) -> Iterator[Claim]:
    """A fractional size is cut, a size of 0 is kept, and a negative size is kept or becomes 0."""
    case = claim.case
    *others, last = case.size
    for length in {"zero-size": [0], "negative-size": [0, -last]}.get(case.form, [last]):
        yield claim.returning_size([*others, length])


_MODELS = (
    right_result,
    other_ties,
    input_returned,
    not_a_number,
    not_flat,
    overshoot_wraps,
    size_from_float32,
    size_as_given,
)
SHARED: dict[str, Model] = {model.__name__.replace("_", "-"): model for model in _MODELS}
