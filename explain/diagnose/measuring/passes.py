"""Cases in which one pass is seen alone, since a second pass blurs what the first did."""

from collections.abc import Iterator, Sequence
from itertools import product

from ....conformance.cases.case import Case
from ...probe.prober import Prober
from ..choosing import LARGEST_PROBE
from ..conditions.moves import has_free_lengths, with_lengths


def in_one_pass(prober: Prober, cases: Sequence[Case]) -> Iterator[list[Case]]:
    """For each axis, yield the small cases with only that axis changing.

    The others keep their source's lengths, as in a first pass, and then their output's, as in a last one.
    """
    small = [each for each in cases if each.values <= LARGEST_PROBE // 10 and each.is_plain]
    small = [each for each in small if has_free_lengths(each) and not each.scale]
    if not small or not prober.executor.is_live or (rank := len(small[0].size)) == 1:
        return
    for axis, kept in product(reversed(range(rank)), ("source", "size")):
        made = []
        for case in (each for each in small if len(each.size) == rank):
            others = getattr(case, kept)
            source, size = (
                (*others[:axis], each[axis], *others[axis + 1 :]) for each in (case.source, case.size)
            )
            made.append(with_lengths(case, source, size, prober.profile.spec))
        yield [each for each in made if each and each.source != each.size and prober.takes(each)]
