"""The tracker: frames in, described trajectories out.

It is a chain of lazy stages. Finding the motion between two frames and taking a frame's histograms
depend on nothing else, so they run on any number of threads. Following the
points and adding up their histograms happen in order, which makes the result the same for all.

H. Wang and C. Schmid, "Action recognition with improved trajectories", ICCV 2013.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import numpy as np

from kinetrace.execution.threads import Threads, batches
from kinetrace.trajectories.budget import Budget
from kinetrace.trajectories.camera import CameraModel, Motion, View, fixed_camera, guided_camera
from kinetrace.trajectories.corners import QUALITY, corner_strengths
from kinetrace.trajectories.describing import Describer, Description, Scene, Tracks
from kinetrace.trajectories.flow import Farneback, Flow, SparseFlow
from kinetrace.trajectories.foreground import ForegroundTest, everything, steps_by_itself, travels_by_itself
from kinetrace.trajectories.live_tracks import LiveTracks, Paths
from kinetrace.trajectories.pyramid import Pyramid
from kinetrace.trajectories.settings import TrackerSettings
from kinetrace.trajectories.subtraction import Admitted, on_foreground
from kinetrace.trajectories.verifying import SHORTEST_LENGTH, Verifier
from kinetrace.trajectories.warping import warped_camera
from kinetrace.video.pacing import GreyFrame

People = Callable[[int], np.ndarray]
"""Gives the boxes (n, 4) around the people in the frame with a given number."""

_NOBODY = np.empty((0, 4))
_NO_IMAGES = np.empty(0, np.uint8)
_THREADED_PIXELS = 60_000  # on fewer, sparse flow takes less time than threads spend waiting for the interpreter
_MAX_THREADS = 8  # the stages that run in order cannot feed more, and each thread holds frames


@dataclass(frozen=True, kw_only=True)
class TrackerParts:
    """The replaceable parts of the tracker.

    With `verify`, tracks must pass the `Verifier`.
    """

    flow: Flow
    camera: CameraModel
    foreground: ForegroundTest
    verify: bool = False

    @classmethod
    def chosen_by(cls, settings: TrackerSettings) -> "TrackerParts":
        parts = PRESETS[settings.preset]
        parts = replace(parts, verify=parts.verify and settings.verify)
        return replace(parts, camera=fixed_camera, foreground=everything) if settings.camera == "fixed" else parts


PRESETS = {
    "fast": TrackerParts(flow=SparseFlow(), camera=guided_camera, foreground=travels_by_itself, verify=True),
    "original": TrackerParts(flow=Farneback(), camera=warped_camera, foreground=steps_by_itself),
}


def track(
    frames: Iterable[GreyFrame],
    settings: TrackerSettings,
    *,
    parts: TrackerParts | None = None,
    people: People | None = None,
    budget: float | None = None,
    threads: int = 1,
    prompt: bool = False,
) -> Iterator[Tracks]:
    """Dense trajectories of a stream of frames, in the order in which they end.

    Memory does not grow with the stream. Frames smaller than a patch have no trajectories. With a `budget`, only about
    so many a step are described. With `prompt` they are given as they end, which costs a little more time.
    """
    frames = iter(frames)
    first = next(frames, None)
    if first is None or min(first.grey.shape) < settings.patch:
        return
    parts = parts or TrackerParts.chosen_by(settings)
    tracker = _Tracker(first.grey.shape, settings, parts, people)
    describer = Describer(tracker.pyramid, settings, parts.flow.step)
    admitted = tracker.admit(chain([first], frames))

    def describe(job: tuple[Scene, list[Description]]) -> tuple[int, list[Description], np.ndarray]:
        return job[0].move, job[1], describer.patches(*job)

    if threads == 1 or prompt or (parts.flow.step > 1 and first.grey.size < _THREADED_PIXELS):
        for described in map(describe, tracker.follow(tracker.moves(admitted), budget, prompt=prompt)):
            yield from describer.collect(*described)
        return

    # A thread takes a run of frames, which then stay in its core's cache.
    size = 8 if first.grey.size < 500_000 else 4
    with Threads(min(threads, _MAX_THREADS)) as pool:
        runs = _overlapping(next(admitted), batches(admitted, size))
        moves = chain.from_iterable(pool.map(lambda run: list(tracker.moves(run)), runs))
        jobs = batches(tracker.follow(moves, budget), size)
        for described in chain.from_iterable(pool.map(lambda batch: list(map(describe, batch)), jobs)):
            yield from describer.collect(*described)


def judged_paths(frames: Iterable[GreyFrame], settings: TrackerSettings) -> Iterator[tuple[Paths, np.ndarray]]:
    """The tracks that `track` finds and those that it takes for the camera's, undescribed, with which are kept."""
    frames = iter(frames)
    if (first := next(frames, None)) and min(first.grey.shape) >= settings.patch:
        tracker = _Tracker(first.grey.shape, settings, TrackerParts.chosen_by(settings), None)
        for _, _, ended in tracker.advance(tracker.moves(tracker.admit(chain([first], frames)))):
            yield from ended


