"""How far apart resizes are on real pictures, and whether convention, rounding or a defect parts them."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import combinations
from math import log10

import numpy as np

from ...conformance.judge.derived import judge_derived
from ...conformance.judge.strips import Array, range_of
from ...conformance.known.entries import KnownFailures, read_entries
from ...conformance.known.evidence import FailedCall
from ...conformance.results.records import BackendRecord, Counts
from ...reference import InputError, Spec, resize
from .. import specs
from ..diagnose.examples import crop_pair
from ..probe.images import png_bytes
from ..probe.prober import Sample
from .records import Diff, DiffResults, Output, Pair
from .resizers import ImageResizer

# Exact results closer than this share of the range are the same result.
SAME = 1e-5
MOST_PICTURED = 10
THUMBNAIL = 112
_entries = cache(read_entries)


class _Gap:
    """One pair's running totals, in levels of 255."""

    def __init__(self, a: str, b: str) -> None:
        self.pair = Pair(a, b, "identical")
        self.count = self.differing = 0
        self.total = self.squares = 0.0
        self.values = 0

    def add(self, name: str, a: Sample, b: Sample, unit: float, pictured: bool) -> None:
        wide = np.int16 if a.output.itemsize == 1 else np.float64
        with np.errstate(invalid="ignore"):
            gaps = np.abs(np.subtract(a.output, b.output, dtype=wide))
        flat = np.nan_to_num(gaps.ravel().astype(np.float32 if wide is np.int16 else np.float64), posinf=0)
        self.count, self.values = self.count + gaps[..., 0].size, self.values + gaps.size
        self.differing += int(np.count_nonzero(sum(gaps[..., each] > 0 for each in range(gaps.shape[-1]))))
        self.total += float(flat.sum(dtype=np.float64)) * unit
        self.squares += float(np.square(flat).sum(dtype=np.float64)) * unit**2
        if (largest := float(flat.max()) * unit) > self.pair.largest:
            self.pair.largest, self.pair.worst_picture = largest, name
            self.pair.picture = crop_pair(name, a.output[None], b.output[None]) if pictured else None

    def finish(self) -> Pair:
        self.pair.mean, self.pair.share = self.total / self.values, self.differing / self.count
        self.pair.psnr = 10 * log10(255**2 * self.values / self.squares) if self.squares else None
        return self.pair


def _span(picture: Array) -> float:
    """The value of white. Floats and wide integers have no fixed one, so it is taken from the picture."""
    held = range_of(picture.dtype)
    if not held.eps and picture.itemsize <= 2:
        return held.high - held.low
    largest = float(np.abs(picture, dtype=np.float64).max(where=np.isfinite(picture), initial=0))
    return next((white for white in (1.0, 255.0, 65535.0) if largest <= white), largest)


