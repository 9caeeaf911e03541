"""The `tomato-grading` pipeline: outlines, ripeness and grades, which the stock pipeline has no fields for."""

from typing import Any

import numpy as np
from transformers import Pipeline
from transformers.image_utils import load_image

from .grading import Calibration, assess


class TomatoGradingPipeline(Pipeline):
    """Gives each photo a list of fruit, with the fields of `tomatoscope grade --json`."""

    _load_processor = False
    _load_image_processor = True
    _load_feature_extractor = False
    _load_tokenizer = False

    def _sanitize_parameters(self, threshold: float | None = None, **kwargs: Any) -> tuple[dict[str, Any], ...]:
        return {}, {}, {} if threshold is None else {"threshold": threshold}

    def preprocess(self, image: Any, **kwargs: Any) -> dict[str, Any]:
        photo = load_image(image)
        return {"pixel_values": self.image_processor(images=[photo], return_tensors="pt").pixel_values, "photo": photo}

    def _forward(self, inputs: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        return {**self.model(inputs["pixel_values"].to(self.dtype)), "photo": inputs["photo"]}

    def postprocess(
        self, outputs: dict[str, Any], threshold: float | None = None, **kwargs: Any
    ) -> list[dict[str, Any]]:
        config, pixels = self.model.config, np.asarray(outputs["photo"])
        threshold = config.threshold if threshold is None else threshold
        (fruit,) = self.image_processor.post_process_outlines(outputs, threshold, [pixels.shape[:2]])
        calibration = Calibration(**(config.grading or {}))
        return [
            {
                "label": config.id2label[item.label],
                "score": item.score,
                "box": item.box.tolist(),
                "polygons": [polygon.ravel().tolist() for polygon in item.polygons],
                **assess(pixels, item.polygons, config.id2label[item.label], calibration).to_dict(),
            }
            for item in fruit
        ]
