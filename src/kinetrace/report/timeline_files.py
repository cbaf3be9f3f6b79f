"""A timeline as CSV, as subtitles, and as labels for other programs."""

import html
from collections.abc import Iterable, Sequence
from pathlib import Path

from kinetrace.data.annotations.boxes import as_subject
from kinetrace.data.annotations.entries import Entry
from kinetrace.data.clips import Segment
from kinetrace.execution.files import replacing
from kinetrace.execution.overwriting import TIMELINE_COLUMNS, check_replaceable, stamp
from kinetrace.execution.runtime import PathLike
from kinetrace.report.scored_video import ScoredVideo, path_from
from kinetrace.report.tables import region_cells, region_columns, write_csv
from kinetrace.text import clock_time, printable
from kinetrace.timelines.agreement import spans_of
from kinetrace.timelines.results import Timeline


def write_timeline_csv(timelines: Sequence[Timeline], path: PathLike) -> None:
    """`path` leads from the table's folder to the video. A spreadsheet would take a `box` with commas for a number."""
    check_replaceable(Path(path), "timeline")
    rows: list[Sequence[object]] = [(*TIMELINE_COLUMNS, *region_columns(found.area for found in timelines))]
    for found in timelines:
        video, region = path_from(Path(path).parent, found.path), region_cells(found.region, found.area)
        for each in found.intervals:
            rows.append(
                (each.start, each.end, each.label, each.score, video, " ".join(map(str, each.box or ())), *region)
            )
    write_csv(Path(path), rows)
    stamp(Path(path))


def by_video(timelines: Iterable[Timeline]) -> dict[Path, list[Timeline]]:
    videos = dict[Path, list[Timeline]]()
    for found in timelines:
        videos.setdefault(found.path, []).append(found)
    return videos


def scored_video(timelines: Sequence[Timeline]) -> ScoredVideo:
    """Of one video. Each region is a subject, and movers' bouts of a class that overlap are one."""
    entries, first = [], timelines[0]
    for found in timelines:
        subject = {"subject": as_subject(found.region, found.area)} if found.area else {}
        for name in found.totals:
            entries += [
                Entry("", {"label": name} | subject, Segment(*span))
                for span in spans_of(found.intervals, name).tolist()
            ]
    fps = round(len(first.frame_times) / first.duration, 3)
    return ScoredVideo(first.path, entries, first.duration, fps, first.start_seconds)


def write_subtitles(timelines: Sequence[Timeline], path: PathLike) -> None:
    """WebVTT of one video, with a cue for each interval, on the clock that players use."""
    check_replaceable(Path(path), "subtitle file")
    late = timelines[0].start_seconds
    bouts = sorted(
        (each, f"{found.region}: " if found.region else "") for found in timelines for each in found.intervals
    )
    cues = [
        f"{clock_time(late + each.start, 3):0>12} --> {clock_time(late + each.end, 3):0>12}\n"
        f"{html.escape(printable(region + each.label), quote=False)}\n"
        for each, region in bouts
    ]
    with replacing(Path(path)) as file:
        file.write("\n".join(["WEBVTT\n", *cues]).encode())
