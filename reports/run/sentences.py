"""The sentence for each statement that a diagnosis can make."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from ...backends.crashes.crash import Crash
from ...conformance.cases.case import AXIS_WORDS, Case, size_text
from ...explain.identify.tone import Tone
from ...explain.probe.statements import Statement
from ...reference import Spec
from .. import spec_text
from ..tone_text import tone_text
from . import conditions, crash_text, examples, measurements

_BETWEEN = "The image between the two passes"
_RIGHT = "It is a right resize, but not within the {policy} policy"

# Each of these is filled in with the statement's facts.
TEMPLATES = {
    # How a call goes wrong.
    "crash": "It crashes. Its buffers lie against unreadable pages, so reaching outside one is a crash too.",
    "exit": "It ends the process.",
    "abort": "It aborts, as after a failed assertion, a panic, an uncaught C++ exception or a corrupt heap.",
    "exception": "It raises {exception}.",
    "error-status": "It reports an error.",
    "memory": "It runs out of memory.",
    "leak": "It holds on to memory from earlier calls, until it runs out.",
    "not-implemented": "It raises NotImplementedError on calls that it says it supports.",
    "input-changed": "It changes its input.",
    "unrepeatable": "It is not repeatable.",
    "output-reused": "It returns one buffer from several calls, so a later call overwrites a result.",
    "stale": "It keeps a result by its input's address, and gives it again when the values there are new.",
    "race": "Calls from several threads at once disturb each other.",
    "unwritten": "It leaves part of its output unwritten, or reads it before writing it.",
    "uninitialised": (
        "It reads heap memory that it has not written, or has freed: "
        "its result changes with the byte that malloc is told to fill such memory with."
    ),
    "overrun": "It writes outside its output.",
    "non-finite": "A NaN or infinity in the input does not reach the outputs that it should, and only those.",
    "not-refused": "It accepts a call that it should refuse.",
    "shape": "It returns the wrong shape.",
    "dtype": "It returns the wrong dtype.",
    "not-repeated": (
        "It failed in the run, but not in a new process, alone or after one of the calls that came before it."
    ),
    "by-luck": "It is not repeatable: the same calls, each time in a new process, give other results.",
    "alignment": "The result depends on the input's address: it is wrong when the input is aligned.",
    "varies": "The result varies: it is right on one call, and wrong when that call is repeated.",
    # Measurements.
    "value": "Values are out of bounds.",
    "constant": "Every wrong value is {value:.7g}.",
    "constant-error": "Every wrong value is off by the same amount, {error:+.4g}.",
    "fit-in-type": "Its outputs all fit in {dtype}, which is too narrow for the right ones.",
    "only-ties": "It is wrong only at ties, where a pixel lies exactly between two outputs, or the reverse.",
    # A fixed policy, or a peer.
    "beyond-policy": _RIGHT + ": values differ by up to {error:,.6g}.",
    "beyond-peer": _RIGHT
    + " of {peer}: {dtype} values differ by up to {error:,.6g}, by rounding or pass order.",
    "other-tie": "It is a right resize, but breaks ties otherwise than {peer}. Away from ties, they agree.",
    "peer-is-wrong": (
        "For {dtype} it is a right resize, and {peer} is not, or means another: "
        "values differ by {error:,.6g}."
    ),
    # Models of arithmetic.
    "rounds-down": "It rounds its results down, and not to nearest.",
    "rounds-up": "It rounds its results up, and not to nearest.",
    "truncates": "It rounds its results toward zero, and not to nearest.",
    "rounds-negatives-up": "It adds a half and then rounds toward zero, which is wrong for negative results.",
    "intermediate-rounds-down": _BETWEEN + " is rounded down, and not to nearest.",
    "both-round-down": "Each pass rounds down, and not to nearest.",
    "offset": "Its results are off by {offset:+.2g} before they are rounded.",
    "gain": "Its results are {gain:.9g} times the right ones.",
    "unnormalised": "The weights of each pass sum to {total:.9g}, and not to 1.",
    "results-wrap": "Results beyond the type's range wrap around, and are not saturated.",
    "intermediate-wraps": _BETWEEN + " wraps around where it leaves the type's range, and is not saturated.",
    "both-wrap": "After each pass, values beyond the type's range wrap around, and are not saturated.",
    "clamps-one-end": _BETWEEN + " is saturated only at the {end} of the type's range.",
    "saturates-low": "Results below {limit:.9g} are raised to that.",
    "saturates-high": "Results above {limit:.9g} are cut down to that.",
    "clips-to-input": "Results are clipped to the range of the input's own values.",
    "other-signedness": "It takes its values as {taken_as}.",
    "coarse-intermediate": _BETWEEN + " is {rounding} to a multiple of {step}.",
    "coarse-results": "Its results are {rounding} to a multiple of {step}.",
    "narrow-input": "The input is rounded to {bits} bits of mantissa, as in {dtype}, before it is filtered.",
    "narrow-results": "Its results are rounded to {bits} bits of mantissa, as in {dtype}.",
    "narrow-values": "Its input and results are rounded to {bits} bits of mantissa, as in {dtype}.",
    "narrow-intermediate": _BETWEEN + " has only the precision of {dtype}.",
    "narrow-share": "Each block's sum is multiplied by 1/count in float16, which is too coarse.",
    "float-weights": "Its weights are rounded to {dtype}, which is too coarse.",
    "fixed-point-weights": "Its weights are {rounding} to {bits} fractional bits, which is too coarse.",
    "coarse-position": "Its coordinates are {rounding} to {bits} fractional bits, which is too coarse.",
    "coarse-step": "Its step is {rounding} to {bits} fractional bits, so its coordinates drift.",
    "float32-positions": "Its coordinates are computed in float32, which is too coarse.",
    # Gradients and grids.
    "gradient-ties": "At a tie it does not use the pixel that its own forward pass used.",
    "gradient-zero": "It is all zeros.",
    "gradient-borders": "Only the outermost pixels are wrong.",
    "lost-terms": "Terms are lost: as little as {share:.0%} of the sum arrives.",
    "extra-terms": "Too much arrives: up to {share:.3g} times the sum.",
    "grid-alignment": "It computes the grid for align_corners={align_corners}.",
    "grid-output-order": "It lists each point's coordinates in the opposite order. x should come first.",
    "grid-input-order": "It multiplies theta by the axes in the opposite order. x should come first.",
    "grid-order": "It takes the axes in the opposite order, in theta and in the result. x should come first.",
    # Remarks.
    "stragglers": "That does not reproduce a few other failures, whose errors are as small.",
    "diagnosis-failed": "No more is said, because of a bug in the diagnosis: {error}",
    "shared-defect": '{like} has a known defect on the same cases, "{name}": {reason}',
    "runs-alone": "In a new process, {id} runs. After the others, {message}.",
}


def sentence(statement: Statement) -> str:
    if statement.topic in TEMPLATES:
        return TEMPLATES[statement.topic].format(**statement.facts)
    return COMPOSED[statement.topic](**statement.facts)


def without_counts(statement: Statement) -> str:
    """Word a statement so that it stays true when the same cause in other shards is joined to it."""
    if statement.topic in ("condition", "in-common", "reproduced"):
        return COMPOSED[statement.topic](**statement.facts, shows_count=False)
    return sentence(statement)


def _other_spec(found: Spec, declared: Spec, like: str | None) -> str:
    return spec_text.contrast(found, declared, like or "its declaration")


def _tone(tone: Tone, spec: Statement | None) -> str:
    return " ".join([*([sentence(spec)] if spec else []), tone_text(tone)])


def _on_axes(model: Statement, axes: str, in_region: bool) -> str:
    text = sentence(model)
    where = {"": "", "grows": "Along an axis that grows", "shrinks": "Along an axis that shrinks"}.get(axes)
    where = "There" if in_region else f"Along the {AXIS_WORDS[axes]} only" if where is None else where
    return f"{where}, {text[0].lower()}{text[1:]}" if where else text


def _reproduced(
    model: Statement, changes: int, passed: int, tried: int, count: int, shows_count: bool = True
) -> str:
    """Say what came of checking failures under a model. `changes` is 0 unless it is just another Spec."""
    every = f"all {tried:,}" if shows_count else "all"
    if not changes or not passed:
        outputs = f"{every} wrong outputs that were checked" if tried > 1 else "the output that was checked"
        return f"{sentence(model)} Giving the reference this fault reproduces {outputs}."
    outcome = f"{every} pass" if tried == count else f"{every} failing cases that were checked pass"
    if tried == 1:
        outcome = "it passes" if count == 1 else "the case that was checked passes"
    if passed < tried:
        outcome += ", or keep only a small part of their error"
    return f"{sentence(model)} With {'those changes' if changes > 1 else 'that one change'}, {outcome}."


def _in_other_cases(symptom: Statement) -> str:
    text = sentence(symptom)
    return f"In other cases, {text[0].lower()}{text[1:]}"


def _hang(place: Crash | None) -> str:
    return f"It hangs{crash_text.place_of_hang(place) if place else ''}. If it is only slow, raise --timeout."


def _rivals(rivals: Sequence[Statement]) -> str:
    return f"It is a tie, since these outputs fit this as well: {' Or this: '.join(map(sentence, rivals))}"


def _history(before: Case, shared: Sequence[str], different: Sequence[str]) -> str:
    names = {
        "source": "input size",
        "size": "output size",
        "channels": "channel count",
        "batch": "batch size",
    }
    same, other = (" and ".join(names.get(field, field) for field in each) for each in (shared, different))
    likeness = [f"the same {same}"] * bool(same) + [f"another {other}" if other else "other values"]
    return (
        "The result depends on earlier calls. In a new process the case passes alone, but fails after "
        f"a call from {size_text(before.source)} to {size_text(before.size)}, "
        f"which has {' and '.join(likeness)}."
    )


def _native_crash(crashes: Sequence[Crash], is_abort: bool) -> str:
    first, *others = map(crash_text.sentence, crashes)
    rest = [f"In other cases, i{each[1:]}" for each in others if each]
    return " ".join([TEMPLATES["abort"] if is_abort else "It crashes.", first, *rest]).strip()


def _forms(forms: Sequence[str]) -> str:
    return f"The calls are: {', '.join(forms)}."


def _narrower_support(key: str, value: Any) -> str:
    advice = f"If that is meant, add to its supports table: {key} = {json.dumps(value)}"
    if key == "contiguous":
        return f"{advice} (or pass --contiguous)"
    if key == "channels":
        return f"{advice} (or pass --channels {','.join(map(str, value))})"
    return advice


# Each of these takes the statement's facts as keywords.
COMPOSED: dict[str, Callable[..., str]] = {
    **measurements.SENTENCES,
    "condition": conditions.only_when,
    "in-common": conditions.in_common,
    "other-spec": _other_spec,
    "tone": _tone,
    "on-axes": _on_axes,
    "reproduced": _reproduced,
    "rivals": _rivals,
    "history": _history,
    "native-crash": _native_crash,
    "hang": _hang,
    "in-other-cases": _in_other_cases,
    "forms": _forms,
    "narrower-support": _narrower_support,
    "smallest-resize": examples.smallest_resize,
    "smallest-call": examples.smallest_call,
}
