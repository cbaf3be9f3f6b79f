"""How good the suggestions are, on the checks that the user has scored, from a head that has not seen those."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinetrace.data.spans import common, covered, total, union, without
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
    stretches = (
        lesson.stretches.without_checks_in(lesson.saved_scores.seen) if lesson.saved_scores else lesson.stretches
    )
    return stretches.is_check & stretches.within(lesson.scored)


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
    true, said, firsts = _cells_of_checks(judged, names)
    counts = np.add.reduceat(np.stack([true, said, true & said], axis=2), firsts, dtype=float)
    draws = np.random.default_rng(0).multinomial(len(counts), np.full(len(counts), 1 / len(counts)), _RESAMPLES)
    low, high = np.percentile(np.nanmean(_f1(np.tensordot(draws, counts, 1)), axis=1), [2.5, 97.5]).tolist()
    f1 = _f1(counts.sum(axis=0))
    return Figure(
        seconds=round(seconds, 1),
        frame_accuracy=float((true == said).all(axis=1).mean()),
        mean_f1=float(np.nanmean(f1)),
        mean_f1_interval=(low, high),
        f1={name: float(f1[column]) for column, name in enumerate(names) if true[:, column].any()},
    )


def _cells_of_checks(
    judged: Sequence[tuple[Lesson, np.ndarray, Judgement]], names: Sequence[str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What is true and what is said in each, for every class and then background; and each check's first cell."""
    true, said, is_first = [], [], []
    for lesson, checks, found in judged:
        numbers = lesson.stretches.number_at(lesson.cells.middles)
        inside, actions = checks[numbers], found.scores.actions
        bouts = [lesson.scoring.bouts.get(name, union([])) for name in names]
        true.append(np.transpose([covered(own, lesson.cells.middles[inside]) for own in bouts]))
        said.append(np.zeros_like(true[-1]))
        said[-1][:, list(map(names.index, actions))] = likeliest(found.scores, Limits.of(actions))[inside]
        is_first.append(np.diff(numbers[inside], prepend=-1) > 0)
    all_true, all_said = (np.c_[own, ~own.any(axis=1)] for own in map(np.vstack, (true, said)))
    return all_true, all_said, np.flatnonzero(np.concatenate(is_first))


def _f1(counts: np.ndarray) -> np.ndarray:
    """From the cells that are true, found and both. NaN for a class that has none."""
    true, found, both = np.moveaxis(counts, -1, 0)
    return 2 * both / np.where(true + found, true + found, np.nan)
