"""Every path through the engine is forced, seen to be taken, and compared with the plain path."""

import itertools
import platform
import random
from dataclasses import replace

import fraction_twin
import numpy as np
import pytest
from engine_checks import STORAGES, assert_rounded_from
from forced_paths import Request
from resizecheck.reference import DTYPES, InputError, Spec, parse_layout, resize
from resizecheck.reference.engine.paths import DECISIONS, every_plan
from resizecheck.reference.engine.planning.cost_constants import COSTS, costs_for

pytestmark = pytest.mark.usefixtures("isa")

NEAREST, LINEAR, CUBIC = Spec(kernel="nearest"), Spec(), Spec(kernel="cubic", cubic_a=-0.75)
LANCZOS = Spec(kernel="lanczos", antialias=True, edge="renormalize")
FAMILIES = [NEAREST, LINEAR, CUBIC, LANCZOS, Spec(kernel="area"), replace(CUBIC, edge="wrap")]
ALPHA = Spec(antialias=True, premultiply_alpha=True)
SHUFFLED_DTYPES = ("uint8", "uint16", "float32", "float64")

REQUESTS = [
    *(
        Request(spec, dtype, layout, shape, size, storage)
        for dtype in SHUFFLED_DTYPES
        for spec, layout, shape, size, storage in [
            (CUBIC, "HWC", (21, 230, 1), (13, 170), "plain"),
            (LINEAR, "HWC", (9, 70, 3), (22, 101), "plain"),
            (CUBIC, "HWC", (12, 19, 21), (9, 25), "plain"),
            (LINEAR, "HWC", (70, 400, 1), (6, 41), "plain"),
            (LINEAR, "HWC", (9, 150, 1), (11, 99), "stepped"),
            (LINEAR, "NCDHW", (1, 2, 5, 7, 3), (7, 5, 4), "plain"),
            (NEAREST, "HWC", (9, 300, 1), (14, 190), "plain"),
        ]
    ),
    Request(NEAREST, "uint8", "NCHW", (2, 9, 12, 14), (7, 10)),
    Request(NEAREST, "int16", "HWC", (12, 90, 3), (7, 90), "swapped"),
    Request(NEAREST, "uint8", "NCDHW", (1, 2, 5, 7, 90), (7, 5, 200)),
    Request(LANCZOS, "uint8", "HWC", (60, 100, 3), (17, 31)),
    Request(LANCZOS, "float16", "HWC", (60, 100, 3), (17, 100)),
    Request(CUBIC, "int8", "NCW", (2, 5, 90), (131,)),
    Request(replace(CUBIC, edge="wrap"), "float32", "HWC", (30, 50, 2), (41, 33)),
    Request(LINEAR, "uint8", "HWC", (10, 150, 3), (5, 75)),
    Request(LINEAR, "uint16", "HWC", (10, 150, 1), (5, 75), "unaligned"),
    Request(replace(CUBIC, edge="mirror"), "uint8", "HWC", (9, 40, 4), (13, 57)),
    Request(ALPHA, "uint8", "HWC", (20, 30, 4), (9, 41)),
    Request(ALPHA, "float32", "CHW", (4, 20, 30), (31, 11)),
]

# What each build can do. Any choice that is not named here is expected of every build.
MACHINE = platform.machine()
WINDOWS = {"baseline": [], "avx2": ["one_vector"], "avx512": ["one_vector", "two_vectors"]}
GROUPED = ["grouped_pixel", "grouped_taps", "grouped_values"]
MOVES = {
    "baseline": [("shuffle_bytes", 1)] if MACHINE in ("aarch64", "arm64") else [],
    "avx2": [("shuffle_bytes", 1), ("permute_words", 1)],
    "avx512": [
        ("shuffle_bytes", 1),
        *itertools.product(["permute_bytes", "permute_halves", "permute_words"], [1, 2]),
    ],
}


