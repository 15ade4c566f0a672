# Gathering chosen pixels of a source row into contiguous bytes.

cdef enum Picking:
    IN_PLACE  # they are contiguous already
    SHORT     # the same, but shorter than is read at once: in place only if more of the array follows
    RUNS      # copy each run of bytes
    GROUPS    # shuffle several runs out of each 16 bytes
    BYTES     # permute several runs out of each window of one or two vectors, byte by byte
    HALVES    # the same, 2 bytes at a time
    WORDS     # the same, in 4-byte words


cdef struct Move:
    int32_t source, target


cdef enum Fetch:
    NO_FETCH
    FAR   # into the second-level cache
    NEAR  # into the first, which is faster for what will be used before much else is touched


# How far it is, in bytes, from a row and from its copy to those worth fetching meanwhile.
cdef struct Ahead:
    Fetch wanted
    Py_ssize_t source, target


cdef struct Picker:
    Picking method
    Py_ssize_t total_bytes, swap_size
    Py_ssize_t start      # IN_PLACE and SHORT
    Py_ssize_t count      # of runs or of moves
    Py_ssize_t run_bytes  # RUNS
    Py_ssize_t* runs
    Move* moves           # from GROUPS on
    char* patterns
    int vectors           # in the window of each move


cdef int plan_picker(
    Picker* picker, const Task* task, const Slice* part, Py_ssize_t read_at_once, Arena* arena
) except -1:
    cdef Py_ssize_t stride = task.across.source_stride, j, r
    picker.total_bytes = part.inputs * task.run_count * task.run_bytes
    picker.swap_size = task.source_size if task.swapped else 0
    picker.method, picker.start = RUNS, part.lowest * stride
    if part.chosen == NULL and task.run_count == 1 and (stride == task.run_bytes or part.inputs == 1):
        picker.count, picker.run_bytes, picker.runs = 1, picker.total_bytes, &picker.start
        if not task.swapped:
            picker.method = IN_PLACE if part.inputs * task.channels >= read_at_once else SHORT
        return 0

    picker.count, picker.run_bytes = part.inputs * task.run_count, task.run_bytes
    picker.runs = <Py_ssize_t*>take(arena, picker.count * sizeof(Py_ssize_t))
    cdef Py_ssize_t alignment = task.run_bytes | stride
    for r in range(task.run_count):
        alignment |= task.run_offsets[r]
        for j in range(part.inputs):
            picker.runs[j * task.run_count + r] = source_index(part, j) * stride + task.run_offsets[r]

    # Rough cycles for a whole row, by each method.
    cdef double least = picker.count * (1.5 if task.run_bytes & (task.run_bytes - 1) == 0 else 2.2), cycles
    cdef Picking permuting = WORDS if alignment % 4 == 0 else HALVES if alignment % 2 == 0 else BYTES
    cdef Py_ssize_t moves = 0, count
    cdef int vectors
    picker.vectors = 1
    if HAS_BYTE_SHUFFLE:
        moves = plan_moves(picker, task, GROUPS, 1, False)
        if 2.0 * moves < least:
            picker.method, least = GROUPS, 2.0 * moves
    for vectors in range(1, WINDOW_VECTORS + 1 if permuting == WORDS or HAS_BYTE_PERMUTE else 0):
        count = plan_moves(picker, task, permuting, vectors, False)
        cycles = count * ((5.0 if permuting == BYTES else 0.7 + VECTOR_BYTES / 50.0) + vectors)
        if cycles < least:
            picker.method, picker.vectors, moves, least = permuting, vectors, count, cycles
    if picker.method != RUNS:
        picker.moves = <Move*>take(arena, moves * sizeof(Move))
        picker.patterns = <char*>take_zeros(arena, moves * move_bytes(picker.method))
        picker.count = plan_moves(picker, task, picker.method, picker.vectors, True)
    return 0


cdef inline Py_ssize_t move_bytes(Picking method) noexcept nogil:
    return 16 if method == GROUPS else VECTOR_BYTES


cdef Py_ssize_t plan_moves(
    Picker* picker, const Task* task, Picking method, int vectors, bint write
) noexcept:
    """Count the moves that cover the runs, and perhaps write them too."""
    cdef Py_ssize_t width = move_bytes(method), window = vectors * width
    cdef Py_ssize_t size = picker.run_bytes, first = 0, moves = 0, end, stop, low, high, run, at, offset
    cdef const Py_ssize_t* runs = picker.runs
    cdef char* pattern
    if 2 * size > width or not window <= task.readable_high - task.readable_low < 1 << 30:
        return 2 * picker.count
    cdef Py_ssize_t most = width // size
    while first < picker.count:
        low = high = runs[first]
        end = first + 1
        stop = min(picker.count, first + most)
        while end < stop and max(high, runs[end]) + size - min(low, runs[end]) <= window:
            low, high = min(low, runs[end]), max(high, runs[end])
            end += 1
        if write:
            low = min(low, task.readable_high - window)
            picker.moves[moves] = Move(low, first * size)
            pattern = picker.patterns + moves * width
            for run in range(first, end):
                offset = runs[run] - low
                if method == WORDS:
                    for at in range(size >> 2):
                        (<int32_t*>pattern)[at] = (offset >> 2) + at
                elif method == HALVES:
                    for at in range(size >> 1):
                        (<int16_t*>pattern)[at] = (offset >> 1) + at
                else:
                    for at in range(size):
                        pattern[at] = offset + at
                pattern += size
        first = end
        moves += 1
    return moves


