"""KTH (Schüldt, Laptev and Caputo, 2004): sequences within videos, tested on nine people."""

import re

from kinetrace.data.benchmarks.base import Benchmark, Download, text_of
from kinetrace.data.clips import Clip, Segment

_TESTED = {2, 3, 5, 6, 7, 8, 9, 10, 22}


def _read(download: Download) -> list[Clip]:
    clips = []
    text = text_of(download.files("00sequences.txt")[0])
    for name, person, action, ranges in re.findall(r"^(person(\d+)_([a-z]+)_d\d)\s+frames(.*)", text, re.MULTILINE):
        video = download.video(f"{action}/{name}_uncomp.avi")
        roles = (("test", "test" if int(person) in _TESTED else "train"),)
        for first, last in re.findall(r"(\d+)-(\d+)", ranges):  # from 1, and inclusive
            segment = Segment(int(first) - 1, int(last), in_frames=True)
            clips.append(Clip(video, (action,), f"person{person}", segment=segment, roles=roles))
    return clips


KTH = Benchmark(_read, "mean_class_accuracy", clips=2391, classes=6, splits=1)
