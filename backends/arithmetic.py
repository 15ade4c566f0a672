"""How carefully a resize computes: the declared facts from which its tolerance is derived."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

NumPyDType = Literal["uint8", "int8", "uint16", "int16", "int32", "int64", "float16", "float32", "float64"]
DType = Literal[NumPyDType, "bfloat16"]
DTYPES: tuple[DType, ...] = get_args(NumPyDType)
CASE_DTYPES: tuple[DType, ...] = get_args(DType)
Bits = Annotated[int, Meta(ge=1, le=32)]
Levels = Annotated[float, Meta(ge=0)]


class Arithmetic(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One library's arithmetic for one dtype. The defaults are those of float64 throughout."""

    coordinates: Literal["exact", "float64", "float32"] = "float64"
    # The fractional bits of a fixed-point position, and of a fixed-point step, whose error adds up.
    position_bits: Bits | None = None
    step_bits: Bits | None = None
    # "int16" is scaled to the axis's largest weight, up to `weight_bits`; "fixed" has exactly that many.
    weights: Literal["float64", "float32", "float16", "bfloat16", "int16", "fixed"] = "float64"
    weight_bits: Bits = 22
    sums: Literal["float64", "float32"] = "float64"
    # The pass orders in which the image is rounded and clamped to its dtype between passes.
    intermediate: Literal["none", "width-first", "height-first", "either"] = "none"
    # How a result becomes an integer.
    rounding: Literal["nearest", "down", "up", "toward-zero"] = "nearest"
    # Rounding that the fields above do not describe, such as products cut short before they are summed.
    extra_error: Levels = 0.0
    bias: Levels = 0.0


def careful(dtype: str) -> Arithmetic:
    """Return the least careful arithmetic of mainstream libraries, which `--like` always allows."""
    if dtype in ("float64", "int32", "int64"):
        return Arithmetic()
    if dtype in ("uint8", "int8"):
        return Arithmetic(coordinates="float32", weights="int16", sums="float32", intermediate="either")
    return Arithmetic(coordinates="float32", weights="float32", sums="float32")
