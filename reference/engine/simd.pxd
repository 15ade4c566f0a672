# The SIMD primitives in simd/, which hide the instruction set from the loops.

from libc.stdint cimport int32_t, uint32_t


cdef extern from "simd/vectors.h" nogil:
    ctypedef double real  # float or double, as the build says
    ctypedef struct Vec:
        pass
    ctypedef struct Words:
        pass
    enum:
        VECTOR_BYTES, REAL_BYTES, LANES, HAS_PARTIAL_STORE

    Vec vec_load(const void* source)
    void vec_store(void* target, Vec v)
    void store_part(void* target, const void* values, Py_ssize_t size, uint32_t mask)
    Vec vec_splat(real value)
    Vec vec_mul(Vec a, Vec b)
    Vec vec_fma(Vec value, Vec weight, Vec total)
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
    void order_byte_pairs(Vec* four, const Words* sums)
