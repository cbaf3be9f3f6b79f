"""How well timelines agree with what really happened."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from kinetrace.data.spans import covered, total, union
from kinetrace.timelines.scores import Interval
from kinetrace.video.clock import Clock, longest_interval
from kinetrace.video.regions import Box

OVERLAPS = (0.1, 0.25, 0.5)


@dataclass(frozen=True, kw_only=True)
class ClassAgreement:
    """
    Attributes
    ----------
    found, missed
        True bouts that an interval of their class touches, and those that none does.
    false_alarms
        Intervals that touch no true bout of their class.
    f1
        Frame by frame.
    """

    found: int
    missed: int
    false_alarms: int
    false_alarms_per_hour: float
    f1: float | None


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """A figure is None where there is nothing to measure it on.

    Attributes
    ----------
    frames, seconds
        How much was measured.
    frame_accuracy
        The share of frames that have exactly their true labels, or rightly have none.
    labelled_frame_accuracy, unlabelled_frame_accuracy
        The same among the frames that the table labels, and among those that it does not.
    mean_f1
        The F1 of frames, averaged over background and the classes that are true or found anywhere.
    segment_f1
        For each of three overlaps, by intersection over union, at which an interval matches a true one.
    false_alarms
        Intervals that touch no true one of their class.
    onset_error_seconds
        The median distance between the starts of intervals that match at 0.1.
    trained_share
        The share of the video that the model was trained on. Unless it is 0, the other figures are too good.
    """

    frames: int
    seconds: float
    frame_accuracy: float
    labelled_frame_accuracy: float | None
    unlabelled_frame_accuracy: float | None
    mean_f1: float
    segment_f1: dict[str, float | None]
    false_alarms: int
    false_alarms_per_hour: float
    onset_error_seconds: float | None
    per_class: dict[str, ClassAgreement]
    trained_share: float = 0.0


@dataclass(frozen=True, eq=False)
class Tally:
    """Counts that add up over recordings.

    Attributes
    ----------
    frames
        All, right, labelled, labelled and right, and trained on.
    class_frames
        True, found and both: a row for each class, and last for background.
    events
        Found, missed and false: a row for each class.
    matches
        The pairs at each of `OVERLAPS`, and last all intervals, true or found.
    """

    seconds: np.ndarray
    frames: np.ndarray
    class_frames: np.ndarray
    events: np.ndarray
    matches: np.ndarray

    @classmethod
    def sum(cls, tallies: Sequence["Tally"]) -> Self:
        return cls(*(np.sum([getattr(tally, each.name) for tally in tallies], axis=0) for each in fields(cls)))

    @property
    def frame_accuracy(self) -> float:
        return float(self.frames[1] / max(self.frames[0], 1))

    @property
    def mean_f1(self) -> float:
        true, found, both = self.class_frames[self.class_frames.any(axis=1)].T
        return float(np.mean(2 * both / (true + found))) if len(true) else 0.0

    def segment_f1(self, overlap: float) -> float | None:
        return _share(2 * self.matches[OVERLAPS.index(overlap)], self.matches[-1])

    def an_hour(self, count: float) -> float:
        return float(count * 3600 / max(float(self.seconds), 1e-3))

    def agreement(self, classes: Sequence[str], onset_errors: Sequence[float]) -> Agreement:
        frames, right, labelled, labelled_right, trained = self.frames.tolist()
        per_class = {
            name: ClassAgreement(
                found=found,
                missed=missed,
                false_alarms=false,
                false_alarms_per_hour=self.an_hour(false),
                f1=_share(2 * own[2], own[0] + own[1]),
            )
            for name, (found, missed, false), own in zip(classes, self.events.tolist(), self.class_frames, strict=False)
        }
        return Agreement(
            frames=frames,
            seconds=round(float(self.seconds), 3),
            frame_accuracy=self.frame_accuracy,
            labelled_frame_accuracy=_share(labelled_right, labelled),
            unlabelled_frame_accuracy=_share(right - labelled_right, frames - labelled),
            mean_f1=self.mean_f1,
            segment_f1={str(overlap): self.segment_f1(overlap) for overlap in OVERLAPS},
            false_alarms=int(self.events[:, 2].sum()),
            false_alarms_per_hour=self.an_hour(self.events[:, 2].sum()),
            onset_error_seconds=statistics.median(onset_errors) if onset_errors else None,
            per_class=per_class,
            trained_share=trained / max(frames, 1),
        )


def count_agreement(
    found: Sequence[Interval],
    true: Sequence[Interval],
    classes: Sequence[str],
    clock: Clock,
    area: np.ndarray,
    trained: Iterable[tuple[float, float]] = (),
) -> tuple[Tally, list[float]]:
    """The tally and the onsets' errors, of intervals that lie in an `area`. A frame has the labels of its middle.

    `trained` are the stretches that the model has seen.
    """
    intervals = np.diff(clock.seconds)
    middles = clock.seconds[:-1] + intervals.clip(max=longest_interval(float(np.median(intervals)))) / 2
    middles = middles[covered(area, middles) | covered(area, middles - intervals.min() / 2 + 1e-6)]
    right, labelled, said = np.ones(len(middles), np.bool_), *np.zeros((2, len(middles)), np.bool_)
    class_frames, events, pairs, bouts = [], [], list[tuple[float, float]](), 0
    for name in classes:
        ours, theirs = spans_of(found, name), spans_of(true, name)
        is_found, is_true = covered(ours, middles), covered(theirs, middles)
        right, labelled, said = right & (is_found == is_true), labelled | is_true, said | is_found
        class_frames.append(np.sum([is_true, is_found, is_true & is_found], axis=1))
        events.append(count_events(ours, theirs))
        pairs += _matches(ours, theirs)
        bouts += len(ours) + len(theirs)
    class_frames.append(np.sum([~labelled, ~said, ~labelled & ~said], axis=1))
    masks = [np.ones_like(right), right, labelled, labelled & right, covered(union(trained), middles)]
    matches = [*(sum(overlap >= least for overlap, _ in pairs) for least in OVERLAPS), bouts]
    counts = (total(area), np.sum(masks, axis=1), class_frames, np.reshape(events, (-1, 3)).astype(int), matches)
    return Tally(*map(np.array, counts)), [error for overlap, error in pairs if overlap >= OVERLAPS[0]]


def spans_of(intervals: Iterable[Interval], label: str) -> np.ndarray:
    """When any mover has the label."""
    return union((each.start, each.end) for each in intervals if each.label == label)


def lying_in(intervals: Iterable[Interval], region: Box | None) -> list[Interval]:
    return [each for each in intervals if not (region and each.box) or region.holds_centre_of(each.box)]


def touches(spans: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether each span overlaps one of the others, which are sorted and apart."""
    first, stop = _overlapping(spans, others)
    return first < stop


