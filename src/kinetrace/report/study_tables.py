"""The tables of a study: totals for each video, region, class and time bin; and a row for each frame."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from kinetrace.data.annotations.columns import key_of, meaning_of
from kinetrace.data.annotations.frame_table import CLASS_PREFIX
from kinetrace.data.spans import covered, seconds_within
from kinetrace.errors import KinetraceError
from kinetrace.execution.overwriting import FRAME_COLUMNS, REGION_COLUMNS, SUMMARY_COLUMNS, check_replaceable, stamp
from kinetrace.report.scored_video import path_from
from kinetrace.report.tables import region_cells, region_columns, write_csv
from kinetrace.timelines.agreement import spans_of
from kinetrace.timelines.results import Timeline

_SHORTEST_BIN_SECONDS = 0.1


def check_bin(seconds: float | None) -> None:
    if seconds is not None and not seconds >= _SHORTEST_BIN_SECONDS:
        raise KinetraceError(f"a bin must last at least {_SHORTEST_BIN_SECONDS} seconds, not {seconds:g}")


def write_summary(timelines: Sequence[Timeline], path: Path, bin_seconds: float | None = None) -> None:
    """A bout is counted in the bin in which it starts, and its seconds in the bins in which they pass."""
    check_bin(bin_seconds)
    check_replaceable(path, "summary")

    def rows() -> Iterator[Sequence[object]]:
        yield *SUMMARY_COLUMNS, *region_columns(found.area for found in timelines)
        for found in timelines:
            video, region = path_from(path.parent, found.path), region_cells(found.region, found.area)
            yield from ((video, *row, *region) for row in _totals(found, bin_seconds or found.duration))

    write_csv(path, rows())


def _totals(found: Timeline, bin_seconds: float) -> Iterator[Sequence[object]]:
    count = max(math.ceil(round(found.duration / bin_seconds, 6)), 1)
    edges = np.r_[(np.arange(count) * bin_seconds).round(6), found.duration]
    bins = np.c_[edges[:-1], edges[1:]]
    recorded = np.diff(edges) - seconds_within(found.gaps, bins)
    for name in found.totals:
        spans = np.array([(each.start, each.end) for each in found.intervals if each.label == name]).reshape(-1, 2)
        firsts, seconds = (
            np.searchsorted(spans[:, 0], np.array(edges, float)).tolist(),
            seconds_within(spans_of(found.intervals, name), bins),
        )
        for n in range(count):
            own = spans[firsts[n] : firsts[n + 1]]
            mean, onset = (_rounded(np.diff(own).mean()), _rounded(own[0, 0])) if len(own) else ("", "")
            start, end, within, of = map(_rounded, (edges[n], edges[n + 1], seconds[n], recorded[n]))
            yield name, start, end, len(own), within, mean, onset, of


def _rounded(seconds: float) -> float:
    return round(float(seconds), 3) + 0.0


def write_frame_table(timelines: Sequence[Timeline], path: Path) -> None:
    """A frame has the classes of its middle."""
    check_replaceable(path, "table of frames")
    names = list(timelines[0].totals)

    def rows() -> Iterator[Sequence[object]]:
        yield *FRAME_COLUMNS, *region_columns(found.area for found in timelines), *map(_column_of, names)
        for found in timelines:
            video, starts = path_from(path.parent, found.path), found.frame_times
            middles = starts + np.median(np.diff(starts, append=found.duration)) / 2
            marks = [covered(spans_of(found.intervals, name), middles).astype(int).tolist() for name in names]
            region = region_cells(found.region, found.area)
            for number, (time, *row) in enumerate(zip(starts.tolist(), *marks, strict=True)):
                yield video, number, time, *region, *row

    write_csv(path, rows())
    stamp(path)


def _column_of(name: str) -> str:
    is_taken = meaning_of(name) or name.startswith(CLASS_PREFIX) or key_of(name) in REGION_COLUMNS
    return CLASS_PREFIX + name if is_taken else name
