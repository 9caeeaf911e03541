"""Grading: TQVG outlines fruit, which is then graded S, A or B."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hf_models.tqvg.grading import MIN_DIAMETER, judge_fruit, too_small
from hf_models.tqvg.instances import FORMAT_VERSION, decode_instances, resize_photo
from hf_models.tqvg.looks import Look
from hf_models.tqvg.taught import damage_prior
from hf_models.tqvg.texture_grading import texture_calibration

from ..boxes import box_sides
from ..detection import Detection
from .base import DEFECTIVE, SOUND, SOUND_CLASSES, Inspection, ModelClasses, Outputs, Task


class Grading(Task):
    labels = ("fully_ripened", "half_ripened", "green")
    fruit_labels = labels
    has_outlines = True
    has_grades = True
    columns = (
        *("grade", "reason", "quality", "color", "shape", "texture", "red_share", "color_stage"),
        *("defects", "diameter", "diameter_mm", "size_class", "weight_g"),
    )
    singular, plural = "tomato", "tomatoes"
    prompt = "Upload a photo of tomatoes, on the plant or on a table."

    default_model = "tqvg-atto"
    model_type = "tqvg"
    architecture = "TQVGForInstanceSegmentation"
    format_version = FORMAT_VERSION
    capacity_setting = "max_detections"

    modest_fruit = 0.0  # in such tiles it takes too many leaves for fruit

    half_parts = ("backbone", "pyramid", "proposer.head", "box_head.mlp", "mask_head.convs")
    fixed_shape_part = "backbone"  # the heads' shapes depend on what is found

    card = "grader.md"
    pipeline_tag = "image-segmentation"
    auto_classes = ("AutoModelForInstanceSegmentation", "AutoModelForImageSegmentation")

    main_metric = "mask_map"
    warm_start_types = ("tqvg",)

    def classes(self) -> ModelClasses:
        from hf_models.tqvg.configuration_tqvg import TQVGConfig
        from hf_models.tqvg.image_processing_tqvg import TQVGImageProcessor
        from hf_models.tqvg.modeling_tqvg import TQVGForInstanceSegmentation

        return ModelClasses(TQVGConfig, TQVGForInstanceSegmentation, TQVGImageProcessor)

    def pipelines(self) -> dict[str, type]:
        from hf_models.tqvg.pipeline_grading import TomatoGradingPipeline

        return {"tomato-grading": TomatoGradingPipeline}

    def int8_scope(self, config: Mapping[str, Any]) -> str:
        """The convolutions over whole maps. The sums inside a norm stay exact."""
        return r"Convolution (?!.*/total).*(backbone|pyramid|head/conv)"

    def output_names(self, config: Mapping[str, Any]) -> tuple[str, ...]:
        return ("scores", "class_probabilities", "pred_boxes", "mask_boxes", "pred_masks")

    def resize(self, pixels: np.ndarray, height: int, width: int) -> np.ndarray:
        return resize_photo(pixels, height, width)

    def decode(self, outputs: Outputs, labels: list[str], height: int, width: int, threshold: float) -> list[Detection]:
        fruit = decode_instances(outputs, height, width, threshold)
        return [Detection(labels[item.label], item.score, item.box, item.polygons) for item in fruit]

    def uses_second_look(self, config: Mapping[str, Any]) -> bool:
        return texture_calibration(config.get("grading")) is None

    def needs_look(self, item: Detection, inspection: Inspection) -> bool:
        return bool(box_sides(item.box).max() >= min(inspection.judging.min_side, MIN_DIAMETER))

    def judge(self, item: Detection, look: Look | None, inspection: Inspection) -> Detection:
        if look is None:
            return replace(item, assessment=too_small(box_sides(item.box).max()))
        judged = judge_fruit(
            look,
            item.polygons or [],
            item.label,
            inspection.judging,
            inspection.taught,
            inspection.photo_area,
            inspection.white,
        )
        return replace(item, assessment=judged.assessment, defects=judged.defects, damage=judged.damage)

    def taught_classes(self, names: list[str], detector_labels: list[str]) -> list[str]:
        if unknown := [name for name in names if name not in (*SOUND_CLASSES, DEFECTIVE)]:
            raise ValueError(f"Is the class {unknown[0]} sound or defective? A grader is taught those two.")
        return [SOUND, DEFECTIVE]

    def prior(self, item: Detection, look: Look, classes: list[str], inspection: Inspection) -> np.ndarray:
        return damage_prior(look.damage, inspection.judging.serious)
