"""Comparing a library's version with a range, and with the releases that a declaration was tested on."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Literal

from ..reference.errors import InputError

Side = Literal["", "older", "newer"]


def _numbers(version: str | None) -> tuple[int, ...]:
    """Return the numbers that a version starts with. A build or a release candidate counts as its release."""
    found = re.match(r"v?(\d+(?:\.\d+)*)", version or "")
    return tuple(map(int, found[1].split("."))) if found else ()


@cache
def is_in_range(version: str | None, versions: str) -> bool:
    """Whether a version lies in a range such as ">=2.1,<3". One that cannot be read lies in none."""
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    try:
        wanted = SpecifierSet(versions)
    except InvalidSpecifier:
        raise InputError(f'versions must be a range such as ">=2.1,<3", not "{versions}".') from None
    if any(not re.fullmatch(r"[\d.*]+", each.version) for each in wanted):  # it names a candidate or a build
        return bool(version) and wanted.contains((version or "").partition("-")[0], prereleases=True)
    numbers = _numbers(version)
    return bool(numbers) and wanted.contains(".".join(map(str, numbers)))


def may_be_in_range(version: str | None, versions: str | None) -> bool:
    """Like `is_in_range`, but nothing is ruled out for a library that does not say its version."""
    return not versions or not _numbers(version) or is_in_range(version, versions)


def in_order(tested: Sequence[str]) -> tuple[str, ...]:
    for each in tested:
        if not _numbers(each):
            raise InputError(f'tested must list releases such as "2.1.0", not "{each}".')
    return tuple(sorted(tested, key=_numbers))


def side_of(version: str | None, tested: Sequence[str]) -> Side:
    """Say on which side of the tested releases, oldest first, a version lies. Patch releases count as one."""
    if not (tested and _numbers(version)):
        return ""
    series, oldest, newest = ((*_numbers(each), 0)[:2] for each in (version, tested[0], tested[-1]))
    return "older" if series < oldest else "newer" if series > newest else ""
