"""A timeline as CSV, as subtitles, and as labels for other programs."""

import html
from collections.abc import Iterable
from pathlib import Path

from kinetrace.data.annotations.entries import Entry
from kinetrace.data.clips import Segment
from kinetrace.execution.files import replacing
from kinetrace.execution.overwriting import check_replaceable, stamp
from kinetrace.execution.runtime import PathLike
from kinetrace.report.scored_video import ScoredVideo, path_from
from kinetrace.report.tables import write_csv
from kinetrace.text import clock_time, printable
from kinetrace.timelines.results import Timeline


def write_timeline_csv(timelines: Iterable[Timeline], path: PathLike) -> None:
    """The columns `start`, `end`, `label`, `score` and `path`, which leads from the table's folder to the video."""
    check_replaceable(Path(path), "timeline")
    rows = []
    for found in timelines:
        video = path_from(Path(path).parent, found.path)
        rows += [(each.start, each.end, each.label, each.score, video) for each in found.intervals]
    write_csv(Path(path), [("start", "end", "label", "score", "path"), *rows])
    stamp(Path(path))


def scored_video(found: Timeline) -> ScoredVideo:
    entries = [Entry("", {"label": each.label}, Segment(each.start, each.end)) for each in found.intervals]
    fps = round(len(found.frame_times) / found.duration, 3)
    return ScoredVideo(found.path, entries, found.duration, fps, found.start_seconds)


def write_subtitles(timeline: Timeline, path: PathLike) -> None:
    """WebVTT, with a cue for each interval, on the clock that players use."""
    check_replaceable(Path(path), "subtitle file")
    late = timeline.start_seconds
    cues = [
        f"{clock_time(late + each.start, 3):0>12} --> {clock_time(late + each.end, 3):0>12}\n"
        f"{html.escape(printable(each.label), quote=False)}\n"
        for each in timeline.intervals
    ]
    with replacing(Path(path)) as file:
        file.write("\n".join(["WEBVTT\n", *cues]).encode())
