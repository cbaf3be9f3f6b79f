"""Where the people in a video are: for the camera estimate, and for crops around them."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np

from kinetrace.errors import InputError
from kinetrace.execution.cache import Cache
from kinetrace.features.keys import ContentKey
from kinetrace.networks.loading import require_deep_extra
from kinetrace.settings import Settings, Text, between
from kinetrace.trajectories.boxes import read_boxes
from kinetrace.video.decoding import count_frames, pictures
from kinetrace.video.finding import clip_name
from kinetrace.video.framing import Framing, VideoSettings
from kinetrace.video.probing import probe

if TYPE_CHECKING:
    from kinetrace.networks.detector import Detector


@dataclass(frozen=True, kw_only=True)
class PeopleSettings(Settings):
    """
    Attributes
    ----------
    source
        "detector", or "file" for a box file ``NAME.bb`` beside each video.
    detector
        DETR with a ResNet-50, by its name on the Hugging Face hub or by folder.
    revision
        Its branch or commit on the hub. Training sets it to the commit that it used.
    every
        Frames between two detections. Those between keep the boxes before them.
    """

    source: Literal["detector", "file"] = "detector"
    detector: Text = "facebook/detr-resnet-50"
    revision: Text | None = None
    every: Annotated[int, between(1, 10_000)] = 8


def find_people(path: Path, settings: PeopleSettings, cache: Cache, device: str) -> list[np.ndarray]:
    """The boxes (n, 4) of every frame, in the source's pixels."""
    video = probe(path)
    count = count_frames(video)
    if settings.source == "file":
        file = path.with_name(f"{clip_name(path)}.bb")
        if len(boxes := read_boxes(file)) < count:
            raise InputError(file, f"has boxes for {len(boxes)} frames, but {count} are needed")
        return boxes
    detector = load_detector(settings.detector, settings.revision, device)
    key = ContentKey(path, ["people", settings.every, detector.checksum], cache)
    if (saved := cache.load(key.hex)) is not None:
        rows = np.frombuffer(saved).reshape(-1, 5)  # the detection's number, then a box
    else:
        framing, size = Framing(video, VideoSettings()), [video.width, video.height] * 2
        found = [
            detector.people(framing.rgb(p.image)) * size for p in pictures(video) if p.number % settings.every == 0
        ]
        rows = np.vstack([np.c_[np.full(len(boxes), i), boxes] for i, boxes in enumerate(found)]).astype(float)
        key.check()
        cache.write(key.hex, [rows.tobytes()])
    detections = np.split(rows[:, 1:], rows[:, 0].searchsorted(np.arange(1, count // settings.every + 1)))
    return [detections[number // settings.every] for number in range(count)]


@lru_cache(maxsize=1)
def load_detector(source: str, revision: str | None, device: str) -> "Detector":
    require_deep_extra()
    from kinetrace.networks.detector import Detector
    from kinetrace.networks.devices import choose_device

    return Detector(source, revision, choose_device(device))


def boxes_key(boxes: list[np.ndarray] | None) -> list[object]:
    """What boxes add to a cache key."""
    return [] if boxes is None else [[frame.tolist() for frame in boxes]]