def _overlapping(first: Admitted, runs: Iterable[list[Admitted]]) -> Iterator[list[Admitted]]:
    for run in runs:
        yield [first, *run]
        first = run[-1]


@dataclass(frozen=True)
class _Move:
    """From one frame to the next: what is needed of the earlier, the later, and the motion between."""

    images: np.ndarray
    starts: np.ndarray
    later: GreyFrame
    later_images: np.ndarray
    motion: Motion


class _Tracker:
    def __init__(
        self, shape: tuple[int, ...], settings: TrackerSettings, parts: TrackerParts, people: People | None
    ) -> None:
        self.pyramid = Pyramid(shape[1], shape[0], settings)
        self._settings, self._parts, self._people = settings, parts, people
        rest = np.zeros_like(self.pyramid.empty(2))
        self._rest = Motion(self.pyramid.no_camera, rest, rest)

    def admit(self, frames: Iterable[GreyFrame]) -> Iterator[Admitted]:
        if self._settings.subtract_background:
            return on_foreground(frames, self.pyramid, self._settings.length)
        return map(Admitted, frames)

    def moves(self, frames: Iterable[Admitted]) -> Iterator[_Move]:
        view = None
        for earlier, later in pairwise(frames):
            if earlier.idle:
                view, nothing = None, np.zeros(len(self.pyramid.grid_points), np.bool_)
                yield _Move(_NO_IMAGES, nothing, later.frame, _NO_IMAGES, self._rest)
                continue
            before = view or self._view(earlier.frame)
            view = replace(before, frame=later.frame) if later.frame.still else self._view(later.frame)
            # A track that began deep in a rest would only keep its place from one that begins with the motion.
            textured = before.strengths > (np.inf if earlier.frame.still and later.frame.still else QUALITY)
            starts = textured if earlier.points is None else textured & earlier.points
            yield _Move(before.images, starts, later.frame, view.images, self._motion(before, view))

    def _view(self, frame: GreyFrame) -> View:
        images = self.pyramid.shrink(frame.grey)
        prepared = self._parts.flow.prepare(self.pyramid, frame.grey, images)
        people = self._people(frame.number) if self._people else _NOBODY
        strengths = corner_strengths(self.pyramid, images, everywhere=self._parts.flow.step == 1)
        return View(frame, images, prepared, strengths, people)

    def _motion(self, earlier: View, later: View) -> Motion:
        return self._rest if later.frame.still else self._parts.camera(self.pyramid, self._parts.flow, earlier, later)

    def advance(self, moves: Iterable[_Move]) -> Iterator[tuple[_Move, int, list[tuple[Paths, np.ndarray]]]]:
        """Each move, how many the oldest live track has made, and the tracks that end there with which to keep."""
        length = self._settings.length
        live = LiveTracks(self.pyramid, length, self._parts.flow.step)
        verifier = Verifier(self.pyramid, length) if self._parts.verify and length >= SHORTEST_LENGTH else None
        for number, move in enumerate(moves):
            if number % self._settings.seed_every == 0:
                live.seed(move.starts)
            ended = [(paths, self._parts.foreground(paths)) for paths in live.advance(move.motion, move.later.steps)]
            if verifier:
                verifier.see(move.images, move.later_images)
                ended = [(paths, verifier.verified(paths, keep)) for paths, keep in ended]
            yield move, live.oldest_moves, ended

    def follow(
        self, moves: Iterable[_Move], rate: float | None, *, prompt: bool = False
    ) -> Iterator[tuple[Scene, list[Description]]]:
        """Each scene with the accepted tracks that cross it, as soon as all of those are known; or `prompt`ly, any."""
        scenes: deque[Scene] = deque()
        accepted: deque[Description] = deque()
        budget = Budget(rate, self._settings.length) if rate else None
        for number, (move, oldest_moves, ended) in enumerate(self.advance(moves)):
            for paths, keep in ended:
                if keep.any():
                    chosen, weight = budget.chosen(keep, paths.start) if budget else (keep, 1.0)
                    accepted.append(Description(paths[chosen], weight, number, move.later.number, self._settings))
            scenes.append(Scene(number, move.images, move.motion.own, move.later.steps))
            if prompt:
                yield from _release(scenes.copy(), accepted, hold=0)
                accepted.clear()
            yield from _release(scenes, accepted, hold=oldest_moves)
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
