"""Random Specs from the whole vocabulary, in which each rare field is often at its default."""

from resizecheck.reference import Rule, Spec
from resizecheck.reference.spec import CHOICES, CROP, FLAGS

CONDITIONS = ("enlarging", "shrinking", "ratio <= 1", "1 < ratio <= 7/3", "axis == height", "source % 2 == 1")
MAPPINGS = (
    (0, -1, 0, 0),
    (0.25, 0, 0, -0.25),
    (0.5, 0, 0, -0.5),
    (0, -1, -1, 0),
    (1, 1, 1, -1),
    (0.5, 0, -2, 2),
)
SPANS = ((0, 1), (0.25, 0.75), (0.1, 1), (-0.2, 1.3), (1 / 3, 0.4))


def draw_mapping(rng, rank):
    return sum((rng.choice(MAPPINGS) for _ in range(rng.choice([1, rank]))), ())


def draw_rule(rng, rank, kernels):
    changes = [
        {"kernel": rng.choice(kernels)},
        {"kernel": "bc", "cubic_b": 0.0, "cubic_c": 0.6},
        {"coords": "align_corners"},
        {"mapping": draw_mapping(rng, rank)},
        {"antialias": True, "filter_unchanged": True},
        {"edge": rng.choice(["mirror", "clamp", "wrap"])},
        {"blur": 0.25},
        {"reducing_gap": 1.5},
    ]
    return Rule(rng.choice(CONDITIONS), rng.choice(["axis", "any", "all"]), **rng.choice(changes))


def draw_spec(rng, rank=2, kernels=CHOICES["kernel"]):
    def sometimes(**fields):
        return fields if rng.random() < 0.3 else {}

    fields = {name: rng.choice(values) for name, values in CHOICES.items()}
    fields |= {name: rng.random() < 0.5 for name in FLAGS}
    fields |= {"kernel": rng.choice(kernels), "cubic_a": -0.75, "lobes": 2, "sigma": 0.7, "cutoff": 2.5}
    fields |= {"cubic_b": rng.choice([0, 1 / 3, 1]), "degree": rng.randint(2, 5), "blur_cutoff": 2}
    fields |= sometimes(edge="constant") | sometimes(border_value=rng.choice([1, 0.3, -2]))
    fields |= sometimes(blur=0.5) | sometimes(reducing_gap=rng.choice([1, 2])) | sometimes(bit_depth=7)
    if fields["edge"] == "constant" or rng.random() < 0.5:
        fields["blur_edge"] = "same"
    if fields["coords"] == CROP:
        return Spec(**fields, roi=(0.1, -0.2, 0)[:rank] + (0.9, 1, 1)[:rank], extrapolation_value=3)
    starts, ends = zip(*(rng.choice(SPANS) for _ in range(rank)), strict=True)
    fields |= sometimes(window=starts + ends) | sometimes(
        coords="half_pixel", mapping=draw_mapping(rng, rank)
    )
    return Spec(
        **fields | sometimes(by_ratio=[draw_rule(rng, rank, kernels) for _ in range(rng.randint(1, 3))])
    )
