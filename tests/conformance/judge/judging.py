"""What the judge's tests share: random Specs, and samples made from arrays."""

from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from resizecheck import Spec
from resizecheck.backends import catalog
from resizecheck.conformance.judge.derived import ANY_IMAGE, judge_by
from resizecheck.conformance.judge.policies import parse_policy
from resizecheck.conformance.judge.sample import ResizeSample
from resizecheck.reference import axis_maps, parse_layout
from resizecheck.reference.spec import CHOICES

quick = settings(max_examples=150, derandomize=True, deadline=None)
LENGTHS = st.tuples(st.integers(1, 40), st.integers(1, 40))


@st.composite
def specs(draw, alpha=False):
    """Any Spec for two spatial axes."""
    spec = Spec(
        **{name: draw(st.sampled_from(values)) for name, values in CHOICES.items()},
        antialias=draw(st.booleans()),
        filter_unchanged=draw(st.booleans()),
        premultiply_alpha=alpha and draw(st.booleans()),
    )
    if not spec.crops:
        return spec
    return spec.changed(roi=(0.1, -0.2, 1.25, 0.7), extrapolation_value=draw(st.sampled_from([0, 0.75, 300])))


def sample_of(x, y, spec, layout="HWC", scale=None):
    parsed = parse_layout(layout)
    source, size = ([each.shape[axis] for axis in parsed.spatial] for each in (x, y))
    return ResizeSample(x, y, spec, parsed, axis_maps(spec, source, size, scale))


def complaint(x, y, like, layout="HWC", scale=None, policy="derived"):
    """The judge's message on an output that should be like a profile or a Spec, or "" if it passes."""
    meaning = catalog.Meaning(like) if isinstance(like, Spec) else catalog.find_meaning(like, Path())
    sample, allowed = sample_of(x, y, meaning.spec, layout, scale), catalog.allowed_by_likeness(meaning)
    finding = judge_by(parse_policy(policy), sample, allowed[y.dtype.name], ANY_IMAGE).finding
    return finding.message if finding else ""
