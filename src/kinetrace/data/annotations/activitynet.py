"""The JSON of ActivityNet (Caba Heilbron et al., 2015), which many sets for temporal localisation share."""

from typing import Any

import msgspec

from kinetrace.data.annotations.entries import Reading
from kinetrace.data.clips import Segment


class _Bout(msgspec.Struct):
    segment: tuple[float, float]
    label: str | int


class _Video(msgspec.Struct):
    annotations: list[_Bout] = []
    subset: str = ""


def is_activitynet(content: Any) -> bool:
    if not isinstance(content, dict):
        return False
    first = next(iter(content.values()), None)
    return "database" in content or (isinstance(first, dict) and "annotations" in first)


def read_activitynet(reading: Reading, content: Any) -> None:
    """If there is a subset for training, the others are for testing."""
    videos = msgspec.convert(content.get("database", content), dict[str, _Video], strict=False)
    trains = {video.subset.lower().startswith("train") for video in videos.values() if video.annotations}
    for name, video in videos.items():
        cells = {"path": name, "subset": video.subset}
        if len(trains) > 1:
            cells["split"] = "train" if video.subset.lower().startswith("train") else "test"
        for number, bout in enumerate(video.annotations, 1):
            reading.add(f"video {name!r}, segment {number}", cells | {"label": str(bout.label)}, Segment(*bout.segment))
    unlabelled = [name for name, video in videos.items() if not video.annotations]
    reading.note("these videos have no annotations, so they are left out", unlabelled)
