# Walking through a pipeline's planes, by lines or by result rows.

# One tile of columns, as one thread works on it.
cdef struct WorkUnit:
    const Job* job
    const Pipeline* p
    const Tile* tile
    char* scratch


cdef struct Cursor:
    Py_ssize_t plane
    Py_ssize_t source, result  # where the plane starts, in bytes
    Py_ssize_t pre_output      # the output of the pre-pass's table at the start of the plane
    Py_ssize_t within          # the line or row of the plane
    Py_ssize_t[MAX_RANK] index


cdef inline const char* line_source(const Pipeline* p, const char* source, const Cursor* at) noexcept nogil:
    """Return the address from which the pre-pass's taps for this line count."""
    return source + at.source + source_index(&p.post, at.within) * p.vertical.source_stride


cdef void seek(Cursor* cursor, const Pipeline* p, Py_ssize_t position, Py_ssize_t per_plane) noexcept nogil:
    cdef Py_ssize_t rest = position // per_plane if position >= per_plane else 0, index
    cdef int axis
    cursor.plane = rest
    cursor.within = position - rest * per_plane
    cursor.source = cursor.result = cursor.pre_output = 0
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
    cursor.pre_output += steps * p.loops[axis].pre_step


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


cdef inline char* spill_limit(const Job* job, Py_ssize_t stop) noexcept nogil:
    """Return how far a store may run past the end of its row, in a unit of work that ends at row `stop`.

    That is to the end of the unit's rows if it writes them in order and with no gaps, and otherwise nowhere.
    """
    cdef const Pipeline* p = <const Pipeline*>job.pipeline
    cdef const Axis* axis = &p.task.horizontal
    return job.result + (stop * axis.length * axis.result_stride if p.rows_adjoin else 0)
