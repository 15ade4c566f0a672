# Running a unit of work whose every value is a copy of one in the source.

cdef inline Py_ssize_t row_at(const Pipeline* p, Py_ssize_t row) noexcept nogil:
    """The source row that a plane's `row` copies. Past the end of a plane comes the next, as a rule."""
    if p.late.chosen == NULL:
        return row
    if row < p.down.length:
        return p.late.chosen[row]
    return p.source_rows + p.late.chosen[min(row - p.down.length, p.down.length - 1)]


cdef inline void copy_plane(
    const Pipeline* p, const Picker* given, const char* plane, char* target, Py_ssize_t start,
    Py_ssize_t stop, const char* limit, char* scratch, Picking method, bint fetching
) noexcept nogil:
    cdef Picker picker = given[0]  # no store can change a copy, so it may stay in registers
    cdef const int32_t* chosen = p.late.chosen
    cdef const char* previous = NULL
    cdef const char* source
    cdef Py_ssize_t source_stride = p.down.source_stride, stride = p.down.result_stride
    cdef Py_ssize_t size = picker.total_bytes, lead = p.fetching.copied_rows, row, j
    cdef Ahead ahead = Ahead(NEAR if fetching else NO_FETCH, 0, lead * stride)
    for j in range(start, stop):
        row = j if chosen == NULL else chosen[j]
        source = plane + row * source_stride
        if fetching:
            ahead.source = (row_at(p, j + lead) - row) * source_stride
        if source == previous and size > 2 * CACHE_LINE:
            if fetching:
                copy_run(target - stride, target, size, CACHE_LINE, Ahead(NEAR, 0, ahead.target))
            else:
                memcpy(target, target - stride, size)
        elif method <= RUNS or limit - target >= size + VECTOR_BYTES:
            pick(&picker, method, source, target, ahead)
        else:
            pick_into_scratch(given, source, scratch, ahead.source)
            memcpy(target, scratch, size)
        previous = source
        target += stride


cdef void copy_rows(
    const Job* job, char* scratch, Py_ssize_t tile_number, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef const Pipeline* p = <const Pipeline*>job.pipeline
    cdef const Picker* picker = &p.tiles[tile_number].picker
    cdef const char* limit = spill_limit(job, stop)
    cdef const char* plane
    cdef char* result = job.result + p.tiles[tile_number].result_offset
    cdef char* target
    cdef Py_ssize_t end
    cdef Cursor row
    seek(&row, p, start, p.down.length)
    while start < stop:
        end = min(p.down.length, row.within + stop - start)
        plane = job.source + row.source + p.early.index[row.early] * p.early_stride
        target = result + row.result + row.within * p.down.result_stride
        if p.fetching.copied_rows:
            copy_plane(p, picker, plane, target, row.within, end, limit, scratch, picker.method, True)
        elif picker.method == GROUPS:  # choosing for each row would cost as much as copying a short one
            copy_plane(p, picker, plane, target, row.within, end, limit, scratch, GROUPS, False)
        elif picker.method == WORDS:
            copy_plane(p, picker, plane, target, row.within, end, limit, scratch, WORDS, False)
        else:
            copy_plane(p, picker, plane, target, row.within, end, limit, scratch, picker.method, False)
        start += end - row.within
        advance(&row, p, end - row.within, p.down.length)
