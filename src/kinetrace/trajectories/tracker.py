"""The tracker: frames in, described trajectories out.

It is a chain of lazy stages. Preparing a frame, finding the motion between two frames and taking
a frame's histograms depend on nothing else, so they run on any number of threads. Following the
points and adding up their histograms happen in order, which makes the result the same for all.

H. Wang and C. Schmid, "Action recognition with improved trajectories", ICCV 2013.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import numpy as np

from kinetrace.threads import Threads
from kinetrace.trajectories import flow
from kinetrace.trajectories.camera import CameraModel, Motion, View, fixed_camera, guided_camera
from kinetrace.trajectories.corners import QUALITY, corner_strengths
from kinetrace.trajectories.describing import Describer, Description, Scene, Tracks
from kinetrace.trajectories.foreground import ForegroundTest, everything, steps_by_itself, travels_by_itself
from kinetrace.trajectories.pyramid import Pyramid
from kinetrace.trajectories.settings import TrackerSettings
from kinetrace.trajectories.tracking import Cohort
from kinetrace.trajectories.warping import warped_camera
from kinetrace.video.pacing import Frame

People = Callable[[int], np.ndarray]
"""Gives the boxes (n, 4) around the people in the frame with a given number."""

_NOBODY = np.empty((0, 4))


@dataclass(frozen=True, kw_only=True)
class Parts:
    """The replaceable parts of the tracker."""

    flow: flow.Farneback
    camera: CameraModel
    foreground: ForegroundTest

    @classmethod
    def chosen_by(cls, settings: TrackerSettings) -> "Parts":
        parts = PRESETS[settings.preset]
        return replace(parts, camera=fixed_camera, foreground=everything) if settings.camera == "fixed" else parts


PRESETS = {
    "fast": Parts(flow=flow.FAST, camera=guided_camera, foreground=travels_by_itself),
    "original": Parts(flow=flow.ORIGINAL, camera=warped_camera, foreground=steps_by_itself),
}


def track(
    frames: Iterable[Frame],
    settings: TrackerSettings,
    *,
    parts: Parts | None = None,
    people: People | None = None,
    threads: int = 1,
) -> Iterator[Tracks]:
    """Dense trajectories of a stream of frames, in the order in which they end.

    Memory does not grow with the stream. Frames smaller than a patch have no trajectories.
    """
    frames = iter(frames)
    first = next(frames, None)
    if first is None or min(first.grey.shape) < settings.patch:
        return
    tracker = _Tracker(first.grey.shape, settings, parts or Parts.chosen_by(settings), people)
    describer = Describer(tracker.pyramid, settings)

    def describe(job: tuple[Scene, list[Description]]) -> tuple[int, list[Description], np.ndarray]:
        return job[0].move, job[1], describer.patches(*job)

    with Threads(threads) as pool:
        views = pool.map(tracker.view, chain([first], frames))
        moves = pool.map(tracker.move, pairwise(views))
        for described in pool.map(describe, tracker.follow(moves)):
            yield from describer.collect(*described)


@dataclass(frozen=True)
class _Move:
    """From one frame to the next: what is needed of the earlier, the later, and the motion between."""

    images: list[np.ndarray]
    textured: np.ndarray
    later: Frame
    motion: Motion


class _Tracker:
    def __init__(self, shape: tuple[int, ...], settings: TrackerSettings, parts: Parts, people: People | None) -> None:
        self.pyramid = Pyramid(shape[1], shape[0], settings)
        self._settings, self._parts, self._people = settings, parts, people

    def view(self, frame: Frame) -> View:
        images = self.pyramid.shrink(frame.grey)
        expansions = self._parts.flow.prepare(self.pyramid, frame.grey, images)
        people = self._people(frame.number) if self._people else _NOBODY
        return View(frame, images, expansions, corner_strengths(self.pyramid, images), people)

    def move(self, pair: tuple[View, View]) -> _Move:
        earlier, later = pair
        if later.frame.still:
            rest = np.zeros_like(self.pyramid.empty_flow())
            motion = Motion.of(self.pyramid, rest, rest)
        else:
            motion = self._parts.camera(self.pyramid, self._parts.flow, earlier, later)
        return _Move(earlier.images, earlier.strengths > QUALITY, later.frame, motion)

    def follow(self, moves: Iterable[_Move]) -> Iterator[tuple[Scene, list[Description]]]:
        """Each scene with the accepted tracks that cross it, as soon as all of those are known."""
        live: deque[Cohort] = deque()
        scenes: deque[Scene] = deque()
        accepted: deque[Description] = deque()
        occupied = np.zeros(len(self.pyramid.grid_points), np.bool_)
        for number, move in enumerate(moves):
            if number % self._settings.seed_every == 0:
                live.append(Cohort(self.pyramid, np.flatnonzero(move.textured & ~occupied), self._settings.length))
            occupied.fill(False)
            for cohort in live:
                cohort.advance(move.motion, move.later.steps, occupied)
            while live and live[0].finished:
                paths = live.popleft().paths()
                if (keep := self._parts.foreground(paths)).any():
                    accepted.append(Description(paths[keep], number, move.later.number, self._settings))
            scenes.append(Scene(number, move.images, move.motion.own, move.later.steps))
            yield from _release(scenes, accepted, hold=len(live[0].times) - 1 if live else 0)
        yield from _release(scenes, accepted, hold=0)


def _release(
    scenes: deque[Scene], accepted: deque[Description], *, hold: int
) -> Iterator[tuple[Scene, list[Description]]]:
    """Let go of all but the last `hold` scenes, which live tracks have crossed."""
    while len(scenes) > hold:
        scene = scenes.popleft()
        while accepted and accepted[0].last_move < scene.move:
            accepted.popleft()
        if crossing := [d for d in accepted if d.first_move <= scene.move]:
            yield scene, crossing
