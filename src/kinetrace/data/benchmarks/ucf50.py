"""UCF50 (Reddy and Shah, 2013): each of 25 groups is left out in turn. It has no annotation file."""

import re

from kinetrace.data.benchmarks.base import Benchmark, Download, leaving_out
from kinetrace.data.clips import Clip
from kinetrace.video.finding import clip_name

_GROUPS = [str(number) for number in range(1, 26)]


def _read(download: Download) -> list[Clip]:
    """A class is named by its folder, since some file names misspell it. A class's absent group is one missing clip."""
    groups: dict[str, dict[str, list]] = {}
    for video in download.videos:
        if match := re.fullmatch(r"v_(.+)_g(\d+)_c\d+", clip_name(video)):
            label = video.parent.name if video.parent.name[:3].lower() == match[1][:3].lower() else match[1]
            groups.setdefault(label, {}).setdefault(str(int(match[2])), []).append(video)
    return [
        Clip(video, (label,), f"{label} {group}", roles=leaving_out(group, _GROUPS))
        for label, found in groups.items()
        for group in _GROUPS
        for video in found.get(group, [download.root / label / f"v_{label}_g{group:0>2}_c01.avi"])
    ]


UCF50 = Benchmark(_read, "accuracy", clips=6618, classes=50, splits=25)
