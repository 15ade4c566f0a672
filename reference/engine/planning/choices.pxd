# The decisions that the planner makes, and the costs by which it makes them.

cdef enum:
    ANY = -1  # in a forced Path, leaves that decision to the planner

# Which of the vertical passes have a table to apply.
cdef enum Vertical:
    NO_VERTICAL, PRE_PASS, POST_PASS, BOTH_PASSES

cdef enum HorizontalMethod:
    UNCHANGED   # the last axis is not resized
    BY_PIXEL    # pixels.pxi
    TRANSPOSED  # pixels.pxi
    SHUFFLED    # in windows

# What a shuffled pass loads at once.
cdef enum WindowKind:
    ONE_VECTOR, TWO_VECTORS, RAW_BYTES, IN_PIXEL                # shuffles.pxi
    GROUPED_PIXEL, GROUPED_TAPS, GROUPED_VALUES, GROUPED_BYTES  # groups.pxi
    HALVED                                                      # halving.pxi
    NO_WINDOW

# How the wanted pixels of a source row are made contiguous.
cdef enum GatherMethod:
    IN_PLACE        # they are contiguous already
    SHORT_IN_PLACE  # the same, but shorter than is read at once: in place only if more of the array follows
    COPY_RUNS       # copy each run of bytes
    SHUFFLE_BYTES   # shuffle several runs out of each 16 bytes
    PERMUTE_BYTES   # permute several runs out of each window of one or two vectors, byte by byte
    PERMUTE_HALVES  # the same, 2 bytes at a time
    PERMUTE_WORDS   # the same, in 4-byte words

cdef enum Alpha:
    NO_ALPHA, PACKED_ALPHA, SCATTERED_ALPHA


# One way through the engine. paths.pyx explains each field.
cdef struct Path:
    int copies, joined_rows, double_precision, vertical, direct, horizontal, window, fused, byte_pairs
    int rolling, gather, gather_vectors, tiled, prefetch, streamed, alpha, sparse_rows, sparse_columns


# cost_constants.py gives the value and the meaning of each field.
cdef struct Costs:
    double row, pre_vector, pre_tap, pre_widening, pre_paired_tap, post_vector, post_tap, fused_narrowing
    double rolled_vector, rolled_row, rolled_widening, rolled_tap
    double strided_value, sparse_vector
    double by_pixel_tap, by_pixel_tap_vector, by_pixel_vector
    double transpose, transposed_tap, transposed_tap_channel, transposed_channel
    double shuffled_line, window, load, widening_load, shuffle_step, in_pixel_step, bytes_load, bytes_step
    double group_window, group_pixel_step, group_taps_step, group_values_step, group_bytes_step
    double nan_check, group_total, halved_vector
    double direct_line, direct_tap
    double even_run, odd_run, byte_shuffle, byte_permute, word_permute, permuted_vector


cdef inline bint allows(int forced, int choice) noexcept:
    return forced == ANY or forced == choice


cdef inline bint decide(int forced, bint otherwise) noexcept:
    return otherwise if forced == ANY else forced
