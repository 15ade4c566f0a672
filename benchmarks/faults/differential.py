"""Says whether a mutant is harmful, by comparing it with the unmutated build. It uses nothing of resizecheck.

    python differential.py ORIGINAL.so MUTANT.so

It prints "harmful", "slight" or "equivalent". It is a program of its own, since a mutant may crash or hang.
"""

import ctypes
import resource
import struct
import sys

import numpy as np

SMALL_JOBS, MIDDLE_JOBS, LARGE_JOBS = 3000, 150, 4
# A mean difference of so many levels is a bias, if it is taken over so many values.
BIAS, VALUES_FOR_A_BIAS = 0.1, 1000
# A whole run takes a few seconds of processor time. After so many, the system ends it with SIGXCPU.
HANG_SECONDS = 20


def jobs():
    """Yield an image and a size. The lengths are log-uniform, and one axis in eight keeps its own."""
    random = np.random.default_rng(0)
    for count, least, most in ((SMALL_JOBS, 1, 80), (MIDDLE_JOBS, 4, 700), (LARGE_JOBS, 600, 4000)):
        for number in range(count):
            source, size = np.exp(random.uniform(np.log(least), np.log(most), (2, 2))).astype(int)
            size = np.where(random.random(2) < 1 / 8, source, size)
            image = random.integers(0, 256, (*source, 4 if number % 4 else 1), np.uint8)
            if number % 3 == 1:  # black and white overshoot the most
                image = (image >> 7) * np.uint8(255)
            yield image, size


def resized(kernel, image, size):
    output = np.full((*size, image.shape[2]), 0x55, np.uint8)
    described = (
        struct.pack("Pqiiii", each.ctypes.data, each.strides[0], *each.shape[1::-1], each.shape[2], 0)
        for each in (image, output)
    )
    if kernel(*described):
        sys.exit("it returned an error")
    return output.astype(np.int16)


def verdict(original, mutant):
    found = "equivalent"
    for image, size in jobs():
        difference = resized(mutant, image, size) - resized(original, image, size)
        is_biased = difference.size >= VALUES_FOR_A_BIAS and abs(difference.mean()) >= BIAS
        if is_biased or np.abs(difference).max() > 1:
            return "harmful"
        if difference.any():
            found = "slight"
    return found


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (HANG_SECONDS, HANG_SECONDS + 1))
    print(verdict(*(ctypes.CDLL(path).bicubic for path in sys.argv[1:])))
