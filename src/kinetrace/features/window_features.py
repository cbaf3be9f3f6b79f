"""Running a backbone over one video, window by window."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from kinetrace.errors import InputError
from kinetrace.execution.cache import Cache
from kinetrace.execution.threads import Threads, batches
from kinetrace.features.cached_rows import CachedRows, in_batches
from kinetrace.features.keys import ContentKey
from kinetrace.features.people import boxes_key
from kinetrace.features.summary import Summariser, Summary
from kinetrace.features.window_table import TIMES, WindowTable, record_of
from kinetrace.networks.loading import single_threaded_networks
from kinetrace.networks.settings import VERSION, BackboneSettings
from kinetrace.trajectories.boxes import PeopleBoxes
from kinetrace.trajectories.flow.tvl1 import tvl1_flow
from kinetrace.trajectories.text_input import is_stored
from kinetrace.video.clock import Grid, required_clock
from kinetrace.video.framing import Framing, VideoSettings
from kinetrace.video.reading import Reader, Source
from kinetrace.video.squares import CROP_SHARE, squares
from kinetrace.video.windows import ColourFrame, Window, sliding_windows, whole_clip, windows_over, with_successors

if TYPE_CHECKING:
    from kinetrace.networks.backbone import Backbone


@dataclass(frozen=True)
class WindowExtractor:
    """`settings` are complete, as `load_backbone` gives them, and `backbone` gives the network.

    A `grid` takes the place of the settings' own windows. View 0 is the plain one; others are random.
    """

    backbone: Callable[[], "Backbone"]
    settings: BackboneSettings
    video: VideoSettings
    cache: Cache
    source_fps: float | None = None
    grid: Grid | None = None
    boxes: list[np.ndarray] | None = None

    def of_file(self, path: Path, threads: int, view: int = 0) -> tuple[WindowTable, Summary]:
        if is_stored(path):
            raise InputError(path, "a backbone needs the video, not its stored trajectories")
        shown = asdict(self.settings) | {"name": None, "revision": None}  # the checksum names the weights
        del shown["person_height"]  # it is in the framing
        settings: list[object] = [
            view,
            self.source_fps,
            self.backbone().device.type,
            self.grid and asdict(self.grid),
            shown,
        ]
        settings += [asdict(self.framing), *boxes_key(self.boxes)]
        key = ContentKey(path, ["window rows", VERSION, *settings], self.cache)
        entry = CachedRows(path, self.cache, key, partial(_WindowPass, self, path, view))
        index = entry.found(threads)
        return _table(partial(entry.read, _record_in(index), len(index["spans"])), index)

    def of_frames(self, frames: Iterable[np.ndarray], threads: int) -> tuple[WindowTable, Summary]:
        done = _WindowPass(self, frames, 0, threads)
        return _table(partial(in_batches, list(done)), done.index())

    @property
    def framing(self) -> VideoSettings:
        assert self.settings.side
        size = self.settings.side if self.settings.crop == "none" else round(self.settings.side / CROP_SHARE)
        return replace(self.video, size=self.settings.person_height if self.settings.crop == "person" else size)

    def exact_size(self, framing: Framing) -> tuple[int, int] | None:
        """That of its shots, if they are not FFmpeg's."""
        assert self.settings.side
        size = (self.settings.side, self.settings.side) if self.settings.crop == "none" else framing.size
        return size if self.settings.scaler == "exact" else None

    def windows(self, shots: Iterable[ColourFrame], spans: np.ndarray | None = None) -> Iterator[Window]:
        """Its own, or those of some spans."""
        settings = self.settings
        assert settings.frames
        shots = with_successors(shots) if settings.flow else shots
        if spans is not None:
            return windows_over(shots, spans, frames=settings.frames)
        if not settings.window:
            return whole_clip(shots, frames=settings.frames)
        exact = settings.scaler == "exact"
        return sliding_windows(shots, length=settings.window, hop=settings.hop, frames=settings.frames, on_steps=exact)

    def embed(self, windows: list[Window], people: PeopleBoxes | None, view: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Their records, and their `TIMES`."""
        settings, backbone = self.settings, self.backbone()
        assert settings.side
        pixels, flows = [], []
        for window in windows:
            boxes = np.vstack([people(shot.number) for shot in window.shots]) if people else np.empty((0, 4))
            cut = partial(squares, side=settings.side, crop=settings.crop, view=view, people=boxes)
            frames = cut(window)
            pixels.append(frames[window.order])
            if settings.flow:
                later = cut(replace(window, shots=[shot.after or shot for shot in window.shots]))
                flows.append(np.array(list(map(_flow_a_step, window.shots, frames, later)))[window.order])
        with single_threaded_networks():
            features = backbone.embed(np.array(pixels)) | (
                {"flow": backbone.embed_flow(np.array(flows))} if flows else {}
            )
        records = np.empty(len(windows), record_of({name: array.shape[1:] for name, array in features.items()}))
        for name, array in features.items():
            records[name] = array.clip(-6e4, 6e4)
        ends = [[(shot.at, shot.number, shot.seconds) for shot in (each.first, each.last)] for each in windows]
        return records, np.array(ends, float).transpose(2, 0, 1)


def _record_in(index: Mapping[str, np.ndarray]) -> np.dtype:
    return record_of({name.removeprefix("shape."): index[name] for name in index if name.startswith("shape.")})


def _table(
    read: Callable[[int, int], Iterable[np.ndarray]], index: Mapping[str, np.ndarray]
) -> tuple[WindowTable, Summary]:
    return WindowTable(_record_in(index), read, {name: index[name] for name in TIMES}), Summary.of(index)


class _WindowPass:
    """A `RowSource`."""

    def __init__(self, extractor: WindowExtractor, source: Source, view: int, threads: int) -> None:
        self._extractor, self._source, self._view, self._threads = extractor, source, view, threads
        self._reader = Reader(source, extractor.framing, extractor.source_fps)
        self._summariser, self._steps = Summariser(self._reader, self._reader.framing.area), 0.0
        self._people = PeopleBoxes(extractor.boxes, self._reader.framing) if extractor.boxes else None
        self._times: list[np.ndarray] = []
        self._shapes: dict[str, np.ndarray] = {}

    def __iter__(self) -> Iterator[np.ndarray]:
        with Threads(self._threads) as pool:
            windows = batches(self._windows(), self._extractor.backbone().batch_size)
            for records, times in pool.map(
                partial(self._extractor.embed, people=self._people, view=self._view), windows
            ):
                self._times.append(times)
                self._shapes = {
                    f"shape.{name}": np.array(records[name].shape[1:]) for name in records.dtype.names or ()
                }
                yield records

    def index(self) -> dict[str, np.ndarray]:
        spans, frames, seconds = np.ascontiguousarray(np.concatenate(self._times, axis=1))  # as safetensors needs
        times = {"spans": spans, "frames": frames.astype(np.int64), "seconds": seconds}
        return times | self._shapes | self._summariser.summary(self._steps).arrays()

    def _noted(self, shot: ColourFrame) -> ColourFrame:
        self._summariser.add(shot.number, shot.rgb)
        self._steps = shot.at
        return shot

    def _windows(self) -> Iterator[Window]:
        extractor, reader, spans = self._extractor, self._reader, None
        if extractor.grid:
            clock = Reader(self._source, extractor.framing, extractor.source_fps).clock()
            clock = required_clock(clock, reader.video.path)
            spans = clock.steps[extractor.grid.lay(clock)[1]]
        return extractor.windows(map(self._noted, reader.shots(extractor.exact_size(reader.framing))), spans)


def _flow_a_step(shot: ColourFrame, frame: np.ndarray, later: np.ndarray) -> np.ndarray:
    greys = (cv2.cvtColor(np.ascontiguousarray(each), cv2.COLOR_RGB2GRAY) for each in (frame, later))
    return tvl1_flow(*greys) / np.float32(shot.after.at - shot.at if shot.after else 1)