def count_events(ours: np.ndarray, theirs: np.ndarray) -> list[int]:
    """Found, missed and false."""
    found = int(touches(theirs, ours).sum())
    return [found, len(theirs) - found, int((~touches(ours, theirs)).sum())]


def _overlapping(spans: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return others[:, 1].searchsorted(spans[:, 0] + 1e-6), others[:, 0].searchsorted(spans[:, 1] - 1e-6)


def _matches(ours: np.ndarray, theirs: np.ndarray) -> list[tuple[float, float]]:
    """Pair intervals one to one, best first. Each pair gives its overlap and the distance between its starts."""
    candidates = []
    for i, (first, stop) in enumerate(zip(*_overlapping(ours, theirs), strict=True)):
        for j in range(first, stop):
            (start, end), (true_start, true_end) = ours[i].tolist(), theirs[j].tolist()
            overlap = (min(end, true_end) - max(start, true_start)) / (max(end, true_end) - min(start, true_start))
            candidates.append((round(overlap, 9), abs(start - true_start), i, j))
    pairs, paired_ours, paired_theirs = [], set(), set()
    for overlap, error, i, j in sorted(candidates, key=lambda each: -each[0]):
        if i not in paired_ours and j not in paired_theirs:
            paired_ours.add(i)
            paired_theirs.add(j)
            pairs.append((overlap, error))
    return pairs


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
