"""SG-RTDETR: transformers' RT-DETRv2 with the paper's parts fitted in."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import RTDetrV2ForObjectDetection
from transformers import initialization as init
from transformers.conversion_mapping import get_checkpoint_conversion_mapping, register_checkpoint_conversion_mapping
from transformers.utils import ModelOutput, can_return_tuple

from .attention import CBAM, SE
from .cafo import CAFO
from .configuration_sg_rtdetr import SGRTDetrConfig
from .dense_head import DenseHead
from .fadp import FADPBlock, FADPDownsampling
from .loss_sg_rtdetr import saliency_loss, set_losses
from .matching import Labels, Targets
from .sacf import SACFBlock
from .sgfe import SGFE, TokenChoice

S4_ATTENTION = {"cafo": CAFO, "se": SE, "cbam": CBAM}

# The renames that open stock checkpoints are looked up by model type, which a subclass does not inherit.
register_checkpoint_conversion_mapping(
    SGRTDetrConfig.model_type, get_checkpoint_conversion_mapping("rt_detr_v2"), overwrite=True
)


@dataclass
class SGRTDetrOutput(ModelOutput):
    """
    Args:
        logits: (batch, queries, classes), before the sigmoid.
        pred_boxes: (batch, queries, 4): centre x, centre y, width and height as shares of the image.
        saliency: (batch, height / 32, width / 32): SGFE's logits.
        selected_tokens: The same shape; 1 where SGFE encoded the token.
        hidden_states: With `output_hidden_states`, the hybrid encoder's maps at strides 8, 16 and 32.
    """

    loss: Tensor | None = None
    loss_dict: dict[str, Tensor] | None = None
    logits: Tensor | None = None
    pred_boxes: Tensor | None = None
    saliency: Tensor | None = None
    selected_tokens: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None


class SGRTDetrForObjectDetection(RTDetrV2ForObjectDetection):
    config: SGRTDetrConfig
    config_class = SGRTDetrConfig

    def __init__(self, config: SGRTDetrConfig) -> None:
        super().__init__(config)
        encoder = self.model.encoder
        if config.use_fadp or config.use_cafo:
            _, s3, s4, _ = self.model.backbone.model.encoder.stages
            _, s3_width, s4_width, _ = config.backbone_config.hidden_sizes
        if config.use_fadp and config.backbone_config.model_type == "convnext":
            s3.downsampling_layer[-1] = FADPDownsampling(s3.downsampling_layer[-1])
        elif config.use_fadp:
            first, *others = s3.layers
            s3.layers = nn.Sequential(
                FADPBlock(first, s3_width, downsample=True, convolutions=config.fadp_convolutions),
                *(FADPBlock(block, s3_width, downsample=False) for block in others),
            )
        if config.use_cafo:
            s4.layers.add_module(config.s4_attention, S4_ATTENTION[config.s4_attention](s4_width))
        if config.use_sgfe:
            encoder.aifi = nn.ModuleList(SGFE(config) for _ in encoder.aifi)
        if config.use_sacf:
            for fusion in (*encoder.fpn_blocks, *encoder.pan_blocks):
                fusion.bottlenecks = nn.Sequential(*(SACFBlock(config) for _ in fusion.bottlenecks))
        self.dense_head = DenseHead(config) if config.weight_loss_dense else None
        self.post_init()

    def initialize_weights(self) -> None:
        """New parts start close to the stock model. `init` leaves loaded tensors alone."""
        super().initialize_weights()
        # The heads' priors. Outside transformers, a module with no tensors of its own is skipped.
        self._init_weights(self)
        for module in self.modules():
            if isinstance(module, CAFO):
                init.zeros_(module.scale)
            elif isinstance(module, FADPDownsampling):
                init.normal_(module.convolution.weight, std=1e-5)  # a kernel of zeros would pass for a damaged file
            elif isinstance(module, SACFBlock):
                init.constant_(module.gate.bias, 2.0)
            elif isinstance(module, DenseHead):
                init.constant_(module.classes.bias, -4.5)

    @can_return_tuple
    def forward(
        self,
        pixel_values: Tensor,
        pixel_mask: Tensor | None = None,
        labels: Labels | None = None,
        output_hidden_states: bool | None = None,
        **kwargs: Any,
    ) -> SGRTDetrOutput:
        """`labels` are RT-DETR's. One with a true `single` gets the single-object token retention in training."""
        config = self.config
        choice = TokenChoice()
        if self.training and labels is not None:
            choice.retention = [
                config.single_token_retention if label.get("single", False) else config.token_retention
                for label in labels
            ]
        # Autocast runs grid sampling in full precision; in half precision on a CPU it returns garbage.
        halved = self.dtype in (torch.float16, torch.bfloat16)
        with torch.autocast(self.device.type, self.dtype) if halved else nullcontext():
            outputs = self.model(pixel_values, pixel_mask, labels=labels, token_choice=choice, return_dict=True)

        with_maps = config.output_hidden_states if output_hidden_states is None else output_hidden_states
        losses = None
        if labels is not None:
            targets = Targets.from_labels(labels)
            losses = set_losses(config, outputs, targets)
            if choice.saliency is not None:
                losses["saliency"] = config.weight_loss_saliency * saliency_loss(choice.saliency, targets)
            if self.dense_head is not None:
                losses["dense"] = config.weight_loss_dense * self.dense_head(outputs.encoder_last_hidden_state, targets)
        return SGRTDetrOutput(
            loss=torch.stack(list(losses.values())).sum() if losses else None,
            loss_dict=losses,
            logits=outputs.intermediate_logits[:, -1, -config.num_queries :] + config.logit_shift,
            pred_boxes=outputs.intermediate_reference_points[:, -1, -config.num_queries :],
            saliency=choice.saliency,
            selected_tokens=choice.selected,
            hidden_states=tuple(outputs.encoder_last_hidden_state) if with_maps else None,
        )
