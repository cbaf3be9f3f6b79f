"""A backbone's features of one clip, window by window."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
import safetensors.numpy

from kinetrace.cache import Cache
from kinetrace.errors import InputError
from kinetrace.features.keys import content_key
from kinetrace.features.people import boxes_key
from kinetrace.networks.settings import VERSION, BackboneSettings
from kinetrace.threads import Threads, batches
from kinetrace.trajectories.boxes import PeopleBoxes
from kinetrace.trajectories.flow.tvl1 import tvl1_flow
from kinetrace.trajectories.text_input import is_stored
from kinetrace.video.framing import VideoSettings
from kinetrace.video.pacing import most_steps
from kinetrace.video.reading import Reader, Source
from kinetrace.video.squares import CROP_SHARE, squares
from kinetrace.video.windows import Shot, Window, sliding_windows, whole_clip, with_successors

if TYPE_CHECKING:
    from kinetrace.networks.backbone import Backbone


@dataclass(frozen=True, kw_only=True)
class WindowFeatures:
    """Arrays with a row for each window, and two facts about the clip.

    Attributes
    ----------
    sequence, change, moving
        As `Backbone.embed` gives them, in half precision.
    flow
        The flow network's sequence, if it was run.
    spans, frames, seconds
        (windows, 2): the first and the last moment of each, in steps of the analysis clock, and as
        the source's frame numbers and times.
    steps, fingerprint
        As in `ClipFeatures`.
    """

    sequence: np.ndarray
    change: np.ndarray
    moving: np.ndarray
    flow: np.ndarray | None = None
    spans: np.ndarray
    frames: np.ndarray
    seconds: np.ndarray
    steps: float
    fingerprint: str


@dataclass(frozen=True)
class WindowExtractor:
    """`settings` are complete, as `load_backbone` gives them. View 0 is the plain one; others are random."""

    backbone: "Backbone"
    settings: BackboneSettings
    video: VideoSettings
    cache: Cache
    boxes: list[np.ndarray] | None = None

    def features(self, source: Source, threads: int, view: int = 0) -> WindowFeatures:
        arrays = self._cached(source, threads, view) if isinstance(source, Path) else self._compute(source, threads, 0)
        steps, fingerprint = float(arrays.pop("steps")[0]), arrays.pop("fingerprint").tobytes().hex()
        return WindowFeatures(steps=steps, fingerprint=fingerprint, **arrays)

    def _cached(self, path: Path, threads: int, view: int) -> dict[str, np.ndarray]:
        if is_stored(path):
            raise InputError(path, "a backbone needs the video, not its stored trajectories")
        shown = [asdict(self.settings) | {"name": None}, asdict(self._framing)]  # the checksum names the weights
        del shown[0]["person_height"]  # it is in the framing
        key = content_key(path, ["windows", VERSION, view, self.backbone.device.type, *shown, *boxes_key(self.boxes)])
        if saved := self.cache.load(key):
            return safetensors.numpy.load(saved)
        arrays = self._compute(path, threads, view)
        self.cache.write(key, [safetensors.numpy.save(arrays)])
        return arrays

    @property
    def _framing(self) -> VideoSettings:
        assert self.settings.side
        size = self.settings.side if self.settings.crop == "none" else round(self.settings.side / CROP_SHARE)
        return replace(self.video, size=self.settings.person_height if self.settings.crop == "person" else size)

    def _compute(self, source: Source, threads: int, view: int) -> dict[str, np.ndarray]:
        digest, steps = hashlib.sha256(), 0.0

        def noted(shots: Iterable[Shot]) -> Iterator[Shot]:
            nonlocal steps
            for shot in shots:
                digest.update(shot.rgb.data)
                steps = min(shot.at, most_steps(shot.number + 1))
                yield shot

        settings, reader = self.settings, Reader(source, self._framing)
        shots, people = noted(reader.shots()), self.boxes and PeopleBoxes(self.boxes, reader.framing)
        assert settings.frames
        shots = with_successors(shots) if settings.flow else shots
        if settings.window:
            windows = sliding_windows(shots, length=settings.window, hop=settings.hop, frames=settings.frames)
        else:
            windows = whole_clip(shots, frames=settings.frames)
        with Threads(threads) as pool:
            parts = list(
                pool.map(
                    lambda batch: self._embed(batch, view, people or None), batches(windows, self.backbone.batch_size)
                )
            )
        arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return arrays | {"steps": np.array([steps]), "fingerprint": np.frombuffer(digest.digest()[:16], np.uint8)}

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


def _flow_a_step(shot: Shot, frame: np.ndarray, later: np.ndarray) -> np.ndarray:
    greys = (cv2.cvtColor(np.ascontiguousarray(each), cv2.COLOR_RGB2GRAY) for each in (frame, later))
    return tvl1_flow(*greys) / np.float32(shot.after.at - shot.at if shot.after else 1)
