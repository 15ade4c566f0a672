"""Holding many cases in little memory."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, islice
from typing import Any, overload

import numpy as np
from msgspec import msgpack

from .case import Case

BLOCK_CASES = 256
# A plain case takes some hundreds of bytes, and a packed one about ten, but also some microseconds.
MOST_PLAIN_CASES = 16_384


class PackedCases(Sequence[Case]):
    """Cases in compressed blocks. A slice of whole blocks stays packed, and shares them."""

    def __init__(self, cases: Iterable[Case] = ()) -> None:
        self._blocks: list[bytes] = []
        self._count = 0
        rest = iter(cases)
        while block := list(islice(rest, BLOCK_CASES)):
            self._blocks.append(zlib.compress(msgpack.encode(block), 1))
            self._count += len(block)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Case]:
        return chain.from_iterable(map(_unpacked, self._blocks))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and all(map(Case.__eq__, self, other))

    @overload
    def __getitem__(self, index: int) -> Case: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Case]: ...
    def __getitem__(self, index: Any) -> Any:
        chosen = range(self._count)[index]
        if isinstance(chosen, int):
            return _unpacked(self._blocks[chosen // BLOCK_CASES])[chosen % BLOCK_CASES]
        ends_a_block = chosen.stop == self._count or not chosen.stop % BLOCK_CASES
        if chosen.step != 1 or chosen.start % BLOCK_CASES or not ends_a_block:
            return [self[each] for each in chosen]
        part = PackedCases()
        part._blocks = self._blocks[chosen.start // BLOCK_CASES : -(-chosen.stop // BLOCK_CASES)]
        part._count = len(chosen)
        return part


@cache
def _decoder() -> msgpack.Decoder[list[Case]]:
    return msgpack.Decoder(list[Case])


@lru_cache(maxsize=4)
def _unpacked(block: bytes) -> list[Case]:
    return _decoder().decode(zlib.decompress(block))


def held(cases: Iterable[Case], most_plain: int = MOST_PLAIN_CASES) -> Sequence[Case]:
    """Return the cases as a list or, if there are more than so many, packed."""
    if isinstance(cases, PackedCases):
        return cases
    rest = iter(cases)
    first = list(islice(rest, most_plain + 1))
    return first if len(first) <= most_plain else PackedCases(chain(first, rest))


def distinct(cases: Sequence[Case]) -> Iterator[Case]:
    """Yield the first of each set of equal cases. Only the cases that share a hash are held meanwhile."""
    if not isinstance(cases, PackedCases):
        yield from dict.fromkeys(cases)
        return
    hashes = np.fromiter(map(hash, cases), np.int64, len(cases))
    hashes.sort()
    shared, seen = set(hashes[1:][hashes[1:] == hashes[:-1]].tolist()), set()
    del hashes
    for case in cases:
        if hash(case) not in shared:
            yield case
        elif case not in seen:
            seen.add(case)
            yield case
