# Choosing the order of the passes and the way to filter across, from estimates in processor cycles.

cdef enum Method:
    UNCHANGED, BY_PIXEL, TRANSPOSED, PERMUTED

cdef enum:
    ROW_CYCLES = 40          # setting up one row of a vertical pass
    MAX_PERMUTED_TAPS = 64
    PLANNING_LINES = 40      # planning permutes takes as long as running them on this many lines

import os
cdef double knob(name, double default):
    return float(os.environ.get(name, default))
cdef double K_METHOD = knob("K_METHOD", -1), K_ORDER = knob("K_ORDER", -1), SPARSE = knob("K_SPARSE", 0.4)
cdef double K_TILE = knob("K_TILE", 0), K_CHUNK = knob("K_CHUNK", 128), K_AHEAD = knob("K_AHEAD", 2), K_WAHEAD = knob("K_WAHEAD", 2)
def tune(method=-1, order=-1, sparse=0.4, tile=0, chunk=128, ahead=2, wahead=2):
    global K_METHOD, K_ORDER, SPARSE, K_TILE, K_CHUNK, K_AHEAD, K_WAHEAD
    K_METHOD, K_ORDER, SPARSE, K_TILE, K_CHUNK, K_AHEAD, K_WAHEAD = method, order, sparse, tile, chunk, ahead, wahead


cdef struct Estimate:
    Method method
    double cycles


cdef inline double mean_taps(const Table* table) noexcept:
    return <double>table.bounds[table.target] / table.target


cdef inline double span_of(const Table* table) noexcept:
    return max(table.highest - table.lowest + 1, 1)


cdef inline bint is_sparse(const Table* table) noexcept:
    return table != NULL and table.bounds[table.target] < SPARSE * span_of(table)


cdef double pixels_read(const Axis* axis) noexcept:
    """The length of a whole line before it is filtered across."""
    if axis.table == NULL:
        return axis.length
    return max(axis.table.bounds[axis.length], 1) if is_sparse(axis.table) else span_of(axis.table)


cdef Estimate cost_across(const Task* task, double lines) noexcept:
    """The cheapest way to filter this many lines."""
    cdef const Table* table = task.across.table
    if table == NULL:
        return Estimate(UNCHANGED, 0)
    cdef double channels = task.channels, taps = table.widest, outputs = table.target
    cdef double inputs = pixels_read(&task.across), vectors = ceil(channels / LANES)
    cdef double by_pixel = lines * outputs * (taps * (1 + 0.6 * vectors) + vectors)
    cdef double shuffles = 2.8 if LANES > GROUP_LANES else 2.0
    cdef double transposed = ceil(lines / LANES) * (
        (inputs + outputs) * channels * shuffles + outputs * (taps * (1 + 0.5 * channels) + channels)
    )
    cdef Estimate best = Estimate(BY_PIXEL, by_pixel)
    if K_METHOD == 1:
        return best
    if K_METHOD == 2 or transposed < by_pixel and channels < LANES:
        best = Estimate(TRANSPOSED, transposed)
    if K_METHOD == 2 or not WINDOW_BYTES or taps > MAX_PERMUTED_TAPS or channels >= LANES or table.source > 1 << 24:
        return best

    # The first taps of an output vector are `spread` lanes apart, and its last taps `reach` further on.
    cdef double spread = (LANES - 1) * inputs / outputs + channels - 1, reach = (taps - 1) * channels
    cdef double windows = min(ceil((spread + reach + 1) / max(WINDOW_LANES, 1)), LANES * taps)
    cdef double steps = min(windows * min(taps, ceil(WINDOW_LANES / channels)), taps * (1 + spread / max(WINDOW_LANES, 1)) + windows - 1)
    cdef double permuted = outputs * channels / LANES * (1.15 * steps + 0.7 * windows + 0.5)
    permuted *= ceil(lines / PERMUTED_LINES) * PERMUTED_LINES + (0 if task.reused else PLANNING_LINES)
    if K_METHOD == 3 or permuted < best.cycles and lines >= PERMUTED_LINES:
        return Estimate(PERMUTED, permuted)
    return best


cdef Estimate cost_of_order(const Task* task, const Table* early, const Table* late, double rows) noexcept:
    """For `rows` result rows, with these tables (or NULL) before and after the pass across."""
    cdef double lines = rows, early_taps = 1, late_taps = 1
    cdef double per_tap = 1.0 if task.source_type >= FLOAT32 else 1.5
    if early != NULL:
        early_taps = mean_taps(early)
        per_tap = 0.9 if may_pair(task, early) else per_tap
    if late != NULL:
        late_taps = mean_taps(late)
        lines *= min(span_of(late), late.bounds[late.target]) / late.target
    if task.premultiply or task.swapped or task.run_count > 1 or task.across.source_stride != task.run_bytes:
        per_tap += LANES / 2.0
    elif is_sparse(task.across.table):
        per_tap += 3
    cdef double read = pixels_read(&task.across) * task.channels / LANES
    cdef double written = <double>task.across.length * task.channels / LANES
    cdef Estimate estimate = cost_across(task, lines)
    estimate.cycles += lines * (ROW_CYCLES + read * (1 + early_taps * per_tap))
    estimate.cycles += rows * (ROW_CYCLES + written * (1 + late_taps * 0.7))
    return estimate
