"""What really happened in a video, from a table."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kinetrace.data.clips import Clip, Dataset, Scoring, class_named, is_background
from kinetrace.data.rows import rows_in_seconds
from kinetrace.data.scoring import scoring_of
from kinetrace.data.segments import doubts_text, stretch_text
from kinetrace.data.spans import common, union
from kinetrace.data.table import read_table
from kinetrace.errors import InputError
from kinetrace.text import some_of
from kinetrace.timelines.intervals import Interval
from kinetrace.video.clock import Clock

_log = logging.getLogger("kinetrace")


def read_truth(table: Path, videos: Sequence[Path], classes: Sequence[str]) -> dict[Path, Dataset]:
    """Each video's rows: those with its path, or its name if they lead nowhere. A lone video needs no path."""
    rows = read_table(table, default_video=videos[0] if len(videos) == 1 else None)
    if not rows:
        return dict.fromkeys(videos, Dataset((), table))
    listed, strays = defaultdict[Path, list[Clip]](list), defaultdict[str, set[Path]](set)
    for row in rows:
        listed[row.path.resolve()].append(row)
    for path in listed:
        if not path.exists():
            strays[path.name.casefold()].add(path)
    truths, namesakes = {}, Counter(video.name.casefold() for video in set(videos))
    for video in videos:
        own = listed.keys() & {video.resolve()} or strays[video.name.casefold()]
        if len(own) > 1:
            raise InputError(table, f"lists several videos named {video.name}, and none is {video}")
        if own and video.resolve() not in own and namesakes[video.name.casefold()] > 1:
            raise InputError(table, f"several of the videos are named {video.name}, and its path leads to none of them")
        if own:
            truths[video] = Dataset(tuple(listed[next(iter(own))]), table)
    if absent := [video for video in videos if video not in truths]:
        if not truths:
            raise InputError(table, f"has no row for {some_of(absent)}")
        _log.warning("%s: has no row for these, so they are not measured: %s", table, some_of(absent))
    if not Dataset(tuple(rows)).segmented:
        raise InputError(table, "needs the columns 'start' and 'end'")
    names = sorted({name for truth in truths.values() for name in truth.classes})
    if unknown := [name for name in names if not (is_background(name) or class_named(name, classes))]:
        _log.warning("%s: the model has no class %s, so those rows count as missed", table, ", ".join(unknown))
    return truths


def true_scoring(truth: Dataset, clock: Clock) -> Scoring:
    rows, errors = rows_in_seconds(truth.clips, clock, truth.source)
    for error in errors:
        _log.error("%s", error)
    if errors and not rows:
        raise InputError(truth.source, "none of its rows for this video can be used")
    scoring = scoring_of(rows, clock, marked=any(row.marks_scored for row in truth.clips))
    if doubted := [stretch_text(rows[0].path, span) for span in scoring.doubted]:
        _log.warning("%s: %s", truth.source, doubts_text(doubted, "count as background"))
    return scoring


def true_intervals(bouts: Mapping[str, np.ndarray], classes: Sequence[str]) -> list[Interval]:
    """With the labels spelled as a model's classes are."""
    named = ((class_named(name, classes) or name, spans) for name, spans in bouts.items())
    return sorted(Interval(start, end, name) for name, spans in named for start, end in spans.tolist())


def within(intervals: Sequence[Interval], area: np.ndarray) -> list[Interval]:
    """The parts of intervals that lie in some spans."""
    parts = ((each, common(union([(each.start, each.end)]), area)) for each in intervals)
    return [replace(each, start=a, end=b) for each, spans in parts for a, b in spans.tolist() if b - a > 0.001]
