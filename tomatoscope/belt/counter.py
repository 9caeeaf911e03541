"""Counting each object on a belt once, frame by frame."""

import threading
from collections import Counter, deque
from dataclasses import replace

import numpy as np

from ..boxes import box_centres
from ..inference.analyser import Analyser
from ..inference.scale import Marker, find_marker
from ..media.camera import Gap
from ..media.photos import PhotoError
from ..media.video_frame import Frame, FramePhoto
from ..result import Result
from .blindness import BLACKED_OUT, NO_COLOUR, BlindSpells, is_black, lacks_colour
from .result import Event, FrameResult, VideoResult
from .tally import Tally
from .track import INSPECTIONS, Inspection, Track
from .tracking import BeltTracker

WEAK_SCORE = 0.6  # of the threshold: from here a detection keeps a track going
MARKER_SEARCH_EVERY = 1.0  # seconds
RECENT_EVENTS = 200
GREY_LOOKS = 5  # this many looks at grey objects, before any was counted, mean a greyscale video
GREYSCALE = "The video is greyscale, and telling ripeness needs colour."


class BeltCounter:
    """Takes frames in order. It runs the model only on as many as the belt's speed needs."""

    def __init__(self, analyser: Analyser) -> None:
        self.analyser, self._lock = analyser, threading.RLock()
        self.reset()

    def reset(self) -> None:
        """Starts again from zero. Another thread may be adding frames."""
        with self._lock:
            self.tracker, self.tally = BeltTracker(self.analyser.threshold), Tally()
            self.recent_events: deque[Event] = deque(maxlen=RECENT_EVENTS)
            self.frames, self.size = 0, (0, 0)
            self._gaps: list[Gap] = []
            self._blind_spells, self._seconds, self._grey_looks = BlindSpells(self.tracker), 0.0, 0
            self._photo: FramePhoto | None = None
            self._marker: Marker | None = None
            self._next_marker_search = -np.inf
            self._has_been_grey = False

    @property
    def counts(self) -> dict[str, int]:
        """Of the objects that have passed, and those that are passing."""
        with self._lock:
            passing = [track.verdict for track in self.tracker.tracks if track.number and not track.reported]
            return dict(self.tally.counts + Counter(item.label for item in passing if item))

    @property
    def gaps(self) -> list[Gap]:
        unfinished = self._blind_spells.gap()
        return [*self._gaps, unfinished] if unfinished else list(self._gaps)

    def add_gap(self, gap: Gap) -> None:
        """One that overlaps an earlier gap is left out, unless it is that gap's end."""
        if self._gaps and self._gaps[-1].start == gap.start and self._gaps[-1].cause == gap.cause:
            self._gaps[-1] = gap
        elif not self._gaps or gap.start >= (self._gaps[-1].end or np.inf):
            self._gaps.append(gap)

    def add(self, frame: Frame) -> FrameResult:
        """Counts the frame, and returns its objects for drawing."""
        with self._lock:
            self.advance(frame)
            return self.shown(frame)

    def advance(self, frame: Frame) -> list[Event]:
        """Counts the frame, and returns the events of the objects that have now left."""
        with self._lock:
            half_a_frame = (frame.seconds - self._seconds) / 2
            self.frames, self._seconds, self.size = self.frames + 1, frame.seconds, (frame.width, frame.height)
            if half_a_frame > 0 and frame.seconds + half_a_frame < self.tracker.next_look:
                return []
            self._look(frame)
            return self._record(self.tracker.take_departed())

    def _as_photo(self, frame: Frame) -> FramePhoto:
        if self._photo is None or self._photo.frame is not frame:
            self._photo = FramePhoto(frame, self.analyser.checkpoint.image_size)
        return self._photo

    def _look(self, frame: Frame) -> None:
        photo, threshold = self._as_photo(frame), self.analyser.threshold
        found, fault = self.analyser.detect(photo, WEAK_SCORE * threshold), None
        self._has_been_grey = self._has_been_grey or (not self.tracker.confirmed and photo.is_greyscale)
        if is_black(photo):
            fault = BLACKED_OUT
        if lacks_colour(photo, found.objects):
            fault = NO_COLOUR
            self._grey_looks += 1
            if self._grey_looks >= GREY_LOOKS and not self.tracker.confirmed:
                raise PhotoError(GREYSCALE)
        self.tracker.update([] if fault == NO_COLOUR else found.objects, frame.seconds, frame.width, frame.height)
        self._inspect(found, photo)
        if gap := self._blind_spells.watch(fault):
            self.add_gap(gap)

    def check_colour(self) -> None:
        """At a video's end: finding nothing in grey pictures is no result."""
        if self._has_been_grey and not self.tracker.confirmed:
            raise PhotoError(GREYSCALE)

    def _inspect(self, found: Result, photo: FramePhoto) -> None:
        """Grades and the second look cost time for each fruit, so each gets them at only a few places."""
        spacing = self.tracker.motion.extent / (INSPECTIONS + 1)
        due = [
            x for x in self.tracker.visible if x.latest.score > self.tracker.threshold and x.needs_inspection(spacing)
        ]
        if not due:
            return
        finished = self._finish(replace(found, objects=[replace(track.latest) for track in due]), photo)
        by_box = {item.box.tobytes(): item for item in finished.objects}
        for track in due:
            item = by_box.get(track.latest.box.tobytes())
            track.inspections.append(Inspection(item, track.latest.label, track.place, track.cut))

    def _finish(self, result: Result, photo: FramePhoto) -> Result:
        """The camera stands still, so the marker is looked for now and then, and kept."""
        if self._marker is None and self._seconds >= self._next_marker_search:
            self._marker, self._next_marker_search = find_marker(photo), self._seconds + MARKER_SEARCH_EVERY
        return self.analyser.finish(result, photo, self._marker)

    def _record(self, tracks: list[Track]) -> list[Event]:
        events = []
        for track in tracks:
            if item := track.verdict:
                x, y = box_centres(track.latest.box).tolist()
                speed_x, speed_y = self.tracker.motion.pixel_velocity(track.last_place).tolist()
                event = Event(
                    id=track.number or 0,
                    time=round(track.last_seen, 3),
                    label=item.label,
                    grade=item.grade,
                    score=round(item.score, 4),
                    x=round(x, 1),
                    y=round(y, 1),
                    speed_x=round(speed_x, 1),
                    speed_y=round(speed_y, 1),
                    first_seen=round(track.first_seen, 3),
                )
                self.tally.add(replace(item, polygons=None, damage=[]), event)
                events.append(event)
        self.recent_events.extend(events)
        return events

    def shown(self, frame: Frame) -> FrameResult:
        """The counted objects in the latest frame. If the model skipped it, they are carried on by the belt."""
        objects, numbers = [], []
        for track in self.tracker.visible:
            if track.number and (item := track.verdict):
                carried = self.tracker.motion.pixel_velocity(track.last_place) * (frame.seconds - track.last_seen)
                here = replace(item, box=track.latest.box, polygons=track.latest.polygons, damage=[])
                objects.append(here.moved(np.ones(2), carried))
                numbers.append(track.number)
        task, labels = self.analyser.task, self.analyser.checkpoint.labels
        return FrameResult(None, *self.size, task, labels, objects, self._as_photo(frame).small, numbers=numbers)

    def flush(self) -> list[Event]:
        """Ends the objects that are still in view, and returns their events."""
        with self._lock:
            return self._record(self.tracker.take_departed(everything=True))

    def result(self, source: str | None, partial: str | None = None) -> VideoResult:
        """The objects that have passed."""
        with self._lock:
            objects, events = self.tally.read()
            task, labels = self.analyser.task, self.analyser.checkpoint.labels
            scale, unsteady = self.analyser.scale or self._marker, self.tracker.motion.was_lost
            result = VideoResult(source, *self.size, task, labels, objects, scale=scale.name if scale else None)
            return replace(
                result, frames=self.frames, events=events, gaps=self.gaps, partial=partial, unsteady=unsteady
            )

    def finish(self, source: str | None) -> VideoResult:
        self.flush()
        return self.result(source)