def missing_choices(isa):
    """Return the (decision, choice) pairs that a build has no code for."""
    missing = set()
    if isa != "avx512":
        missing |= {("window", "two_vectors"), ("gather_vectors", 2)}
        missing |= {("gather", "permute_bytes"), ("gather", "permute_halves")}
    if isa != "avx2":
        missing |= {("window", kind) for kind in (*GROUPED, "grouped_bytes")}
    if isa == "baseline":
        missing |= {
            ("fused", True),
            ("window", "halved"),
            ("streamed", True),
            ("horizontal", "shuffled"),
            ("direct", True),
            ("gather", "permute_words"),
        }
        missing |= {("window", "one_vector"), ("window", "raw_bytes"), ("window", "in_pixel")}
    if not MOVES[isa]:
        missing |= {("gather", "shuffle_bytes"), ("gather_vectors", 1)}
    if MACHINE != "x86_64":
        missing.add(("byte_pairs", True))
    return missing


@pytest.fixture(scope="module")
def reached(isa):
    """Return the paths that `test_every_path_matches_the_plain_one` runs, each with its request's dtype."""
    return [{**plan.path, "dtype": each.dtype} for each in REQUESTS for plan in every_plan(each.plan)]


def combinations(paths, *decisions):
    return {tuple(path[decision] for decision in decisions) for path in paths}


@pytest.mark.parametrize("case", REQUESTS, ids=str)
def test_every_path_matches_the_plain_one(case):
    case.assert_all_match_plain(every_plan(case.plan))


@pytest.mark.parametrize("case", REQUESTS, ids=str)
def test_the_plain_path_matches_the_twin(case):
    unpack = parse_layout(case.layout).unpack
    expected = fraction_twin.resize(unpack(case.source), case.size, case.spec, exact=False)
    magnitude = np.abs(case.source.astype(np.float64)).max()
    assert_rounded_from(unpack(case.plain_result()), expected, magnitude, 2.0**-53)


def test_every_choice_is_reached(isa, reached):
    every_choice = {(decision, choice) for decision, choices in DECISIONS.items() for choice in choices}
    taken = {(decision, path[decision]) for path in reached for decision in DECISIONS}
    assert every_choice - taken == missing_choices(isa)


def test_every_horizontal_loop_is_reached_in_both_precisions_and_orders(isa, reached):
    loops = [("by_pixel", "none"), ("transposed", "none"), *(("shuffled", kind) for kind in WINDOWS[isa])]
    expected = {
        (*loop, double, order) for loop in loops for double in (False, True) for order in ("pre", "post")
    }
    if isa == "avx2":
        expected |= set(itertools.product(["shuffled"], GROUPED, [False], ["pre", "post"]))
    from_lines = [path for path in reached if not path["direct"]]
    assert expected <= combinations(from_lines, "horizontal", "window", "double_precision", "vertical")


def test_every_direct_loop_is_reached_for_every_type_that_it_reads(isa, reached):
    loops = [*itertools.product(SHUFFLED_DTYPES, [*WINDOWS[isa], "in_pixel"]), ("uint8", "raw_bytes")]
    ways = [("pre", False), ("post", False), *([("pre", True)] if isa == "avx512" else [])]
    expected = {(*loop, *way) for loop in loops for way in ways} if WINDOWS[isa] else set()
    if isa == "avx2":
        grouped = [*itertools.product(["float32"], GROUPED), ("uint8", "grouped_bytes")]
        expected |= {(*loop, "post", False) for loop in grouped}
    if isa != "baseline":
        expected |= {(dtype, "halved", "pre", True) for dtype in ("uint8", "uint16")}
    direct = [path for path in reached if path["direct"] and path["vertical"] in ("pre", "post")]
    assert combinations(direct, "dtype", "window", "vertical", "fused") == expected


def test_every_gather_is_reached_for_copying_and_for_filtering(isa, reached):
    gathers = [("copy_runs", 0), *MOVES[isa]]
    flags = (False, True)
    expected = {(*gather, copies, prefetch) for gather in gathers for copies in flags for prefetch in flags}
    assert expected <= combinations(reached, "gather", "gather_vectors", "copies", "prefetch")