cdef inline void fetch(const char* base, Py_ssize_t distance, Fetch wanted) noexcept nogil:
    if wanted == NEAR:
        prefetch_near(base, distance)
    elif wanted == FAR:
        prefetch(base, distance)


cdef inline void fetch_ahead(const char* source, const char* target, Ahead ahead) noexcept nogil:
    fetch(source, ahead.source, ahead.wanted)
    fetch(target, ahead.target, ahead.wanted)


cdef inline void copy_run(
    const char* source, char* target, Py_ssize_t size, int piece, Ahead ahead
) noexcept nogil:
    """Copy in pieces of a constant size, the last overlapping the one before."""
    cdef Py_ssize_t done = 0
    fetch_ahead(source, target, ahead)
    if piece == CACHE_LINE:
        while done + CACHE_LINE < size:
            memcpy(target + done, source + done, CACHE_LINE)
            done += CACHE_LINE
            fetch_ahead(source + done, target + done, ahead)
    elif size != piece:
        memcpy(target, source, piece)
    memcpy(target + size - piece, source + size - piece, piece)


cdef inline void copy_runs(
    const Picker* picker, const char* row, char* target, int piece, Ahead ahead
) noexcept nogil:
    cdef const Py_ssize_t* runs = picker.runs
    cdef Py_ssize_t size = picker.run_bytes, count = picker.count, done = 0, run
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
    const Picker* picker, const char* row, char* buffer, Picking method, int vectors, Ahead ahead
) noexcept nogil:
    cdef const Move* move = picker.moves
    cdef const Move* end = move + picker.count
    cdef const char* pattern = picker.patterns
    cdef const char* source
    cdef char* target
    cdef Vec[2] window
    while move < end:
        source, target = row + move.source, buffer + move.target
        fetch_ahead(source, target, ahead)
        if method != GROUPS:
            window[0] = vec_load(source)
        if vectors == 2:
            window[1] = vec_load(source + VECTOR_BYTES)
            fetch(source + VECTOR_BYTES, ahead.source, ahead.wanted)
        if method == GROUPS:
            shuffle_bytes(target, source, pattern)
        elif method == BYTES:
            vec_store(target, permute_bytes(window, vectors, vec_load(pattern)))
        elif method == HALVES:
            vec_store(target, permute_halves(window, vectors, vec_load(pattern)))
        else:
            vec_store(target, permute_window(window, vectors, vec_load(pattern)))
        move += 1
        pattern += move_bytes(method)


cdef inline void run_permutes(
    const Picker* picker, const char* row, char* buffer, Picking method, Ahead ahead
) noexcept nogil:
    if WINDOW_VECTORS == 2 and picker.vectors == 2:
        run_moves(picker, row, buffer, method, 2, ahead)
    else:
        run_moves(picker, row, buffer, method, 1, ahead)


cdef inline void pick(
    const Picker* picker, Picking method, const char* row, char* buffer, Ahead ahead
) noexcept nogil:
    """Copy the row's chosen pixels to `buffer` by the picker's method. Moves write up to a vector too far."""
    cdef Py_ssize_t size = picker.run_bytes
    if method == GROUPS:
        run_moves(picker, row, buffer, GROUPS, 1, ahead)
    elif HAS_BYTE_PERMUTE and method == BYTES:
        run_permutes(picker, row, buffer, BYTES, ahead)
    elif HAS_BYTE_PERMUTE and method == HALVES:
        run_permutes(picker, row, buffer, HALVES, ahead)
    elif method == WORDS:
        run_permutes(picker, row, buffer, WORDS, ahead)
    elif size >= CACHE_LINE:
        copy_runs(picker, row, buffer, CACHE_LINE, ahead)
    elif size < 2:
        copy_runs(picker, row, buffer, 1, ahead)
    elif size < 4:
        copy_runs(picker, row, buffer, 2, ahead)
    elif size < 8:
        copy_runs(picker, row, buffer, 4, ahead)
    elif size < 16:
        copy_runs(picker, row, buffer, 8, ahead)
    elif size < 32:
        copy_runs(picker, row, buffer, 16, ahead)
    else:
        copy_runs(picker, row, buffer, 32, ahead)
    if picker.swap_size:
        reverse_bytes(buffer, picker.total_bytes, picker.swap_size)


cdef void pick_into_scratch(
    const Picker* picker, const char* row, char* buffer, Py_ssize_t ahead
) noexcept nogil:
    if ahead:
        pick(picker, picker.method, row, buffer, Ahead(FAR, ahead, 0))
    else:
        pick(picker, picker.method, row, buffer, Ahead(NO_FETCH, 0, 0))


cdef void reverse_bytes(char* values, Py_ssize_t total_bytes, Py_ssize_t size) noexcept nogil:
    cdef char* end = values + total_bytes
    cdef Py_ssize_t i
    while values < end:
        for i in range(size >> 1):
            values[i], values[size - 1 - i] = values[size - 1 - i], values[i]
        values += size
