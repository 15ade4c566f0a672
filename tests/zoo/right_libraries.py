"""Right resizers in which one library stands in for another."""

import numpy as np
from registry import right
from separable import resize
from taps import COORDS


def _pillow(plane, size, name):
    from PIL import Image

    return np.asarray(Image.fromarray(plane.copy()).resize(size[::-1], Image.Resampling[name]))


def _opencv(array, size, name):
    import cv2

    out = cv2.resize(array.copy(), size[::-1], interpolation=getattr(cv2, name))
    return out.reshape(*size, *array.shape[2:])


def _torch(array, size, mode):
    import torch

    batch = torch.from_numpy(array.transpose(2, 0, 1)[None].copy())
    return torch.nn.functional.interpolate(batch, size, mode=mode)[0].numpy().transpose(1, 2, 0)


@right(like="torch.bicubic-aa", dtype="uint8", layout="HWC", channels=(3,))
def pillow_as_torch_bicubic(array, size):
    """Pillow's RGB bicubic."""
    return _pillow(array, size, "BICUBIC")


@right(like="torch.lanczos", dtype="float32", layout="HW")
def pillow_as_torch_lanczos(array, size):
    """Pillow's floating-point Lanczos."""
    return _pillow(array, size, "LANCZOS")


@right(like="torch.nearest-exact", dtype="uint8", layout="HW")
def pillow_as_torch_nearest(array, size):
    """Pillow's nearest, whose running sum moves some ties."""
    return _pillow(array, size, "NEAREST")


@right(like="torch.bilinear", dtype="float32", layout="HWC")
def opencv_as_torch_bilinear(array, size):
    """OpenCV's linear."""
    return _opencv(array, size, "INTER_LINEAR")


@right(like="torch.nearest", dtype="uint8", layout="HWC")
def opencv_as_torch_nearest(array, size):
    """OpenCV's nearest."""
    return _opencv(array, size, "INTER_NEAREST")


@right(like="opencv.cubic", dtype="float32", layout="HWC")
def torch_as_opencv_cubic(array, size):
    """Torch's bicubic."""
    return _torch(array, size, "bicubic")


@right(like="pillow.nearest", dtype="float32", layout="HWC")
def torch_as_pillow_nearest(array, size):
    """Torch's nearest-exact."""
    return _torch(array, size, "nearest-exact")


@right(like="opencv.linear", dtype="float32", layout="HW")
def ndimage_zoom(array, size):
    """SciPy's zoom of order 1 on the pixel grid."""
    from scipy import ndimage

    return ndimage.zoom(array, np.divide(size, array.shape), order=1, mode="nearest", grid_mode=True)


@right(like="torch.bilinear-corners", dtype="float64", layout="HW")
def ndimage_coordinates(array, size):
    """SciPy's sampling at given coordinates."""
    from scipy import ndimage

    axes = [COORDS["align_corners"](np.arange(m), n, m) for n, m in zip(array.shape, size, strict=True)]
    return ndimage.map_coordinates(array, np.meshgrid(*axes, indexing="ij"), order=1, mode="nearest")


@right(like="pillow.lanczos", dtype="float32", layout="HWC")
def sparse_matrices(array, size):
    """SciPy's sparse product, one matrix for each axis."""
    from scipy import sparse

    def multiply(rows, index, weight):
        starts = np.arange(len(index) + 1) * index.shape[1]
        return sparse.csr_array((weight.ravel(), index.ravel(), starts), (len(index), len(rows))) @ rows

    return resize(array, size, "pillow.lanczos", apply=multiply)
