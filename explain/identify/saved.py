"""Identifying a resize from calls that have been made, where no more can be."""

from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np
from msgspec.structs import replace

from ...reference import Spec
from .checking.confirmation import confirmed, unconfirmed
from .checking.integer_model import integer_model
from .checking.judging import filtered
from .checking.precision import Clues, judged
from .identity import Identity
from .naming.observations import observe
from .naming.positions import fixed_point
from .naming.search import Search
from .subject import Seen, stored
from .tone import Tone, straight_line

# Of a picture, so many outputs of each axis show its gain and its channels' order.
OUTPUTS_FOR_TONE = 128
_ROUGH = Spec(antialias=True)


def identify_saved(name: str, samples: Sequence[Seen], hints: Sequence[Spec] = ()) -> Identity:
    """Find a Spec under which all of them pass: as they are, or else with a gain or an order undone."""
    if len({each.source.shape[-1] for each in samples}) > 1:  # a tone is for one count of channels
        return _identified(name, samples, hints, 0.0)[0]
    tone = _tone(samples[0], _ROUGH)
    is_evident = bool(tone.order) or _strays(tone, samples[0]) > 0.1
    identity, best = (None, _ROUGH) if is_evident else _identified(name, samples, hints, 0.0)
    for _ in range(2):  # a better Spec gives a better gain
        tone = _tone(samples[0], best)
        if (identity and identity.spec) or not (tone.order or _strays(tone, samples[0]) > 0.008):
            break
        is_integer = samples[0].output.dtype.kind != "f"
        added = (1 / min(map(abs, tone.gain)) + 0.5 if is_integer else 1e-5) if tone.gain else 0.0
        undone = [
            each._replace(output=stored(tone.undone(each.output), each.output.dtype.name)) for each in samples
        ]
        toned, best = _identified(name, undone, hints, added)
        if toned.spec or (toned.nearest and not (identity and identity.nearest)):
            identity = replace(toned, tone=tone)
    return identity or _identified(name, samples, hints, 0.0)[0]


def _identified(
    name: str, samples: Sequence[Seen], hints: Sequence[Spec], added_error: float
) -> tuple[Identity, Spec]:
    observations = [observe(each, added_error) for each in samples]
    search = Search(observations, _depth(samples))
    best = search.best([*hints, *search.grid(), *_centre_crops(samples[0])])
    # Where ties went both ways, a blend of the two pixels may come closer than the true Spec does.
    copying = search.fit.leaders([each for each in search.grid() if each.traits.has_ties], 2)
    for spec in dict.fromkeys([best, *(each for each in copying if search.is_near(each))]):
        clues = Clues(integer_model(samples[:6], spec), fixed_point(spec, observations), (), added_error)
        if not (found := judged(spec, samples, clues)).failures:
            identity = confirmed(
                name,
                spec,
                samples[0].output.dtype.name,
                found.arithmetic,
                samples,
                observations,
                list(search.fit.scores),
            )
            return replace(identity, model=None if added_error else clues.model), spec
    return replace(unconfirmed(name, best, observations), checked=len(samples)), best


def _depth(samples: Sequence[Seen]) -> Spec:
    """Take results that stop at 2^n - 1, again and again, to have been clamped there."""
    output = samples[0].output
    if output.dtype.kind != "u":
        return Spec()
    top = max(int(values.max()) for each in samples for values in (each.source, each.output))
    is_clamped = top & (top + 1) == 0 and 255 < top < np.iinfo(output.dtype).max and (output == top).sum() > 3
    return Spec(bit_depth=top.bit_length() if is_clamped else 0)


def _centre_crops(seen: Seen) -> Iterator[Spec]:
    """Yield Specs that keep the picture's shape, by cutting both ends off its longer axis."""
    ratios = np.divide(seen.view.source, seen.view.size)
    margins = ((1 - ratios.min() / ratios) / 2).tolist()
    if max(margins) > 0.005:
        window = (*margins, *(1 - each for each in margins))
        for kernel in ("nearest", "linear", "cubic", "lanczos"):
            yield from (Spec(kernel=kernel, antialias=each, window=window) for each in (False, True))


def _tone(seen: Seen, spec: Spec) -> Tone:
    """Fit each channel of the output to one of the resized input's."""
    middle, channels = seen.middle(OUTPUTS_FOR_TONE), seen.source.shape[-1]
    exact = np.nan_to_num(filtered(spec, middle)).reshape(-1, channels)
    output = np.nan_to_num(middle.output.astype(np.float64)).reshape(-1, channels)
    if channels > 4 or len(exact) < 16 or not (np.ptp(exact, axis=0).all() and np.ptp(output, axis=0).all()):
        return Tone()
    misses = 1 - np.corrcoef(exact.T, output.T)[:channels, channels:] ** 2 + 1e-6
    costs = {order: np.log(misses[order, range(channels)]).mean() for order in permutations(range(channels))}
    plain, order = next(iter(costs)), min(costs, key=costs.__getitem__)
    order = order if costs[order] < costs[plain] - 0.3 else plain
    if costs[order] > np.log(0.2):
        return Tone()
    tone = Tone(order=() if order == plain else order)
    gain, offset, _ = zip(
        *(straight_line(exact[:, c], output[:, at]) for at, c in enumerate(order)), strict=True
    )
    scaled = replace(tone, gain=gain, offset=offset)
    return scaled if all(gain) and _strays(scaled, seen) > (0.1 if spec == _ROUGH else 0.008) else tone


def _strays(tone: Tone, seen: Seen) -> float:
    """Return the most that a gain and offset move a value of the source, as a share of the largest."""
    if not tone.gain:
        return 0.0
    ends = np.nan_to_num(np.array([[seen.source.min()], [seen.source.max()]], np.float64))
    return float(np.abs(ends * tone.gain + tone.offset - ends).max() / max(np.abs(ends).max(), 1e-30))
