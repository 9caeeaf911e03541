"""Sorting: SG-RTDETR boxes fruit and soil clods."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hf_models.sg_rtdetr.detections import FORMAT_VERSION, decode_detections, resize_photo
from hf_models.tqvg.looks import Look, logit, sigmoid
from hf_models.tqvg.taught import PRIOR_RANGE, Taught

from ..boxes import box_sides
from ..detection import Detection
from .base import DEFECTIVE, SOUND, Inspection, ModelClasses, Outputs, Task

RIPE, UNRIPE, CLOD = "ripe", "unripe", "soil_clod"
PLAINLY_SOUND = 0.05  # a fruit that the detector finds less likely than this to be defective needs no second look
# How the two opinions are added, as logits. The weights and the offsets are set on unseen cameras.
LOOK_ON_DAMAGE, DETECTOR_ON_DAMAGE, DAMAGE_OFFSET = 0.8, 0.2, 0.2
LOOK_ON_RIPENESS, DETECTOR_ON_RIPENESS = 0.5, 0.5

# INT8 takes the backbone, the encoder and the projections over all tokens. The gates and the decoder stay exact.
TOKEN_PROJECTIONS = r"MatMul .*(value_proj|enc_output|enc_bbox_head/layers\.[01])"
RESNET_INT8_SCOPE = (
    rf"(?!MatMul|GroupConvolution|Multiply).*(/backbone/|/encoder/|coder_input_proj)|{TOKEN_PROJECTIONS}"
)
CONVNEXT_INT8_SCOPE = (  # of that backbone only the convolutions, less those that sum for its norms
    r"Convolution (?!.*/total).*/backbone/"
    rf"|(?!MatMul|GroupConvolution|Multiply|.*/backbone/).*(/encoder/|coder_input_proj)|{TOKEN_PROJECTIONS}"
)


def _shares(item: Detection, labels: list[str]) -> dict[str, float]:
    """The detector's scores for the shipped classes, scaled to a sum of 1. A class that it lacks has none."""
    assert item.class_scores is not None
    scores = dict(zip(labels, item.class_scores.tolist(), strict=True))
    total = sum(scores.values())
    return {name: max(scores.get(name, 0) / total, 1e-4) for name in (RIPE, UNRIPE, DEFECTIVE, CLOD)}


def _joint_opinion(shares: dict[str, float], look: Look) -> dict[str, float]:
    """The probability of each shipped class, from the detector and the second look together."""
    fruit, sound = 1 - min(shares[CLOD], 0.999), shares[RIPE] + shares[UNRIPE]
    damage = DETECTOR_ON_DAMAGE * np.log(shares[DEFECTIVE] / sound) + LOOK_ON_DAMAGE * logit(look.damage)
    ripeness = DETECTOR_ON_RIPENESS * np.log(shares[RIPE] / shares[UNRIPE]) + LOOK_ON_RIPENESS * logit(look.ripeness[0])
    defective, ripe = float(sigmoid(damage + DAMAGE_OFFSET)), float(sigmoid(ripeness))
    return {
        RIPE: fruit * (1 - defective) * ripe,
        UNRIPE: fruit * (1 - defective) * (1 - ripe),
        DEFECTIVE: fruit * defective,
        CLOD: shares[CLOD],
    }


