# Gathering the wanted pixels of a source row into contiguous bytes.

cdef inline void prefetch(const char* base, Py_ssize_t distance, CacheLevel level) noexcept nogil:
    if level == INTO_L1:
        prefetch_l1(base, distance)
    elif level == INTO_L2:
        prefetch_l2(base, distance)


cdef inline void prefetch_both(const char* source, const char* target, Prefetch ahead) noexcept nogil:
    prefetch(source, ahead.source, ahead.level)
    prefetch(target, ahead.target, ahead.level)


cdef inline void copy_run(
    const char* source, char* target, Py_ssize_t size, int piece, Prefetch ahead
) noexcept nogil:
    """Copy in pieces of a constant size, the last overlapping the one before."""
    cdef Py_ssize_t done = 0
    prefetch_both(source, target, ahead)
    if piece == CACHE_LINE:
        while done + CACHE_LINE < size:
            memcpy(target + done, source + done, CACHE_LINE)
            done += CACHE_LINE
            prefetch_both(source + done, target + done, ahead)
    elif size != piece:
        memcpy(target, source, piece)
    memcpy(target + size - piece, source + size - piece, piece)


cdef inline void copy_runs(
    const GatherPlan* plan, const char* row, char* target, int piece, Prefetch ahead
) noexcept nogil:
    cdef const Py_ssize_t* runs = plan.runs
    cdef Py_ssize_t size = plan.run_bytes, count = plan.count, done = 0, run
    if size == piece or piece == 1:
        while done + 4 <= count:  # one at a time, the loop would cost more than the copy
            for run in range(4):
                copy_run(row + runs[done + run], target + (done + run) * piece, piece, piece, ahead)
            done += 4
        for run in range(done, count):
            copy_run(row + runs[run], target + run * piece, piece, piece, ahead)
    else:
        for run in range(count):
            copy_run(row + runs[run], target + run * size, size, piece, ahead)


cdef inline void run_moves(
    const GatherPlan* plan, const char* row, char* buffer, GatherMethod method, int vectors, Prefetch ahead
) noexcept nogil:
    cdef const Move* move = plan.moves
    cdef const Move* end = move + plan.count
    cdef const char* pattern = plan.patterns
    cdef const char* source
    cdef char* target
    cdef Vec[2] window
    while move < end:
        source, target = row + move.source, buffer + move.target
        prefetch_both(source, target, ahead)
        if method != SHUFFLE_BYTES:
            window[0] = vec_load(source)
        if vectors == 2:
            window[1] = vec_load(source + VECTOR_BYTES)
            prefetch(source + VECTOR_BYTES, ahead.source, ahead.level)
        if method == SHUFFLE_BYTES:
            shuffle_bytes(target, source, pattern)
        elif method == PERMUTE_BYTES:
            vec_store(target, permute_bytes(window, vectors, vec_load(pattern)))
        elif method == PERMUTE_HALVES:
            vec_store(target, permute_halves(window, vectors, vec_load(pattern)))
        else:
            vec_store(target, permute_window(window, vectors, vec_load(pattern)))
        move += 1
        pattern += move_bytes(method)


cdef inline void run_permutes(
    const GatherPlan* plan, const char* row, char* buffer, GatherMethod method, Prefetch ahead
) noexcept nogil:
    if WINDOW_VECTORS == 2 and plan.vectors == 2:
        run_moves(plan, row, buffer, method, 2, ahead)
    else:
        run_moves(plan, row, buffer, method, 1, ahead)


cdef inline void gather_pixels(
    const GatherPlan* plan, GatherMethod method, const char* row, char* buffer, Prefetch ahead
) noexcept nogil:
    """Copy the row's wanted pixels to `buffer` by the plan's method. Moves write up to a vector too far."""
    cdef Py_ssize_t size = plan.run_bytes
    if method == SHUFFLE_BYTES:
        run_moves(plan, row, buffer, SHUFFLE_BYTES, 1, ahead)
    elif HAS_BYTE_PERMUTE and method == PERMUTE_BYTES:
        run_permutes(plan, row, buffer, PERMUTE_BYTES, ahead)
    elif HAS_BYTE_PERMUTE and method == PERMUTE_HALVES:
        run_permutes(plan, row, buffer, PERMUTE_HALVES, ahead)
    elif method == PERMUTE_WORDS:
        run_permutes(plan, row, buffer, PERMUTE_WORDS, ahead)
    elif size >= CACHE_LINE:
        copy_runs(plan, row, buffer, CACHE_LINE, ahead)
    elif size < 2:
        copy_runs(plan, row, buffer, 1, ahead)
    elif size < 4:
        copy_runs(plan, row, buffer, 2, ahead)
    elif size < 8:
        copy_runs(plan, row, buffer, 4, ahead)
    elif size < 16:
        copy_runs(plan, row, buffer, 8, ahead)
    elif size < 32:
        copy_runs(plan, row, buffer, 16, ahead)
    else:
        copy_runs(plan, row, buffer, 32, ahead)
    if plan.swap_size:
        reverse_bytes(buffer, plan.total_bytes, plan.swap_size)


cdef void gather_into_scratch(
    const GatherPlan* plan, const char* row, char* buffer, Py_ssize_t ahead
) noexcept nogil:
    if ahead:
        gather_pixels(plan, plan.method, row, buffer, Prefetch(INTO_L2, ahead, 0))
    else:
        gather_pixels(plan, plan.method, row, buffer, Prefetch(NO_PREFETCH, 0, 0))


cdef void reverse_bytes(char* values, Py_ssize_t total_bytes, Py_ssize_t size) noexcept nogil:
    cdef char* end = values + total_bytes
    cdef Py_ssize_t i
    while values < end:
        for i in range(size >> 1):
            values[i], values[size - 1 - i] = values[size - 1 - i], values[i]
        values += size
