"""How good the suggestions are, on the checks that the user has scored, from a head that has not seen those."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinetrace.data.spans import common, covered, seconds_within, total, union, without
from kinetrace.features.footage import TEST_MARGIN_SECONDS
from kinetrace.labelling.learning.suggesting import Judgement, Lesson, Suggester
from kinetrace.timelines.intervals import Limits, likeliest

LEAST_CHECKS = 5

_SHARES = (1.0, 0.5, 0.25, 0.125)
_RESAMPLES = 500


@dataclass(frozen=True)
class Figure:
    """From so many seconds of labels. `f1` has each class that the checks show. The interval is of 95%."""

    seconds: float
    frame_accuracy: float
    mean_f1: float
    mean_f1_interval: tuple[float, float]
    f1: dict[str, float]


def checks_of(lesson: Lesson) -> np.ndarray:
    """Whether each stretch is a check that is scored, and that no saved model was trained on."""
    stretches = lesson.stretches
    unseen = seconds_within(lesson.opinion.seen, stretches.spans) == 0 if lesson.opinion else True
    return stretches.is_check & stretches.within(lesson.scored) & unseen


def figures(lessons: Sequence[Lesson], *, multi_label: bool) -> Iterator[Figure]:
    """From all the other labels, and then from less and less of them."""
    tested = [(lesson, checks) for lesson in lessons if (checks := checks_of(lesson)).any()]
    if sum(checks.sum() for _, checks in tested) < LEAST_CHECKS:
        return
    for share in _SHARES:
        taught = [_clear_of_checks(lesson, share, number) for number, lesson in enumerate(lessons)]
        suggester = Suggester.fit(taught, multi_label=multi_label)
        judged = [(lesson, checks, found) for lesson, checks in tested if (found := suggester.judge(lesson))]
        if len(judged) < len(tested):
            return
        yield _figure(judged, sum(total(lesson.scoring.known) for lesson in taught))


def _clear_of_checks(lesson: Lesson, share: float, seed: int) -> Lesson:
    """With a share of its other labels. A smaller share is part of a larger."""
    spans, margin = lesson.stretches.spans, np.array([-TEST_MARGIN_SECONDS, TEST_MARGIN_SECONDS])
    kept = union(spans[np.random.default_rng(seed).random(len(spans)) < share])
    known = without(common(lesson.scoring.known, kept), union(spans[checks_of(lesson)] + margin))
    return replace(lesson, scoring=replace(lesson.scoring, known=known))


def _figure(judged: Sequence[tuple[Lesson, np.ndarray, Judgement]], seconds: float) -> Figure:
    names = sorted({name for lesson, _, found in judged for name in (*lesson.scoring.bouts, *found.scores.actions)})
    counts = np.vstack([_counts(*each, names) for each in judged]).astype(float)
    random, flat = np.random.default_rng(0), counts.reshape(len(counts), -1)
    resampled = random.multinomial(len(counts), np.full(len(counts), 1 / len(counts)), _RESAMPLES) @ flat
    low, high = np.percentile(np.nanmean(_f1(resampled.reshape(-1, *counts.shape[1:])), axis=1), [2.5, 97.5]).tolist()
    totals = counts.sum(axis=0)
    f1, (right, every) = _f1(totals), totals[-1, :2]
    shown = {name: float(own) for name, own, (true, _, _) in zip(names, f1, totals, strict=False) if true}
    return Figure(round(seconds, 1), float(right / max(every, 1)), float(np.nanmean(f1)), (low, high), shown)


def _counts(lesson: Lesson, checks: np.ndarray, found: Judgement, names: Sequence[str]) -> np.ndarray:
    """For each check, the cells that are true, found and both, by class and for background; last, right and all."""
    numbers = lesson.stretches.number_at(lesson.cells.middles)
    inside, actions = checks[numbers], found.scores.actions
    middles = lesson.cells.middles[inside]
    true = np.transpose([covered(lesson.scoring.bouts.get(name, union([])), middles) for name in names])
    said = np.zeros_like(true)
    said[:, list(map(names.index, actions))] = likeliest(found.scores, Limits.of(actions))[inside]
    true, said = (np.c_[own, ~own.any(axis=1)] for own in (true, said))
    right = np.c_[(true == said).all(axis=1), np.ones((len(true), 2), np.bool_)]
    counts = np.zeros((len(checks), len(names) + 2, 3), np.int64)
    np.add.at(counts, numbers[inside], np.hstack([np.stack([true, said, true & said], axis=2), right[:, None]]))
    return counts[checks]


def _f1(counts: np.ndarray) -> np.ndarray:
    """NaN for a class that is neither true nor found."""
    true, found, both = np.moveaxis(counts[..., :-1, :], -1, 0)
    return 2 * both / np.where(true + found, true + found, np.nan)
