"""A timeline as CSV and as subtitles."""

import html
from pathlib import Path

from kinetrace.execution.files import replacing
from kinetrace.execution.overwriting import check_replaceable
from kinetrace.execution.runtime import PathLike
from kinetrace.report.tables import write_csv
from kinetrace.text import clock_time, printable
from kinetrace.timelines.timeline import Timeline


def write_timeline_csv(timeline: Timeline, path: PathLike) -> None:
    """The columns `start`, `end`, `label` and `score`."""
    check_replaceable(Path(path), "timeline")
    rows = [(each.start, each.end, each.label, each.score) for each in timeline.intervals]
    write_csv(Path(path), [("start", "end", "label", "score"), *rows])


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
