"""E-Sobel's kernels (eq. 8-11), and the operator on plain arrays."""

import cv2
import numpy as np

KERNELS = np.array(
    [
        [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]],
        [[-1, -2, -1], [0, 0, 0], [1, 2, 1]],
        [[0, 1, 2], [-1, 0, 1], [-2, -1, 0]],
        [[2, 1, 0], [1, 0, -1], [0, -1, -2]],
    ],
    np.float32,
)


def edge_strength(plane: np.ndarray) -> np.ndarray:
    """Eq. 12 on one plane."""
    return np.sqrt(sum(cv2.filter2D(plane, cv2.CV_32F, k, borderType=cv2.BORDER_REPLICATE) ** 2 for k in KERNELS))