@pytest.mark.parametrize(
    ("dtype", "channels"), [*(("uint8", c) for c in range(1, 10)), *(("uint16", c) for c in range(1, 6))]
)
def test_halving_is_exact_and_ties_go_to_even(isa, dtype, channels):
    for width, storage in zip(range(1, 75, 3), itertools.cycle(STORAGES), strict=False):
        case = Request(LINEAR, dtype, "NHWC", (2, 6, 2 * width, channels), (3, width), storage)
        plan = case.plan({"vertical": "pre", "window": "halved"})
        can_halve = isa != "baseline" and channels * case.source.itemsize <= 8
        assert (plan.path["window"] == "halved") == can_halve
        assert np.array_equal(
            plan.run(), case.source.reshape(2, 3, 2, width, 2, channels).mean((2, 4)).round()
        )


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("spec", [CUBIC, LANCZOS, Spec(kernel="gaussian", cutoff=16)], ids=repr)
def test_on_every_path_a_nan_reaches_only_the_outputs_that_weigh_it(spec, channels):
    for width in (20, 47, 180):
        case = Request(spec, "float32", "HWC", (8, 60, channels), (8, width))
        case.source[::2, [0, 31, 59]] = np.nan
        expected = np.isnan(case.plain_result())
        assert 0 < expected[0].sum() < expected[0].size
        for plan in every_plan(case.plan, ["direct", "horizontal", "window"]):
            assert np.array_equal(np.isnan(plan.run()), expected), plan.path


@pytest.mark.parametrize("spec", [replace(LINEAR, antialias=True), CUBIC, LANCZOS], ids=repr)
def test_when_rolling_a_nan_reaches_only_the_rows_that_weigh_it(spec):
    for height in (13, 23, 47):
        case = Request(spec, "float32", "HWC", (60, 150, 1), (height, 150))
        case.source[[0, 31, 59], [0, 70, 149]] = [[np.nan], [np.inf], [np.nan]]
        plan = case.plan({"vertical": "pre", "rolling": True})
        assert plan.path["rolling"]
        assert np.array_equal(np.isfinite(plan.run()), np.isfinite(case.plain_result()))


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize("spec", [replace(LINEAR, antialias=True), CUBIC, LANCZOS], ids=repr)
def test_rolling_and_streaming_give_the_same_bytes_on_any_number_of_threads(spec, dtype):
    case = Request(spec, dtype, "NHWC", (2, 500, 701, 3), (210, 333))
    plan = case.plan({"vertical": "pre", "direct": False, "rolling": True, "streamed": True, "tiled": True})
    assert plan.path["rolling"]
    case.assert_all_match_plain([plan])
    assert plan.run(threads=3).tobytes() == plan.run().tobytes()


@pytest.mark.parametrize("spec", FAMILIES, ids=repr)
def test_results_saturate_at_the_bit_depth(spec):
    rng = np.random.default_rng(0)
    for width, new_width in itertools.product((6, 90, 300), (3, 17, 45, 150, 401)):
        x = rng.choice(np.array([0, 1023, 1023, 1500], np.uint16), (14, width, 1))
        limited = resize(x, (7, new_width), spec=replace(spec, bit_depth=10), layout="HWC")
        assert np.array_equal(limited, resize(x, (7, new_width), spec=spec, layout="HWC").clip(0, 1023))


@pytest.mark.parametrize("width", [250, 500])
def test_integer_sums_of_many_small_weights_do_not_overflow(width):
    spec = Spec(kernel="area", edge="zero", window=(0, -0.1, 1, 1.1))
    case = Request(spec, "uint8", "HWC", (8, width, 1), (8, 1))
    case.source[...] = 255
    case.assert_all_match_plain(every_plan(case.plan, ["direct", "horizontal", "window"]))


