"""`Sorter` and `Grader`: a photo in, a `Result` out."""

import os
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, ClassVar, overload

import numpy as np

from hf_models.tqvg.looks import choose_witnesses, shows_tomatoes
from hf_models.tqvg.outline import GRID
from hf_models.tqvg.texture_grading import Calibration, assess_by_texture, texture_calibration

from ..checkpoint import Checkpoint, CheckpointError, open_checkpoint
from ..media.inputs import PhotoInput, as_source, is_batch, looks_like_bgr, name_of
from ..media.photos import PhotoError, PhotoSource
from ..media.zoom import ZoomablePhoto
from ..result import Failure, Result
from ..tasks import GRADE, SORT, Task
from ..tasks.base import Inspection
from .passes import detector_of, run_pass
from .runtimes.choice import RuntimeOptions
from .runtimes.lazy import LazyRuntime
from .runtimes.streams import side_by_side, stream_count
from .scale import Marker, Ruler, find_marker, given_scale, sized
from .second_look import SecondLook
from .stages import stage
from .tiling import MAX_DEPTH, Search

BGR_HINT = "No tomatoes were found in an array that is mostly blue. If it came from OpenCV, pass bgr=True."


def open_colour_photo(source: PhotoSource) -> ZoomablePhoto:
    with stage("read"):
        photo = ZoomablePhoto(source)
        if photo.is_greyscale:
            raise PhotoError("The photo is greyscale, and telling ripeness needs colour.")
    return photo


def _checkpoint_of(model: Any, revision: str | None = None) -> Checkpoint:
    if revision is not None:
        if not isinstance(model, str) or "/" not in model or os.path.isdir(model):
            raise CheckpointError(f"Only a Hub model has revisions, and {model} is not a Hub id.")
        return open_checkpoint(f"{model}@{revision}")
    if isinstance(model, Checkpoint):
        return model
    return open_checkpoint(model) if isinstance(model, str | os.PathLike) else Checkpoint.in_memory(model)


def _checked_threshold(threshold: float) -> float:
    if not 0 <= threshold <= 1:
        raise ValueError(f"The threshold is {threshold}; it is a score from 0 to 1.")
    return float(threshold)


def _taken(photo: PhotoInput, bgr: bool) -> PhotoSource | PhotoError:
    """The photo is taken at once, since the caller may close its file or reuse its array for the next one."""
    try:
        return as_source(photo, bgr)
    except PhotoError as error:
        return error


