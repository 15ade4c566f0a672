"""A large plan is packed, which changes none of its cases."""

import gc
import tracemalloc

import pytest
from PIL import Image
from resizecheck.conformance.cases import packed
from resizecheck.conformance.cases.case import Case
from resizecheck.conformance.matrix import covering, expansion, values
from resizecheck.conformance.plan.planning import Request, make_plan

CASES = [
    Case("a", "uint8", "HWC", (n, 3), (5, 7), (0.1 * n, 2.0), window=(0.0, 0.25, 1.0, 1.0) if n % 3 else None)
    for n in range(1, 700)
]


def cases_of(folder, text):
    (folder / "m.toml").write_text("[[family]]\n" + text)
    plan = make_plan(Request(backends=("pillow.nearest",), matrix=str(folder / "m.toml")))
    return [chunk.cases for chunk in plan.chunks]


@pytest.mark.parametrize("index", [0, 256, -1, slice(256, 512), slice(512, None), slice(3, 600, 7), slice(0)])
def test_packed_cases_are_indexed_as_a_list_is(index):
    assert packed.PackedCases(CASES)[index] == CASES[index]


def test_a_case_that_comes_twice_is_kept_once():
    assert list(packed.distinct(packed.PackedCases(CASES + CASES[::-5]))) == CASES


def test_blocks_and_unlisted_pairs_change_no_case(tmp_path, monkeypatch):
    text = 'axis = "1..30 -> 1..20"\nchannels = [1, 3]\ncontent = ["noise", "tiny"]\nspread = ["content"]'
    plain = cases_of(tmp_path, text)
    monkeypatch.setattr(covering, "BLOCK_ROWS", 77)
    monkeypatch.setattr(values, "MOST_LISTED_PAIRS", 1)
    assert cases_of(tmp_path, text) == plain


def test_a_large_plan_holds_a_few_bytes_for_each_case(tmp_path):
    cases_of(tmp_path, 'axis = "2->3"')  # this loads the declarations
    tracemalloc.start()
    try:
        parts = cases_of(tmp_path, 'axis = "1..150 -> 1..120"')
        expansion._lengths_by_axes.cache_clear()  # its size is fixed
        gc.collect()
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert sum(map(len, parts)) == 18_000
    assert held < 60 * 18_000


@pytest.mark.parametrize("matrix", ["contracts", "tvm-coordinates"])
def test_unusual_cases_and_pictures_come_back_as_they_were_packed(tmp_path, matrix):
    Image.new("RGB", (9, 7)).save(tmp_path / "café.png")
    own = {"images": (tmp_path / "café.png",), "sizes": ("4x3",)}
    plan = make_plan(Request(backends=("torch.bilinear",), matrix=matrix, **own))
    cases = [case for chunk in plan.chunks for case in chunk.cases]
    assert any(case.picture for case in cases)
    assert [(case, case.id) for case in packed.PackedCases(cases)] == [(case, case.id) for case in cases]
