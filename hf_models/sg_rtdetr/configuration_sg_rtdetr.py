"""SG-RTDETR's configuration: RT-DETRv2's, plus a switch for each part of the paper."""

from typing import Any

from huggingface_hub.dataclasses import strict
from transformers import RTDetrV2Config

from .detections import FORMAT_VERSION

LABELS = ("ripe", "unripe", "defective", "soil_clod")
PARTS = ("use_fadp", "use_cafo", "use_sgfe", "use_sacf", "use_qfl")


def _resnet18(model_type: str, width: int) -> dict[str, Any]:
    widths = [width, 2 * width, 4 * width, 8 * width]
    backbone = {
        "model_type": model_type,
        "layer_type": "basic",
        "depths": [2, 2, 2, 2],
        "embedding_size": width,
        "hidden_sizes": widths,
        "out_indices": [2, 3, 4],
    }
    return {"backbone_config": backbone, "encoder_in_channels": widths[1:], "hidden_expansion": 0.5}


def _convnext_atto() -> dict[str, Any]:
    widths = [40, 80, 160, 320]
    backbone = {"model_type": "convnext", "depths": [2, 2, 6, 2], "hidden_sizes": widths, "out_indices": [2, 3, 4]}
    return {"backbone_config": backbone, "encoder_in_channels": widths[1:], "hidden_expansion": 0.5}


def _presets() -> dict[str, dict[str, Any]]:
    for_cpus = {
        "encoder_hidden_dim": 96,
        "encoder_ffn_dim": 384,
        "encoder_attention_heads": 3,
        "d_model": 96,
        "decoder_in_channels": [96, 96, 96],
        "decoder_ffn_dim": 384,
        "decoder_attention_heads": 6,
        "decoder_n_points": 2,
        "decoder_layers": 2,
        "num_queries": 200,
        "num_denoising": 40,
        "initializer_bias_prior_prob": 0.02,
        "weight_loss_vfl": 5.0,
        "weight_loss_dense": 1.0,
        "weight_loss_choice": 5.0,
        "scene_balance": 0.5,
    }
    return {
        "r18": {**_resnet18("rt_detr_resnet", 64), "decoder_layers": 3, "fadp_convolutions": 1},
        "nano": {**_resnet18("resnet", 32), **for_cpus, "image_size": 448},
        "nano-convnext": {**_convnext_atto(), **for_cpus, "image_size": 384},
    }


@strict
class SGRTDetrConfig(RTDetrV2Config):
    """With the five `use_*` switches off, this describes stock RT-DETRv2.

    Args:
        use_fadp: Frequency-aware detail preservation at stage S3 (eq. 10-12).
        use_cafo: Context-aware feature organisation at stage S4 (eq. 13-17).
        use_sgfe: The saliency-guided feature encoder in place of AIFI (eq. 2-9).
        use_sacf: Spatial gates in the fusion blocks (eq. 18-20).
        use_qfl: Quality focal loss in place of varifocal loss (eq. 21).
        fadp_convolutions: The 3x3 convolutions in FADP's downsampling block. Eq. 10 has 1. A ResNet's block has 2,
            and keeping both keeps its pretrained weights.
        s4_attention: The block that `use_cafo` adds: "cafo", or for section 3.8's comparison "se" or "cbam".
        token_selection: How SGFE picks tokens: "topk", "random" or "uniform".
        token_refill: How SGFE writes them back: "residual", "overwrite" or "zero".
        token_retention: The share of tokens kept, at inference and for piles in training.
        single_token_retention: The share kept in training for labels marked `single`.
        weight_loss_saliency: Weight of the loss that teaches the saliency branch where boxes are.
        weight_loss_dense: Weight of a training-only dense head. Not in the paper; 0 leaves it out.
        weight_loss_choice: Weight of a softmax loss among the classes of matched queries. Not in the paper: focal
            losses alone teach a small model to tell classes apart very slowly.
        scene_balance: An image with n objects weighs each by n ** -scene_balance. 0 is the stock loss.
        image_size: The side of the square that photos are resized to.
        logit_shift: Added to the output's logits, so that the best threshold is 0.5, which pipelines assume.
        threshold: The default score from which an object is reported.
        use_second_look: `tomatoscope` checks doubtful fruit with the second look. The model itself does not.
        taught: What `tomatoscope teach` has fitted to one camera.
    """

    model_type = "sg_rtdetr"

    format_version: int = FORMAT_VERSION
    use_fadp: bool = True
    use_cafo: bool = True
    use_sgfe: bool = True
    use_sacf: bool = True
    use_qfl: bool = True
    fadp_convolutions: int = 2
    s4_attention: str = "cafo"
    token_selection: str = "topk"
    token_refill: str = "residual"
    token_retention: float = 0.6
    single_token_retention: float = 0.4
    qfl_beta: float = 2.0
    weight_loss_saliency: float = 0.5
    weight_loss_dense: float = 0.0
    weight_loss_choice: float = 0.0
    scene_balance: float = 0.0
    image_size: int = 640
    logit_shift: float = 0.0
    threshold: float = 0.5
    use_second_look: bool = False
    taught: dict | None = None

    def validate_parts(self) -> None:
        if self.format_version > FORMAT_VERSION:
            raise ValueError(f"This checkpoint has format {self.format_version}: upgrade tomatoscope to open it.")
        if self.fadp_convolutions not in (1, 2):
            raise ValueError(f"fadp_convolutions is {self.fadp_convolutions}; use 1 or 2.")
        if self.s4_attention not in ("cafo", "se", "cbam"):
            raise ValueError(f"s4_attention is {self.s4_attention!r}; use cafo, se or cbam.")
        if self.token_selection not in ("topk", "random", "uniform"):
            raise ValueError(f"token_selection is {self.token_selection!r}; use topk, random or uniform.")
        if self.token_refill not in ("residual", "overwrite", "zero"):
            raise ValueError(f"token_refill is {self.token_refill!r}; use residual, overwrite or zero.")
        if not (0 < self.token_retention <= 1 and 0 < self.single_token_retention <= 1):
            raise ValueError("Token retention is a share above 0 and at most 1.")

    @classmethod
    def from_preset(cls, name: str, **overrides: Any) -> "SGRTDetrConfig":
        """`r18` is the paper's model, and `nano` the same sized for a CPU. `nano-convnext` has another backbone."""
        presets = _presets()
        if name not in presets:
            raise ValueError(f"There is no sorter preset {name!r}; use one of {', '.join(presets)}.")
        labels = {} if "num_labels" in overrides else {"id2label": dict(enumerate(LABELS))}
        config = cls(**{"freeze_backbone_batch_norms": False, **labels, **presets[name], **overrides})
        config.label2id = {label: index for index, label in config.id2label.items()}
        return config
