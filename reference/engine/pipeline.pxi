# A planned pipeline, and a cursor for walking through its planes.

cdef struct Tile:
    Py_ssize_t inputs, outputs  # values in a line before and after the pass across
    Py_ssize_t result_offset
    Py_ssize_t last_in_place    # source rows up to this offset can be read without picking them
    Picker picker
    Columns columns
    Permutes permutes


# An axis that is looped over. Along the early table's axis, `early_step` is 1 and `source_stride` is 0.
cdef struct Loop:
    Py_ssize_t length, source_stride, result_stride, early_step


# Where each buffer starts in a thread's scratch memory, in bytes; strides are in reals.
cdef struct Scratch:
    Py_ssize_t rows, weights, picked, picked_bytes, converted, lines, line_stride, ring, ring_stride, room


# The lines that one row of a plane reads, and how many it and the rows before it read in all.
cdef struct Need:
    int32_t low, high, wanted


# What to fetch before it is needed. For arrays that fit in the cache, this is all zeros.
cdef struct Fetching:
    Py_ssize_t source, result  # bytes from what is touched now to what to fetch meanwhile
    Py_ssize_t copied_rows     # the same in rows, for copying
    bint skips_rows            # the source rows are unevenly spaced, so the tables must say which are next
    Ahead bundled              # for a Bundle


# A *plane* is one position of all the loops. It has `plane_lines` lines and gives `down.length` rows.
cdef struct Pipeline:
    const Task* task
    int loop_count
    Loop[MAX_RANK] loops  # fastest first
    Loop down             # the late table's axis, or else the fastest of all
    Py_ssize_t plane_lines, source_rows
    const Table* early
    Py_ssize_t early_stride
    BytePairs pairs
    Padded padded  # the early taps, if the pass across sums them; otherwise its width is 0
    const int32_t* counting  # 0, 1, 2...: the early taps' indices once their rows have been picked
    Slice late
    Need* late_needs      # NULL if there is no late table
    bint rows_adjoin      # each result row starts where the one before ends
    Fetching fetching
    Choice across
    bint finishes         # the pass across writes the result, and there is no ring
    double unit           # what a weight of 1 becomes in a pass across raw bytes, or 0
    Py_ssize_t read_at_once             # values that must be readable in every source row
    Py_ssize_t strip_lines, ring_lines  # powers of two
    Permuter permute
    Blender mix, emit
    Tile* tiles
    Scratch scratch


cdef struct Cursor:
    Py_ssize_t plane, source, result, early
    Py_ssize_t within  # the line or row of the plane
    Py_ssize_t[MAX_RANK] index


cdef inline const char* line_source(const Pipeline* p, const char* source, const Cursor* at) noexcept nogil:
    """Where the line's early taps count from."""
    return source + at.source + source_index(&p.late, at.within) * p.down.source_stride


cdef void seek(Cursor* cursor, const Pipeline* p, Py_ssize_t position, Py_ssize_t per_plane) noexcept nogil:
    cdef Py_ssize_t rest = position // per_plane if position >= per_plane else 0, index
    cdef int axis
    cursor.plane, cursor.within = rest, position - rest * per_plane
    cursor.source = cursor.result = cursor.early = 0
    for axis in range(p.loop_count):
        index = 0
        if rest:
            index, rest = rest % p.loops[axis].length, rest // p.loops[axis].length
        cursor.index[axis] = 0
        step_along(cursor, p, axis, index)


cdef inline void step_along(Cursor* cursor, const Pipeline* p, int axis, Py_ssize_t steps) noexcept nogil:
    cursor.index[axis] += steps
    cursor.source += steps * p.loops[axis].source_stride
    cursor.result += steps * p.loops[axis].result_stride
    cursor.early += steps * p.loops[axis].early_step


cdef inline void advance(
    Cursor* cursor, const Pipeline* p, Py_ssize_t steps, Py_ssize_t per_plane
) noexcept nogil:
    """Move on within the plane, or from its end to the start of the next."""
    cdef int axis
    cursor.within += steps
    if cursor.within < per_plane:
        return
    cursor.within = 0
    cursor.plane += 1
    for axis in range(p.loop_count):
        if cursor.index[axis] + 1 < p.loops[axis].length:
            step_along(cursor, p, axis, 1)
            return
        step_along(cursor, p, axis, -cursor.index[axis])


# A unit of work: one tile of columns, over some rows.
cdef struct Unit:
    const Job* job
    const Pipeline* p
    const Tile* tile
    char* scratch