class Analyser:
    """
    Args:
        model: A checkpoint's folder, a Hub id, or a loaded model. The default is the shipped one.
        threshold: The score from which an object is reported. The default is the checkpoint's.
        revision: A Hub model's branch, tag or commit.
        mm_per_pixel: The photo's scale at the fruit, for sizes and weights. A photo that shows the marker needs none.
        ruler: Two points of the photo and the millimetres between them, in place of `mm_per_pixel`.
        device: "auto", "cpu", "cuda" or another PyTorch device.
        runtime: "openvino" or "torch". "auto" is OpenVINO on a CPU.
        precision: "fp32", "half", or on OpenVINO "int8". "auto" is half on a GPU and int8 on a CPU with VNNI.
    """

    task: ClassVar[Task]
    max_tile_depth = MAX_DEPTH

    def __init__(
        self,
        model: Any = None,
        threshold: float | None = None,
        *,
        revision: str | None = None,
        mm_per_pixel: float | None = None,
        ruler: Ruler | None = None,
        device: str = "auto",
        runtime: str = "auto",
        precision: str = "auto",
    ) -> None:
        self.checkpoint = _checkpoint_of(self.task.default_model if model is None else model, revision)
        if self.checkpoint.task != self.task:
            raise CheckpointError(f"That model is made to {self.checkpoint.task}, not to {self.task}.")
        self.threshold = _checked_threshold(self.checkpoint.threshold if threshold is None else threshold)
        self.scale = given_scale(mm_per_pixel, ruler)
        self.options = RuntimeOptions(
            device, runtime, precision, in_memory=self.checkpoint.folder is None, exported=self.checkpoint.is_export
        )
        self.runtime = LazyRuntime(detector_of(self.checkpoint), self.options)
        self.taught, look_folder = self.checkpoint.taught, self.checkpoint.second_look
        self.second_look = SecondLook(look_folder, self.options) if look_folder else None

    def start(self) -> None:
        """Converts and loads the model now, in place of at the first photo."""
        self.runtime.start()
        if self.second_look:
            self.second_look.runtime.start()

    def detect(self, photo: ZoomablePhoto, threshold: float | None = None, name: str | None = None) -> Result:
        """The detector's objects, before the second look."""
        threshold = self.threshold if threshold is None else _checked_threshold(threshold)
        one_pass = partial(run_pass, self.checkpoint, self.runtime)
        objects = Search(self.checkpoint, one_pass, photo, threshold, self.max_tile_depth).find_objects()
        result = Result(name, photo.width, photo.height, self.task, self.checkpoint.labels, objects, photo.sharpest)
        result.focal_length_35mm = photo.focal_length_35mm
        return result

    def look(self, result: Result, photo: ZoomablePhoto, marker: Marker | None) -> Result:
        """What the task adds to the objects, from a close look at each."""
        if self.second_look is None:
            return result
        labels, white = self.checkpoint.detector_labels, marker.white if marker else None
        inspection = Inspection(labels, self.second_look.judging, self.taught, photo.width * photo.height, white)
        objects, task = result.objects, self.task
        fruit = {row: x.score for row, x in enumerate(objects) if x.label in task.fruit_labels and not self.taught}
        witnesses = choose_witnesses(fruit, self.checkpoint.threshold)
        needed = {row for row, item in enumerate(objects) if task.needs_look(item, inspection)}
        rows = sorted(needed.union(witnesses))
        looks = dict(zip(rows, self.second_look(photo, [objects[row].box for row in rows]), strict=True))
        has_tomatoes = shows_tomatoes(((fruit[row], looks[row]) for row in witnesses), inspection.judging)
        judged = [
            task.judge(item, looks[row] if row in needed else None, inspection)
            for row, item in enumerate(objects)
            if has_tomatoes or row not in fruit
        ]
        return replace(result, objects=judged)

    def finish(self, result: Result, photo: ZoomablePhoto, marker: Marker | None) -> Result:
        """All that follows `detect`: the close look, then sizes."""
        with stage("grade"):
            return sized(self.look(result, photo, marker), self.scale or marker)

    def analyse(self, photo: ZoomablePhoto, threshold: float | None = None, name: str | None = None) -> Result:
        result = self.detect(photo, threshold, name)
        with stage("grade"):
            marker = find_marker(photo)
        return self.finish(result, photo, marker)

    def _answer(self, given: PhotoInput, photo: ZoomablePhoto, threshold: float | None, bgr: bool) -> Result:
        result = self.analyse(photo, threshold, name_of(given))
        if isinstance(given, np.ndarray) and not bgr and not result.objects and looks_like_bgr(photo.small):
            warnings.warn(BGR_HINT, stacklevel=3)
        return result

    @overload
    def __call__(self, photo: PhotoInput, threshold: float | None = None, *, bgr: bool = False) -> Result: ...

    @overload
    def __call__(self, photo: list[Any], threshold: float | None = None, *, bgr: bool = False) -> list[Result]: ...

    def __call__(self, photo: Any, threshold: float | None = None, *, bgr: bool = False) -> Result | list[Result]:
        """The result of a photo, or the results of a list or a batch. An unusable photo raises `PhotoError`.

        Args:
            photo: A path, a file's bytes, an open file, a PIL image, an RGB array or a tensor.
            bgr: Arrays have OpenCV's order of channels.
        """
        if is_batch(photo):
            return [self._answer(one, open_colour_photo(as_source(one, bgr)), threshold, bgr) for one in photo]
        return self._answer(photo, open_colour_photo(as_source(photo, bgr)), threshold, bgr)

    def map(
        self, photos: Iterable[PhotoInput], threshold: float | None = None, *, bgr: bool = False
    ) -> Iterator[Result | Failure]:
        """A result or a failure for each photo, in order. Several photos are worked on at once."""

        def outcome(given: PhotoInput, source: PhotoSource | PhotoError, has_company: bool) -> Result | Failure:
            try:
                if isinstance(source, PhotoError):
                    raise source
                with side_by_side(has_company):
                    return self._answer(given, open_colour_photo(source), threshold, bgr)
            except PhotoError as error:
                return Failure(name_of(given), str(error))

        streams = stream_count()
        with ThreadPoolExecutor(streams) as pool:
            waiting: deque[Future[Result | Failure]] = deque()
            for photo in [photos] if isinstance(photos, str) else photos:
                waiting.append(pool.submit(outcome, photo, _taken(photo, bgr), has_company=bool(waiting)))
                if len(waiting) > streams:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()


class Sorter(Analyser):
    """Boxes fruit as ripe, unripe, defective or soil clod. See `Analyser` for the arguments."""

    task = SORT


class Grader(Analyser):
    """Outlines fruit, tells its ripeness and grades it. See `Analyser` for the arguments."""

    task = GRADE

    @cached_property
    def calibration(self) -> Calibration | None:
        """A format 2 checkpoint's texture score, which stands in for the second look."""
        return texture_calibration(self.checkpoint.config.get("grading"))

    def look(self, result: Result, photo: ZoomablePhoto, marker: Marker | None) -> Result:
        if self.calibration is None:
            return super().look(result, photo, marker)
        for item in result.objects:
            across = (item.box[2:] - item.box[:2]).max()
            pixels = photo.at(GRID / across if across >= self.calibration.min_diameter else 0)
            scale, white = pixels.shape[1] / photo.width, marker.white if marker else None
            item.assessment = assess_by_texture(pixels, item.polygons or [], item.label, self.calibration, scale, white)
        return result


ANALYSERS: dict[Task, type[Analyser]] = {kind.task: kind for kind in (Sorter, Grader)}


def analyser_for(model: Any, **options: Any) -> Analyser:
    """The analyser of whichever task the model is made for."""
    checkpoint = _checkpoint_of(model)
    return ANALYSERS[checkpoint.task](checkpoint, **options)