class Sorting(Task):
    labels = ("ripe", "unripe", "defective", "soil_clod")
    fruit_labels = (RIPE, UNRIPE, DEFECTIVE)
    has_outlines = False
    has_grades = False
    columns = ("ripeness", "defects", "diameter_mm", "size_class", "weight_g")
    singular, plural = "object", "objects"
    prompt = "Upload a photo of tomatoes: in a crate, on a belt, on a table or on the plant."

    default_model = "sg-rtdetr-nano"
    model_type = "sg_rtdetr"
    architecture = "SGRTDetrForObjectDetection"
    format_version = FORMAT_VERSION
    capacity_setting = "num_queries"

    modest_fruit = 0.08

    half_parts = (
        "model.backbone.model",
        "model.encoder",
        "model.enc_output.0",
        "model.enc_bbox_head.layers.[01]",
        "*.value_proj",
    )
    fixed_shape_part = ""

    card = "sorter.md"
    pipeline_tag = "object-detection"
    auto_classes = ("AutoModelForObjectDetection",)

    main_metric = "map"
    warm_start_types = ("sg_rtdetr", "rt_detr_v2")

    def classes(self) -> ModelClasses:
        from hf_models.sg_rtdetr.configuration_sg_rtdetr import SGRTDetrConfig
        from hf_models.sg_rtdetr.image_processing_sg_rtdetr import SGRTDetrImageProcessor
        from hf_models.sg_rtdetr.modeling_sg_rtdetr import SGRTDetrForObjectDetection

        return ModelClasses(SGRTDetrConfig, SGRTDetrForObjectDetection, SGRTDetrImageProcessor)

    def int8_scope(self, config: Mapping[str, Any]) -> str:
        is_convnext = (config.get("backbone_config") or {}).get("model_type") == "convnext"
        return CONVNEXT_INT8_SCOPE if is_convnext else RESNET_INT8_SCOPE

    def output_names(self, config: Mapping[str, Any]) -> tuple[str, ...]:
        return ("logits", "pred_boxes", *(("saliency", "selected_tokens") if config["use_sgfe"] else ()))

    def resize(self, pixels: np.ndarray, height: int, width: int) -> np.ndarray:
        return resize_photo(pixels, height, width)

    def decode(self, outputs: Outputs, labels: list[str], height: int, width: int, threshold: float) -> list[Detection]:
        found = decode_detections(outputs["logits"], outputs["pred_boxes"], height, width, threshold)
        rows = zip(
            found["labels"].tolist(), found["scores"].tolist(), found["boxes"], found["probabilities"], strict=True
        )
        return [Detection(labels[label], score, box, class_scores=scores) for label, score, box, scores in rows]

    def uses_second_look(self, config: Mapping[str, Any]) -> bool:
        return bool(config.get("use_second_look") or config.get("taught"))

    def needs_look(self, item: Detection, inspection: Inspection) -> bool:
        if inspection.taught:
            return True
        if item.label == CLOD or box_sides(item.box).max() < inspection.judging.min_side:
            return False
        in_doubt = item.score < inspection.judging.sure_score
        return in_doubt or _shares(item, inspection.detector_labels)[DEFECTIVE] > PLAINLY_SOUND

    def judge(self, item: Detection, look: Look | None, inspection: Inspection) -> Detection:
        shares, taught = _shares(item, inspection.detector_labels), inspection.taught
        opinion = shares if look is None else _joint_opinion(shares, look)
        ripeness = RIPE if opinion[RIPE] >= opinion[UNRIPE] else UNRIPE
        if look is None:
            return item if item.label == CLOD else replace(item, ripeness=ripeness)
        if taught:
            prior = self.prior(item, look, taught.classes, inspection)
            label = taught.classes[int(taught.corrected(prior, look.embedding).argmax())]
        else:
            label = DEFECTIVE if opinion[DEFECTIVE] > opinion[RIPE] + opinion[UNRIPE] else ripeness
        if label == CLOD:
            return replace(item, label=label)
        is_damaged = label == DEFECTIVE or (label not in self.labels and look.damage >= inspection.judging.serious)
        defects, damage = look.lesions(is_serious=True) if is_damaged else ([], [])
        ripeness = label if label in (RIPE, UNRIPE) else ripeness
        return replace(item, label=label, ripeness=ripeness, defects=defects, damage=damage)

    def reported_labels(self, detector_labels: list[str], taught: Taught | None) -> list[str]:
        return taught.classes if taught else detector_labels

    def taught_classes(self, names: list[str], detector_labels: list[str]) -> list[str]:
        """The model's own classes stay, unless the examples bring others."""
        if all(self.classes_meant(name, detector_labels) for name in names):
            return detector_labels
        return list(dict.fromkeys([*names, *(x for x in detector_labels if x == CLOD)]))

    def prior(self, item: Detection, look: Look, classes: list[str], inspection: Inspection) -> np.ndarray:
        assert item.class_scores is not None
        labels = inspection.detector_labels
        opinion = dict(zip(labels, item.class_scores / item.class_scores.sum(), strict=True))
        if set(labels) <= set(self.labels):
            opinion = _joint_opinion(_shares(item, labels), look)
            opinion[SOUND] = opinion[RIPE] + opinion[UNRIPE]
        if_new = (1 - opinion.get(CLOD, 0)) / len(classes)
        logits = np.log([opinion.get(name, if_new) + 1e-9 for name in classes])
        return np.asarray(np.maximum(logits, -PRIOR_RANGE))
