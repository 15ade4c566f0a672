"""The sRGB transfer curve. It goes on as a straight line below 0, and as a power above full scale."""

cimport numpy as cnp
from libc.math cimport INFINITY, ldexp, pow
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from ..engine.dispatch cimport curve_loops
from ..engine.task cimport FLOAT32, UINT8, UINT16, Curve, CurveLoops, Sample

import numpy as np

cnp.import_array()

cdef double slope = 12.92, knee = 0.04045, offset = 0.055, gamma = 2.4
# The standard rounds this to 0.0031308. Unrounded, encoding undoes decoding for every value.
cdef double light_knee = knee / slope
SLOPE, OFFSET, LIGHT_KNEE = slope, offset, light_knee

cdef enum:
    MANTISSA_BITS = 52
    EXPONENTS = 2048
    STEP_BITS = 9
    STEPS = 1 << STEP_BITS
    TERMS = 5  # the next term of the series is under 1e-18 within a step

ctypedef fused real:
    float
    double


# x to a fixed power, within a few ulps and several times as fast as `pow`. Write x = 2^e m (1 + d), where m
# is one of the steps from 1 to 2. The powers of 2^e and m are looked up, and that of 1 + d is a short series.
cdef struct Power:
    double[EXPONENTS] of_exponent
    double[STEPS] of_step
    double[STEPS] reciprocal
    double[TERMS] series

cdef Power decoding, encoding


cdef const Power* prepared(Power* power, double exponent) noexcept:
    cdef int k
    if power.series[0] == exponent:
        return power
    for k in range(EXPONENTS):
        power.of_exponent[k] = pow(ldexp(1, k - 1023), exponent)
    for k in range(STEPS):
        power.of_step[k] = pow(1 + <double>k / STEPS, exponent)
        power.reciprocal[k] = STEPS / <double>(STEPS + k)
    power.series[0] = exponent
    for k in range(1, TERMS):
        power.series[k] = power.series[k - 1] * (exponent - k) / (k + 1)
    return power


cdef inline double raised(double x, const Power* power) noexcept nogil:
    """Raise a positive number. NaN and infinity stay as they are."""
    cdef uint64_t bits
    memcpy(&bits, &x, sizeof(bits))
    cdef int step = (bits >> (MANTISSA_BITS - STEP_BITS)) % STEPS, k
    cdef long long within = bits % (<uint64_t>1 << (MANTISSA_BITS - STEP_BITS))
    cdef double d = within * (1.0 / (<long long>1 << MANTISSA_BITS)) * power.reciprocal[step], series = 0
    for k in range(TERMS - 1, -1, -1):
        series = (series + power.series[k]) * d
    cdef double value = power.of_exponent[(bits >> MANTISSA_BITS) % EXPONENTS] * power.of_step[step]
    return value * (1 + series) if x < INFINITY else x


cdef void decode(const real* values, double* light, Py_ssize_t count, double full_scale) noexcept:
    cdef const Power* power = prepared(&decoding, gamma)
    cdef double share, curved
    cdef Py_ssize_t k
    with nogil:
        for k in range(count):
            share = values[k] / full_scale
            curved = raised((share + offset) / (1 + offset), power)
            light[k] = share / slope if share <= knee else curved


def to_light(values, double full_scale):
    """Decode values into linear light, in which white is 1. The result is float64."""
    values = np.asarray(values)
    cdef bint narrow = values.dtype == np.float32
    cdef cnp.ndarray source = np.require(values, np.float32 if narrow else np.float64, "CA")
    cdef cnp.ndarray light = np.empty(values.shape)
    if narrow:
        decode(<float*>source.data, <double*>light.data, cnp.PyArray_SIZE(light), full_scale)
    else:
        decode(<double*>source.data, <double*>light.data, cnp.PyArray_SIZE(light), full_scale)
    return light


def from_light(light, double full_scale):
    """Encode linear light in float64, neither rounding nor clamping."""
    cdef cnp.ndarray result = np.array(light, np.float64, order="C")
    cdef const Power* power = prepared(&encoding, 1 / gamma)
    cdef double* values = <double*>result.data
    cdef double curved
    cdef Py_ssize_t k, count = cnp.PyArray_SIZE(result)
    with nogil:
        for k in range(count):
            curved = (1 + offset) * raised(values[k], power) - offset
            values[k] = full_scale * (values[k] * slope if values[k] <= light_knee else curved)
    return result


def decode_floats(cnp.ndarray values not None, cnp.ndarray light not None, double full_scale):
    """Do as `to_light` does, between contiguous float32 arrays of one size.

    Return False if a value is NaN, or too far past white for float32.
    """
    cdef const CurveLoops* loops = curve_loops()
    cdef Curve curve = Curve(slope, knee, offset, full_scale)
    cdef bint in_range
    with nogil:
        in_range = loops.decode(&curve, <float*>values.data, <float*>light.data, cnp.PyArray_SIZE(light))
    return in_range


def encode_floats(cnp.ndarray light not None, cnp.ndarray values not None, double full_scale):
    """Encode finite float32 light into a contiguous array of its size, of uint8, uint16 or float32."""
    cdef const CurveLoops* loops = curve_loops()
    cdef Curve curve = Curve(slope, knee, offset, full_scale)
    cdef Sample kind = {1: UINT8, 2: UINT16, 4: FLOAT32}[cnp.PyArray_ITEMSIZE(values)]
    with nogil:
        loops.encode(&curve, <float*>light.data, values.data, kind, cnp.PyArray_SIZE(light))
