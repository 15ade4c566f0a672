"""The steps by which a failing case is made smaller."""

from collections.abc import Iterator
from math import gcd

from msgspec.structs import replace

from ...backends.forms import FITS
from ...reference import Spec, output_size
from ..cases.case import Case


def simpler_cases(case: Case, spec: Spec) -> Iterator[Case]:
    """Yield the case with a plainer view, with no window or scale, fewer planes, and shorter axes."""
    yield replace(case, view="contiguous")
    yield replace(case, window=None)
    is_fitted = case.form in FITS  # its lengths and its scale follow from each other
    if not is_fitted:
        yield replace(case, scale=None)
    for field in ("batch", "channels"):
        yield from (replace(case, **{field: fewer}) for fewer in _fewer(getattr(case, field)))
    if is_fitted:
        return
    for axis, lengths in enumerate(zip(case.source, case.size, strict=True)):
        for n, m in _shorter(*lengths):
            source = (*case.source[:axis], n, *case.source[axis + 1 :])
            size = (*case.size[:axis], m, *case.size[axis + 1 :])
            if case.scale and n > 0:
                size = output_size(spec, source, case.scale)
            smaller = replace(case, source=source, size=size)
            if case.form == "scalar-size" and len(set(size)) > 1:
                continue
            if min(*source, *size) > 0 and smaller.values < case.values:
                yield smaller


def _shorter(n: int, m: int) -> Iterator[tuple[int, int]]:
    """Yield pairs of lengths to try in the place of n -> m."""
    common = gcd(n, m)
    yield from ((1, 1), (2, 2), (n // common, m // common))
    yield from ((a, b) for a in (1, 2, 3, 4) for b in (1, 2, 3, 4))
    yield -(-n // 2), -(-m // 2)
    yield from ((a, m) for a in _fewer(n))
    yield from ((n, b) for b in _fewer(m))
    yield n - 1, m - 1


def _fewer(count: int) -> list[int]:
    return sorted({each for each in (1, 2, 3, 4, count // 2, count * 3 // 4, count - 1) if 0 < each < count})
