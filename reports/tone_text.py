"""Sentences on what a function does to values besides resizing them."""

from collections.abc import Sequence

from ..explain.identify.tone import Tone

_CURVES = {
    "srgb-to-linear": "decoded from sRGB to linear light",
    "linear-to-srgb": "encoded from linear light to sRGB",
}


def numbers(values: Sequence[float]) -> str:
    """Write one number if they are all the same, and else each."""
    words = [f"{each:.6g}" for each in values]
    return words[0] if len(set(words)) == 1 else f"({', '.join(words)})"


def tone_text(found: Tone) -> str:
    sentences = []
    if found.reverses:
        sentences.append("The channels are reversed.")
    elif found.order:
        sentences.append(f"The result's channels are the input's {numbers(found.order)}.")
    if found.gain:
        steps = [f"multiplied by {numbers(found.gain)}"] if set(found.gain) != {1} else []
        steps += [f"offset by {numbers(found.offset)}"] if any(found.offset) else []
        sentences.append(f"Values are {' and then '.join(steps)}.")
    if found.curve:
        curve = _CURVES.get(found.curve, f"raised to the power {found.exponent:.3g}")
        sentences.append(f"Values are {curve} {found.curve_comes} they are resized, and are left so.")
    return " ".join(sentences)
