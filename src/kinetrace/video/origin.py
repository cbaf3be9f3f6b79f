"""Which part of which file was analysed. Two regions that overlap share footage, though their frames differ."""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from kinetrace.video.finding import frame_files
from kinetrace.video.probing import VideoInfo
from kinetrace.video.regions import Box

_SAMPLES, _SAMPLE_BYTES = 8, 8192


class Origin(NamedTuple):
    """A digest of samples of the file, the width and height of its upright picture, and the part of that."""

    digest: str
    size: tuple[int, int]
    area: Box

    @classmethod
    def of(cls, plain: Sequence[Any]) -> "Origin":
        """From JSON."""
        digest, (width, height), area = plain
        return cls(digest, (width, height), Box(*area))

    def overlaps(self, other: "Origin") -> bool:
        """Without being the same, which fingerprints show."""
        return self.digest == other.digest and self.area != other.area and self.area.overlaps(other.area)


def origin_of(video: VideoInfo, area: Box) -> Origin | None:
    if video.kind == "arrays":
        return None
    files, digest = frame_files(video.path) if video.kind == "folder" else [video.path], hashlib.sha256()
    for path in files[:: len(files) // _SAMPLES + 1]:
        with path.open("rb") as file:
            for number in range(_SAMPLES):
                file.seek(path.stat().st_size * number // _SAMPLES)
                digest.update(file.read(_SAMPLE_BYTES))
    return Origin(digest.hexdigest()[:32], (video.width, video.height), area)
