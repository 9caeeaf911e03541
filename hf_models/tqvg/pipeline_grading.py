"""The `tomato-grading` pipeline: outlines, ripeness, defects and grades, which the stock one has no fields for."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import Pipeline
from transformers.image_utils import load_image
from transformers.utils import has_file

from .grading import MIN_DIAMETER, judge_fruit, too_small
from .instances import Instance
from .looks import OUTPUTS, RIPENESS, SUBFOLDER, Judging, Look, choose_witnesses, crop_fruit, shows_tomatoes
from .modeling_second_look import SecondLookModel
from .taught import Taught
from .texture_grading import assess_by_texture, texture_calibration

SHIPPED_GRADER = Path(__file__).parent.parent / "pretrained" / "tqvg-atto"


class TomatoGradingPipeline(Pipeline):
    """Gives each photo a list of fruit, with the fields of `tomatoscope grade --json`."""

    _load_processor = False
    _load_image_processor = True
    _load_feature_extractor = False
    _load_tokenizer = False

    @cached_property
    def second_look(self) -> SecondLookModel:
        """The checkpoint's own, of the same revision. One that has none takes the installed package's."""
        home = self.model.name_or_path
        options = self.model.hub_options() if hasattr(self.model, "hub_options") else {}
        if not home or not has_file(home, f"{SUBFOLDER}/config.json", **options):
            if not SHIPPED_GRADER.is_dir():
                raise ValueError(f"The model has no {SUBFOLDER} folder. Copy it from the grader that it came from.")
            home, options = SHIPPED_GRADER, {}
        look = SecondLookModel.from_pretrained(home, subfolder=SUBFOLDER, dtype=torch.float32, **options)
        return look.to(self.device)

    def save_pretrained(self, save_directory: str | Path, **kwargs: Any) -> None:
        super().save_pretrained(save_directory, **kwargs)
        if not texture_calibration(self.model.config.grading):
            self.second_look.save_pretrained(Path(save_directory, SUBFOLDER))

    def _sanitize_parameters(self, threshold: float | None = None, **kwargs: Any) -> tuple[dict[str, Any], ...]:
        return {}, {}, {} if threshold is None else {"threshold": threshold}

    def preprocess(self, image: Any, **kwargs: Any) -> dict[str, Any]:
        photo = load_image(image)
        return {"pixel_values": self.image_processor(images=[photo], return_tensors="pt").pixel_values, "photo": photo}

    def _forward(self, inputs: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        return {**self.model(inputs["pixel_values"].to(self.dtype)), "photo": inputs["photo"]}

    @torch.inference_mode()
    def _looks(self, pixels: np.ndarray, fruit: list[Instance]) -> list[Look]:
        crops = np.stack([crop_fruit(pixels, item.box, self.second_look.config.image_size) for item in fruit])
        outputs = self.second_look(torch.from_numpy(crops).to(self.device).permute(0, 3, 1, 2) / 255)
        arrays = {name: outputs[name].cpu().numpy() for name in OUTPUTS}
        return [
            Look.read({name: rows[row] for name, rows in arrays.items()}, crops[row], item.box)
            for row, item in enumerate(fruit)
        ]

    def _judgements(self, pixels: np.ndarray, fruit: list[Instance]) -> list[dict[str, Any] | None]:
        """Each fruit's defects and grade, or None if the photo shows other produce."""
        config = self.model.config
        labels = [config.id2label[item.label] for item in fruit]
        if calibration := texture_calibration(config.grading):
            pairs = zip(fruit, labels, strict=True)
            return [assess_by_texture(pixels, item.polygons, label, calibration).to_dict() for item, label in pairs]
        judging, taught = Judging(**(self.second_look.config.judging or {})), Taught.from_config(config.taught)
        looks = self._looks(pixels, fruit)
        scores = {row: item.score for row, item in enumerate(fruit) if labels[row] in RIPENESS}
        witnesses = [(scores[row], looks[row]) for row in choose_witnesses(scores, config.threshold)]
        has_tomatoes = taught is not None or shows_tomatoes(witnesses, judging)
        judgements: list[dict[str, Any] | None] = []
        for item, label, look in zip(fruit, labels, looks, strict=True):
            across = (item.box[2:] - item.box[:2]).max()
            if label in RIPENESS and not has_tomatoes:
                judgements.append(None)
            elif across < min(judging.min_side, MIN_DIAMETER):
                judgements.append(too_small(across).to_dict())
            else:
                judgements.append(judge_fruit(look, item.polygons, label, judging, taught, pixels.size / 3).to_dict())
        return judgements

    def postprocess(
        self, outputs: dict[str, Any], threshold: float | None = None, **kwargs: Any
    ) -> list[dict[str, Any]]:
        config, pixels = self.model.config, np.asarray(outputs["photo"])
        threshold = config.threshold if threshold is None else threshold
        (fruit,) = self.image_processor.post_process_outlines(outputs, threshold, [pixels.shape[:2]])
        return [
            {
                "label": config.id2label[item.label],
                "score": item.score,
                "box": item.box.tolist(),
                "polygons": [polygon.ravel().tolist() for polygon in item.polygons],
                **judgement,
            }
            for item, judgement in zip(fruit, self._judgements(pixels, fruit) if fruit else [], strict=True)
            if judgement is not None
        ]
