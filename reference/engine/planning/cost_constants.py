"""The constants of the planner's cost model, in processor cycles, for each instruction set.

They were fitted to timings of every path on random cases: for AVX2 on an AMD EPYC (Zen 1), and for the others
on a Skylake Xeon. Those for gathering are rough. `python benchmarks/fit_costs.py --write` fits them again and
replaces the numbers here. Any values of zero or more are safe, since they only choose among valid paths.
"""

INSTRUCTION_SETS = ("baseline", "avx2", "avx512")
COSTS = {
    # The vertical passes.
    "row": (25.0, 60.25, 25.0),  # starting a row
    "pre_vector": (2.0, 0.44, 2.0),  # each vector of a line
    "pre_tap": (1.65, 1.67, 1.65),  # each tap of that vector
    "pre_widening": (0.0, 0.72, 0.0),  # each load from 8 or 16 bits, of which two lines may share some
    "pre_paired_tap": (1.15, 1.65, 1.15),  # loading and weighing a tap, for bytes under int16 weights
    "post_vector": (1.5, 0.23, 1.5),  # each vector of a result row
    "post_tap": (0.8, 1.0, 0.8),  # each tap of that vector
    "fused_narrowing": (1.0, 1.31, 1.0),  # rounding a vector to a narrower type, where there is no post-pass
    # Preparing a source row that cannot be read as it is.
    "strided_value": (0.5, 0.35, 0.5),  # each value that is strided, byte-swapped or to be premultiplied
    "sparse_vector": (3.0, 1.75, 3.0),  # each vector of pixels that lie far apart
    # Filtering by whole pixels.
    "by_pixel_tap": (1.0, 0.83, 1.0),  # each tap of an output
    "by_pixel_tap_vector": (0.6, 1.06, 0.6),  # each vector of that tap
    "by_pixel_vector": (1.0, 2.07, 1.0),  # each vector of an output
    # Filtering transposed lines, a vector of them at a time.
    "transpose": (2.5, 1.02, 4.2),  # each column, in or out
    "transposed_tap": (1.0, 0.95, 1.0),  # each tap of an output
    "transposed_tap_channel": (0.5, 1.04, 0.5),  # each channel of that tap
    "transposed_channel": (1.0, 5.86, 1.0),  # each channel of an output
    # Filtering by shuffles.
    "shuffled_line": (8.0, 0.0, 8.0),  # starting a line
    "window": (1.2, 1.24, 1.2),  # starting a window, and storing its outputs
    "load": (1.1, 1.51, 1.1),  # each vector loaded into a window
    "widening_load": (1.8, 2.23, 1.8),  # the same, from 8 or 16 bits
    "shuffle_step": (1.3, 1.9, 1.3),  # each tap
    "in_pixel_step": (0.3, 0.5, 0.3),  # each tap, where the window lies inside a pixel
    "bytes_load": (1.0, 0.0, 1.0),  # each row loaded into a window of raw bytes
    "bytes_step": (2.4, 3.96, 2.4),  # each pair of taps in that row
    "direct_line": (10.0, 39.29, 10.0),  # finding a line's source rows, where shuffles read them directly
    "direct_tap": (6.0, 12.72, 6.0),  # each of those rows
    # Filtering by groups, which only the AVX2 build does.
    "group_window": (0.0, 2.1, 0.0),  # starting a window, and storing its outputs
    "group_pixel_step": (0.0, 1.6, 0.0),  # each step, by the kind of window
    "group_taps_step": (0.0, 2.05, 0.0),
    "group_values_step": (0.0, 1.69, 0.0),
    "group_bytes_step": (0.0, 2.31, 0.0),
    "group_mask": (0.0, 0.68, 0.0),  # keeping NaN out of a step that has no shuffle
    "group_total": (0.0, 3.19, 0.0),  # adding up the taps of a vector of outputs, and storing it
    "halved_vector": (0.0, 5.54, 0.0),  # each vector of a result row, in halving
    # The methods of gathering.
    "even_run": (1.5, 0.87, 1.5),  # copying a run whose length is a power of two
    "odd_run": (2.2, 1.31, 2.2),  # copying any other run
    "byte_shuffle": (2.0, 1.6, 2.0),  # each move of 16 bytes
    "byte_permute": (5.0, 5.0, 5.0),  # each move of a vector, byte by byte
    "word_permute": (1.34, 2.28, 1.98),  # each move of a vector, in halves or words
    "permuted_vector": (1.0, 0.0, 1.0),  # each vector that such a move loads
}


def costs_for(instruction_set: str) -> dict[str, float]:
    place = INSTRUCTION_SETS.index(instruction_set)
    return {name: values[place] for name, values in COSTS.items()}
