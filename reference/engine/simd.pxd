# The SIMD primitives in simd/, which hide the instruction set from the loops.

from libc.stdint cimport int32_t, uint32_t


cdef extern from "simd/vectors.h" nogil:
    ctypedef double real  # float or double, as the build says
    ctypedef struct Vec:
        pass
    ctypedef struct Words:
        pass
    enum:
        VECTOR_BYTES, REAL_BYTES, LANES, VECTOR_REGISTERS, HAS_PARTIAL_STORE, HAS_STREAMING

    Vec vec_load(const void* source)
    void vec_store(void* target, Vec v)
    void vec_stream(void* target, Vec v)
    void end_streaming()
    void store_part(void* target, const void* values, Py_ssize_t size, uint32_t mask)
    Vec vec_splat(real value)
    Vec vec_add(Vec a, Vec b)
    Vec vec_mul(Vec a, Vec b)
    Vec vec_min(Vec a, Vec b)
    Vec vec_fma(Vec value, Vec weight, Vec total)
    bint any_nan(Vec v)
    const void* pinned(const void* pointer)
    void prefetch_l1(const void* base, Py_ssize_t ahead)
    void prefetch_l2(const void* base, Py_ssize_t ahead)


cdef extern from "simd/samples.h" nogil:
    ctypedef struct Half:
        pass

    Vec widen_uint8(const void* source)
    Vec widen_int8(const void* source)
    Vec widen_uint16(const void* source)
    Vec widen_int16(const void* source)
    Vec widen_int32(const void* source)
    Vec widen_int64(const void* source)
    Vec widen_float16(const void* source)
    Vec widen_float32(const void* source)
    Vec widen_float64(const void* source)
    void narrow_uint8(void* target, const Vec* four)
    void narrow_int8(void* target, const Vec* four)
    void narrow_uint16(void* target, const Vec* four)
    void narrow_int16(void* target, const Vec* four)
    void narrow_int32(void* target, const Vec* four)
    void narrow_int64(void* target, const Vec* four)
    void narrow_float16(void* target, const Vec* four)
    void narrow_float32(void* target, const Vec* four)
    void narrow_float64(void* target, const Vec* four)


cdef extern from "simd/shuffles.h" nogil:
    enum:
        GROUP_LANES, WINDOW_VECTORS, HAS_BYTE_SHUFFLE, HAS_BYTE_PERMUTE, HAS_BYTE_PAIRS

    Vec load_groups(const real* source, Py_ssize_t stride)
    void transpose_groups(Vec* vectors)
    Vec permute_window(const Vec* window, int vectors, Vec pattern)
    Vec permute_words(Vec v, Vec pattern)
    Vec permute_halves(const Vec* window, int vectors, Vec pattern)
    Vec permute_bytes(const Vec* window, int vectors, Vec pattern)
    void shuffle_bytes(void* target, const void* source, const void* pattern)
    Words words_zero()
    Vec words_to_reals(Words v)
    Words add_chosen_pairs(Words sums, Vec source, Vec pattern, Vec weights)
    void add_byte_pairs(Words* four, const void* a, const void* b, int32_t weights)
    void store_byte_pairs(real* target, const Words* four, Vec scale)


cdef extern from "simd/groups.h" nogil:
    enum:
        HAS_TWO_GROUPS

    Vec load_apart(const void* low, const void* high)
    void store_apart(void* low, void* high, Vec v)
    Vec shuffle_groups(Vec v, Vec pattern)
    Vec splat_groups(const void* two)
    Vec clear_unweighted(Vec v, Vec weights)
    Vec skip_unweighted(Vec pattern, Vec weights)
    Vec add_halves(Vec a, Vec b)
    Vec add_quarters(Vec a, Vec b)
    Vec means_of_four(Vec upper, Vec lower, Py_ssize_t size)
    Vec pack_groups(Vec a, Vec b, Py_ssize_t size)


cdef extern from "simd/curves.h" nogil:
    Vec vec_abs(Vec v)
    Vec vec_choose(Vec v, Vec limit, Vec at_most, Vec otherwise)
    Vec vec_sqrt(Vec v)
    Vec near_inverse_root(Vec v, int n)
    Words mark_past(Words marks, Vec v, Vec limit)
    bint any_marked(Words marks)
