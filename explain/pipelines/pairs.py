"""Recovering a pipeline's stages from one saved image and its result.

No ruler can be sent through it, so placements are tried on the picture itself. Each is scored by how well a
linear mix of the resized channels gives the result, which needs no knowledge of the normalisation.
"""

from collections.abc import Iterator
from itertools import product
from math import inf

import numpy as np
from msgspec.structs import replace

from ...backends.arithmetic import Arithmetic
from ...conformance.judge.sample import Array, Floats
from ...conformance.operators.pipeline.frames import Pad, Window
from ...conformance.operators.pipeline.geometry import Placement
from ...conformance.operators.pipeline.judging import exact_levels, judge_output, padded
from ...conformance.operators.pipeline.sizes import Size, SizeRule
from ...conformance.operators.pipeline.stages import WHITE, Normalization, Reference, ResizeStage, Stages
from ...reference import InputError, Spec, Taps, apply_taps, build_taps
from ..identify.identification import identify_seen
from ..identify.subject import Seen, View
from . import rules
from .colours import EXACT, Colours, error_of_storing, extent, storage_of
from .identification import PipelineIdentity
from .study import library_specs
from .subject import NotUnderstood, Obstacle

# A placement is scored on so many rows and columns of the result.
LINES = 40
# A crop is looked for that keeps at least this share of the short side.
LEAST_SHARE = 0.5
FIRST_SPEC = Spec(antialias=True, edge="renormalize")
MOST_STARTS = 4
# If the best placement leaves more of the result's variance than this, the result is not of this image.
UNRELATED = 0.3


@np.errstate(all="ignore")
def identify_saved(name: str, image: Array, output: Array) -> PipelineIdentity:
    """Identify the pipeline that made `output` of an image, which is RGB bytes in HWC."""
    try:
        return _identified(name, image, output)
    except NotUnderstood as error:
        return PipelineIdentity(name=name, obstacle=error.obstacle)


def _identified(name: str, image: Array, output: Array) -> PipelineIdentity:
    layout = storage_of(output)
    values = np.nan_to_num(np.asarray(layout.image(output), np.float64))
    search = _Search(image, values)
    placement, spec = search.best()
    if search.score(placement, spec) > UNRELATED:
        raise NotUnderstood("unrelated")
    channels, inside = search.channels(placement, spec), placement.after.placed
    plain = Normalization((1.0,) * len(channels), (0.0,) * len(channels))
    stages = Stages(
        size=SizeRule("factor"), resize=ResizeStage(spec), channels=channels, normalize=plain, layout=layout
    )
    # Padding that was resized with the image has no known level yet, so the line is fitted away from it.
    clear = search.clear_of_padding(placement)
    unclamped = replace(stages, resize=ResizeStage(spec, in_bytes=False), pad=Pad("square"))
    normalize, in_bytes = _normalization(
        exact_levels(unclamped, placement, image)[clear], values[clear], layout.dtype
    )
    levels = normalize.levels(values)
    pad = Pad("square", fill=tuple(round(float(each), 3) + 0.0 for each in search.corner(levels)))
    stages = replace(stages, normalize=normalize, pad=pad, resize=ResizeStage(spec, in_bytes=in_bytes))
    found = None
    if not placement.factor:
        source = padded(image[placement.before.taken][..., list(channels)], placement.before, pad)
        seen = np.rint(levels[inside]).clip(0, WHITE).astype(np.uint8) if in_bytes else levels[inside]
        view = View(placement.before.total, placement.resized, placement.after.first)
        found = identify_seen(
            name, [Seen(view, np.ascontiguousarray(source), np.ascontiguousarray(seen))], hints=[spec]
        )
    if found and found.spec:
        arithmetic = next(iter(found.arithmetic.values())) if in_bytes else Arithmetic()
        stages = replace(stages, resize=ResizeStage(found.spec, arithmetic, in_bytes))
    identity = PipelineIdentity(
        name=name, colours=Colours(layout, channels, normalize), example=placement, resize_identity=found
    )
    geometries = rules.geometries([placement], rules.Sizes([placement]).rules())
    if not geometries:
        return replace(identity, obstacle=Obstacle("no-rule", {"stage": "frames", "placements": [placement]}))
    geometry = geometries[0]
    geometry = replace(geometry, pad=geometry.pad and replace(geometry.pad, fill=pad.fill))
    stages = replace(stages, size=geometry.size, crop=geometry.crop, pad=geometry.pad)
    identity = replace(identity, geometry=geometry, is_of_one_size=True)
    untold = (
        [each for each in found.alternatives if not each.premultiply_alpha] if found and found.spec else []
    )
    if judge_output(stages, image, output).finding:
        return replace(identity, obstacle=Obstacle("no-spec"))
    return replace(
        identity,
        reference=Reference(stages, placement.source),
        resize=stages.resize,
        checked=(1, 1),
        untold=untold,
    )


