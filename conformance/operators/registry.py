"""Every operator, by name."""

from ...reference.errors import InputError
from ..cases.case import Case
from .gradient import Gradient
from .grid import AffineGrid
from .inference import InferGrid, InferResize
from .pipeline.operator import Pipeline
from .protocol import ArrayOperator, Operator
from .resize import Resize

OPERATORS: dict[str, Operator] = {
    each.name: each for each in (Resize(), Gradient(), AffineGrid(), InferResize(), InferGrid(), Pipeline())
}


def operator_of(case: Case) -> Operator:
    return OPERATORS[case.operator]


def array_operator_of(case: Case) -> ArrayOperator:
    """Return the case's operator, for a command that needs arrays in and out."""
    operator = OPERATORS[case.operator]
    if not isinstance(operator, ArrayOperator):
        raise InputError(f"{case.id} asks for {operator.name}, which has no arrays to time or to export.")
    return operator
