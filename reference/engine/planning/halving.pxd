# Recognising a resize in which each result value is the mean of two by two unsigned integers.

from ...weights.taps cimport Table
from ..task cimport UINT8, UINT16, Task

cdef enum:
    MAX_HALVED_PIXEL_BYTES = 8


cdef inline bint averages_pairs(const Table* table, bint in_order) noexcept:
    """Return whether each output is the mean of two inputs, and with `in_order` of the next two."""
    cdef Py_ssize_t k
    if table == NULL or not table.narrowest == table.widest == 2:
        return False
    for k in range(2 * table.target):
        if table.weight[k] != 0.5 or (in_order and table.index[k] != table.lowest + k):
            return False
    return True


cdef inline bint is_halving(const Task* task, const Table* vertical) noexcept:
    return (
        task.source_type == task.result_type
        and task.source_type in (UINT8, UINT16)
        and task.channels * task.source_size <= MAX_HALVED_PIXEL_BYTES
        and not task.premultiply
        and averages_pairs(vertical, False)
        and averages_pairs(task.horizontal.table, True)
    )
