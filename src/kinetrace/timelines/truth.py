"""What really happened in a video, from a table."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kinetrace.data.annotations.as_clips import dataset_of
from kinetrace.data.annotations.entries import AnnotationFile
from kinetrace.data.annotations.reading import read_annotations
from kinetrace.data.clips import Dataset, Scoring, class_named, is_background
from kinetrace.data.rows import rows_in_seconds
from kinetrace.data.scoring import scoring_of
from kinetrace.data.segments import doubts_text, stretch_text
from kinetrace.data.spans import common, union, without
from kinetrace.errors import InputError
from kinetrace.text import some_of
from kinetrace.timelines.intervals import Interval
from kinetrace.video.clock import Clock

_log = logging.getLogger("kinetrace")


def read_truth(given: AnnotationFile, videos: Sequence[Path], classes: Sequence[str]) -> dict[Path, Dataset]:
    """Each video's rows: those with its path, or its name if they lead nowhere. A lone video needs no path."""
    table, data = Path(given.path), dataset_of(read_annotations(given, among=videos))
    for fault in data.faults:
        _log.error("%s", fault)
    if not data.clips:
        return dict.fromkeys(videos, Dataset((), table))
    listed = {path.resolve(): rows for path, rows in data.by_video().items()}
    truths = {video: Dataset(tuple(listed[video.resolve()]), table) for video in videos if video.resolve() in listed}
    if absent := [video for video in videos if video not in truths]:
        if not truths:
            named = some_of([path.name for path in listed])
            raise InputError(table, f"has no row for {some_of(absent)}; by its paths or its name, it is for {named}")
        _log.warning("%s: has no row for these, so they are not measured: %s", table, some_of(absent))
    if not data.segmented:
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
    return replace(scoring, stated=without(scoring.stated, union(row.span for row in truth.clips if row.fault)))


def true_intervals(bouts: Mapping[str, np.ndarray], classes: Sequence[str]) -> list[Interval]:
    """With the labels spelled as a model's classes are."""
    named = ((class_named(name, classes) or name, spans) for name, spans in bouts.items())
    return sorted(Interval(start, end, name) for name, spans in named for start, end in spans.tolist())


def within(intervals: Sequence[Interval], area: np.ndarray) -> list[Interval]:
    """The parts of intervals that lie in some spans."""
    parts = ((each, common(union([(each.start, each.end)]), area)) for each in intervals)
    return [replace(each, start=a, end=b) for each, spans in parts for a, b in spans.tolist() if b - a > 0.001]
