"""The function that both sides of the `size-pairs` benchmark check."""

import cv2


def resize(array, size):
    return cv2.resize(array, size[::-1]).reshape(size + array.shape[2:])
