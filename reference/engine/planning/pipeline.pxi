# The Pipeline: everything that planning decides and running reads.

# The passes that are specialised by type. Only the type of `typed` matters, so callers pass NULL.
ctypedef void (*VerticalFilter)(const RowSums* work, const void* typed) noexcept nogil
ctypedef void (*ShuffleFilter)(
    const ShufflePlan* plan, const RowGroup* group, WindowKind kind, const void* typed
) noexcept nogil


cdef struct Tile:
    Py_ssize_t inputs, outputs  # values in a line before and after the horizontal pass
    Py_ssize_t result_offset
    Py_ssize_t last_in_place    # source rows up to this offset can be read without gathering them
    GatherPlan gather
    PixelPlan pixels
    ShufflePlan shuffles
    GroupPlan groups
    HalvingPlan halving
    bint sparse                 # only the source pixels that have a tap are read


# An axis that is looped over. Along the pre-pass's axis, `pre_step` is 1 and `source_stride` is 0.
cdef struct Loop:
    Py_ssize_t length, source_stride, result_stride, pre_step


# Where each buffer starts in a thread's scratch memory, in bytes. The last two strides are in reals.
cdef struct ScratchLayout:
    Py_ssize_t rows, weights  # the taps of one vertical sum
    Py_ssize_t gathered, gathered_stride
    Py_ssize_t open_sums, alpha_lines
    Py_ssize_t lines, line_stride
    Py_ssize_t ring, ring_stride
    Py_ssize_t transposed


# The lines that one row of a plane reads, and how many it and the rows before it read in all.
cdef struct LineRange:
    int32_t low, high, total


# A *plane* is one position of all the loops. It has `plane_lines` lines and gives `vertical.length` rows.
cdef struct Pipeline:
    const Task* task
    int loop_count
    Loop[MAX_RANK] loops  # fastest first
    Loop vertical         # the post-pass's axis, or else the fastest of all
    Py_ssize_t plane_lines, source_rows

    const Table* pre
    Py_ssize_t pre_stride
    BytePairs pairs
    RollingPlan rolling
    PaddedTaps padded_pre           # the pre-pass's taps, if shuffles sum them; otherwise its width is 0
    const int32_t* gathered_index   # 0, 1, 2...: those taps' indices once their rows have been gathered

    Slice post
    LineRange* post_ranges  # for each row of a plane; NULL if the post-pass has no table
    bint rows_adjoin        # each result row starts where the one before ends
    bint streamed           # the post-pass stores past the caches
    PrefetchPlan prefetch

    HorizontalChoice horizontal
    bint fused                          # the horizontal pass writes the result, and there is no ring
    double weight_scale                 # what a weight of 1 becomes in a pass on raw bytes, or 0
    Py_ssize_t read_at_once             # values that must be readable in every source row
    Py_ssize_t strip_lines, ring_lines  # powers of two

    ShuffleFilter shuffle
    VerticalFilter rows_to_lines, lines_to_rows
    Tile* tiles
    ScratchLayout scratch
