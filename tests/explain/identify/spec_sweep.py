"""Random Specs of the whole vocabulary, and how often `identify` finds them.

python tests/explain/identify/spec_sweep.py FIRST_SEED COUNT [DTYPE]
"""

import sys
import time
from collections import Counter

import numpy as np
from resizecheck import InputError, Spec, oracle
from resizecheck.explain.identify.identification import identify_function
from resizecheck.explain.specs import summary

KERNELS = (
    *(
        "nearest",
        "linear",
        "linear",
        "cubic",
        "cubic",
        "lanczos",
        "hamming",
        "mitchell",
        "area",
        "box",
        "pool",
    ),
    *("gaussian", "bc", "bc", "spline16", "spline36", "spline64", "bspline", "mks2013"),
)
EDGES = ("clamp", "renormalize", "mirror", "symmetric", "wrap", "zero", "symmetric_once")
ROUNDINGS = ("floor", "ceil", "round_prefer_ceil", "round_prefer_floor", "round_even")
# Lengths that `identify` does not use, without ties, in both directions and mixed.
SIZES = [
    ((53, 71), (19, 23)),
    ((37, 44), (27, 31)),
    ((16, 23), (45, 67)),
    ((40, 26), (49, 33)),
    ((70, 12), (23, 49)),
    ((17, 94), (43, 21)),
    ((122, 134), (17, 15)),
    ((8, 10), (53, 67)),
    ((52, 58), (23, 27)),
    ((4, 2), (3, 9)),
]


class Draw:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def pick(self, *values):
        return values[self.random.integers(len(values))]

    def between(self, low, high):
        return round(float(self.random.uniform(low, high)), self.pick(1, 2, 3))

    def kernel(self):
        kernel = self.pick(*KERNELS)
        parameters = {
            "nearest": {"nearest_rounding": self.pick(*ROUNDINGS)},
            "cubic": {"cubic_a": self.pick(-0.5, -0.75, self.between(-1.2, -0.2))},
            "lanczos": {"lobes": self.pick(2, 3, 4, 5)},
            "gaussian": {"sigma": self.between(0.4, 1.2)},
            "bc": {"cubic_b": self.between(0.1, 1), "cubic_c": self.between(0, 0.8)},
            "bspline": {"degree": self.pick(2, 3, 3, 4, 5)},
        }
        return {"kernel": kernel} | parameters.get(kernel, {})

    def coords(self):
        return {
            "coords": self.pick(
                "half_pixel", "half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel"
            )
        }

    def mapping(self):
        p, q = (self.pick(0, 0.5, 0.25, self.between(0, 1)) for _ in range(2))
        return (p, self.pick(0, -1, 1, -0.5), self.pick(0, 0, -1, 1), -q)

    def rule(self):
        when = self.pick(
            *["enlarging"] * 5, "ratio > 2", "ratio >= 3", "ratio < 1/2", "ratio == 2", "ratio == 1/2"
        )
        scope = self.pick("axis", "axis", "any", "all")
        return {"when": when, "scope": scope} | self.pick(
            self.kernel(), self.coords(), self.kernel() | self.coords()
        )

    def feature(self, dtype):
        white = 1 if dtype.startswith("float") else np.iinfo(dtype).max
        border = self.pick(1, 114 / 255, self.between(0, 1))
        starts, ends = ([self.between(low, low + 0.3) for _ in range(2)] for low in (0, 0.7))
        return self.pick(
            {"mapping": self.mapping()},
            {"mapping": self.pick(self.mapping(), self.mapping() + self.mapping())},
            {"window": (*starts, *ends)},
            {"by_ratio": [self.rule()]},
            {"by_ratio": [self.rule()]},
            {"blur": self.pick(0.5, self.between(0.2, 0.8)), "antialias": False}
            | self.pick({}, {}, {"blur_cutoff": 2, "blur_rounding": "floor", "blur_edge": "mirror"}),
            {"reducing_gap": self.pick(2, 3, 1, 1.5, 2.5), "antialias": True},
            {"edge": "constant", "border_value": border if white == 1 else round(border * white)},
            {"transfer": "srgb"},
            {"bit_depth": self.pick(10, 12)} if dtype == "uint16" else {"transfer": "srgb"},
        )


def random_spec(seed, dtype):
    """Draw a kernel, a mapping and an edge rule, and one or two of the rarer fields."""
    draw = Draw(seed)
    while True:
        spec = Spec(
            **draw.kernel(), **draw.coords(), antialias=draw.pick(False, True), edge=draw.pick(*EDGES)
        )
        try:
            for _ in range(draw.pick(1, 1, 2)):
                spec = spec.changed(**draw.feature(dtype))
        except InputError:
            continue
        if spec.border_value <= spec.full_scale(dtype):
            return spec


def resizer(spec):
    def resize(image, size):
        exact = oracle(image, size, spec=spec, layout="HWC")
        if image.dtype.kind != "f":
            exact = np.rint(exact).clip(*spec.value_range(image.dtype))
        return exact.astype(image.dtype)

    return resize


def is_right(found, spec, dtype):
    """Whether two Specs give the same results on other sizes, to half a level of 255 or 0.02 % of white."""
    white, random = spec.full_scale(dtype), np.random.default_rng(0)
    if found is None or found.bit_depth != spec.bit_depth:
        return False
    for source, size in SIZES:
        image = (white * random.uniform(0.1, 0.9, (*source, 1))).astype(dtype)
        ours, theirs = (oracle(image, size, spec=each, layout="HWC") for each in (found, spec))
        if np.abs(ours - theirs).max() > max(0.5 * (white > 1), 2e-4 * white):
            return False
    return True


def dtype_for(seed):
    return ("uint8", "float32", "uint8", "uint16")[seed % 4]


def outcome(seed, dtype):
    """Return "right", "missed", or "wrong" if a wrong Spec was called identified; and the two Specs."""
    spec = random_spec(seed, dtype)
    identity = identify_function("random", resizer(spec), dtype)
    if identity.verdict != "partly" and is_right(identity.spec, spec, dtype):
        return "right", spec, identity
    return "wrong" if identity.verdict == "identified" else "missed", spec, identity


def main(first, count, dtype=None):
    counts, times = Counter(), []
    for seed in range(int(first), int(first) + int(count)):
        start, own_dtype = time.process_time(), dtype or dtype_for(seed)
        word, spec, identity = outcome(seed, own_dtype)
        times.append(time.process_time() - start)
        counts[word] += 1
        if word != "right":
            found = identity.spec or identity.nearest
            print(
                f"{seed} {own_dtype} {word} ({identity.verdict}, {times[-1]:.1f} s)\n  is:    {summary(spec)}"
            )
            print(f"  found: {found and summary(found)}", flush=True)
    print(dict(counts), f"CPU seconds: median {np.median(times):.1f}, most {max(times):.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
