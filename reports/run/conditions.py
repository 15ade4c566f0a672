"""The words for a condition that failing cases share."""

from collections.abc import Iterable

from ...conformance.cases.case import AXIS_WORDS
from ...explain.probe.failure_conditions import Clause

QUANTITIES = {
    "": "",
    "dtype": "the dtype",
    "layout": "the layout",
    "environment": "the environment",
    "view": "the view",
    "content": "the input",
    "form": "the form",
    "channels": "the channel count",
    "batch": "the batch size",
    "input-length": "the input {axis}",
    "output-length": "the output {axis}",
    "output-row": "the output row's length in values",
    "input-row": "the input row's length in values",
    "reduction": "the {axis}'s reduction",
    "enlargement": "the {axis}'s enlargement",
    "length-product": "the product of the two {axis}s",
    "largest-input": "the largest input axis",
    "largest-output": "the largest output axis",
    "largest-reduction": "the largest reduction",
    "largest-enlargement": "the largest enlargement",
    "output-pixels": "the output's pixel count",
    "input-pixels": "the input's pixel count",
}
TESTS = {
    "is-a-view": "the input is not contiguous",
    "has-a-scale": "a scale is given",
    "several-images": "the batch has several images",
    "several-channels": "there are several channels",
    "fact-is": "{0} is {1}",
    "output-is-one": "{axis} of the output is 1",
    "input-is-one": "{axis} of the input is 1",
    "shrinks": "{axis} shrinks",
    "grows": "{axis} grows",
    "is-unchanged": "{axis} is unchanged",
    "changes": "{axis} changes",
    "is-divided": "{axis} is divided by a whole number",
    "is-multiplied": "{axis} is multiplied by a whole number",
    "is-divided-by": "{axis} is divided by exactly {0}",
    "is-multiplied-by": "{axis} is multiplied by exactly {0}",
    "opposite-directions": "one axis grows while the other shrinks",
    "different-ratios": "the two axes have different ratios",
    "square-output": "the output is square",
    "square-input": "the input is square",
    "oblong-input": "the input is not square",
    "is-one-of": "{quantity} is {choices}",
    "equals": "{quantity} is {0:,}",
    "is-at-most": "{quantity} is at most {0:,}",
    "is-at-least": "{quantity} is at least {0:,}",
    "is-a-multiple": "{quantity} is a multiple of {0}",
    "has-remainder": "{quantity} is {1} more than a multiple of {0}",
    "is-no-multiple": "{quantity} is not a multiple of {0}",
}


def words(clauses: Iterable[Clause]) -> str:
    return ", and ".join(map(_clause, clauses))


def _clause(clause: Clause) -> str:
    name = AXIS_WORDS.get(clause.axis.upper())
    return TESTS[clause.test].format(
        *clause.values,
        axis=f"the {name}" if name else f"{clause.axis} axis",
        quantity=QUANTITIES[clause.quantity].format(axis=name),
        choices=" or ".join(map(str, clause.values)),
    )
