"""The constants of the planner's cost model, in processor cycles.

They were fitted to timings of every path on random cases, on a Skylake Xeon; those for gathering are rough.
`python benchmarks/fit_costs.py --write` fits them again and replaces the numbers here. Any values of zero or
more are safe, since they only choose among paths that are valid.
"""

COSTS = {
    # The vertical passes.
    "row": 25.0,  # starting a row
    "pre_vector": 2.0,  # each vector of a line
    "pre_tap": 1.65,  # each tap of that vector
    "pre_paired_tap": 1.15,  # the same, for bytes under int16 weights
    "post_vector": 1.5,  # each vector of a result row
    "post_tap": 0.8,  # each tap of that vector
    "fused_narrowing": 1.0,  # rounding a vector to a narrower type, where there is no post-pass
    # Preparing a source row that cannot be read as it is.
    "strided_value": 0.5,  # each value that is strided, byte-swapped or to be premultiplied
    "sparse_vector": 3.0,  # each vector of pixels that lie far apart
    # Filtering by whole pixels.
    "by_pixel_tap": 1.0,  # each tap of an output
    "by_pixel_tap_vector": 0.6,  # each vector of that tap
    "by_pixel_vector": 1.0,  # each vector of an output
    # Filtering transposed lines, a vector of them at a time.
    "transpose": 2.5,  # each column, in or out
    "transpose_avx512": 4.2,
    "transposed_tap": 1.0,  # each tap of an output
    "transposed_tap_channel": 0.5,  # each channel of that tap
    "transposed_channel": 1.0,  # each channel of an output
    # Filtering by shuffles.
    "shuffled_line": 8.0,  # starting a line
    "window": 1.2,  # starting a window, and storing its outputs
    "load": 1.1,  # each vector loaded into a window
    "widening_load": 1.8,  # the same, from 8 or 16 bits
    "shuffle_step": 1.3,  # each tap
    "in_pixel_step": 0.3,  # each tap, where the window lies inside a pixel
    "bytes_load": 1.0,  # each row loaded into a window of raw bytes
    "bytes_step": 2.4,  # each pair of taps in that row
    "direct_line": 10.0,  # finding a line's source rows, where shuffles read them directly
    "direct_tap": 6.0,  # each of those rows
    # The methods of gathering.
    "even_run": 1.5,  # copying a run whose length is a power of two
    "odd_run": 2.2,  # copying any other run
    "byte_shuffle": 2.0,  # each move of 16 bytes
    "byte_permute": 5.0,  # each move of a vector, byte by byte
    "word_permute": 1.34,  # each move of a vector, in halves or words
    "word_permute_avx512": 1.98,
    "permuted_vector": 1.0,  # each vector that such a move loads
}
