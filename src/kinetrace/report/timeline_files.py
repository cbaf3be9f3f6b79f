"""A timeline as CSV and as subtitles."""

import html
import os
from collections.abc import Iterable
from pathlib import Path

from kinetrace.execution.files import replacing
from kinetrace.execution.overwriting import check_replaceable
from kinetrace.execution.runtime import PathLike
from kinetrace.report.tables import write_csv
from kinetrace.text import clock_time, printable
from kinetrace.timelines.results import Timeline


def write_timeline_csv(timelines: Iterable[Timeline], path: PathLike) -> None:
    """The columns `start`, `end`, `label`, `score` and `path`, which leads from the table's folder to the video."""
    check_replaceable(Path(path), "timeline")
    rows = []
    for found in timelines:
        video = _path_from(Path(path).parent, found.path)
        rows += [(each.start, each.end, each.label, each.score, video) for each in found.intervals]
    write_csv(Path(path), [("start", "end", "label", "score", "path"), *rows])


def _path_from(folder: Path, video: Path) -> str:
    folder = folder.resolve()
    if video.is_absolute() or folder.anchor != video.absolute().anchor:
        return str(video.absolute())
    relative = os.path.relpath(video.absolute().parent.resolve() / video.name, folder)
    if relative[0].isalnum() or relative[0] == ".":
        return relative
    return f"./{relative}"  # or it may look like a formula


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
