"""Three ports of the preprocessing of facebook/dinov2-small, as the guide "Port preprocessing" mends them."""

import cv2
import numpy as np
from PIL import Image

MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def crop_and_normalize(resized):
    top, left = ((length - 224) // 2 for length in resized.shape[:2])
    cropped = resized[top : top + 224, left : left + 224].astype(np.float32)
    return ((cropped / 255 - MEAN) / STD).transpose(2, 0, 1)[None]


def with_opencv(image):
    height, width = (round(256 * length / min(image.shape[:2])) for length in image.shape[:2])
    return crop_and_normalize(cv2.resize(image, (width, height), interpolation=cv2.INTER_CUBIC))


def with_pillow(image):
    height, width = (round(256 * length / min(image.shape[:2])) for length in image.shape[:2])
    return crop_and_normalize(np.asarray(Image.fromarray(image).resize((width, height), Image.BICUBIC)))


def mended(image):
    height, width = (256 * length // min(image.shape[:2]) for length in image.shape[:2])
    return crop_and_normalize(np.asarray(Image.fromarray(image).resize((width, height), Image.BICUBIC)))
