"""How well a timeline agrees with a table of what really happened."""

import logging
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kinetrace.data.clips import Dataset, class_named, is_background
from kinetrace.data.segments import rows_in_seconds
from kinetrace.data.table import read_table
from kinetrace.errors import InputError
from kinetrace.timelines.intervals import Interval
from kinetrace.video.clock import Clock, longest_interval

_log = logging.getLogger("kinetrace")


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """A figure is None where there is nothing to measure it on.

    Attributes
    ----------
    frame_accuracy
        The share of frames that have exactly their true labels, or rightly have none.
    labelled_frame_accuracy, unlabelled_frame_accuracy
        The same among the frames that the table labels, and among those that it does not.
    segment_f1
        For each of three overlaps, by intersection over union, at which an interval matches a true one.
    false_alarms
        Intervals that touch no true one of their class.
    onset_error_seconds
        The median distance between the starts of intervals that match at 0.1.
    trained_share
        The share of the video that the model was trained on. Unless it is 0, the other figures are too good.
    """

    frame_accuracy: float
    labelled_frame_accuracy: float | None
    unlabelled_frame_accuracy: float | None
    segment_f1: dict[str, float | None]
    false_alarms: int
    false_alarms_per_hour: float
    onset_error_seconds: float | None
    trained_share: float = 0.0


def read_truth(table: Path, video: Path, classes: Sequence[str]) -> Dataset:
    """The rows for one video: those with its path, or its name if they lead nowhere; or all, if none has a path."""
    rows = read_table(table, default_video=video)
    own = [row for row in rows if row.path.resolve() == video.resolve()]
    own = own or [row for row in rows if row.path.name.casefold() == video.name.casefold() and not row.path.exists()]
    if len({row.path for row in own}) > 1:
        raise InputError(table, f"lists several videos named {video.name}, and none is {video}")
    if rows and not own:
        raise InputError(table, f"has no row for {video}")
    if own and not any(row.segment for row in own):
        raise InputError(table, "needs the columns 'start' and 'end'")
    known = {name: class_named(name, classes) or name for name in {name for row in own for name in row.labels}}
    named = (replace(row, labels=tuple(known[n] for n in row.labels if not is_background(n))) for row in own)
    truth = Dataset(tuple(named), table)
    if unknown := sorted(set(truth.classes) - set(classes)):
        _log.warning("%s: the model has no class %s, so those rows count as missed", table, ", ".join(unknown))
    return truth


def true_intervals(truth: Dataset, clock: Clock) -> list[Interval]:
    rows, errors = rows_in_seconds(truth.clips, clock, truth.source)
    for error in errors:
        _log.error("%s", error)
    return sorted(Interval(*row.span, name) for row in rows for name in row.labels)


def agreement(
    found: Sequence[Interval], true: Sequence[Interval], clock: Clock, trained: Sequence[tuple[float, float]] = ()
) -> Agreement:
    """A frame has the labels of its middle. `trained` are the stretches that the model has seen."""
    intervals = np.diff(clock.seconds)
    middles = clock.seconds[:-1] + intervals.clip(max=longest_interval(float(np.median(intervals)))) / 2
    right, labelled = np.ones(len(middles), np.bool_), np.zeros(len(middles), np.bool_)
    overlaps, false_alarms = [], 0
    for name in {each.label for each in (*found, *true)}:
        ours, theirs = (_spans(each for each in side if each.label == name) for side in (found, true))
        right &= _covered(ours, middles) == _covered(theirs, middles)
        labelled |= _covered(theirs, middles)
        shared = np.minimum(ours[:, None, 1], theirs[:, 1]) - np.maximum(ours[:, None, 0], theirs[:, 0])
        false_alarms += int((shared <= 0).all(axis=1).sum())
        overlaps += _matches(ours, theirs, shared)
    count, onsets = len(found) + len(true), [error for overlap, error in overlaps if overlap >= 0.1]
    return Agreement(
        frame_accuracy=float(right.mean()),
        labelled_frame_accuracy=float(right[labelled].mean()) if labelled.any() else None,
        unlabelled_frame_accuracy=None if labelled.all() else float(right[~labelled].mean()),
        segment_f1={
            str(least): 2 * sum(overlap >= least for overlap, _ in overlaps) / count if count else None
            for least in (0.1, 0.25, 0.5)
        },
        false_alarms=false_alarms,
        false_alarms_per_hour=false_alarms * 3600 / clock.recorded_seconds,
        onset_error_seconds=statistics.median(onsets) if onsets else None,
        trained_share=float(_covered(np.array(trained).reshape(-1, 2), middles).mean()),
    )


def _spans(intervals: Iterable[Interval]) -> np.ndarray:
    return np.array([(each.start, each.end) for each in intervals]).reshape(-1, 2)


def _covered(spans: np.ndarray, times: np.ndarray) -> np.ndarray:
    begun, ended = (np.sort(column).searchsorted(times, "right") for column in spans.T)
    return begun > ended


def _matches(ours: np.ndarray, theirs: np.ndarray, shared: np.ndarray) -> list[tuple[float, float]]:
    """Pair intervals one to one, best first. Each pair gives its overlap and the distance between its starts."""
    overlaps = shared / (np.diff(ours) + np.diff(theirs).T - shared)
    pairs, paired_ours, paired_theirs = [], set(), set()
    for i, j in sorted(np.argwhere(shared > 0).tolist(), key=lambda at: -overlaps[at[0], at[1]]):
        if i not in paired_ours and j not in paired_theirs:
            paired_ours.add(i)
            paired_theirs.add(j)
            pairs.append((float(overlaps[i, j]), float(abs(ours[i, 0] - theirs[j, 0]))))
    return pairs
