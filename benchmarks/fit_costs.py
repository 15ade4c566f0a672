"""Fits the constants of the engine's cost model to timings of every path, on this machine.

It draws resizes at random, forces each down every path that can compute it, on one instruction set, and
times it. The planner's estimate for one path is linear in the constants, so they are found by non-negative
least squares on the relative error. A third of the cases are kept out of the fit, to judge the result.
Run it on an idle machine.
"""

import argparse
import random
import re
import statistics
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from resize_cases import FAMILIES
from resize_timing import seconds
from resizecheck.reference import Spec, axis_maps, build_taps, instruction_set, instruction_sets
from resizecheck.reference.engine.dispatch import use_instruction_set
from resizecheck.reference.engine.paths import ForcedPlan, every_plan
from resizecheck.reference.engine.planning.cost_constants import COSTS, INSTRUCTION_SETS, costs_for
from scipy.optimize import nnls

CONSTANTS_FILE = Path(__file__).parents[1] / "reference/engine/planning/cost_constants.py"
MAX_VALUES = 400_000  # the model leaves memory out, so the arrays must stay in the cache
HALVING_SHARE = 0.12  # halving has a path of its own, which random sizes would never reach
MIN_CASES = 5  # a constant that fewer cases bear on keeps its value


class Model(NamedTuple):
    """One of the planner's two estimates, with the decisions that it makes and the resizes that show it."""

    name: str
    estimate: Callable[[ForcedPlan], float]
    decisions: list[str]
    specs: list[Spec]
    largest_ratio: float  # of a result's length to the source's
    rows: int | None = None  # the estimate is for one of this many rows, and not for the whole job


MODELS = [
    Model(
        "filtering",
        attrgetter("cycles"),
        ["vertical", "direct", "horizontal", "window", "fused", "rolling"],
        [spec for spec in FAMILIES.values() if spec.kernel != "nearest"],
        largest_ratio=3,
    ),
    Model(
        "gathering",
        attrgetter("gather_cycles"),
        ["gather", "gather_vectors"],
        [FAMILIES["nearest"]],
        largest_ratio=2,
        rows=40,
    ),
]


class Case(NamedTuple):
    """The paths of one resize."""

    terms: np.ndarray  # [path, constant]: the estimate if that constant were 1 and the others 0
    seconds: np.ndarray  # [path]


def draw_resize(model: Model, rng: random.Random) -> Callable[..., ForcedPlan]:
    def resized(length: int) -> int:
        return max(round(length * 0.1 * (10 * model.largest_ratio) ** rng.random()), 2)

    while True:
        channels = rng.choice([1, 1, 2, 3, 3, 4, 8, 16, 64])
        height, width = model.rows or rng.randint(16, 200), round(16 * 100 ** rng.random())
        size = model.rows or resized(height), resized(width)
        if not model.rows and rng.random() < HALVING_SHARE:
            size = height // 2, width // 2
            height, width = 2 * size[0], 2 * size[1]
        if channels * max(height * width, size[0] * size[1]) <= MAX_VALUES and size[1] != width:
            break
    dtype = rng.choice(["uint8", "uint8", "uint16", "float32", "float64"])
    step = rng.choice([1] * 7 + [2])  # sometimes the pixels are strided
    x = np.random.default_rng(0).integers(0, 256, (height, width * step, channels)).astype(dtype)[:, ::step]
    spec = rng.choice(model.specs)
    taps = [build_taps(spec, each) for each in axis_maps(spec, (height, width), size)]
    return partial(ForcedPlan, x, (0, 1), taps, dtype)


def least_seconds(plans: list[ForcedPlan], rounds: int) -> np.ndarray:
    """Return the least time of each plan. They take turns, so that a slow moment falls on all alike."""
    least = np.full(len(plans), np.inf)
    for _ in range(rounds):
        for i, plan in enumerate(plans):
            for _ in range(2):  # the first run warms the cache
                least[i] = min(least[i], seconds(plan.run))
    return least


def measure(model: Model, count: int, rounds: int, rng: random.Random) -> Iterator[Case]:
    zeros = dict.fromkeys(COSTS, 0.0)
    for _ in range(count):
        make_plan = draw_resize(model, rng)
        plans = every_plan(make_plan, model.decisions)
        terms = [
            [model.estimate(make_plan(forced=plan.path, costs={**zeros, each: 1.0})) for each in COSTS]
            for plan in plans
        ]
        yield Case(np.array(terms) * (model.rows or 1), least_seconds(plans, rounds))


def fit(cases: list[Case], constants: np.ndarray) -> np.ndarray:
    """Return the constants with those that the cases bear on fitted again."""
    terms = np.concatenate([case.terms for case in cases])
    seconds = np.concatenate([case.seconds for case in cases])
    # Keep today's scale, since other thresholds are in the same cycles.
    cycles = seconds * np.median(terms @ constants / seconds)
    free = sum(case.terms.any(axis=0) for case in cases) >= MIN_CASES
    fixed_part = terms[:, ~free] @ constants[~free]
    fitted = constants.copy()
    if free.any():
        fitted[free], _ = nnls(terms[:, free] / cycles[:, None], 1 - fixed_part / cycles)
    return fitted.round(2)


def slowdown(cases: list[Case], constants: np.ndarray) -> float:
    """Return the geometric mean of the time of the path that these constants choose over the best time."""
    return statistics.geometric_mean(
        case.seconds[np.argmin(case.terms @ constants)] / case.seconds.min() for case in cases
    )


def write_constants(path: Path, constants: Mapping[str, float]) -> None:
    """Replace this instruction set's numbers in the file, and keep its comments."""

    def entry(match: re.Match[str]) -> str:
        values = match[2].split(", ")
        values[INSTRUCTION_SETS.index(instruction_set())] = str(constants[match[1]])
        return f'"{match[1]}": ({", ".join(values)})'

    path.write_text(re.sub(r'"(\w+)": \(([\d., ]+)\)', entry, path.read_text()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1500, help="resizes to draw for each model")
    parser.add_argument("--isa", choices=instruction_sets(), default=instruction_set())
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--write", type=Path, nargs="?", const=CONSTANTS_FILE, help="put the result in cost_constants.py"
    )
    options = parser.parse_args()
    if options.cases < 3:
        parser.error("give at least 3 cases.")
    rng = random.Random(options.seed)
    use_instruction_set(options.isa)
    current = fitted = np.array(list(costs_for(options.isa).values()))
    for model in MODELS:
        resizes = list(measure(model, options.cases, options.rounds, rng))
        kept_out = len(resizes) // 3
        testing = resizes[:kept_out]
        fitted = fit(resizes[kept_out:], fitted)
        print(
            f"{model.name}: on {len(testing)} cases kept out of the fit, the chosen path takes "
            f"{slowdown(testing, current):.3f} times as long as the best now, "
            f"and would take {slowdown(testing, fitted):.3f}."
        )
    print(f"\n{'constant':>22}    now  fitted")
    for name, before, after in zip(COSTS, current, fitted, strict=True):
        print(f"{name:>22} {before:6.2f}  {after:6.2f}")
    if options.write:
        write_constants(options.write, dict(zip(COSTS, fitted.tolist(), strict=True)))


if __name__ == "__main__":
    main()
