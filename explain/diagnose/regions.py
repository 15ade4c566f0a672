"""Where in the output the wrong values lie."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...conformance.judge.envelopes import wrong_flags
from ...reference import parse_layout
from ..probe.prober import Prober, Sample
from ..probe.statements import Statement

Flags = NDArray[np.bool_]
_LINES = {"W": "column", "H": "row", "D": "slice"}
# A region is worth naming only if it is at most this share of the samples.
LARGEST_SHARE = 0.6
# And only if this many wrong values, or lines of them, agree.
LEAST_EVIDENCE = 4


class Region(NamedTuple):
    """A part of the output, and the share of the samples that it covers."""

    name: str
    topic: str
    facts: dict[str, Any]
    share: float

    @property
    def statement(self) -> Statement:
        return Statement(f"where:{self.name}", self.topic, self.facts)

    @property
    def is_lines(self) -> bool:
        return self.name not in ("channel", "batch-item")


def region_of(prober: Prober, samples: Sequence[Sample]) -> Region | None:
    """Find the smallest region that holds every wrong value of every sample."""
    names = parse_layout(samples[0].case.layout).spatial_names
    wrong = []
    for sample in samples:
        layout = parse_layout(sample.case.layout)
        allowed = prober.profile.arithmetic[sample.case.dtype]
        flags = layout.unpack(wrong_flags(prober.problem(sample), allowed))
        if flags.any() and layout.spatial_names == names:
            wrong.append(flags)
    if not wrong:
        return None
    found = [*_on_lines(wrong, names), *_on_planes(wrong), *_on_borders(wrong)]
    small = (region for region in found if region.share <= LARGEST_SHARE)
    return min(small, key=lambda region: region.share, default=None)


def _indices(wrong: Sequence[Flags], axis: int) -> list[NDArray[np.intp]]:
    return [
        np.flatnonzero(np.moveaxis(flags, axis, 0).reshape(flags.shape[axis], -1).any(axis=1))
        for flags in wrong
    ]


def _share(count: int, lengths: Sequence[int]) -> float:
    return sum(min(count, length) for length in lengths) / sum(lengths)


def _on_lines(wrong: Sequence[Flags], names: str) -> Iterator[Region]:
    for axis, name in enumerate(names, 1):
        line = _LINES[name]
        indices = _indices(wrong, axis)
        lengths = [flags.shape[axis] for flags in wrong]
        everywhere = np.concatenate(indices)
        if len(everywhere) < LEAST_EVIDENCE:
            continue
        depths = {
            "first": int(everywhere.max()) + 1,
            "last": max(n - int(i[0]) for i, n in zip(indices, lengths, strict=True)),
        }
        for end, depth in depths.items():
            if depth <= 64:
                facts = {"end": end, "line": line, "depth": depth}
                yield Region(
                    f"{end}-{line}",
                    "outer-line" if depth == 1 else "outer-lines",
                    facts,
                    _share(depth, lengths),
                )
        for period in (2**power for power in range(1, 14)):
            phases = np.unique(everywhere % period)
            repeats = len(np.unique(everywhere // period))
            recurs = len(phases) <= period / 2 and len(np.unique(everywhere)) > 2 * len(phases)
            # Seams lie about the multiples of the period, and are as wide as the enlargement makes them.
            seams = np.abs((everywhere + period // 2) % period - period // 2).max() <= period / 8
            if repeats >= 3 and (recurs or (seams and period >= 16)):
                yield _periodic(line, phases, period)
        first = int(everywhere.min())
        if len(np.unique(everywhere)) <= 2 and first >= 64 and first.bit_count() == 1:
            yield Region(f"periodic-{line}s", "tile-start", {"line": line, "index": first}, 1 / first)


def _periodic(line: str, phases: NDArray[np.intp], period: int) -> Region:
    """Join the phases into runs, such as rows 0 to 2 and 15 of every 16. The share includes their gaps."""
    runs = np.split(phases, np.flatnonzero(np.diff(phases) > max(1, period // 16)) + 1)
    spans = [(int(run[0]), int(run[-1])) for run in runs]
    share = sum(last - first + 1 for first, last in spans) / period * (1 + 0.1 * np.log2(period))
    return Region(
        f"periodic-{line}s", "periodic-lines", {"line": line, "spans": spans, "period": period}, share
    )


def _on_planes(wrong: Sequence[Flags]) -> Iterator[Region]:
    for axis, noun in ((-1, "channel"), (0, "batch-item")):
        indices = _indices(wrong, axis)
        lengths = [flags.shape[axis] for flags in wrong]
        seen = np.unique(np.concatenate(indices))
        facts = {"plane": noun.replace("-", " "), "index": int(seen[0])}
        if sum(length > 1 for length in lengths) < LEAST_EVIDENCE:
            continue
        if len(seen) == 1:
            yield Region(noun, "one-plane", facts, min(_share(1, lengths), 0.5))
        elif all(i[0] == n - 1 for i, n in zip(indices, lengths, strict=True)):
            yield Region(noun, "last-plane", facts, min(_share(1, lengths), 0.5))
        elif seen[0] > 0:
            yield Region(noun, "later-planes", facts, LARGEST_SHARE)


def _on_borders(wrong: Sequence[Flags]) -> Iterator[Region]:
    for depth in (1, 2, 3, 4):
        inner = [flags[(slice(None), *[slice(depth, -depth)] * (flags.ndim - 2))] for flags in wrong]
        if not any(flags.any() for flags in inner) and len(wrong) >= LEAST_EVIDENCE:
            share = 1 - sum(flags.size for flags in inner) / sum(flags.size for flags in wrong)
            yield Region("borders", "near-the-border", {"depth": depth}, share)
            return
