# The row driver that copies: every result value is one value of the source.

cdef inline Py_ssize_t copied_row(const Pipeline* p, Py_ssize_t row) noexcept nogil:
    """Return the source row that a plane's `row` copies, guessing that the next plane follows this one."""
    if p.post.chosen == NULL:
        return row
    if row < p.vertical.length:
        return p.post.chosen[row]
    return p.source_rows + p.post.chosen[min(row - p.vertical.length, p.vertical.length - 1)]


cdef inline void copy_plane(
    const Pipeline* p, const GatherPlan* given, const char* plane, char* target, Py_ssize_t start,
    Py_ssize_t stop, const char* limit, char* scratch, GatherMethod method, bint prefetching
) noexcept nogil:
    cdef GatherPlan gather = given[0]  # no store can change a copy, so it may stay in registers
    cdef const int32_t* chosen = p.post.chosen
    cdef const char* previous = NULL
    cdef const char* source
    cdef Py_ssize_t source_stride = p.vertical.source_stride, stride = p.vertical.result_stride
    cdef Py_ssize_t size = gather.total_bytes, lead = p.prefetch.copied_rows, row, j
    cdef Prefetch ahead = Prefetch(INTO_L1 if prefetching else NO_PREFETCH, 0, lead * stride)
    for j in range(start, stop):
        row = j if chosen == NULL else chosen[j]
        source = plane + row * source_stride
        if prefetching:
            ahead.source = (copied_row(p, j + lead) - row) * source_stride
        if source == previous and size > 2 * CACHE_LINE:
            if prefetching:
                copy_run(target - stride, target, size, CACHE_LINE, Prefetch(INTO_L1, 0, ahead.target))
            else:
                memcpy(target, target - stride, size)
        elif method <= COPY_RUNS or limit - target >= size + VECTOR_BYTES:
            gather_pixels(&gather, method, source, target, ahead)
        else:
            gather_into_scratch(given, source, scratch, ahead.source)
            memcpy(target, scratch, size)
        previous = source
        target += stride


cdef void copy_rows(
    const Job* job, char* scratch, Py_ssize_t tile_number, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef const Pipeline* p = <const Pipeline*>job.pipeline
    cdef const GatherPlan* gather = &p.tiles[tile_number].gather
    cdef const char* limit = spill_limit(job, stop)
    cdef const char* plane
    cdef char* result = job.result + p.tiles[tile_number].result_offset
    cdef char* target
    cdef Py_ssize_t end
    cdef Cursor row
    seek(&row, p, start, p.vertical.length)
    while start < stop:
        end = min(p.vertical.length, row.within + stop - start)
        plane = job.source + row.source + p.pre.index[row.pre_output] * p.pre_stride
        target = result + row.result + row.within * p.vertical.result_stride
        if p.prefetch.copied_rows:
            copy_plane(p, gather, plane, target, row.within, end, limit, scratch, gather.method, True)
        elif gather.method == SHUFFLE_BYTES:  # choosing for each row would cost as much as a short row does
            copy_plane(p, gather, plane, target, row.within, end, limit, scratch, SHUFFLE_BYTES, False)
        elif gather.method == PERMUTE_WORDS:
            copy_plane(p, gather, plane, target, row.within, end, limit, scratch, PERMUTE_WORDS, False)
        else:
            copy_plane(p, gather, plane, target, row.within, end, limit, scratch, gather.method, False)
        start += end - row.within
        advance(&row, p, end - row.within, p.vertical.length)
