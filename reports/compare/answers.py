"""What `identify` and `match` say on a terminal."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...explain import specs
from ...explain.compare.matching import Match
from ...explain.identify.identification import Identity
from ...reference import Spec
from ..wording import plural, printable

MOST_LISTED = 5
_VERDICTS = {
    "identified": "is",
    "ambiguous": "fits, among others,",
    "partly": "is mostly",
}


def identity_text(identity: Identity) -> str:
    return printable("\n".join(_identity_lines(identity)))


def _identity_lines(identity: Identity) -> Iterator[str]:
    if spec := identity.spec:
        yield f"{identity.name} {_VERDICTS[identity.verdict]} {specs.summary(spec)}"
        yield f"  Profiles:    {', '.join(identity.profiles) or 'none of the built-in ones'}"
        for dtype, arithmetic in identity.arithmetic.items():
            floats = f"{arithmetic.coordinates} coordinates and {arithmetic.weights} weights explain it."
            coarse = f" Positions have {arithmetic.position_bits} fractional bits." * bool(
                arithmetic.position_bits
            )
            words = identity.model or ("values are copied." if spec.kernel == "nearest" else floats)
            yield f"  Arithmetic:  {dtype}: {words}{coarse}"
        yield f"  Checked:     {identity.exceptions or 'it passes ' + plural(identity.checked, 'case') + '.'}"
        if identity.equivalent:
            yield f"  The same as: {_differences(spec, identity.equivalent)}"
        if identity.alternatives:
            yield f"  The evidence cannot tell it from: {_differences(spec, identity.alternatives)}"
    elif identity.nearest:
        yield f"No Spec fits {identity.name}."
        yield f"  Nearest: {specs.summary(identity.nearest)}"
        yield f"  It is off by {identity.residual:.2%} of the range (RMS), which rounding does not explain."
        if identity.exceptions:
            yield f"  {identity.exceptions}"
        for direction, spec in identity.nearest_by_direction.items():
            yield f"  When {direction}, it is close to {specs.summary(spec)}"
    if identity.kernel:
        yield from ["", "Measured kernel, against distance in source pixels:", *_plot(identity.kernel)]


def _differences(spec: Spec, others: Sequence[Spec]) -> str:
    listed = [
        ", ".join(f"{k}={specs.literal(v)}" for k, v in specs.changes(spec, other).items())
        for other in others
    ]
    return "; ".join(listed[:MOST_LISTED]) + f"; and {len(listed) - MOST_LISTED} more" * (
        len(listed) > MOST_LISTED
    )


def _plot(points: Sequence[tuple[float, float]], columns: int = 61, per_unit: int = 8) -> Iterator[str]:
    distances, weights = np.nan_to_num(np.array(points)).T
    rows = np.rint(np.interp(np.linspace(-5, 5, columns), distances, weights).clip(-1, 2) * per_unit)
    for row in range(int(max(rows.max(), per_unit)), int(min(rows.min(), 0)) - 1, -1):
        label = f"{row / per_unit:5.1f}" if row % (per_unit // 2) == 0 else " " * 5
        yield (
            f"{label} |" + "".join("*" if each == row else "-" if not row else " " for each in rows)
        ).rstrip()
    yield "  " + "".join(f"{distance:6d}" for distance in range(-5, 6))


def matches_text(name: str, spec: Spec, matches: Sequence[Match]) -> str:
    lines = [f"{name} is {specs.summary(spec)}"]
    for match in matches:
        if not match.call:
            nearest = " ".join(filter(None, ["The nearest", match.condition]))
            lines += ["", f"{match.library}: none. {nearest} is {match.profile}.", f"  {match.obstacle}"]
            continue
        lines += ["", f"{match.profile}: {match.condition or 'the same at every size'}", f"  {match.call}"]
        lines += [f"  Otherwise: {match.obstacle}"] * bool(match.obstacle)
        if match.largest_difference is not None:
            lines.append(
                f"  Largest difference measured: {match.largest_difference:.3g} of 255, in {match.dtype}."
            )
        else:
            reason = "they share no dtype" if match.installed else "a library is not installed"
            lines.append(f"  Not measured: {reason}.")
    return printable("\n".join(lines))
