"""Random bits that are the same on every machine and under every NumPy, so that cases are too."""

import numpy as np
from numpy.typing import NDArray


def random_words(seed: int, count: int) -> NDArray[np.uint64]:
    """Return the first words of the SplitMix64 sequence for a seed."""
    state = np.arange(1, count + 1, dtype=np.uint64)
    state += np.uint64(seed << 32)
    state *= np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state ^= state >> np.uint64(shift)
        state *= np.uint64(factor)
    state ^= state >> np.uint64(31)
    return state
