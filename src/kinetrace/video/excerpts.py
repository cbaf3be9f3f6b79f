"""Short stretches of a video, in colour and in memory."""

from collections.abc import Sequence
from pathlib import Path

from kinetrace.video.decoding import pictures
from kinetrace.video.framing import Framing, VideoSettings
from kinetrace.video.pacing import thin
from kinetrace.video.probing import probe
from kinetrace.video.regions import Box
from kinetrace.video.windows import ColourFrame

_LARGEST_SIZE = 1080


def excerpts(
    path: Path,
    spans: Sequence[tuple[float, float]],
    *,
    region: Box | None = None,
    size: int | None = None,
    fps: float = 60,
    source_fps: float | None = None,
) -> list[list[ColourFrame]]:
    """The frames between each start and end, in seconds, from one pass over the video.

    Their shorter side is at most `size`, and their rate about `fps` at most. Frames without a rate are played at 30.
    """
    video = probe(path, source_fps)
    shown = video.cropped(region)
    size = max(min(size or _LARGEST_SIZE, shown.width, shown.height), 32)
    framing = Framing(video, VideoSettings(size=size, crop=region))
    timed = (p._replace(seconds=p.number / 30) if p.seconds is None else p for p in pictures(video))
    found: list[list[ColourFrame]] = [[] for _ in spans]
    for picture, _ in thin(timed, fps):
        seconds = picture.seconds or 0.0
        if seconds >= max(end for _, end in spans):
            break
        for shots, (start, end) in zip(found, spans, strict=True):
            if start <= seconds < end:
                shots.append(ColourFrame(framing.rgb(picture.image), picture.number, seconds, len(shots)))
    return found
