"""The sentence for each statement that a diagnosis can make."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from ...conformance.cases.case import AXIS_WORDS
from ...explain.probe.failure_conditions import Clause
from ...explain.probe.statements import Statement
from ...reference import Spec
from .. import spec_text
from ..wording import plural
from . import conditions, examples

_ROUND = "the mean error is {mean:+.2f} {units}. Round to nearest."
_WHERE = "The wrong values all lie"
_RIGHT = "It is a right resize, but not within the {policy} policy"

# Each of these is filled in with the statement's facts.
TEMPLATES = {
    # How a call goes wrong.
    "crash": "It crashes. Its buffers lie against unreadable pages, so reaching outside one is a crash too.",
    "exit": "It ends the process.",
    "abort": "It aborts, as after a failed assertion, a panic, an uncaught C++ exception or a corrupt heap.",
    "exception": "It raises {exception}.",
    "error-status": "It reports an error.",
    "hang": "It hangs. If it is only slow, raise --timeout.",
    "memory": "It runs out of memory.",
    "leak": "It holds on to memory from earlier calls, until it runs out.",
    "not-implemented": "It raises NotImplementedError on calls that it says it supports.",
    "input-changed": "It changes its input.",
    "unrepeatable": "It is not repeatable.",
    "output-reused": "It returns one buffer from several calls, so a later call overwrites a result.",
    "stale": "It keeps a result by its input's address, and gives it again when the values there are new.",
    "race": "Calls from several threads at once disturb each other.",
    "unwritten": "It leaves part of its output unwritten, or reads it before writing it.",
    "overrun": "It writes outside its output.",
    "non-finite": "A NaN or infinity in the input does not reach the outputs that it should, and only those.",
    "not-refused": "It accepts a call that it should refuse.",
    "shape": "It returns the wrong shape.",
    "dtype": "It returns the wrong dtype.",
    "history": "The result depends on the calls before it: something is kept from one call to the next.",
    "alignment": "The result depends on the input's address: it is wrong when the input is aligned.",
    "varies": "The result varies: it is right on one call, and wrong when that call is repeated.",
    # Values, where no cause was found.
    "value": "Values are out of bounds.",
    "unexplained": "Values are out of bounds, and no change of Spec explains them.",
    "unfinished": "Values are out of bounds, and time ran out before a cause was found. Try --case {family}.",
    # A fixed policy, or a peer.
    "beyond-policy": _RIGHT + ": values differ by up to {error:,.6g}.",
    "beyond-peer": _RIGHT
    + " of {peer}: {dtype} values differ by up to {error:,.6g}, by rounding or pass order.",
    "differs-from-peer": "Its values differ from those of {peer}, by up to {error:,.6g}.",
    "peer-is-wrong": (
        "For {dtype} it is a right resize, and {peer} is not, or means another: "
        "values differ by {error:,.6g}."
    ),
    # Arithmetic.
    "rounds-down": "It rounds down: " + _ROUND,
    "rounds-toward-zero": "It rounds toward zero: " + _ROUND,
    "rounds-up": "It rounds up: " + _ROUND,
    "rounds-negatives-up": "It rounds negative values up: " + _ROUND,
    "truncates": "It rounds toward zero. Round to nearest.",
    "results-wrap": "Results beyond the type's range wrap around. Saturate them.",
    "intermediate-overflows": (
        "An intermediate value overflows: the same images pass with a sixteenth of the contrast."
    ),
    "narrow-type": "Values pass through {dtype}, which is too narrow for them.",
    "narrow-input": "The input is rounded to {bits} bits of mantissa before it is filtered.",
    "narrow-sums": "Its sums keep only about {bits:.0f} bits.",
    "narrow-intermediate": "A sum or an intermediate image keeps only about {bits:.0f} bits.",
    "narrow-share": "Each block's sum is multiplied by 1/count in float16, which is too coarse.",
    "float-weights": "Its weights are rounded to {dtype}, which is too coarse.",
    "fixed-point-weights": "Its weights are rounded to {bits} fractional bits, which is too coarse.",
    "unnormalised": "Its weights do not sum to 1: the sum is off by up to {excess:+.2g}.",
    "picks-drift": "It picks pixels near the right ones: its coordinates drift along the axis.",
    "coordinates-off": "Its coordinates are off by up to about {pixels:.2g} pixel.",
    # Regions.
    "outer-line": _WHERE + " in the {end} {line}.",
    "outer-lines": _WHERE + " in the {end} {depth} {line}s.",
    "tile-start": _WHERE + " in {line} {index}, where a tile would start.",
    "one-plane": _WHERE + " in {plane} {index}.",
    "last-plane": _WHERE + " in the last {plane}.",
    "later-planes": _WHERE + " in {plane} {index} and later ones.",
    # Gradients and grids.
    "gradient-ties": "At a tie it does not use the pixel that its own forward pass used.",
    "gradient-zero": "It is all zeros.",
    "gradient-borders": "Only the outermost pixels are wrong, as when taps beyond the edge are left out.",
    "lost-terms": "Terms are lost, as when they are assigned: as little as {share:.0%} of the sum arrives.",
    "extra-terms": "Terms are doubled, or not normalised: up to {share:.3g} times the sum arrives.",
    "grid-alignment": "It computes the grid for align_corners={align_corners}.",
    "grid-output-order": "It lists each point's coordinates in the opposite order. x is due first.",
    "grid-input-order": "It multiplies theta by the axes in the opposite order. x is due first.",
    "grid-order": "It takes the axes in the opposite order, in theta and in the result. x is due first.",
    # Remarks.
    "shared-defect": '{like} has a known defect on the same cases, "{name}": {reason}',
    "runs-alone": "In a new process, {id} runs. After the others, {message}.",
}


def sentence(statement: Statement) -> str:
    if statement.topic in TEMPLATES:
        return TEMPLATES[statement.topic].format(**statement.facts)
    return COMPOSED[statement.topic](**statement.facts)


def without_counts(statement: Statement) -> str:
    """Word a statement so that it stays true when the same cause in other shards is joined to it."""
    if statement.topic == "condition":
        return f"Only when {conditions.words(statement.facts['clauses'])}."
    if statement.topic == "retried":
        return _retried(**statement.facts, shows_count=False)
    return sentence(statement)


def _condition(clauses: Sequence[Clause], failing: int, passing: int) -> str:
    share = f"{failing:,} of {failing + passing:,} such cases" if passing else "all such cases fail"
    return f"Only when {conditions.words(clauses)} ({share})."


def _other_spec(found: Spec, declared: Spec, like: str | None, is_conditional: bool = False) -> str:
    contrast = spec_text.contrast(found, declared, like or "its declaration")
    return f"There, {contrast[:1].lower()}{contrast[1:]}" if is_conditional else contrast


def _retried(
    hypothesis: Statement, changes: int, passed: int, tried: int, count: int, shows_count: bool = True
) -> str:
    """Say how many of `count` failures were tried again under a hypothesis, and how many then passed."""
    if passed < tried:
        return f"{sentence(hypothesis)} That explains {passed} of {tried} that were tried again."
    number = f" {passed:,}" if shows_count else ""
    which = " that were tried again" if passed < count else ""
    outcome = f"all{number}{which} pass" if count > 1 else "it passes"
    return f"{sentence(hypothesis)} With {'those changes' if changes > 1 else 'that one change'}, {outcome}."


def _dropped_taps(axis: str, source: int, size: int, output: int, pixel: int, weight: float) -> str:
    return (
        f"It leaves taps out: from {AXIS_WORDS[axis]} {source} to {size}, "
        f"output {output} takes nothing from pixel {pixel}, whose weight is {weight:.2g}."
    )


def _periodic_lines(line: str, spans: Sequence[tuple[int, int]], period: int) -> str:
    listed = ", ".join(f"{first} to {last}" if last > first else str(first) for first, last in spans)
    return f"{_WHERE} in {line}s {listed} of every {period}."


def _near_the_border(depth: int) -> str:
    return f"{_WHERE} within {plural(depth, 'pixel')} of the border."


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
    "condition": _condition,
    "other-spec": _other_spec,
    "retried": _retried,
    "dropped-taps": _dropped_taps,
    "periodic-lines": _periodic_lines,
    "near-the-border": _near_the_border,
    "forms": _forms,
    "narrower-support": _narrower_support,
    "smallest-resize": examples.smallest_resize,
    "smallest-call": examples.smallest_call,
}