def diff(
    entrants: Sequence[ImageResizer],
    pictures: Iterable[tuple[str, Array]],
    size: tuple[int, int],
    advance: Callable[[str, int], None] = lambda name, count: None,
) -> DiffResults:
    if len(entrants) < 2:
        raise InputError("diff needs at least two profiles or functions.")
    names = [each.profile.name for each in entrants]
    outputs = [
        Output(name, each.profile.spec if each.has_spec else None, call=each.profile.call)
        for name, each in zip(names, entrants, strict=True)
    ]
    gaps = {(i, j): _Gap(names[i], names[j]) for i, j in combinations(range(len(names)), 2)}
    found, summary = Diff(size, outputs), Counts()
    for name, picture in pictures:
        found.pictures.append(name)
        found.has_alpha |= picture.shape[2] in (2, 4)
        unit, exact = 255 / _span(picture), {}
        samples = [each.resize_somehow(picture, size) for each in entrants]
        for entrant, sample, output in zip(entrants, samples, outputs, strict=True):
            if sample and entrant.has_spec:
                spec, held = specs.essence(entrant.profile.spec), range_of(picture.dtype)
                if spec not in exact:
                    exact[spec] = resize(picture, size, spec=spec, out_dtype=np.float64).clip(
                        held.low, held.high
                    )
                output.error = max(output.error, _largest(sample.output, exact[spec]) * unit)
            summary += _judge(name, entrant, sample, output)
        between: dict[tuple[Spec, Spec], float] = {}
        for (i, j), gap in gaps.items():
            if (a := samples[i]) and (b := samples[j]):
                gap.add(name, a, b, unit, len(gaps) <= MOST_PICTURED)
                both = specs.essence(entrants[i].profile.spec), specs.essence(entrants[j].profile.spec)
                if entrants[i].has_spec and entrants[j].has_spec and both[0] != both[1]:
                    if both not in between:
                        between[both] = _largest(exact[both[0]], exact[both[1]]) * unit
                    gap.pair.convention = max(gap.pair.convention, between[both])
        advance(name, 1)
    found.pairs = [
        _explained(gap.finish(), outputs[i], outputs[j]) for (i, j), gap in gaps.items() if gap.count
    ]
    if not found.pairs:
        reasons = "".join(
            f"\n{output.name}: {output.defect or 'unsupported'}" for output in outputs if not output.pictures
        )
        raise InputError(
            f"no two of these could resize the same picture. A function may need --dtype.{reasons}"
        )
    loaded = {each.prober.backend.name: each.prober.load() for each in entrants}
    backends = [BackendRecord(name, "ran", code.version, code.python) for name, code in loaded.items()]
    return DiffResults(summary=summary, backends=backends, diff=found)


def _largest(a: Array, b: Array) -> float:
    with np.errstate(invalid="ignore"):
        return float(np.nan_to_num(np.abs(a - b), copy=False, posinf=0).max())


def _judge(picture: str, entrant: ImageResizer, sample: Sample | None, output: Output) -> Counts:
    prober, profile = entrant.prober, entrant.profile
    if sample is None:
        if not prober.last_misconduct:
            return Counts(unsupported=1)
        output.defect = (
            output.defect or f"On {picture}: {prober.last_misconduct.message.strip().splitlines()[-1]}"
        )
        return Counts(failed=1)
    output.pictures += 1
    output.thumbnail = output.thumbnail or _thumbnail(sample.output, _span(sample.source))
    if not entrant.has_spec:
        return Counts(unsupported=1)
    finding = judge_derived(prober.problem(sample), profile.arithmetic[sample.case.dtype]).finding
    if not finding:
        return Counts(passed=1)
    entries = [entry for path in prober.backend.known_failures for entry in _entries(path)]
    known = KnownFailures(entries, prober.backend.name, profile.name, prober.load().version)
    names = known.names_for(FailedCall(profile, sample.case, finding, sample.source, sample.output))
    reasons = [entry.reason for entry in entries if entry.name in names]
    output.defect = output.defect or (
        reasons[0] if reasons else f"It departs from its Spec on {picture}, {finding.message}."
    )
    return Counts(known=1) if reasons else Counts(failed=1)


def _thumbnail(image: Array, white: float) -> bytes:
    """The middle of the image as a PNG, pixel for pixel."""
    top, left = (max(length - THUMBNAIL, 0) // 2 for length in image.shape[:2])
    crop = image[top : top + THUMBNAIL, left : left + THUMBNAIL, : 3 if image.shape[2] >= 3 else 1]
    return png_bytes(crop * (255 / white))


def _explained(pair: Pair, a: Output, b: Output) -> Pair:
    if not pair.largest:
        return pair
    defects = " ".join(f"{each.name}: {each.defect}" for each in (a, b) if each.defect)
    if not (a.spec and b.spec):
        pair.kind, pair.why = "unknown", f"No Spec fits {a.name if not a.spec else b.name}."
    elif pair.convention > 255 * SAME:
        pair.kind = "convention"
        contrast = specs.contrast(a.spec, b.spec, b.name, specs.SELDOM_SEEN)
        pair.why = f"In {a.name}, {contrast[:1].lower()}{contrast[1:]} {defects}".strip()
    else:
        pair.kind = "defect" if defects else "rounding"
        pair.why = defects or "They mean the same here, and each is within its own bound."
    return pair
