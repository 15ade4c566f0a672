# Planning a pre-pass that loads each source row once, and adds it to every line that it is a tap of.
#
# When shrinking, a row is a tap of only a few consecutive lines: 2 for linear, 4 for cubic, 6 for Lanczos-3.
# That many sums are open at once. When the first has had its last row it is stored, and the others move up:
#
#     rows     0 1 2 | 3 4 | 5 6 7 | 8 9
#     line 0   w w w |
#     line 1   . w w | w w |
#     line 2         | w w | w w . |             (. is a weight of 0)

cdef enum:
    MAX_OPEN_SUMS = 6


cdef struct RollingPlan:
    Py_ssize_t depth  # the sums that are open at once; 0 if the pre-pass does not roll
    int32_t* starts   # line i has had its last row after rows starts[i]..starts[i + 1] - 1
    real* weights     # `depth` for each row from starts[0] on


cdef inline Span rows_of_line(const Table* table, Py_ssize_t line) noexcept:
    cdef Slice whole = whole_slice(table)
    return inputs_read(&whole, line, line + 1)


cdef Py_ssize_t rolling_depth(const Task* task, const Table* table) noexcept:
    """Return how many sums this table keeps open, rounded up to even, or 0 if it cannot roll."""
    if REAL_BYTES == 8 or table == NULL or task.source_type not in (UINT8, UINT16, FLOAT32):
        return 0
    if table.narrowest == 0 or not is_packed(task) or is_sparse(task.horizontal.table):
        return 0
    cdef int32_t[MAX_OPEN_SUMS] ends  # the row after the last that each of the latest lines has had
    cdef Py_ssize_t depth = 2, line, k
    cdef Span span
    for k in range(MAX_OPEN_SUMS):
        ends[k] = table.lowest
    for line in range(table.target):
        span = rows_of_line(table, line)
        while span.low < ends[depth - 1]:
            depth += 2
            if depth > MAX_OPEN_SUMS:
                return 0
        for k in range(MAX_OPEN_SUMS - 1, 0, -1):
            ends[k] = ends[k - 1]
        ends[0] = max(ends[0], span.high + 1)
    return depth


cdef int plan_rolling(RollingPlan* plan, const Table* table, Py_ssize_t depth, Arena* arena) except -1:
    cdef Py_ssize_t rows = table.highest - table.lowest + 1, line, oldest, k
    plan.depth = depth
    plan.starts = <int32_t*>allocate(arena, (table.target + 1) * sizeof(int32_t))
    plan.weights = <real*>allocate_zeros(arena, rows * depth * REAL_BYTES)
    plan.starts[0] = table.lowest
    for line in range(table.target):
        plan.starts[line + 1] = max(plan.starts[line], rows_of_line(table, line).high + 1)
        oldest = max(line - depth + 1, 0)  # the first of the lines that are open when a row comes
        for k in range(table.bounds[line], table.bounds[line + 1]):
            while table.index[k] >= plan.starts[oldest + 1]:
                oldest += 1
            while table.index[k] < plan.starts[oldest]:
                oldest -= 1
            plan.weights[(table.index[k] - table.lowest) * depth + line - oldest] += table.weight[k]
    return 0
