"""The constants of the planner's cost model, in processor cycles, for each instruction set.

They were fitted to timings of every path on random cases: for AVX2 on an AMD EPYC (Zen 1), and for the others
on a Skylake Xeon. Those for gathering are rough. `python benchmarks/fit_costs.py --write` fits them again and
replaces the numbers here. Any values of zero or more are safe, since they only choose among valid paths.
"""

INSTRUCTION_SETS = ("baseline", "avx2", "avx512")
COSTS = {
    # The vertical passes.
    "row": (25.0, 52.2, 25.0),  # starting a row
    "pre_vector": (2.0, 0.85, 2.0),  # each vector of a line
    "pre_tap": (1.65, 1.67, 1.65),  # each tap of that vector
    "pre_widening": (0.0, 0.51, 0.0),  # each load from 8 or 16 bits
    "pre_paired_tap": (1.15, 1.53, 1.15),  # loading and weighing a tap, for bytes under int16 weights
    "post_vector": (1.5, 0.0, 1.5),  # each vector of a result row
    "post_tap": (0.8, 1.11, 0.8),  # each tap of that vector
    "fused_narrowing": (1.0, 1.31, 1.0),  # rounding a vector to a narrower type, where there is no post-pass
    # The rolling pre-pass.
    "rolled_vector": (0.6, 0.04, 0.6),  # each vector of a line, for each open sum
    "rolled_row": (0.5, 0.37, 0.8),  # each vector of a source row
    "rolled_widening": (2.0, 1.27, 0.6),  # converting that from 8 or 16 bits
    "rolled_tap": (1.0, 1.06, 0.6),  # adding it to an open sum
    "nan_check": (1.0, 2.38, 1.0),  # each vector of floats that was summed with weights of 0
    # Preparing a source row that cannot be read as it is.
    "strided_value": (0.5, 0.43, 0.5),  # each value that is strided, byte-swapped or to be premultiplied
    "sparse_vector": (3.0, 4.51, 3.0),  # each vector of pixels that lie far apart
    # Filtering by whole pixels.
    "by_pixel_tap": (1.0, 0.87, 1.0),  # each tap of an output
    "by_pixel_tap_vector": (0.6, 1.01, 0.6),  # each vector of that tap
    "by_pixel_vector": (1.0, 2.25, 1.0),  # each vector of an output
    # Filtering transposed lines, a vector of them at a time.
    "transpose": (2.5, 1.62, 4.2),  # each column, in or out
    "transposed_tap": (1.0, 1.13, 1.0),  # each tap of an output
    "transposed_tap_channel": (0.5, 0.89, 0.5),  # each channel of that tap
    "transposed_channel": (1.0, 5.02, 1.0),  # each channel of an output
    # Filtering by shuffles.
    "shuffled_line": (8.0, 3.86, 8.0),  # starting a line
    "window": (1.2, 1.06, 1.2),  # starting a window, and storing its outputs
    "load": (1.1, 1.36, 1.1),  # each vector loaded into a window
    "widening_load": (1.8, 2.38, 1.8),  # the same, from 8 or 16 bits
    "shuffle_step": (1.3, 1.88, 1.3),  # each tap
    "in_pixel_step": (0.3, 0.56, 0.3),  # each tap, where the window lies inside a pixel
    "bytes_load": (1.0, 0.0, 1.0),  # each row loaded into a window of raw bytes
    "bytes_step": (2.4, 3.9, 2.4),  # each pair of taps in that row
    "direct_line": (10.0, 34.45, 10.0),  # finding a line's source rows, where shuffles read them directly
    "direct_tap": (6.0, 8.76, 6.0),  # each of those rows
    # Filtering by groups, which only the AVX2 build does.
    "group_window": (0.0, 1.62, 0.0),  # starting a window, and storing its outputs
    "group_pixel_step": (0.0, 1.67, 0.0),  # each step, by the kind of window
    "group_taps_step": (0.0, 1.98, 0.0),
    "group_values_step": (0.0, 1.65, 0.0),
    "group_bytes_step": (0.0, 2.54, 0.0),
    "group_total": (0.0, 4.28, 0.0),  # adding up the taps of a vector of outputs, and storing it
    # Halving, for which an AVX-512 processor runs the AVX2 build.
    "halved_vector": (0.0, 6.76, 5.54),  # each vector of a result row
    # The methods of gathering.
    "even_run": (1.5, 0.62, 1.5),  # copying a run whose length is a power of two
    "odd_run": (2.2, 0.91, 2.2),  # copying any other run
    "byte_shuffle": (2.0, 1.15, 2.0),  # each move of 16 bytes
    "byte_permute": (5.0, 5.0, 5.0),  # each move of a vector, byte by byte
    "word_permute": (1.34, 1.61, 1.98),  # each move of a vector, in halves or words
    "permuted_vector": (1.0, 0.0, 1.0),  # each vector that such a move loads
}


def costs_for(instruction_set: str) -> dict[str, float]:
    place = INSTRUCTION_SETS.index(instruction_set)
    return {name: values[place] for name, values in COSTS.items()}
