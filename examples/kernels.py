"""Two bicubic resizers to try resizecheck on. Each takes an HWC array and (height, width)."""

import numpy as np


def _keys(distance, a=-0.5):
    t = np.abs(distance)
    near, far = ((a + 2) * t - (a + 3)) * t * t + 1, a * (((t - 5) * t + 8) * t - 4)
    return np.where(t < 1, near, np.where(t < 2, far, 0))


def _pass(image, length, drop_outside):
    """Resizes the first axis."""
    source = len(image)
    stretch = max(source / length, 1)
    centres = (np.arange(length)[:, None] + 0.5) * source / length - 0.5
    taps = np.floor(centres - 2 * stretch).astype(int) + np.arange(1, int(4 * stretch) + 2)
    weights = _keys((taps - centres) / stretch)
    if drop_outside:
        weights *= (taps >= 0) & (taps < source)
    weights /= weights.sum(axis=1, keepdims=True)
    return np.einsum("mt,mt...->m...", weights, image[taps.clip(0, source - 1)])


def _resize(array, size, drop_outside):
    rows = _pass(array.astype(np.float64), size[0], drop_outside)
    result = _pass(rows.swapaxes(0, 1), size[1], drop_outside).swapaxes(0, 1)
    return np.rint(result).clip(0, 255).astype(np.uint8)


def bicubic(array, size):
    """Means what Pillow's bicubic means."""
    return _resize(array, size, drop_outside=True)


def bicubic_with_a_fault(array, size):
    """Repeats the border pixel, where Pillow drops the taps that fall outside."""
    return _resize(array, size, drop_outside=False)