def _normalization(exact: Floats, values: Floats, dtype: str) -> tuple[Normalization, bool]:
    """Fit each channel's line, and say whether the values are bytes that were normalised."""
    lines, worst = [], 0.0
    for x, y in zip(exact.reshape(-1, exact.shape[2]).T, values.reshape(-1, values.shape[2]).T, strict=True):
        is_unclamped = (x > 4) & (x < WHITE - 4)
        if len(np.unique(np.rint(x[is_unclamped]))) < 2 or not np.ptp(y[is_unclamped]):
            raise NotUnderstood("unrelated")
        x, y = x[is_unclamped], y[is_unclamped]
        gain, offset = np.polyfit(x, y, 1)
        # Bytes lie on a lattice, which gives the line far more exactly than the resize's rounding does.
        distinct = np.unique(y)
        steps = np.concatenate([[0], np.cumsum(np.rint(np.diff(distinct) / abs(gain)))]) * np.sign(gain)
        if len(distinct) <= WHITE + 1 and np.ptp(steps):
            gain, start = np.polyfit(steps, distinct, 1)
            offset = start - gain * np.rint(np.mean(x - (y - start) / gain))
            worst = max(worst, float(np.abs((distinct - start) / gain - steps).max()))
        else:
            worst = inf
        lines.append((float(f"{gain:.7g}"), float(f"{offset:.7g}") if abs(offset / gain) > 1e-3 else 0.0))
    gains, offsets = zip(*lines, strict=True)
    normalize = Normalization(gains, offsets)
    if dtype == "float16" or (worst > EXACT and not dtype.startswith("float")):
        normalize = replace(normalize, error=error_of_storing(normalize, dtype, 0.0))
    return normalize, worst <= EXACT + normalize.error


