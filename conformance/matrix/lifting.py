"""Moving a case's lengths into the range that a backend supports, keeping their ratios where it can."""

from collections.abc import Sequence
from math import ceil, floor

from msgspec.structs import replace

from ...backends.supports import Supports
from ...reference import Spec, output_size
from ..cases.case import Case

# Keeping a ratio multiplies a length. No case grows by more than this over the least that it could be.
MOST_GROWTH = 9
# Lengths that are cut down to the largest size spread over so many below it, to keep their remainders.
SPREAD = 64
Pair = tuple[int, int]


def lifted(case: Case, spec: Spec, supports: Sequence[Supports]) -> Case:
    """Return the case itself, unless only its lengths keep a table from taking it."""
    if case.table_in(supports):
        return case
    for table in supports:
        if case.excluded_by(table) == "lengths" and not table.fixes_lengths:
            other = _by_scale(case, spec, table) if case.scale else _by_size(case, table)
            if not other.excluded_by(table):
                return other
    return case


def _by_size(case: Case, table: Supports) -> Case:
    pairs = [_lowered(pair, table) for pair in zip(case.source, case.size, strict=True)]
    shifted = [_shifted(pair, table) for pair in pairs]
    limit, chosen = MOST_GROWTH * _with_pairs(case, shifted).values, shifted
    # The axis with the largest ratio is what the case is about, so it is the first to keep its own.
    # Axes that were alike stay alike.
    for pair in sorted(dict.fromkeys(pairs), key=lambda pair: min(pair) / max(pair)):
        stretched = _stretched(pair, table)
        trial = [stretched if each == pair else other for each, other in zip(pairs, chosen, strict=True)]
        if table.takes_lengths(stretched) and _with_pairs(case, trial).values <= limit:
            chosen = trial
    return _with_pairs(case, chosen)


def _with_pairs(case: Case, pairs: Sequence[Pair]) -> Case:
    source, size = zip(*pairs, strict=True)
    return replace(case, source=source, size=size)


def _lowered(pair: Pair, table: Supports) -> Pair:
    """Scale both lengths down, so that the longer is no more than the largest size."""
    longer, largest = max(pair), table.max_size
    if largest is None or longer <= largest:
        return pair
    top = largest - longer % min(SPREAD, largest - table.min_size + 1)
    n, m = (max(round(length * top / longer), 1) for length in pair)
    return n, m


def _shifted(pair: Pair, table: Supports) -> Pair:
    """Add to both lengths, so that the shorter is at least the least size."""
    if min(pair) >= table.min_size:
        return pair
    n, m = (length + table.min_size - 1 for length in pair)
    if table.max_size is not None and max(n, m) > table.max_size:
        room = table.max_size - table.min_size + 1
        n, m = (table.min_size + (length - 1) % room for length in pair)
    return n, m


def _stretched(pair: Pair, table: Supports) -> Pair:
    """Shift the shorter length, and scale the longer with it. A whole ratio stays exact."""
    shorter = min(pair)
    if shorter >= table.min_size:
        return pair
    n, m = (round(length * (shorter + table.min_size - 1) / shorter) for length in pair)
    return n, m


def _by_scale(case: Case, spec: Spec, table: Supports) -> Case:
    """Lift a case that has factors, by moving its source's lengths."""
    assert case.scale
    source = []
    for length, factor in zip(case.source, case.scale, strict=True):
        least = ceil(table.min_size / min(factor, 1))
        most = floor(table.max_size / max(factor, 1)) if table.max_size else least + length
        if most < least:
            return case
        source.append(length if least <= length <= most else least + (length - 1) % (most - least + 1))
    return replace(case, source=tuple(source), size=output_size(spec, source, case.scale))