def random_request(seed):
    rng = random.Random(seed)
    layout = rng.choice(["HWC", "HWC", "HWC", "NCHW", "NWC", "NCDHW"])
    parsed = parse_layout(layout)
    rank = len(parsed.spatial)
    source, size = ([rng.randint(1, 14) for _ in range(rank - 1)] + [rng.randint(1, 150)] for _ in range(2))
    channels = rng.choice([1, 1, 2, 3, 4, 5, 8, 17] if layout.endswith("C") else [1, 2])
    return Request(
        rng.choice([*FAMILIES, LINEAR, replace(LINEAR, edge="zero"), replace(LINEAR, antialias=True)]),
        rng.choice([*DTYPES, *SHUFFLED_DTYPES, "uint8", "uint8", "float32"]),
        layout,
        tuple(parsed.shape(1, channels, source)),
        tuple(size),
        rng.choice([*STORAGES, "plain", "plain", "plain"]),
        guard_at_end=rng.random() < 0.7,
    )


@pytest.mark.parametrize("seed", range(60))
def test_every_path_of_a_random_request_matches_the_plain_one(seed):
    case = random_request(seed)
    case.assert_all_match_plain(every_plan(case.plan))


@pytest.mark.parametrize("spec", FAMILIES, ids=repr)
@pytest.mark.parametrize(
    ("source", "size"),
    [((70, 2900), (31, 1300)), ((19, 900), (45, 2111)), ((150, 3001), (7, 110)), ((300, 50), (290, 47))],
)
def test_images_of_several_tiles_and_strips(spec, source, size):
    for channels, dtype in [(1, "uint8"), (3, "uint8"), (4, "uint16"), (3, "float32"), (2, "float64")]:
        case = Request(spec, dtype, "HWC", (*source, channels), size)
        case.assert_all_match_plain([case.plan({})])


@pytest.mark.parametrize("case", REQUESTS, ids=str)
def test_with_nothing_forced_the_result_is_that_of_resize(case):
    expected = resize(case.source, case.size, spec=case.spec, layout=case.layout)
    assert case.plan({}).run().tobytes() == expected.tobytes()


@pytest.mark.parametrize("case", REQUESTS, ids=str)
def test_no_cost_constants_make_a_result_wrong(case):
    rng = random.Random(str(case))
    drawn = [{name: rng.choice([0, 0.01, 1, 1000]) for name in COSTS} for _ in range(12)]
    case.assert_all_match_plain(case.plan({}, costs=costs) for costs in drawn)


@pytest.mark.parametrize("case", REQUESTS[:7], ids=str)
def test_the_estimate_for_a_path_is_linear_in_the_constants(case, isa):
    """benchmarks/fit_costs.py relies on this."""
    zeros, costs = dict.fromkeys(COSTS, 0), costs_for(isa)
    for plan in every_plan(case.plan, ["copies", "vertical", "direct", "horizontal", "window", "fused"]):
        parts = [case.plan(plan.path, costs={**zeros, name: costs[name]}) for name in COSTS]
        assert sum(part.gather_cycles for part in parts) == pytest.approx(plan.gather_cycles)
        if not plan.path["copies"]:
            assert sum(part.cycles for part in parts) == pytest.approx(plan.cycles)


def test_a_choice_that_is_not_valid_is_not_taken():
    case = Request(LANCZOS, "int32", "HWC", (20, 300, 3), (9, 10))
    plan = case.plan({"copies": True, "double_precision": False, "horizontal": "shuffled", "direct": True})
    assert (plan.path["copies"], plan.path["double_precision"]) == (False, True)
    assert (plan.path["horizontal"], plan.path["direct"]) == ("by_pixel", False)
    case.assert_all_match_plain([plan])


@pytest.mark.parametrize("forced", [{"horizontl": "shuffled"}, {"horizontal": "shufled"}])
def test_a_mistyped_choice_is_refused(forced):
    with pytest.raises(InputError, match="Did you mean"):
        REQUESTS[0].plan(forced)
