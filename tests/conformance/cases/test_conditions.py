"""A condition means what it seems to, or is refused."""

import pytest
from resizecheck import InputError
from resizecheck.conformance.cases.case import Case
from resizecheck.conformance.cases.conditions import parse_condition, words_in

FACTS = Case("f", "uint8", "HWC", (4, 6), (8, 3), channels=3).facts()


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("channels in (1, 4)", False),
        ("channels == 1 or channels == 3", True),
        ("(in_w, in_h) == (6, 4)", True),
        ("in_w % 4 and not scaled", True),
        ("not scale_w and not form", True),
        ("'int' in dtype and layout == 'hwc'", True),
        ("'hwc' == layout", True),
        ("max([in_w, in_h]) == 2 * out_w == 6", True),
        ("(in_w > out_w) + (in_h > out_h) == 1", True),
        ("in_w / scale_w > 1", False),
    ],
)
def test_what_holds(text, holds):
    assert parse_condition(text)(FACTS) is holds


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("channels == 1 or 4", "`4` is a number, where true or false is needed"),
        ("dtype == 'uint8' or 'int8'", "is text, where true or false is needed"),
        ("channels", "where true or false is needed"),
        ("channels == '3'", "is text, where a number is needed"),
        ("dtype == 8", "where text is needed"),
        ("channels == (1, 4)", "can never equal"),
        ("channels in (1, '4')", "where a number is needed"),
        ("dtype in ('uint8')", "needs a list"),
        ("'unit8' == dtype", 'unknown dtype "unit8"'),
        ("'flaot' in dtype", "no dtype has"),
        ("form == 'zero_size'", "unknown form"),
        ("contiguous == 'true'", "is text"),
        ("channels is 3", "write =="),
        ("min([]) > 0", "needs some numbers"),
        ("abs(1, 2) > 0", "abs"),
        (f"in_w / {'9' * 400} > 1", "a number up to"),
        (" + ".join(["1"] * 3000) + " > 0", "past the limit"),
        ("-" * 1900 + "1 > 0", "nested too deeply"),
        ("in_w ** 2 > 0", "only comparisons"),
    ],
    ids=lambda value: value[:24],
)
def test_what_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_condition(text)


def test_words_are_listed_from_either_side():
    assert sorted(words_in("'a' == environment or family in ['b', 'c']")) == [
        ("environment", "a"),
        ("family", "b"),
        ("family", "c"),
    ]
