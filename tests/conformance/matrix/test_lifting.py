"""min_size and max_size move the matrix into range, where they would otherwise empty it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from resizecheck import Spec
from resizecheck.backends.supports import Supports
from resizecheck.conformance.cases.case import Case
from resizecheck.conformance.matrix.definition import load_matrix
from resizecheck.conformance.matrix.expansion import expand
from resizecheck.conformance.matrix.lifting import lifted


def quick(**supports):
    parts = [
        expand(each, Spec(), (Supports(**supports),), ["default"]) for each in load_matrix("quick").families
    ]
    return [case for each in parts for case in each.cases], [
        case for each in parts for case in each.unsupported
    ]


@pytest.mark.parametrize(("least", "most"), [(2, None), (16, None), (224, None), (1, 64), (8, 512), (32, 96)])
def test_quick_keeps_its_size_and_its_kinds_of_case(least, most):
    cases, unsupported = quick(min_size=least, max_size=most)
    assert len(cases) > 5500
    assert not unsupported
    lengths = {length for case in cases for length in case.source + case.size}
    assert min(lengths) == least
    assert most in (None, max(lengths))
    for ratio in (2, 3, 1 / 2, 1):
        assert any(all(n == ratio * m for n, m in zip(c.source, c.size, strict=True)) for c in cases), ratio
    assert len({case.size[1] * case.channels % 64 for case in cases}) == 64


def test_cases_that_were_in_range_keep_their_ids():
    in_range = {case for case in quick()[0] if min(case.source + case.size) >= 16}
    assert in_range <= set(quick(min_size=16)[0])


lengths = st.tuples(st.integers(1, 5000), st.integers(1, 5000))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(lengths, lengths, st.integers(1, 300), st.none() | st.integers(0, 3000))
def test_any_case_ends_in_range(source, size, least, room):
    table = Supports(min_size=least, max_size=None if room is None else least + room)
    assert lifted(Case("f", "uint8", "HWC", source, size), Spec(), [table]).table_in([table])


def test_a_fault_is_found_above_the_least_size(project):
    project.plant("y[-1] = 0", when="size[1] % 8 == 5 and x.shape[0] > size[0]")
    project.write(
        "resizecheck.toml",
        '[backends.mine]\nfunction="my.py:resize"\nlike="pillow.nearest"\nsupports.min_size=48',
    )
    assert "0 unsupported" in project("run", "--case", "small", "-x", status=1)


def test_a_whole_shape_is_not_moved(project):
    project.plant()
    project.write("m.toml", '[[family]]\nresize = ["20x20 -> 30x30", "20x20 -> 4x4"]')
    project.write(
        "resizecheck.toml",
        '[backends.mine]\nfunction="my.py:resize"\nlike="pillow.nearest"\nsupports.min_size=8',
    )
    assert "UNSUPPORTED mine: min_size or max_size (1 case)." in project("run", "--matrix", "m.toml")
