"""One side of a diff: resizing each picture, and judging the result by the side's own Spec."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import imagecodecs
import numpy as np
from msgspec.structs import replace

from ....conformance.cases.images import InputImage
from ....conformance.judge.finding import Finding
from ....conformance.judge.sample import Array
from ....conformance.known.entries import KnownFailures, read_entries
from ....conformance.known.evidence import FailedCall
from ....conformance.results.records import Counts
from ....conformance.run.verdicts import Unsupported
from ....reference import Spec, oracle
from ...diagnose.direct import explain_sample
from ...identify.checking.judging import departure as departure_from
from ...identify.subject import Seen, stored
from ...identify.tone import Tone
from ...probe.statements import Statement
from ..gaps import measure
from ..levels import has_fixed_levels, largest_ordinary, levels_of
from ..records import Departure, Levels, Output, Skip, Treatment
from ..resizers import ImageResizer, Resized
from .gallery import as_bytes

# Exact results closer than this share of the picture's values are the same result.
SAME = 1e-5
THUMBNAIL_SIDE = 112
_read_entries = cache(read_entries)
_Meaning = tuple[Spec | None, Tone | None, str]


def _meaning(treatment: Treatment) -> _Meaning:
    return treatment.spec, treatment.tone, treatment.returned_dtype


class ExactResults:
    """One picture's exact results. Many sides share a Spec, so each is computed once."""

    def __init__(self, image: InputImage, size: tuple[int, int]) -> None:
        self.image, self.size, self.levels = image, size, levels_of(image.pixels)
        is_fixed = has_fixed_levels(image.pixels.dtype)
        self._tolerance = SAME * (self.levels.span if is_fixed else largest_ordinary(image.pixels))
        self._results: dict[_Meaning, Array] = {}
        self._gaps: dict[tuple[_Meaning, _Meaning], float] = {}

    def result(self, treatment: Treatment) -> Array:
        """Return the exact result, clamped if the side returns integers."""
        spec, tone, dtype = key = _meaning(treatment)
        if key not in self._results:
            assert spec
            pixels, white = self.image.pixels, spec.full_scale(treatment.given_dtype)
            exact = oracle(
                tone.prepared(pixels, white) if tone else pixels, self.size, spec=spec, layout="HWC"
            )
            exact = tone.applied(exact, white) if tone else exact
            if np.dtype(dtype).kind != "f":
                low, high = spec.value_range(dtype)
                exact = exact.clip(float(low), float(high))
            self._results[key] = exact
        return self._results[key]

    def gap(self, a: Treatment, b: Treatment) -> float:
        """Return the largest difference between two sides' exact results, or 0 if those are the same."""
        key = _meaning(a), _meaning(b)
        if key not in self._gaps:
            ours, theirs = self.result(a), self.result(b)
            with np.errstate(all="ignore"):
                are_same = ours is theirs or np.allclose(ours, theirs, SAME, self._tolerance, equal_nan=True)
            self._gaps[key] = 0.0 if are_same else measure(ours, theirs, self.levels.span).largest
        return self._gaps[key]


class Result(NamedTuple):
    """What a side made of one picture."""

    seen: Seen
    treatment: Treatment
    levels: Levels
    departure: Departure | None
    # True if it departs from a Spec that only probing gave it, which then explains nothing.
    refutes_spec: bool

    @property
    def output(self) -> Array:
        return self.seen.output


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
        self._statements: list[Statement] | None = None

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
        output, treatment = resized.sample.output, self._with_tone(resized)
        error, departure = 0.0, None
        if treatment.spec:
            span = (treatment.levels or exact.levels).span if treatment.tone else exact.levels.span
            error = measure(output, exact.result(treatment), span).largest
            departure = self._departure(name, resized, treatment.tone)
        self._diagnose(resized, departure)
        levels = treatment.levels or exact.levels
        self._entries.append(_Entry(treatment, error, departure))
        self._thumbnail = self._thumbnail or _thumbnail(output, levels)
        refutes_spec = bool(departure and self.resizer.identity)
        return Result(Seen.of(resized.sample), treatment, levels, departure, refutes_spec)

    def _with_tone(self, resized: Resized) -> Treatment:
        """Add the tone that probing found, if this picture was passed as the probes were."""
        identity, treatment = self.resizer.identity, resized.treatment
        if not (identity and identity.tone and treatment.returned_dtype in identity.arithmetic):
            return treatment
        channels = 1 if treatment.by_channel else resized.sample.case.channels
        return replace(treatment, tone=identity.tone) if identity.tone.suits(channels) else treatment

    def _diagnose(self, resized: Resized, departure: Departure | None) -> None:
        """Explain the first result that departs from the side's Spec, or from the one that is nearest."""
        identity = self.resizer.identity
        is_unexplained = (departure and not departure.known) or (identity and identity.nearest)
        if (
            is_unexplained
            and self._must_answer
            and self._statements is None
            and not (identity and identity.tone)
        ):
            self._statements = explain_sample(resized.profile, resized.sample)

    def _attempt(self, exact: ExactResults) -> Resized | Finding | Unsupported:
        if self._has_hung:  # each further picture could cost the whole timeout
            return Unsupported("it was not called again after it hung")
        return self.resizer.resize_image(exact.image, exact.levels, exact.size)

    def _departure(self, picture: str, resized: Resized, tone: Tone | None) -> Departure | None:
        sample, profile, backend = resized.sample, resized.profile, self.resizer.prober.backend
        seen = Seen.of(sample)
        if tone:
            white = profile.spec.full_scale(sample.case.dtype)
            source = stored(tone.prepared(seen.source, white), sample.case.dtype)
            seen = seen._replace(
                source=source, output=stored(tone.undone(seen.output, white), sample.case.result_dtype)
            )
        finding = departure_from(profile.spec, profile.arithmetic[sample.case.result_dtype], seen)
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
            is_random=bool(resizer.identity and resizer.identity.verdict == "random"),
            nearest=resizer.identity.nearest if resizer.identity else None,
            statements=tuple(self._statements or ()),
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
    crop = output[top : top + THUMBNAIL_SIDE, left : left + THUMBNAIL_SIDE]
    return bytes(imagecodecs.png_encode(as_bytes(crop, levels)))
