"""What a model says about every moment of a video."""

import logging
from functools import partial
from pathlib import Path

import numpy as np

from kinetrace.execution.runtime import Runtime
from kinetrace.execution.threads import Threads
from kinetrace.features.selection import Selection
from kinetrace.model.model import Model
from kinetrace.model.timeline_head import decode_actions
from kinetrace.sequences.cells import cell_vectors, lay_cells
from kinetrace.text import clock_time, some_of
from kinetrace.timelines.intervals import Interval, Limits, Scores, find_intervals
from kinetrace.timelines.sliding import slide, usual_window
from kinetrace.video.clock import Length, required_clock

_log = logging.getLogger("kinetrace")

_LOOKS = 7  # at a bout, to see whether it is familiar


def scores_along(
    model: Model,
    video: Selection,
    path: Path,
    runtime: Runtime,
    *,
    window: Length | None = None,
    always_label: bool = False,
) -> Scores:
    """The video's features must be those of the recipe's `for_timelines`. Nothing is carried across its gaps."""
    clock, stretches = required_clock(video.summary.clock, path), lay_cells(video)
    probabilities = np.vstack([_judged(model, video, cells, window, runtime) for cells in stretches])
    scores = Scores(clock.seconds_at(np.vstack(stretches)), probabilities, model.actions, not model.multi_label)
    if not always_label:
        _clear_strange(scores, model, video, path, runtime.jobs)
    return scores


def _judged(model: Model, video: Selection, cells: np.ndarray, window: Length | None, runtime: Runtime) -> np.ndarray:
    if window or not (head := model.timeline_head):
        return slide(model, video, cells, window or usual_window(model), runtime)
    vectors = runtime.progress(cell_vectors(model.head.embed_cells, [(video, cells)], runtime), "Judging", len(cells))
    return decode_actions(head.chains, head.evidence(vectors))


def _clear_strange(scores: Scores, model: Model, video: Selection, path: Path, jobs: int) -> None:
    """Training cannot show all that may go on, so a bout that mostly moves must be like its class's clips."""
    bouts = find_intervals(scores, Limits.of(model.actions))
    with Threads(jobs) as pool:
        familiar = list(pool.map(partial(_familiar, model=model, video=video), bouts))
    if strange := [bout for bout, is_familiar in zip(bouts, familiar, strict=True) if not is_familiar]:
        scores.clear(strange, kept=set(bouts) - set(strange))
    note_strange(scores, path)


def note_strange(scores: Scores, path: Path) -> None:
    if spans := [f"{clock_time(bout.start, 2)} to {clock_time(bout.end, 2)}" for bout in scores.strange]:
        _log.warning("%s: no label where the motion is unlike the training clips: %s", path, some_of(spans))


def _familiar(bout: Interval, model: Model, video: Selection) -> bool:
    """Most windows cut through an action, so one that is familiar will do."""
    half, index = min(usual_window(model).amount, bout.end - bout.start) / 2, model.classes.index(bout.label)
    middles = np.linspace(bout.start, bout.end, _LOOKS + 2)[1:-1]
    looks = [video.segment(at - half, at + half) for at in sorted(middles, key=lambda at: abs(at - middles.mean()))]
    rests = bout.label in model.resting_classes or 2 * sum(look.still for look in looks) > _LOOKS
    return rests or any(model.head.assess(look)[1][index] for look in looks)
