"""A one-to-many head on the encoder's maps. It only trains: many positives an object make short runs converge."""

import torch
from torch import Tensor, nn

from .configuration_sg_rtdetr import SGRTDetrConfig
from .loss_sg_rtdetr import Labels, cell_centres, matched_loss

CELLS_ACROSS = 5.0  # an object is matched on the level where it is about this many cells wide
POSITIVES = 7


def _assign(centres: Tensor, spans: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
    """Each object's nearest cells, in position and scale. A cell that two objects want goes to the nearer."""
    if not len(boxes):
        return (torch.zeros(0, dtype=torch.long, device=centres.device),) * 2
    offset = ((centres[:, None] - boxes[:, :2]) / boxes[:, 2:].clamp(min=1e-4)).abs().amax(2)  # (cells, objects)
    cost = offset + 0.3 * (spans.prod(1)[:, None] / boxes[:, 2:].prod(1).clamp(min=1e-8)).log().abs() / 2
    wanted = (cost <= cost.topk(POSITIVES, dim=0, largest=False).values[-1]) & (offset < 0.5)
    best, owner = cost.masked_fill(~wanted, torch.inf).min(1)
    cells = best.isfinite().nonzero()[:, 0]
    return cells, owner[cells]


class DenseHead(nn.Module):
    def __init__(self, config: SGRTDetrConfig) -> None:
        super().__init__()
        self.config = config
        self.classes = nn.Linear(config.encoder_hidden_dim, config.num_labels)
        self.boxes = nn.Linear(config.encoder_hidden_dim, 4)

    def forward(self, maps: list[Tensor], labels: Labels) -> Tensor:
        tokens = torch.cat([level.flatten(2).transpose(1, 2) for level in maps], dim=1)
        grids = [cell_centres(level.shape[2], level.shape[3], level.device) for level in maps]
        centres = torch.cat(grids)
        spans = torch.cat([(2 * CELLS_ACROSS * grid[0]).expand_as(grid) for grid in grids])
        deltas = self.boxes(tokens).float()
        boxes = torch.cat([centres + deltas[..., :2] * spans / 4, (deltas[..., 2:] / 2).clamp(max=4).exp() * spans], 2)
        matches = [_assign(centres, spans, label["boxes"]) for label in labels]
        return matched_loss(self.config, self.classes(tokens), boxes, labels, matches)
