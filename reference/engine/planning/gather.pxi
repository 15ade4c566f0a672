# Planning how to gather the wanted pixels of a source row into contiguous bytes.

# One shuffle or permute, from an offset in the row to an offset in the gathered bytes.
cdef struct Move:
    int32_t source, target


cdef struct GatherPlan:
    GatherMethod method
    Py_ssize_t total_bytes
    Py_ssize_t swap_size  # the size of a value whose bytes must be reversed, or 0
    Py_ssize_t start      # for IN_PLACE and SHORT_IN_PLACE
    Py_ssize_t count      # of runs or of moves
    Py_ssize_t run_bytes  # for COPY_RUNS
    Py_ssize_t* runs
    Move* moves           # for the other methods
    char* patterns
    int vectors           # in the window of each move


cdef struct GatherChoice:
    GatherMethod method
    int vectors
    Py_ssize_t moves
    double cycles  # for one row


cdef double plan_gather(
    GatherPlan* plan, const Task* task, const Slice* part, Py_ssize_t read_at_once, Arena* arena
) except -1:
    """Plan how to gather the inputs of `part`, and return the cycles that its runs or moves take."""
    cdef Py_ssize_t stride = task.horizontal.source_stride, j, r
    plan.total_bytes = part.inputs * task.run_count * task.run_bytes
    plan.swap_size = task.source_size if task.swapped else 0
    plan.start = part.lowest * stride
    if part.chosen == NULL and task.run_count == 1 and (stride == task.run_bytes or part.inputs == 1):
        plan.count = 1
        plan.run_bytes = plan.total_bytes
        plan.runs = &plan.start
        if task.swapped or task.forced.gather == COPY_RUNS:
            plan.method = COPY_RUNS
        else:
            plan.method = IN_PLACE if part.inputs * task.channels >= read_at_once else SHORT_IN_PLACE
        return 0

    plan.count = part.inputs * task.run_count
    plan.run_bytes = task.run_bytes
    plan.runs = <Py_ssize_t*>allocate(arena, plan.count * sizeof(Py_ssize_t))
    cdef Py_ssize_t alignment = task.run_bytes | stride
    for r in range(task.run_count):
        alignment |= task.run_offsets[r]
        for j in range(part.inputs):
            plan.runs[j * task.run_count + r] = source_index(part, j) * stride + task.run_offsets[r]

    cdef GatherChoice best = choose_gather(plan, task, alignment)
    plan.method = best.method
    if best.method != COPY_RUNS:
        plan.vectors = best.vectors
        plan.moves = <Move*>allocate(arena, best.moves * sizeof(Move))
        plan.patterns = <char*>allocate_zeros(arena, best.moves * move_bytes(best.method))
        plan.count = plan_moves(plan, task, best.method, best.vectors, True)
    return best.cycles


cdef GatherChoice choose_gather(GatherPlan* plan, const Task* task, Py_ssize_t alignment) noexcept:
    """Return the cheapest way to gather the plan's runs. `alignment` is the OR of their offsets and size."""
    cdef const Costs* costs = task.costs
    cdef double per_run = costs.even_run if task.run_bytes & (task.run_bytes - 1) == 0 else costs.odd_run
    cdef GatherChoice best = GatherChoice(COPY_RUNS, 0, 0, plan.count * per_run)
    if not allows(task.forced.gather, COPY_RUNS) or not allows(task.forced.gather_vectors, 0):
        best.cycles = INFINITY
    if HAS_BYTE_SHUFFLE:
        consider_moves(&best, plan, task, SHUFFLE_BYTES, 1, costs.byte_shuffle)

    cdef GatherMethod method = PERMUTE_WORDS if alignment % 4 == 0 else PERMUTE_HALVES
    cdef double per_move = costs.word_permute
    cdef int vectors
    if alignment % 2:
        method = PERMUTE_BYTES
        per_move = costs.byte_permute
    if method == PERMUTE_WORDS or HAS_BYTE_PERMUTE:
        for vectors in range(1, WINDOW_VECTORS + 1):
            consider_moves(&best, plan, task, method, vectors, per_move + vectors * costs.permuted_vector)
    return best


cdef void consider_moves(
    GatherChoice* best, GatherPlan* plan, const Task* task, GatherMethod method, int vectors, double per_move
) noexcept:
    """Replace `best` with this method, if it is allowed, possible and cheaper."""
    if not allows(task.forced.gather, method) or not allows(task.forced.gather_vectors, vectors):
        return
    cdef Py_ssize_t moves = plan_moves(plan, task, method, vectors, False)
    if moves and moves * per_move < best.cycles:
        best[0] = GatherChoice(method, vectors, moves, moves * per_move)


cdef inline Py_ssize_t move_bytes(GatherMethod method) noexcept nogil:
    return 16 if method == SHUFFLE_BYTES else VECTOR_BYTES


cdef Py_ssize_t plan_moves(
    GatherPlan* plan, const Task* task, GatherMethod method, int vectors, bint write
) noexcept:
    """Count the moves that cover the runs, and write them if `write`. Return 0 if moves cannot do it."""
    cdef Py_ssize_t width = move_bytes(method), window = vectors * width
    cdef Py_ssize_t size = plan.run_bytes, first = 0, moves = 0, end, stop, low, high, run, at, offset
    cdef const Py_ssize_t* runs = plan.runs
    cdef char* pattern
    if 2 * size > width or not window <= task.readable_high - task.readable_low < 1 << 30:
        return 0
    cdef Py_ssize_t most = width // size
    while first < plan.count:
        low = high = runs[first]
        end = first + 1
        stop = min(plan.count, first + most)
        while end < stop and max(high, runs[end]) + size - min(low, runs[end]) <= window:
            low, high = min(low, runs[end]), max(high, runs[end])
            end += 1
        if write:
            low = min(low, task.readable_high - window)
            plan.moves[moves] = Move(low, first * size)
            pattern = plan.patterns + moves * width
            for run in range(first, end):
                offset = runs[run] - low
                if method == PERMUTE_WORDS:
                    for at in range(size >> 2):
                        (<int32_t*>pattern)[at] = (offset >> 2) + at
                elif method == PERMUTE_HALVES:
                    for at in range(size >> 1):
                        (<int16_t*>pattern)[at] = (offset >> 1) + at
                else:
                    for at in range(size):
                        pattern[at] = offset + at
                pattern += size
        first = end
        moves += 1
    return moves
