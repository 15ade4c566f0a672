from libc.stdint cimport uintptr_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

cdef enum:
    CACHE_LINE = 64
    ARENA_BLOCK = 16384


# Memory that is handed out piece by piece and freed all at once. All zeros is an empty arena.
cdef struct Arena:
    void* newest  # each block starts with a pointer to the one before
    char* free_start
    Py_ssize_t free_bytes, total_bytes


cdef inline Py_ssize_t round_up(Py_ssize_t value, Py_ssize_t step) noexcept nogil:
    return (value + step - 1) // step * step


cdef inline char* align_to_cache_line(char* address) noexcept nogil:
    return address + (-<uintptr_t>address & (CACHE_LINE - 1))


cdef inline void* allocate(Arena* arena, Py_ssize_t size) except NULL:
    """Return uninitialised memory, aligned to a cache line."""
    cdef Py_ssize_t room
    cdef char* block
    size = round_up(size, CACHE_LINE)
    if arena.newest == NULL or size > arena.free_bytes:
        room = max(size, ARENA_BLOCK)
        block = <char*>malloc(room + 2 * CACHE_LINE)
        if block == NULL:
            raise MemoryError()
        (<void**>block)[0] = arena.newest
        arena.newest = block
        arena.free_start = align_to_cache_line(block + sizeof(void*))
        arena.free_bytes = room
        arena.total_bytes += room
    arena.free_start += size
    arena.free_bytes -= size
    return arena.free_start - size


cdef inline void* allocate_zeros(Arena* arena, Py_ssize_t size) except NULL:
    return memset(allocate(arena, size), 0, size)


cdef inline void* copy_into(Arena* arena, const void* values, Py_ssize_t size) except NULL:
    return memcpy(allocate(arena, size), values, size)


cdef inline void release(Arena* arena) noexcept:
    cdef void* block
    while arena.newest != NULL:
        block = arena.newest
        arena.newest = (<void**>block)[0]
        free(block)
