"""Anchor sizes by k-means (section 2.4.1)."""

import numpy as np


def kmeans_anchors(sides: np.ndarray, count: int) -> list[float]:
    """`count` ascending anchor sides for (boxes, 2) widths and heights.

    Clustering the logarithm of the side groups boxes by their IoU with a square anchor.
    """
    sizes = np.log(np.maximum(sides, 1)).mean(1)
    centres = np.quantile(sizes, (np.arange(count) + 0.5) / count)
    for _ in range(100):
        nearest = np.abs(sizes[:, None] - centres).argmin(1)
        centres = np.array([sizes[nearest == k].mean() if (nearest == k).any() else centres[k] for k in range(count)])
    return [round(float(side), 1) for side in np.sort(np.exp(centres))]
