"""Real resizes with planted slowdowns: each waits for a share of the time that it has just taken."""

from time import perf_counter

import numpy as np

THUMBNAIL = (150, 200)


def _opencv(array, size):
    import cv2

    return cv2.resize(array, size[::-1], interpolation=cv2.INTER_LINEAR).reshape(*size, -1)


def _pillow(array, size):
    from PIL import Image

    return np.asarray(Image.fromarray(array).resize(size[::-1], Image.Resampling.BILINEAR))


class Slowed:
    def __init__(self, resize):
        self.resize = resize

    def _by(self, share, array, size):
        start = perf_counter()
        result = self.resize(array, size)
        end = start + (perf_counter() - start) * (1 + share)
        while perf_counter() < end:
            pass
        return result

    def identical(self, array, size):
        return self._by(0, array, size)

    def all_by_5(self, array, size):
        return self._by(0.05, array, size)

    def one_by_20(self, array, size):
        return self._by(0.2 * (size == THUMBNAIL), array, size)


opencv, pillow = Slowed(_opencv), Slowed(_pillow)
