"""Quality focal loss (section 2.7)."""

from torch import Tensor
from torch.nn import functional as F


def quality_focal_loss(logits: Tensor, quality: Tensor, beta: float) -> Tensor:
    """Eq. 21 before its sums. `quality` is the IoU at a matched query's class, and 0 elsewhere."""
    focus = (quality - logits.sigmoid()).abs().pow(beta)
    return focus * F.binary_cross_entropy_with_logits(logits, quality, reduction="none")
