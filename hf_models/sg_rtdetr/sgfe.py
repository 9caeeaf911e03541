"""The saliency-guided feature encoder (section 2.3)."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers.models.rt_detr_v2.modeling_rt_detr_v2 import RTDetrV2AIFILayer

from .configuration_sg_rtdetr import SGRTDetrConfig


@dataclass
class TokenChoice:
    """One forward pass's exchange with SGFE, carried through the stock encoder's keyword arguments."""

    retention: list[float] | None = None  # in: the share to keep for each image
    saliency: Tensor | None = None  # out: (batch, height, width) logits
    selected: Tensor | None = None  # out: (batch, height, width), 1 where a token was encoded


class SGFE(RTDetrV2AIFILayer):
    def __init__(self, config: SGRTDetrConfig) -> None:
        super().__init__(config)
        width = config.encoder_hidden_dim
        self.saliency = nn.Sequential(nn.Conv2d(width, width // 4, 1), nn.ReLU(), nn.Conv2d(width // 4, 1, 1))

    def select(self, scores: Tensor, count: int) -> Tensor:
        """Token indices, (batch, count), ordered so that any prefix is a selection of the same kind."""
        if self.config.token_selection == "uniform":
            evenly = torch.linspace(0, scores.shape[1] - 1, count, device=scores.device).round().long()
            golden_order = (torch.arange(count, device=scores.device) * 0.6180339887 % 1).argsort()
            return evenly[golden_order].expand(len(scores), -1)
        if self.config.token_selection == "random":
            scores = torch.rand_like(scores)
        return scores.topk(count, dim=1).indices  # eq. 4

    def forward(self, hidden_states: Tensor, token_choice: TokenChoice | None = None, **kwargs: Any) -> Tensor:
        choice = token_choice or TokenChoice()
        batch, channels, height, width = hidden_states.shape
        saliency = self.saliency(hidden_states)[:, 0]  # eq. 2
        shares = choice.retention or [self.config.token_retention]
        counts = [max(1, int(share * int(height * width))) for share in shares]  # eq. 5
        indices = self.select(saliency.flatten(1), max(counts))

        # Images that keep fewer tokens than the batch's most have the surplus masked out.
        kept = torch.ones_like(indices, dtype=torch.bool)
        attention_mask = None
        if len(set(counts)) > 1:
            kept = torch.arange(max(counts), device=indices.device) < indices.new_tensor(counts)[:, None]
            attention_mask = torch.where(kept, 0.0, -torch.inf)[:, None, None].to(hidden_states.dtype)

        tokens = hidden_states.flatten(2).transpose(1, 2)  # (batch, positions, channels)
        positions = self.position_embedding(width=width, height=height, device=tokens.device, dtype=tokens.dtype)
        spread = indices[..., None].expand(-1, -1, channels)
        encoded = (tokens + positions).gather(1, spread)  # eq. 6
        for layer in self.layers:
            encoded = layer(encoded, attention_mask=attention_mask, **kwargs)  # eq. 7

        refilled = torch.zeros_like(tokens).scatter(1, spread, (encoded * kept[..., None]).to(tokens.dtype))
        selected = torch.zeros_like(tokens[..., 0]).scatter(1, indices, kept.to(tokens.dtype))
        if self.config.token_refill == "residual":
            refilled = refilled + tokens  # eq. 8
        elif self.config.token_refill == "overwrite":
            refilled = refilled + tokens * (1 - selected[..., None])
        choice.saliency, choice.selected = saliency, selected.reshape(batch, height, width)
        return refilled.transpose(1, 2).reshape(batch, channels, height, width)  # eq. 9