class _Search:
    """Finds the placement and the library's Spec that best explain a result."""

    def __init__(self, image: Array, values: Floats) -> None:
        self._image, self._values = image, values
        self._size: Size = image.shape[:2]
        self._total: Size = values.shape[:2]
        self._scores: dict[tuple[Placement, Spec], float] = {}
        # What is left once the rows and columns that are like the last pixel, or the first, are taken off.
        self._trimmed = min(map(self._unlike_corner, (-1, 0)), key=lambda window: window.kept)

    def _unlike_corner(self, corner: int) -> Window:
        differs = (self._values != self._values[corner, corner]).any(axis=2)
        if not differs.any():
            raise NotUnderstood("unrelated")
        (top, bottom), (left, right) = extent(differs.any(axis=1)), extent(differs.any(axis=0))
        return Window((0, 0), (bottom - top, right - left), (top, left), self._total)

    def corner(self, levels: Array) -> Array:
        """Return a pixel that is padding, if any is."""
        return np.asarray(levels[0, 0] if any(self._trimmed.lead) else levels[-1, -1])

    def clear_of_padding(self, placement: Placement) -> tuple[slice, ...]:
        if not placement.before.is_padded:
            return placement.after.placed
        return tuple(
            slice(each.start + n // 8, each.stop - n // 8)
            for each, n in zip(self._trimmed.placed, self._trimmed.kept, strict=True)
        )

    def best(self) -> tuple[Placement, Spec]:
        starts = sorted(dict.fromkeys(self._starts()), key=lambda each: self.score(each, FIRST_SPEC))
        plain = dict.fromkeys(self._climb(start, FIRST_SPEC) for start in starts[:MOST_STARTS])
        found = [self._settle(each) for each in plain]
        found += [
            self._settle(other) for each, _ in dict.fromkeys(found) for other in self._other_readings(each)
        ]
        # Another reading has to be clearly better than the plain one.
        return min(
            found,
            key=lambda pair: (
                self.score(*pair) * (1.1 if _is_unusual(pair[0]) else 1) + 1e-12 * _is_unusual(pair[0])
            ),
        )

    def _settle(self, placement: Placement) -> tuple[Placement, Spec]:
        spec = FIRST_SPEC
        for _ in range(2):
            placement = self._climb(placement, spec)
            spec = min(library_specs(), key=lambda each: self.score(placement, each))
        return self._climb(placement, spec), spec

    def _starts(self) -> Iterator[Placement]:
        whole, trimmed = Window.whole(self._size), self._trimmed
        if trimmed.is_padded:
            yield Placement(self._size, whole, trimmed.kept, trimmed)
        cover = max(m / n for n, m in zip(self._size, self._total, strict=True))
        shortest = min(self._total)
        for extra in range(round(shortest / LEAST_SHARE) - shortest + 1):
            growth = 1 + extra / shortest
            for lengths in (np.array(self._size) * cover * growth, np.array(self._total) * growth):
                height, width = np.maximum(np.rint(lengths), self._total).astype(int).tolist()
                for top, left in (((height - self._total[0]) // 2, (width - self._total[1]) // 2), (0, 0)):
                    yield Placement(
                        self._size,
                        whole,
                        (height, width),
                        Window((top, left), self._total, (0, 0), self._total),
                    )

    def _other_readings(self, plain: Placement) -> Iterator[Placement]:
        """Yield much the same placement with its frame before the resize, and mapped by the factor."""
        framed = [round(total / gain) for total, gain in zip(self._total, plain.gains, strict=True)]
        starts = [round(-at / gain) for at, gain in zip(plain.origin, plain.gains, strict=True)]
        if plain.after.is_padded:  # its edge was blurred into the padding, so it seemed longer than it is
            framed = [max(self._size)] * 2
            starts = [
                (n - framed[0]) // 2 if lead else 0
                for n, lead in zip(self._size, plain.after.lead, strict=True)
            ]
        if tuple(framed) != self._size:
            yield self._framed_first(starts, framed)
        for gain in plain.gains:
            if all(
                0.02 < abs(n * gain - m) < 1 or n * gain == m
                for n, m in zip(self._size, plain.resized, strict=True)
            ):
                yield replace(plain, factor=gain)

    def _framed_first(self, starts: list[int], lengths: list[int]) -> Placement:
        first = [max(start, 0) for start in starts]
        kept = [
            min(start + n, whole) - at
            for start, n, whole, at in zip(starts, lengths, self._size, first, strict=True)
        ]
        lead = [at - start for at, start in zip(first, starts, strict=True)]
        before = Window(*((each[0], each[1]) for each in (first, kept, lead, lengths)))
        return Placement(self._size, before, self._total, Window.whole(self._total))

    def _neighbours(self, placement: Placement) -> Iterator[Placement]:
        before, after = placement.before, placement.after
        for axis, growth, move in product((0, 1), (0, -1, 1, -2, 2), (0, -1, 1)):
            grow, shift = np.eye(2, dtype=int)[axis] * growth, np.eye(2, dtype=int)[axis] * move
            if before != Window.whole(self._size):
                starts = np.subtract(before.first, before.lead) + shift
                yield self._framed_first(starts.tolist(), (before.total + grow).tolist())
            elif not after.is_padded and not (placement.factor and growth):
                resized, first = placement.resized + grow, after.first + shift
                if (first >= 0).all() and (first + after.kept <= resized).all():
                    moved = replace(after, first=tuple(first.tolist()))
                    yield replace(placement, resized=tuple(resized.tolist()), after=moved)

    def _climb(self, placement: Placement, spec: Spec) -> Placement:
        while True:
            best = min([placement, *self._neighbours(placement)], key=lambda each: self.score(each, spec))
            if best == placement:
                return placement
            placement = best

    def _sampled(self, placement: Placement, spec: Spec) -> tuple[Floats, Floats]:
        """Return some pixels of the resized image, and those of the result, each in a row."""
        before, tables, lines = placement.before, [], []
        clear = self.clear_of_padding(placement)
        for axis, axis_map in enumerate(placement.maps(spec)):
            lines.append(np.linspace(clear[axis].start, clear[axis].stop - 1, LINES).astype(int))
            taps, rows = build_taps(spec, axis_map), lines[-1] - placement.after.lead[axis]
            first = taps.first[rows] - before.lead[axis]
            tables.append(Taps(before.kept[axis], first, taps.weights[rows], taps.outside))
        resized = apply_taps(self._image[before.taken], [0, 1], tables).clip(0, WHITE)
        return resized.reshape(LINES**2, -1), self._values[np.ix_(*lines)].reshape(LINES**2, -1)

    def score(self, placement: Placement, spec: Spec) -> float:
        """Return the share of the result's variance that no mix of the resized channels explains."""
        if (placement, spec) not in self._scores:
            try:
                resized, values = (each - each.mean(axis=0) for each in self._sampled(placement, spec))
                mix = np.linalg.lstsq(resized.T @ resized, resized.T @ values, rcond=1e-10)[0]
                share = float(np.square(values - resized @ mix).sum() / np.square(values).sum())
            except InputError:
                share = inf
            self._scores[placement, spec] = share if share >= 0 else inf
        return self._scores[placement, spec]

    def channels(self, placement: Placement, spec: Spec) -> tuple[int, ...]:
        """Return the image's channel that each of the result's follows best. A grey image cannot tell."""
        resized, values = self._sampled(placement, spec)
        likeness = np.nan_to_num(np.abs(np.corrcoef(values.T, resized.T)[: values.shape[1], -3:]))
        likeness += 1e-9 * np.eye(*likeness.shape)
        return tuple(likeness.argmax(axis=1).tolist())


def _is_unusual(placement: Placement) -> bool:
    return bool(placement.factor) or placement.before != Window.whole(placement.source)
