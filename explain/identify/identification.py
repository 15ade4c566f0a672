"""Identifying a black box: measure it, name a Spec, and have the judge confirm that."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from ...conformance.cases.case import Case
from ...conformance.judge.sample import Array
from ...reference import InputError, Spec
from ..probe.budget import Budget
from ..probe.prober import Prober
from .checking.confirmation import Confirmation, unconfirmed
from .checking.rivals import settled
from .identity import Identity
from .lines import Function
from .meaning import Meaning
from .measurements import Measurements, kernel_points, measure, randomness
from .naming.fitting import Fit
from .naming.search import Search
from .probing import subject_of
from .saved import identify_saved
from .subject import Resize, Seen, Subject, View
from .survey import ROOMY, Survey
from .tone import ToneFindings, measure_tone

# Most functions need a third of these, and one with a single channel half.
CALLS = 1500
# A gain or offset that moves values by less than this share of the range may be no more than truncation.
SLIGHT_TONE = 0.013
MOST_RECONSIDERED = 5


def identify(prober: Prober) -> Identity:
    """Identify a backend's profile, for as long as the prober's budget lasts."""
    subject, views = subject_of(prober)
    if not views:
        return _identify(prober.profile.name, subject)
    return replace(_identify_at(prober.profile.name, subject, views), has_fixed_sizes=True)


def identify_function(
    name: str, resize: Resize, dtype: str = "uint8", channels: int = 3, rank: int = 2, calls: int = CALLS
) -> Identity:
    """Identify a function that can be asked for any size, in at most so many calls."""

    def whole(image: Array, size: tuple[int, ...]) -> Array | None:
        output = resize(image, size)
        return output if output is not None and output.shape == (*size, image.shape[-1]) else None

    return _identify(name, _subject(whole, dtype, channels, rank, calls))


def identify_views(
    name: str,
    function: Function,
    views: Sequence[View],
    dtype: str = "uint8",
    channels: int = 3,
    calls: int = CALLS,
) -> Identity:
    """Identify a function that chooses its own size, and may return only a part of the result."""
    subject = _subject(lambda image, _: function(image), dtype, channels, len(views[0].size), calls)
    return _identify_at(name, subject, views)


@np.errstate(all="ignore")
def _identify_at(name: str, subject: Subject, views: Sequence[View]) -> Identity:
    """These calls may be large, so it is measured only if no common Spec fits the first of them."""
    survey = Survey(subject, views)
    if observations := [each.observation for each in survey.ladder]:
        search = Search(observations, Spec())
        common = search.climb(search.fit.leaders(search.grid(), 1)[0], refines=False)
        if search.fit.explains(common):
            identity = Confirmation(name, survey, observations).identity(common)
            if identity.spec:
                return identity
    return _identify(name, subject, views)


@np.errstate(all="ignore")
def identify_seen(name: str, seen: Sequence[Seen], hints: Sequence[Spec] = ()) -> Identity:
    """Identify a resize from calls that have been made. The search starts from the `hints` too."""
    return identify_saved(name, seen, hints) if seen else Identity(name=name, verdict="unknown")


def identify_pair(name: str, source: Array, output: Array) -> Identity:
    """Identify the resize that made one picture of another. Both are (height, width, channels)."""
    if source.shape[2] != output.shape[2] or source.dtype != output.dtype:
        found = " and ".join(f"{each.shape[2]} channels of {each.dtype}" for each in (source, output))
        raise InputError(f"the input and the output must be stored alike, but they have {found}.")
    return identify_seen(name, [Seen(View(source.shape[:2], output.shape[:2]), source, output)])


def _subject(resize: Resize, dtype: str, channels: int, rank: int, calls: int) -> Subject:
    budget = Budget(calls)

    def limited(image: Array, size: tuple[int, ...]) -> Array | None:
        if not budget.has_calls:
            return None
        budget.spend()
        return resize(image, size)

    return Subject(limited, Case("probe", dtype, "DHWC"[3 - rank :], (), (), channels=channels))


@np.errstate(all="ignore")
def _identify(name: str, subject: Subject, views: Sequence[View] = ()) -> Identity:
    roomy = [view for each in ROOMY for view in subject.views(each)] if not views else list(views)
    roomy = [view for view in sorted(roomy, key=_cramping)[:4] if subject.calm_noise(view)][:2]
    if roomy and (spread := randomness(subject, roomy[0])):
        return Identity(name=name, verdict="random", measurements=Measurements(randomness=spread))
    undone, values = measure_tone(subject, roomy) if roomy else (subject, ToneFindings())
    if (tone := values.tone) and tone.gain and not tone.order:
        moves = np.abs(np.outer([0, subject.white], np.subtract(tone.gain, 1)) + tone.offset)
        if moves.max() <= SLIGHT_TONE * subject.white:
            identity = _surveyed(name, Survey(subject, views), replace(values, tone=None))
            if identity.spec:
                return identity
    return _surveyed(name, Survey(undone, views), values)


def _cramping(view: View) -> tuple[bool, int]:
    """Rank the views in which a border is far from the middle first, and the smaller among those."""
    return min(view.source) < 24, int(np.prod(view.source))


def _surveyed(name: str, survey: Survey, values: ToneFindings) -> Identity:
    if not survey.ladder:
        return Identity(name=name, verdict="unknown", measurements=Measurements(values))
    meaning = Meaning(survey)
    spec = meaning.spec()
    if meaning.is_near(spec) or meaning.is_close(spec):
        identity, failed = _checked(name, survey, meaning, spec)
    else:
        identity, failed = unconfirmed(name, spec, [each.observation for each in survey.ladder]), []
    if (
        failed
        and meaning.is_close(spec)
        and (better := meaning.reconsidered(spec, failed[:MOST_RECONSIDERED])) != spec
    ):
        again, still_failed = _checked(name, survey, meaning, better)
        identity = again if len(still_failed) < len(failed) and again.spec else identity
    if identity.spec:
        measurements = Measurements(ToneFindings(past_depth=values.past_depth)) if values.past_depth else None
    else:
        measurements = measure(survey, values)
    return replace(identity, tone=values.tone, kernel=kernel_points(survey), measurements=measurements)


def _checked(name: str, survey: Survey, meaning: Meaning, spec: Spec) -> tuple[Identity, list[View]]:
    """Confirm the Spec, or a rival that proves better. Also return the sizes at which that failed."""
    observations = [each.observation for each in meaning.evidence]
    spec = settled(spec, observations, survey) if Fit(observations).share_explained(spec) > 0.5 else spec
    confirmation = Confirmation(name, survey, observations)
    return confirmation.identity(spec), confirmation.failed
