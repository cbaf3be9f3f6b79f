"""MPII Cooking Activities (Rohrbach et al., 2012): activities within recordings; seven people are left out in turn."""

from kinetrace.data.benchmarks.base import Benchmark, Download, leaving_out, parsed_lines
from kinetrace.data.clips import Clip, Segment

_TESTED = ["8", "10", "16", "17", "18", "19", "20"]


def _read(download: Download) -> list[Clip]:
    clips = []
    for line in parsed_lines(download.files("detectionGroundtruth*.csv")[0], r"(\d+),([^,]+),(\d+),(\d+),\d+,\s*(.+)"):
        subject, video, first, last, name = line.groups()
        if name != "Background activity":
            segment, roles = Segment(max(int(first) - 1, 0), int(last), in_frames=True), leaving_out(subject, _TESTED)
            labels = (name.replace("\\&", "&"),)
            clips.append(Clip(download.video(f"{video}.avi"), labels, subject, segment=segment, roles=roles))
    return clips


MPII = Benchmark(_read, "mean_average_precision", clips=3748, classes=64, splits=7)
