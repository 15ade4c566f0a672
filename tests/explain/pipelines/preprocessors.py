"""Pipelines as people write them, each `f(image)` on RGB bytes in HWC. They are small, to be quick."""

import math

import cv2
import numpy as np
from PIL import Image, ImageOps

MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def pillow(image, size, kernel=Image.BICUBIC):
    return np.asarray(Image.fromarray(np.ascontiguousarray(image)).resize(size[::-1], kernel))


def opencv(image, size, kernel=cv2.INTER_LINEAR):
    return cv2.resize(image, size[::-1], interpolation=kernel)


def normalised(image, mean=MEAN, std=STD):
    return ((image.astype(np.float32) / 255 - mean) / std).transpose(2, 0, 1)


def classifier(image, length=int, offset=lambda spare: spare // 2, resize=pillow, finish=normalised):
    """Short side to 64, and a centre crop of 56."""
    short = min(image.shape[:2])
    height, width = (length(64 * n / short) for n in image.shape[:2])
    top, left = offset(height - 56), offset(width - 56)
    return finish(resize(image, (height, width))[top : top + 56, left : left + 56])


def letterbox(image, fill=114, lead=lambda spare: spare // 2, stride=96, most=math.inf):
    factor = min(96 / max(image.shape[:2]), most)
    height, width = (round(n * factor) for n in image.shape[:2])
    spare_rows, spare_columns = (96 - height) % stride, (96 - width) % stride
    top, left = lead(spare_rows), lead(spare_columns)
    sides = (top, spare_rows - top, left, spare_columns - left)
    boxed = cv2.copyMakeBorder(opencv(image, (height, width)), *sides, cv2.BORDER_CONSTANT, value=(fill,) * 3)
    return (boxed.transpose(2, 0, 1)[None] / 255).astype(np.float32), factor, (left, top)


def letterbox_with_stride(image):
    return letterbox(image, stride=32, most=1.0)


def padded_after_normalising(image):
    factor = 128 / max(image.shape[:2])
    height, width = (int(n * factor + 0.5) for n in image.shape[:2])
    resized = normalised(pillow(image, (height, width), Image.BILINEAR))
    return {"pixel_values": np.pad(resized, [(0, 0), (0, 128 - height), (0, 128 - width)])}


def capped(image):
    factor = min(100 / min(image.shape[:2]), 167 / max(image.shape[:2]))
    resized = normalised(opencv(image, tuple(int(n * factor + 0.5) for n in image.shape[:2])))
    return np.pad(resized, [(0, 0), *((0, -n % 32) for n in resized.shape[1:])])


def within_pixels(image):
    height, width = image.shape[:2]
    size = [max(round(n / 28), 1) * 28 for n in (height, width)]
    if size[0] * size[1] > 64 * 28 * 28:
        shrink = math.sqrt(height * width / (64 * 28 * 28))
        size = [math.floor(n / shrink / 28) * 28 for n in (height, width)]
    elif size[0] * size[1] < 4 * 28 * 28:
        grow = math.sqrt(4 * 28 * 28 / (height * width))
        size = [math.ceil(n * grow / 28) * 28 for n in (height, width)]
    return normalised(pillow(image, tuple(size)))


def cropped_first(image):
    height, width = image.shape[:2]
    side = int(0.875 * min(height, width))
    top, left = (height - side + 1) // 2, (width - side + 1) // 2
    return opencv(image[top : top + side, left : left + side].astype(np.float32), (56, 56)) / 127.5 - 1


def squared_first(image):
    side = max(image.shape[:2])
    square = Image.new("RGB", (side, side), (122, 116, 104))
    square.paste(Image.fromarray(image), ((side - image.shape[1]) // 2, (side - image.shape[0]) // 2))
    return square.resize((84, 84), Image.BICUBIC)


def caffe(image):
    return opencv(image, (60, 80))[..., ::-1] - np.float32([103.939, 116.779, 123.68])


def by_factor(image):
    factor = 64 / min(image.shape[:2])
    resized = cv2.resize(image, None, fx=factor, fy=factor)
    top, left = ((n - 56) // 2 for n in resized.shape[:2])
    return normalised(resized[top : top + 56, left : left + 56])


def half_precision(image):
    return classifier(image).astype(np.float16)


def quantised(image):
    return np.rint(classifier(image) / 0.0186 - 14).clip(-128, 127).astype(np.int8)


def mask(image, kernel=Image.NEAREST):
    return classifier(
        image, resize=lambda x, size: pillow(x, size, kernel), finish=lambda x: x[..., 0].astype(int)
    )


def opencv_mask(image):
    return classifier(
        image, resize=lambda x, size: opencv(x, size, cv2.INTER_NEAREST), finish=lambda x: x[..., 0]
    )


def reflected(image):
    return np.pad(pillow(image, (48, 64), Image.LANCZOS), [(8, 8), (0, 0), (0, 0)], "reflect")


def randomly_flipped(image, random=np.random.default_rng(0)):  # noqa: B008 (it keeps its state)
    return classifier(image[:, ::-1] if random.random() < 0.2 else image)


def standardised(image):
    resized = pillow(image, (56, 56)).astype(np.float32)
    return (resized - resized.mean()) / (resized.std() + 1e-6)


def contrast_stretched(image):
    return classifier(np.asarray(ImageOps.autocontrast(Image.fromarray(image))))


def sharpened(image):
    return classifier(
        image, finish=lambda x: normalised(cv2.addWeighted(x, 1.5, cv2.blur(x, (3, 3)), -0.5, 0))
    )


def grey(image):
    return np.asarray(Image.fromarray(image).convert("L").resize((56, 56)))


def with_gamma(image):
    return classifier(image, finish=lambda x: (x / 255) ** 2.2)


def mirrored(image):
    return classifier(image[:, ::-1])
