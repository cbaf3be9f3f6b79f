"""UT-Interaction, segmented (Ryoo and Aggarwal, 2010): within a set, each of ten sequences is left out in turn."""

import re

from kinetrace.data.benchmarks.base import Benchmark, Download, leaving_out
from kinetrace.data.clips import Clip
from kinetrace.video.finding import clip_name

_CLASSES = ("handshake", "hug", "kick", "point", "punch", "push")
_SETS = [[str(first + n) for n in range(10)] for first in (1, 11)]


def _read(download: Download) -> list[Clip]:
    """A file's name is its number, its sequence and its class. It has no list, so only a count can show a gap."""
    named = [(re.fullmatch(r"\d+_(\d+)_([0-5])", clip_name(video)), video) for video in download.videos]
    return [
        Clip(video, (_CLASSES[int(name[2])],), f"sequence {name[1]}", roles=leaving_out(name[1], sequences))
        for name, video in named
        for sequences in _SETS
        if name and name[1] in sequences
    ]


UT_INTERACTION = Benchmark(_read, "accuracy", clips=60, classes=6, splits=10)
