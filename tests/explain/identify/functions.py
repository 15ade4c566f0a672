"""Resizers made of real libraries, with the twists that ports have. Each takes an HWC array and a size."""

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage


def pillow(image, size, resample=Image.BICUBIC, **options):
    planes = [Image.fromarray(np.ascontiguousarray(plane)) for plane in np.moveaxis(image, -1, 0)]
    return np.stack([np.asarray(each.resize(size[::-1], resample, **options)) for each in planes], -1)


def opencv(image, size, flag=cv2.INTER_LINEAR):
    return cv2.resize(image, size[::-1], interpolation=flag).reshape(*size, -1)


def zoom(image, size, **options):
    return ndimage.zoom(image, (*np.divide(size, image.shape[:2]), 1), **options)


def inner_box(image, size):
    height, width = image.shape[:2]
    return pillow(image, size, box=(0.125 * width, 0.2 * height, 0.9 * width, 0.95 * height))


def reduced_first(image, size):
    return pillow(image, size, Image.LANCZOS, reducing_gap=2.5)


def by_direction(image, size):
    grows = size[0] > image.shape[0] or size[1] > image.shape[1]
    return opencv(image, size, cv2.INTER_CUBIC if grows else cv2.INTER_AREA)


def remapped(image, size):
    """Its step is (n - 1) / m, its positions have five bits, and it reads grey beyond the borders."""
    rows, columns = (
        (np.arange(m) * (n - 1) / m - 0.25).astype(np.float32)
        for n, m in zip(image.shape, size, strict=False)
    )
    maps = cv2.convertMaps(*np.meshgrid(columns, rows), cv2.CV_16SC2)
    return cv2.remap(image, *maps, cv2.INTER_LINEAR, borderValue=(114,) * 4).reshape(*size, -1)


def blurred_first(image, size):
    sigmas = np.maximum((np.divide(image.shape[:2], size) - 1) / 2, 0)
    blurred = ndimage.gaussian_filter(image, (*sigmas, 0), mode="mirror")
    return zoom(blurred, size, order=1, mode="mirror", grid_mode=True)


def ten_bits(image, size):
    return opencv(image, size, cv2.INTER_CUBIC).clip(0, 1023)


def _decoded(image):
    shares = image / 255
    return np.where(shares > 0.04045, ((shares + 0.055) / 1.055) ** 2.4, shares / 12.92)


def in_light(image, size):
    light = opencv(_decoded(image), size)
    return np.rint(
        255 * np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light)
    ).astype(np.uint8)


def never_encoded(image, size):
    return np.rint(255 * opencv(_decoded(image), size)).astype(np.uint8)


def reversed_and_scaled(image, size):
    return 2 * opencv(image, size)[..., ::-1] - 1


def wrapping(image, size):
    return np.rint(opencv(image.astype(np.float32), size, cv2.INTER_CUBIC)).astype(np.int32).astype(np.uint8)


def letterbox(image, size):
    scale = min(np.divide(size, image.shape[:2]))
    height, width = (max(round(n * scale / 2), 1) for n in image.shape[:2])
    result = np.full((*size, image.shape[2]), 114, image.dtype)
    top, left = (size[0] - height) // 2, (size[1] - width) // 2
    result[top : top + height, left : left + width] = opencv(image, (height, width))
    return result


def median(image, size):
    return opencv(ndimage.median_filter(image, (3, 3, 1)), size)


_RANDOM = np.random.default_rng(0)


def sometimes_flipped(image, size):
    return np.ascontiguousarray(opencv(image, size)[:, :: _RANDOM.choice([1, -1])])
