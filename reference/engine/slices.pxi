# Part of a table, with its source indices renumbered from 0.

cdef struct Slice:
    Py_ssize_t outputs, widest
    const int32_t* bounds  # these count from the start of the whole table, as do `index` and `weight`
    const int32_t* index
    const double* weight
    Py_ssize_t inputs
    Py_ssize_t lowest      # input j is source index lowest + j...
    const int32_t* chosen  # ...or chosen[j], unless this is NULL


cdef inline Py_ssize_t source_index(const Slice* part, Py_ssize_t j) noexcept nogil:
    return part.lowest + j if part.chosen == NULL else part.chosen[j]


cdef Slice unchanged_slice(Py_ssize_t start, Py_ssize_t stop) noexcept:
    return Slice(stop - start, 1, NULL, NULL, NULL, stop - start, start, NULL)


cdef int slice_table(
    Slice* part, const Table* table, Py_ssize_t start, Py_ssize_t stop, double sparse, Arena* arena
) except -1:
    """Outputs start..stop-1. If they read under a share `sparse` of their span, the rest is left out."""
    cdef Py_ssize_t begin = table.bounds[start], end = table.bounds[stop], k, i, guess, count = 0
    cdef int32_t* index = <int32_t*>take(arena, (end - begin) * sizeof(int32_t)) - begin
    cdef int32_t low = table.index[begin] if end > begin else 0, high = low, widest = 0
    for k in range(begin, end):
        low, high = min(low, table.index[k]), max(high, table.index[k])
    for i in range(start, stop):
        widest = max(widest, table.bounds[i + 1] - table.bounds[i])
    part[0] = Slice(stop - start, widest, table.bounds + start, index, table.weight, high - low + 1, low, NULL)

    cdef Py_ssize_t limit = <Py_ssize_t>(sparse * part.inputs)
    cdef int32_t* chosen
    if end > begin and (end - begin < limit or not table.ascending):
        chosen = <int32_t*>take(arena, (end - begin) * sizeof(int32_t))
        for k in range(begin, end):
            # Windows overlap at their ends. A miss merely lists a source index twice.
            guess = count - 1 - (chosen[count - 1] - table.index[k]) if count else -1
            if not (0 <= guess < count and chosen[guess] == table.index[k]):
                guess, chosen[count] = count, table.index[k]
                count += 1
            index[k] = guess
        if count < limit:
            part.inputs, part.chosen = count, chosen
            return 0
    for k in range(begin, end):
        index[k] = table.index[k] - low
    return 0


cdef struct Span:
    Py_ssize_t low, high


cdef inline Span inputs_read(const Slice* part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """The lowest and highest input of outputs start..stop-1. If they read none, high < low."""
    cdef int32_t low = part.inputs, high = -1
    cdef Py_ssize_t k
    for k in range(part.bounds[start], part.bounds[stop]):
        low, high = min(low, part.index[k]), max(high, part.index[k])
    return Span(low, high)
