# Parts of a tap table, with their source indices renumbered from 0.

# The table of a vertical pass that resizes nothing: one output, which is its one input.
cdef int32_t[2] IDENTITY_BOUNDS = [0, 1]
cdef double IDENTITY_WEIGHT = 1
cdef Table IDENTITY = Table(
    source=1, target=1, lowest=0, highest=0, narrowest=1, widest=1, reach=1, gain=1, peak=1,
    selects=True, identity=True, ascending=True, may_repeat=False,
    bounds=&IDENTITY_BOUNDS[0], index=&IDENTITY_BOUNDS[0], weight=&IDENTITY_WEIGHT,
)


cdef struct Slice:
    Py_ssize_t outputs, widest
    const int32_t* bounds  # these count from the start of the whole table, as do `index` and `weight`
    const int32_t* index
    const double* weight
    Py_ssize_t inputs
    Py_ssize_t lowest      # input j is source index lowest + j...
    const int32_t* chosen  # ...or chosen[j], unless this is NULL


cdef struct Span:
    int32_t low, high


cdef inline Py_ssize_t source_index(const Slice* part, Py_ssize_t j) noexcept nogil:
    return part.lowest + j if part.chosen == NULL else part.chosen[j]


cdef Slice unchanged_slice(Py_ssize_t start, Py_ssize_t stop) noexcept:
    return Slice(stop - start, 1, NULL, NULL, NULL, stop - start, start, NULL)


cdef inline Slice whole_slice(const Table* table) noexcept:
    return Slice(table.target, table.widest, table.bounds, table.index, table.weight, table.source, 0, NULL)


cdef int slice_table(
    Slice* part, const Table* table, Py_ssize_t start, Py_ssize_t stop, double sparse, Arena* arena
) except -1:
    """Slice out outputs start..stop-1.

    If their taps are under a share `sparse` of their span, only the source indices with a tap become inputs.
    """
    cdef Py_ssize_t begin = table.bounds[start], end = table.bounds[stop], k, i
    cdef int32_t* index = <int32_t*>allocate(arena, (end - begin) * sizeof(int32_t)) - begin
    cdef int32_t low = table.index[begin] if end > begin else 0, high = low, widest = 0
    for k in range(begin, end):
        low, high = min(low, table.index[k]), max(high, table.index[k])
    for i in range(start, stop):
        widest = max(widest, table.bounds[i + 1] - table.bounds[i])
    part[0] = Slice(
        outputs=stop - start, widest=widest, bounds=table.bounds + start, index=index, weight=table.weight,
        inputs=high - low + 1, lowest=low, chosen=NULL,
    )

    for k in range(begin, end):
        index[k] = table.index[k] - low
    if 0 < end - begin < sparse * part.inputs:
        # The taps are few enough that each can have an input of its own.
        part.inputs = end - begin
        part.chosen = table.index + begin
        for k in range(begin, end):
            index[k] = k - begin
    return 0


cdef inline Span inputs_read(const Slice* part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Return the lowest and highest input of outputs start..stop-1. If they read none, high < low."""
    cdef int32_t low = part.inputs, high = -1
    cdef Py_ssize_t k
    for k in range(part.bounds[start], part.bounds[stop]):
        low, high = min(low, part.index[k]), max(high, part.index[k])
    return Span(low, high)


cdef int unroll_table(Slice* part, const Table* table, Arena* arena) except -1:
    """Make a slice of the whole table, with its inputs listed in the order that they are read.

    One that is read again much later, as by a window that wraps around, is listed again, so that a ring need
    hold only the latest few.
    """
    cdef Py_ssize_t taps = table.bounds[table.target], count = 0, source, k
    cdef int32_t* index = <int32_t*>allocate(arena, taps * sizeof(int32_t))
    cdef int32_t* chosen = <int32_t*>allocate(arena, taps * sizeof(int32_t))
    # For each source index, 1 + its latest place in `chosen`.
    cdef int32_t* listed = <int32_t*>allocate_zeros(arena, table.source * sizeof(int32_t))
    for k in range(taps):
        source = table.index[k]
        if listed[source] <= max(count - 2 * table.widest, 0):
            chosen[count] = source
            count += 1
            listed[source] = count
        index[k] = listed[source] - 1
    part[0] = Slice(table.target, table.widest, table.bounds, index, table.weight, count, 0, chosen)
    return 0
