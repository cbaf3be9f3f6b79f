"""A backbone's features of one clip, window by window."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import cv2
import numpy as np
import safetensors.numpy

from kinetrace.errors import InputError
from kinetrace.execution.cache import Cache
from kinetrace.execution.threads import Threads, batches
from kinetrace.features.keys import ContentKey
from kinetrace.features.people import boxes_key
from kinetrace.features.summary import Summariser, Summary
from kinetrace.networks.settings import VERSION, BackboneSettings
from kinetrace.trajectories.boxes import PeopleBoxes
from kinetrace.trajectories.flow.tvl1 import tvl1_flow
from kinetrace.trajectories.text_input import is_stored
from kinetrace.video.clock import Grid, required_clock
from kinetrace.video.framing import VideoSettings
from kinetrace.video.reading import Reader, Source
from kinetrace.video.squares import CROP_SHARE, squares
from kinetrace.video.windows import ColourFrame, Window, sliding_windows, whole_clip, windows_over, with_successors

if TYPE_CHECKING:
    from kinetrace.networks.backbone import Backbone


@dataclass(frozen=True, kw_only=True)
class WindowFeatures:
    """Arrays with a row for each window.

    Attributes
    ----------
    sequence, change, moving
        As `Backbone.embed` gives them, in half precision.
    flow
        The flow network's sequence, if it was run.
    spans, frames, seconds
        (windows, 2): the first and the last moment of each, in steps of the analysis clock, and as
        the source's frame numbers and times.
    """

    sequence: np.ndarray
    change: np.ndarray
    moving: np.ndarray
    flow: np.ndarray | None = None
    spans: np.ndarray
    frames: np.ndarray
    seconds: np.ndarray

    def between(self, start: float, stop: float) -> Self:
        """The windows whose middles lie in a stretch of steps; or failing that, the nearest."""
        first, last = (bisect_left(self.spans, time, key=np.mean) for time in (start, stop))
        if first == last:
            near = range(max(first - 1, 0), min(first + 1, len(self.spans)))
            first = min(near, key=lambda row: abs(self.spans[row].sum() - start - stop))
            last = first + 1
        return replace(self, **{name: array[first:last] for name, array in vars(self).items() if array is not None})


@dataclass(frozen=True)
class WindowExtractor:
    """`settings` are complete, as `load_backbone` gives them. View 0 is the plain one; others are random.

    A `grid` takes the place of the settings' own windows.
    """

    backbone: "Backbone"
    settings: BackboneSettings
    video: VideoSettings
    cache: Cache
    source_fps: float | None = None
    grid: Grid | None = None
    boxes: list[np.ndarray] | None = None

    def features(self, source: Source, threads: int, view: int = 0) -> tuple[WindowFeatures, Summary]:
        arrays = self._cached(source, threads, view) if isinstance(source, Path) else self._compute(source, threads, 0)
        own = {each.name: arrays[each.name] for each in fields(WindowFeatures) if each.name in arrays}
        return WindowFeatures(**own), Summary.of(arrays)

    def _cached(self, path: Path, threads: int, view: int) -> dict[str, np.ndarray]:
        if is_stored(path):
            raise InputError(path, "a backbone needs the video, not its stored trajectories")
        shown = [
            asdict(self.settings) | {"name": None, "revision": None},
            asdict(self._framing),
        ]  # the checksum names the weights
        del shown[0]["person_height"]  # it is in the framing
        settings = [VERSION, view, self.source_fps, self.backbone.device.type, self.grid and asdict(self.grid), *shown]
        key = ContentKey(path, ["windows", *settings, *boxes_key(self.boxes)])
        if saved := self.cache.load(key.hex):
            return safetensors.numpy.load(saved)
        arrays = self._compute(path, threads, view)
        key.check()
        self.cache.write(key.hex, [safetensors.numpy.save(arrays)])
        return arrays

    @property
    def _framing(self) -> VideoSettings:
        assert self.settings.side
        size = self.settings.side if self.settings.crop == "none" else round(self.settings.side / CROP_SHARE)
        return replace(self.video, size=self.settings.person_height if self.settings.crop == "person" else size)

    def _compute(self, source: Source, threads: int, view: int) -> dict[str, np.ndarray]:
        settings, reader = self.settings, Reader(source, self._framing, self.source_fps)
        summariser, steps = Summariser(reader), 0.0

        def noted(shots: Iterable[ColourFrame]) -> Iterator[ColourFrame]:
            nonlocal steps
            for shot in shots:
                summariser.add(shot.number, shot.rgb)
                steps = shot.at
                yield shot

        assert settings.frames
        assert settings.side
        size = (settings.side, settings.side) if settings.crop == "none" else reader.framing.size
        exact = settings.scaler == "exact"
        shots = noted(reader.shots(size if exact else None))
        people = self.boxes and PeopleBoxes(self.boxes, reader.framing)
        shots = with_successors(shots) if settings.flow else shots
        if self.grid:
            clock = required_clock(Reader(source, self._framing, self.source_fps).clock(), reader.video.path)
            windows = windows_over(shots, clock.steps[self.grid.lay(clock)[1]], frames=settings.frames)
        elif settings.window:
            windows = sliding_windows(
                shots, length=settings.window, hop=settings.hop, frames=settings.frames, on_steps=exact
            )
        else:
            windows = whole_clip(shots, frames=settings.frames)
        with Threads(threads) as pool:
            parts = list(
                pool.map(
                    lambda batch: self._embed(batch, view, people or None), batches(windows, self.backbone.batch_size)
                )
            )
        arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return arrays | summariser.summary(steps).arrays()

    def _embed(self, windows: list[Window], view: int, people: PeopleBoxes | None) -> dict[str, np.ndarray]:
        assert self.settings.side
        pixels, flows = [], []
        for window in windows:
            boxes = np.vstack([people(shot.number) for shot in window.shots]) if people else np.empty((0, 4))
            cut = partial(squares, side=self.settings.side, crop=self.settings.crop, view=view, people=boxes)
            frames = cut(window)
            pixels.append(frames[window.order])
            if self.settings.flow:
                later = cut(replace(window, shots=[shot.after or shot for shot in window.shots]))
                flows.append(np.array(list(map(_flow_a_step, window.shots, frames, later)))[window.order])
        features = self.backbone.embed(np.array(pixels))
        if flows:
            features["flow"] = self.backbone.embed_flow(np.array(flows))
        ends = [(window.first, window.last) for window in windows]
        return {name: array.clip(-6e4, 6e4).astype(np.float16) for name, array in features.items()} | {
            "spans": np.array([(a.at, b.at) for a, b in ends], float),
            "frames": np.array([(a.number, b.number) for a, b in ends]),
            "seconds": np.array([(a.seconds, b.seconds) for a, b in ends]),
        }


def _flow_a_step(shot: ColourFrame, frame: np.ndarray, later: np.ndarray) -> np.ndarray:
    greys = (cv2.cvtColor(np.ascontiguousarray(each), cv2.COLOR_RGB2GRAY) for each in (frame, later))
    return tvl1_flow(*greys) / np.float32(shot.after.at - shot.at if shot.after else 1)
