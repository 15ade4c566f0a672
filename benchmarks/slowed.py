"""Real resizes with planted slowdowns: each spins for a share of the time that it has just taken."""

from itertools import count
from time import thread_time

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
        self.calls = count(1)

    def _by(self, share, array, size):
        start = thread_time()  # which leaves out the time that other programs take
        result = self.resize(array, size)
        end = start + (thread_time() - start) * (1 + share)
        while thread_time() < end:
            pass
        return result

    def baseline(self, array, size):
        return self._by(0, array, size)

    def identical(self, array, size):
        return self._by(0, array, size)

    def all_by_5(self, array, size):
        return self._by(0.05, array, size)

    def one_by_20(self, array, size):
        return self._by(0.2 if size == THUMBNAIL else 0, array, size)

    def every_tenth(self, array, size):
        return self._by(2 if next(self.calls) % 10 == 0 else 0, array, size)

    def one_every_hundredth(self, array, size):
        return self._by(20 if size == THUMBNAIL and next(self.calls) % 100 == 0 else 0, array, size)


opencv, pillow = Slowed(_opencv), Slowed(_pillow)
