# Planning a resize in which each result value is the mean of two by two unsigned integers.
#
# It never leaves integers, and is exact. Each group of 16 bytes takes as many pairs of pixels as fit in it:
#
#     source     r0 g0 b0 r1 g1 b1 r2 g2 b2 r3 g3 b3 ....
#     paired     r0 r1 g0 g1 b0 b1 r2 r3 g2 g3 b2 b3 ....

cdef struct HalvingPlan:
    Py_ssize_t row_bytes, pixel_bytes  # in the result
    Py_ssize_t taken                   # source bytes that a group uses
    uint8_t[GROUP_BYTES] pairing
    uint8_t[GROUP_BYTES] closing       # removes the gap between the means of two groups


cdef void plan_halving(HalvingPlan* plan, const Task* task, Py_ssize_t outputs) noexcept:
    cdef Py_ssize_t size = task.source_size, pixel = task.channels * size, value, at
    cdef Py_ssize_t made = GROUP_BYTES // (2 * pixel) * pixel
    plan.row_bytes, plan.pixel_bytes, plan.taken = outputs * pixel, pixel, 2 * made
    for at in range(2 * made):
        value = at // (2 * size) * size  # where its mean lies in the result
        plan.pairing[at] = value + value // pixel * pixel + at // size % 2 * pixel + at % size
        plan.closing[at] = at if at < made else at - made + GROUP_BYTES // 2
