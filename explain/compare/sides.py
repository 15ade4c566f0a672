"""One side of a diff: resizing each picture, and judging the result by the side's own Spec."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import imagecodecs
import numpy as np

from ...conformance.cases.images import InputImage
from ...conformance.judge.finding import Finding
from ...conformance.judge.sample import Array
from ...conformance.known.entries import KnownFailures, read_entries
from ...conformance.known.evidence import FailedCall
from ...conformance.results.records import Counts
from ...conformance.run.verdicts import Unsupported
from ...reference import Spec, oracle
from ..identify.checking.judging import departure as departure_from
from ..identify.subject import Seen
from .gaps import FULL_SCALE, measure
from .levels import has_fixed_levels, largest_ordinary, levels_of
from .records import Departure, Levels, Output, Skip, Treatment
from .resizers import ImageResizer, Resized

# Exact results closer than this share of the picture's values are the same result.
SAME = 1e-5
THUMBNAIL_SIDE = 112
_read_entries = cache(read_entries)


class ExactResults:
    """One picture's exact results. Many sides share a Spec, so each is computed once."""

    def __init__(self, image: InputImage, size: tuple[int, int]) -> None:
        self.image, self.size, self.levels = image, size, levels_of(image.pixels)
        is_fixed = has_fixed_levels(image.pixels.dtype)
        self._tolerance = SAME * (self.levels.span if is_fixed else largest_ordinary(image.pixels))
        self._results: dict[tuple[Spec | None, str], Array] = {}
        self._gaps: dict[tuple[Spec | None, str, Spec | None, str], float] = {}

    def result(self, treatment: Treatment) -> Array:
        """Return the exact result, clamped if the side returns integers."""
        spec, dtype = key = treatment.spec, treatment.returned_dtype
        if key not in self._results:
            assert spec
            exact = oracle(self.image.pixels, self.size, spec=spec)
            if np.dtype(dtype).kind != "f":
                exact = exact.clip(float(np.iinfo(dtype).min), float(np.iinfo(dtype).max))
            self._results[key] = exact
        return self._results[key]

    def gap(self, a: Treatment, b: Treatment) -> float:
        """Return the largest difference between two sides' exact results, or 0 if those are the same."""
        key = a.spec, a.returned_dtype, b.spec, b.returned_dtype
        if key not in self._gaps:
            ours, theirs = self.result(a), self.result(b)
            with np.errstate(all="ignore"):
                are_same = ours is theirs or np.allclose(ours, theirs, SAME, self._tolerance, equal_nan=True)
            self._gaps[key] = 0.0 if are_same else measure(ours, theirs, self.levels.span).largest
        return self._gaps[key]


class Result(NamedTuple):
    """What a side made of one picture."""

    output: Array
    treatment: Treatment
    levels: Levels
    departure: Departure | None
    # True if it departs from a Spec that only probing gave it, which then explains nothing.
    refutes_spec: bool


class _Entry(NamedTuple):
    """What is kept of a result once its picture is done with."""

    treatment: Treatment
    error: float
    departure: Departure | None


class Side:
    """Resizes the pictures one by one, and then gives its record."""

    def __init__(self, resizer: ImageResizer, must_answer: bool) -> None:
        self.resizer, self.name, self._must_answer = resizer, resizer.profile.name, must_answer
        self._entries: list[_Entry] = []
        self._skipped: list[Skip] = []
        self._thumbnail = b""
        self._has_hung = False

    def resize(self, exact: ExactResults) -> Result | None:
        name = exact.image.name
        resized = self._attempt(exact)
        if isinstance(resized, Unsupported):
            self._skipped.append(Skip(name, unsupported=resized.reason))
            return None
        if isinstance(resized, Finding):
            self._skipped.append(Skip(name, finding=resized))
            self._has_hung = resized.kind == "hang"
            return None
        output, treatment = resized.sample.output, resized.treatment
        error, departure = 0.0, None
        if treatment.spec:
            error = measure(output, exact.result(treatment), exact.levels.span).largest
            departure = self._departure(name, resized)
        levels = treatment.levels or exact.levels
        self._entries.append(_Entry(treatment, error, departure))
        self._thumbnail = self._thumbnail or _thumbnail(output, levels)
        return Result(output, treatment, levels, departure, bool(departure and self.resizer.identity))

    def _attempt(self, exact: ExactResults) -> Resized | Finding | Unsupported:
        if self._has_hung:  # each further picture could cost the whole timeout
            return Unsupported("it was not called again after it hung")
        return self.resizer.resize_image(exact.image, exact.levels, exact.size)

    def _departure(self, picture: str, resized: Resized) -> Departure | None:
        sample, profile, backend = resized.sample, resized.profile, self.resizer.prober.backend
        finding = departure_from(profile.spec, profile.arithmetic[sample.case.result_dtype], Seen.of(sample))
        if not finding:
            return None
        entries = [entry for path in backend.known_failures for entry in _read_entries(path)]
        known = KnownFailures(entries, backend.name, profile.name, self.resizer.prober.load().version)
        names = known.names_for(FailedCall(profile, sample.case, finding, sample.source, sample.output))
        return Departure(picture, finding, next((each.reason for each in entries if each.name in names), ""))

    def record(self) -> Output:
        resizer, departures = self.resizer, _departures(self._entries)
        return Output(
            self.name,
            resizer.spec,
            pictures=len(self._entries),
            error=max((each.error for each in self._entries), default=0.0),
            thumbnail=self._thumbnail,
            call=resizer.profile.call,
            backend=resizer.prober.backend.name,
            must_answer=self._must_answer,
            spec_is_fitted=bool(resizer.identity and resizer.spec),
            unprobed=resizer.unprobed,
            treatments=tuple(dict.fromkeys(each.treatment for each in self._entries)),
            skipped=tuple(self._skipped),
            # A known defect on one picture must not hide a new one on another.
            departure=min(departures, key=lambda each: bool(each.known), default=None),
        )

    def counts(self) -> Counts:
        """Count the verdicts under the side's own Spec. Without one, a result cannot be judged."""
        departures = _departures(self._entries)
        judged = len(self._entries) if self.resizer.spec else 0
        known = sum(1 for each in departures if each.known)
        failed_calls = sum(1 for each in self._skipped if each.finding)
        return Counts(
            passed=judged - len(departures),
            failed=len(departures) - known + failed_calls,
            known=known,
            unsupported=len(self._entries) - judged + len(self._skipped) - failed_calls,
        )


def _departures(entries: Sequence[_Entry]) -> list[Departure]:
    return [each.departure for each in entries if each.departure]


def _thumbnail(output: Array, levels: Levels) -> bytes:
    """Encode the middle of a result as a PNG, pixel for pixel."""
    top, left = (max(length - THUMBNAIL_SIDE, 0) // 2 for length in output.shape[:2])
    channels = 3 if output.shape[2] >= 3 else 1
    crop = output[top : top + THUMBNAIL_SIDE, left : left + THUMBNAIL_SIDE, :channels].astype(np.float64)
    with np.errstate(over="ignore"):
        shades = np.nan_to_num((crop - levels.black) * (FULL_SCALE / levels.span))
    return bytes(imagecodecs.png_encode(np.rint(shades).clip(0, FULL_SCALE).astype(np.uint8, order="C")))
