"""The `size-pairs` matrix as a plain pytest file: `cv2.resize` against torch in float64."""

import itertools
import random

import numpy as np
import pytest
import torch
from opencv_linear import resize

PAIRS = list(itertools.product(range(1, 65), repeat=2))
CASES = list(zip(random.Random(0).sample(PAIRS, len(PAIRS)), PAIRS, strict=True))


@pytest.mark.parametrize(("height", "width"), CASES)
def test_size_pair(height, width):
    x = np.random.default_rng(0).integers(0, 256, (height[0], width[0], 3), np.uint8)
    size = (height[1], width[1])
    exact = torch.nn.functional.interpolate(
        torch.from_numpy(x).permute(2, 0, 1)[None].double(), size, mode="bilinear"
    )
    np.testing.assert_allclose(resize(x, size), exact[0].permute(1, 2, 0).numpy(), atol=1)
