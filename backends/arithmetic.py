"""How carefully a resize computes: the declared facts from which its tolerance is derived."""

from functools import cache
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct
from msgspec.structs import replace

NumPyDType = Literal["uint8", "int8", "uint16", "int16", "int32", "int64", "float16", "float32", "float64"]
DType = Literal[NumPyDType, "bfloat16"]
DTYPES: tuple[DType, ...] = get_args(NumPyDType)
CASE_DTYPES: tuple[DType, ...] = get_args(DType)
Bits = Annotated[int, Meta(ge=1, le=32)]
Levels = Annotated[float, Meta(ge=0)]
Rounding = Literal["nearest", "down", "up", "toward-zero"]
# Up to this depth, 16-bit data is resized as bytes are.
VIDEO_BITS = 12


class Arithmetic(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, cache_hash=True):
    """One library's arithmetic for one dtype. The defaults are those of float64 throughout."""

    coordinates: Literal["exact", "float64", "float32"] = "float64"
    # The fractional bits of a fixed-point position, and of a fixed-point step, whose error adds up.
    position_bits: Bits | None = None
    step_bits: Bits | None = None
    # "int16" is scaled to the axis's largest weight, up to `weight_bits`; "fixed" has exactly that many.
    weights: Literal["float64", "float32", "float16", "bfloat16", "int16", "fixed"] = "float64"
    weight_bits: Bits = 22
    sums: Literal["float64", "float32"] = "float64"
    # The pass orders in which the image is rounded and clamped between passes, by default to its dtype.
    intermediate: Literal["none", "width-first", "height-first", "either"] = "none"
    # How a result becomes an integer.
    rounding: Rounding = "nearest"
    # Rounding that the fields above do not describe, such as products cut short before they are summed.
    extra_error: Levels = 0.0
    bias: Levels = 0.0
    # The bits in which an intermediate holds the whole range of an integer image: 16 gives bytes 8 more.
    intermediate_bits: Bits | None = None
    intermediate_clamp: Literal["both", "top", "none"] = "both"
    # How an intermediate is rounded, if not as a result is.
    intermediate_rounding: Rounding | None = None
    # The pass along the height has its own `weight_bits`.
    height_weight_bits: Bits | None = None
    # Each "fixed" weight hands its rounding error on to the next, and "int16" weights may do so.
    error_diffusion: bool = False
    # Taps may be dropped from each end of a row while together they weigh this share of the kernel's peak.
    trimmed_weight: Annotated[float, Meta(ge=0, le=0.1)] = 0.0
    # The last pass cuts each product to this many fractional bits, and adds the mean loss back.
    product_bits: Annotated[int, Meta(ge=0, le=32)] | None = None
    # Each step before the kernel, a reduction or a blur, leaves an intermediate: one, or one for each axis.
    prefilter_intermediate: Literal["none", "once", "per-axis"] = "none"

    def __post_init__(self) -> None:
        if self.error_diffusion and self.weights not in ("fixed", "int16"):
            raise ValueError('error_diffusion needs weights = "fixed" or "int16"')
        has_own_form = (
            self.intermediate_bits or self.intermediate_rounding or self.intermediate_clamp != "both"
        )
        if has_own_form and self.intermediate == self.prefilter_intermediate == "none":
            raise ValueError(
                "an intermediate's bits, clamp or rounding need `intermediate`, the order of passes"
            )

    @property
    def diffuses_fixed_weights(self) -> bool:
        return self.error_diffusion and self.weights == "fixed"

    @property
    def diffuses_int16_weights(self) -> bool:
        return self.error_diffusion and self.weights == "int16"


@cache
def careful(dtype: str, bit_depth: int = 0) -> Arithmetic:
    """Return the least careful arithmetic of mainstream libraries, which `--like` always allows."""
    if dtype == "float64":
        return Arithmetic()
    stored = Arithmetic(prefilter_intermediate="once")
    if dtype in ("int32", "int64"):
        return stored
    single = replace(stored, coordinates="float32", weights="float32", sums="float32")
    if dtype in ("uint8", "int8") or (dtype in ("uint16", "int16") and 0 < bit_depth <= VIDEO_BITS):
        return replace(
            single,
            weights="int16",
            error_diffusion=True,
            intermediate="either",
            prefilter_intermediate="per-axis",
        )
    return single
