"""The `convert` verb: annotations from any readable form to a table, ELAN or BORIS."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np

from kinetrace.checks import check_suffix, checked_source_fps
from kinetrace.data.annotations.boxes import as_subject, box_columns, in_regions
from kinetrace.data.annotations.entries import PRECEDED_BY, AnnotationFile, Entry
from kinetrace.data.annotations.reading import Annotations, read_annotations
from kinetrace.data.annotations.timing import clock_of, info_of, seconds_of
from kinetrace.data.clips import SCORED, Segment
from kinetrace.errors import InputError, KinetraceError
from kinetrace.execution.runtime import PathLike
from kinetrace.report.boris_file import write_boris
from kinetrace.report.elan_file import write_elan
from kinetrace.report.scored_video import ScoredVideo, path_from
from kinetrace.report.tables import write_csv
from kinetrace.text import some_of
from kinetrace.video.regions import Box

_log = logging.getLogger("kinetrace")

_FIRST_COLUMNS = ("path", "label", "start", "end")


def convert(annotations: PathLike | AnnotationFile, output: PathLike, *, source_fps: float | None = None) -> list[Path]:
    """Write annotations in another format. No video is needed, unless a time needs one.

    A row that cannot be used is logged as an error, and left out.

    Parameters
    ----------
    annotations
        A file in any form that `read_dataset` takes, or a folder of such files.
    output
        A table (".csv"), an ELAN file (".eaf") or a BORIS project (".boris"). ELAN has a file for each video, so for
        several, "study.eaf" stands for a folder "study".
    source_fps
        The rate of videos that state none, or are not at hand.

    Returns
    -------
    list
        The files that were written.

    Raises
    ------
    KinetraceError
        If the annotations cannot be read, or the output would replace a file that has other labels.

    Examples
    --------
    >>> _ = Path("lab.csv").write_text("video;behaviour;from;to\\nlong.mp4;jump;0:00,5;0:02")
    >>> print(kinetrace.convert("lab.csv", "labels.csv")[0].read_text())
    path,label,start,end
    long.mp4,jump,0.5,2.0
    <BLANKLINE>
    """
    given, output = AnnotationFile.of(annotations), Path(output)
    suffix, source_fps = check_suffix(output, (".csv", ".eaf", ".boris")), checked_source_fps(source_fps)
    if output.exists() and Path(given.path).exists() and output.samefile(given.path):
        raise KinetraceError(f"{output}: is an input, and will not be overwritten")
    found = read_annotations(given)
    if not found.entries:
        raise InputError(found.source, f"is a {found.format} with no labels of any video")
    if given.videos and (missing := sorted({e.video.name for e in found.entries if not e.video.exists()})):
        _log.warning(
            "%s: these videos are not found, and keep the names that they had: %s", found.source, some_of(missing)
        )
    entries = list(usable_entries(found, list(entries_in_seconds(found, source_fps)), source_fps))
    if not entries:
        raise InputError(found.source, "none of its rows can be used")
    if suffix == ".csv":
        _write_table(entries, output)
        return [output]
    if earlier := next((entry for entry in entries if PRECEDED_BY in entry.cells), None):
        raise InputError(found.source, f"{earlier.place}: {_needs(earlier.cells[PRECEDED_BY])}")
    by_video = defaultdict[Path, list[Entry]](list)
    for entry, box in in_regions(found.source, entries):
        by_video[entry.video].append(_as_subject(entry, box) if box else entry)
    videos = [_scored_video(found.source, own, source_fps) for own in by_video.values()]
    return (write_elan if suffix == ".eaf" else write_boris)(videos, output)


def _as_subject(entry: Entry, region: Box) -> Entry:
    spent = ("region", *box_columns(entry.cells))
    subject = as_subject(entry.cells.get("subject") or entry.cells.get("region"), region)
    return entry._replace(cells={n: cell for n, cell in entry.cells.items() if n not in spent} | {"subject": subject})


def _needs(video: str) -> str:
    return f"its times need the length of {video}, which is not found; give --videos"


def entries_in_seconds(found: Annotations, source_fps: float | None) -> Iterator[Entry]:
    clock_for = cache(partial(clock_of, source_fps=source_fps))
    for entry in found.entries:
        if not (entry.segment and entry.segment.in_frames):
            yield entry
            continue
        if clock := clock_for(entry.video):
            times = [clock.frame_start(number) for number in entry.segment[:2]]
        elif source_fps:
            times = [number / source_fps for number in entry.segment[:2]]
        else:
            cause = f"counts frames, and the rate of {entry.video.name} is unknown; give --videos or --frame-rate"
            raise InputError(found.source, f"{entry.place} {cause}")
        yield entry._replace(segment=Segment(*np.round(times, 6).tolist()))


def usable_entries(found: Annotations, entries: Sequence[Entry], source_fps: float | None) -> Iterator[Entry]:
    """The others are logged."""
    length = cache(partial(seconds_of, source_fps=source_fps))
    for fault in found.faults:
        _log.error("%s", fault)
    doubts = {video: found.videos.doubt(video) for video in {entry.video for entry in entries}}
    for entry in entries:
        start, end = entry.segment[:2] if entry.segment else (0.0, 0.0)
        if doubt := doubts[entry.video]:
            _log.error("%s: %s: %s", found.source, entry.place, doubt)
            doubts[entry.video] = ""  # once is enough
        if doubt is not None:
            continue
        cause = entry.fault or (f"ends before it starts, at {end:g} s" if end < start else None)
        if (
            not cause
            and start
            and PRECEDED_BY not in entry.cells
            and start > (seconds := length(entry.video) or np.inf)
        ):
            cause = f"lies past the end of {entry.video.name}, at {seconds:.2f} s"
        if cause:
            _log.error("%s: %s: %s from %g s %s", found.source, entry.place, entry.cells["label"], start, cause)
        else:
            yield entry
    if earlier := list(dict.fromkeys(entry.cells[PRECEDED_BY] for entry in entries if PRECEDED_BY in entry.cells)):
        _log.warning(
            "%s: some times count from the start of an earlier video, which is not found: %s. "
            "The column %s says so, and train allows for it; --videos mends them now",
            found.source,
            some_of(earlier),
            PRECEDED_BY,
        )


def name_of(entry: Entry, folder: Path) -> str:
    """A video that is not at hand keeps the name that it had."""
    return path_from(folder, entry.video) if entry.video.exists() else entry.cells.get("path", entry.video.name)


def _write_table(entries: Sequence[Entry], output: Path) -> None:
    times = _FIRST_COLUMNS[2:] if any(entry.segment for entry in entries) else ()
    others = [name for name in {name: None for entry in entries for name in entry.cells} if name not in _FIRST_COLUMNS]
    names = {video: name_of(entry, output.parent) for video, entry in {e.video: e for e in entries}.items()}
    rows = (
        [
            names[e.video],
            e.cells["label"],
            *(e.segment or ("", ""))[: len(times)],
            *(e.cells.get(n, "") for n in others),
        ]
        for e in entries
    )
    write_csv(output, [["path", "label", *times, *others], *rows], keep_other=True)


def _scored_video(source: Path, entries: Sequence[Entry], source_fps: float | None) -> ScoredVideo:
    video = entries[0].video
    info, seconds, timed = info_of(video, source_fps), seconds_of(video, source_fps), []
    for entry in entries:
        if entry.segment or seconds:
            timed.append(entry._replace(segment=entry.segment or Segment(0.0, round(seconds or 0, 3))))
        elif entry.cells["label"].casefold() == SCORED:
            _log.warning("%s: a row that says all was scored needs its video, and is left out; give --videos", source)
        else:
            raise InputError(source, f"{entry.place}: {_needs(video.name)}")
    name = video if video.exists() else entries[0].cells.get("path", video.name)
    return ScoredVideo(name, timed, seconds, info.fps if info else None, info.start_seconds if info else 0.0)
