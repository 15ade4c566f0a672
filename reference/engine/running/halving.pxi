# Halving both axes of unsigned integers, straight from the source to the result.

ctypedef fused unsigned_sample:
    uint8_t
    uint16_t


cdef inline Py_ssize_t halve_vectors(
    const HalvingPlan* plan, const char* upper, const char* lower, char* target, Py_ssize_t size,
    Prefetch ahead
) noexcept nogil:
    """Halve as much of a row as whole groups can without passing its end. Return the bytes made."""
    cdef Py_ssize_t taken = plan.taken, x = 0, at
    cdef Py_ssize_t last = plan.row_bytes - round_up(taken + GROUP_BYTES, plan.pixel_bytes)
    cdef Vec pairing = load_apart(plan.pairing, plan.pairing)
    cdef Vec closing = load_apart(plan.closing, plan.closing)
    cdef Vec[2] means
    cdef int j
    if last < 0:
        return 0
    while True:
        if ahead.level:
            prefetch_l1(upper, 2 * x + ahead.source)
            prefetch_l1(lower, 2 * x + ahead.source)
            prefetch_l1(target, x + ahead.target)
        for j in range(2):  # packing interleaves the groups of two vectors, so each skips one
            at = 2 * x + j * taken
            means[j] = means_of_four(
                shuffle_groups(load_apart(upper + at, upper + at + 2 * taken), pairing),
                shuffle_groups(load_apart(lower + at, lower + at + 2 * taken), pairing),
                size,
            )
        store_apart(
            target + x, target + x + taken, shuffle_groups(pack_groups(means[0], means[1], size), closing)
        )
        if x == last:
            return last + 2 * taken
        x = min(x + 2 * taken, last)


cdef void halve_group(
    const HalvingPlan* plan, const RowGroup* group, const unsigned_sample* _typed
) noexcept nogil:
    """Make GROUP_LINES result rows."""
    cdef Py_ssize_t size = sizeof(unsigned_sample), pixel = plan.pixel_bytes, done, x, at
    cdef unsigned_sample[4] four  # copied, since the source may not be aligned
    cdef uint32_t total
    cdef int j, k
    for j in range(GROUP_LINES):
        done = halve_vectors(plan, group.rows[j][0], group.rows[j][1], group.targets[j], size, group.ahead)
        for x in range(done // size, plan.row_bytes // size):
            at = x * size + <int32_t>(x * size) // <int32_t>pixel * pixel
            for k in range(4):
                memcpy(&four[k], group.rows[j][k >> 1] + at + (k & 1) * pixel, size)
            total = four[0] + four[1] + four[2] + four[3]
            (<unsigned_sample*>group.targets[j])[x] = (total + 1 + (total >> 2 & 1)) >> 2
