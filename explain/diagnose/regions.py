"""Where in the output the wrong values lie."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...conformance.judge.envelopes import wrong_flags
from ...reference import parse_layout
from ..probe.prober import Prober, Sample

Flags = NDArray[np.bool_]
_LINES = {"W": "column", "H": "row", "D": "slice"}
# A region is worth naming only if it is at most this share of the samples.
LARGEST_SHARE = 0.6
# And only if this many wrong values, or lines of them, agree.
LEAST_EVIDENCE = 4


class Region(NamedTuple):
    label: str
    words: str
    share: float

    @property
    def is_lines(self) -> bool:
        return self.label not in ("channel", "batch-item")


def region_of(prober: Prober, samples: Sequence[Sample]) -> Region | None:
    """The smallest region that holds every wrong value of every sample."""
    wrong, names = [], parse_layout(samples[0].case.layout).spatial_names
    for sample in samples:
        layout = parse_layout(sample.case.layout)
        flags = layout.unpack(
            wrong_flags(prober.problem(sample), prober.profile.arithmetic[sample.case.dtype])
        )
        if flags.any() and layout.spatial_names == names:
            wrong.append(flags)
    if not wrong:
        return None
    found = [*_on_lines(wrong, names), *_on_planes(wrong), *_on_borders(wrong)]
    return min(
        (region for region in found if region.share <= LARGEST_SHARE), key=lambda r: r.share, default=None
    )


def _indices(wrong: Sequence[Flags], axis: int) -> list[NDArray[np.intp]]:
    return [
        np.flatnonzero(np.moveaxis(flags, axis, 0).reshape(flags.shape[axis], -1).any(axis=1))
        for flags in wrong
    ]


def _share(count: int, lengths: Sequence[int]) -> float:
    return sum(min(count, length) for length in lengths) / sum(lengths)


def _on_lines(wrong: Sequence[Flags], names: str) -> Iterator[Region]:
    for axis, name in enumerate(names, 1):
        line, indices, lengths = _LINES[name], _indices(wrong, axis), [flags.shape[axis] for flags in wrong]
        everywhere = np.concatenate(indices)
        if len(everywhere) < LEAST_EVIDENCE:
            continue
        depths = {
            "first": int(everywhere.max()) + 1,
            "last": max(n - int(i[0]) for i, n in zip(indices, lengths, strict=True)),
        }
        for end, depth in depths.items():
            words = f"in the {end} {line}" if depth == 1 else f"in the {end} {depth} {line}s"
            if depth <= 64:
                yield Region(f"{end}-{line}", words, _share(depth, lengths))
        for period in (2**power for power in range(1, 14)):
            phases = np.unique(everywhere % period)
            repeats = len(np.unique(everywhere // period))
            recurs = len(phases) <= period / 2 and len(np.unique(everywhere)) > 2 * len(phases)
            # Seams lie about the multiples of the period, and are as wide as the enlargement makes them.
            seams = np.abs((everywhere + period // 2) % period - period // 2).max() <= period / 8
            if repeats >= 3 and (recurs or (seams and period >= 16)):
                yield _periodic(line, phases, period)
        if (
            len(set(everywhere.tolist())) <= 2
            and (first := int(everywhere.min())) >= 64
            and first.bit_count() == 1
        ):
            yield Region(f"periodic-{line}s", f"in {line} {first}, where a tile would start", 1 / first)


def _periodic(line: str, phases: NDArray[np.intp], period: int) -> Region:
    """Such as "in rows 0 to 2, 15 of every 16". Its share is what those words cover, gaps included."""
    runs = np.split(phases, np.flatnonzero(np.diff(phases) > max(1, period // 16)) + 1)
    listed = ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs)
    share = sum(int(run[-1] - run[0]) + 1 for run in runs) / period * (1 + 0.1 * np.log2(period))
    return Region(f"periodic-{line}s", f"in {line}s {listed} of every {period}", share)


def _on_planes(wrong: Sequence[Flags]) -> Iterator[Region]:
    for axis, noun in ((-1, "channel"), (0, "batch-item")):
        indices, lengths = _indices(wrong, axis), [flags.shape[axis] for flags in wrong]
        seen, spoken = np.unique(np.concatenate(indices)), noun.replace("-", " ")
        if sum(length > 1 for length in lengths) < LEAST_EVIDENCE:
            continue
        if len(seen) == 1:
            yield Region(noun, f"in {spoken} {seen[0]}", min(_share(1, lengths), 0.5))
        elif all(i[0] == n - 1 for i, n in zip(indices, lengths, strict=True)):
            yield Region(noun, f"in the last {spoken}", min(_share(1, lengths), 0.5))
        elif seen[0] > 0:
            yield Region(noun, f"in {spoken} {seen[0]} and later ones", LARGEST_SHARE)


def _on_borders(wrong: Sequence[Flags]) -> Iterator[Region]:
    for depth in (1, 2, 3, 4):
        inner = [flags[(slice(None), *[slice(depth, -depth)] * (flags.ndim - 2))] for flags in wrong]
        if not any(flags.any() for flags in inner) and len(wrong) >= LEAST_EVIDENCE:
            share = 1 - sum(flags.size for flags in inner) / sum(flags.size for flags in wrong)
            yield Region("borders", f"within {depth} pixel{'s' * (depth > 1)} of the border", share)
            return
