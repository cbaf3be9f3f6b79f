"""What a model says about every moment of a video."""

import logging
from collections.abc import Callable
from functools import partial

import numpy as np

from kinetrace.execution.runtime import Runtime
from kinetrace.execution.threads import Threads
from kinetrace.features.selection import Selection
from kinetrace.model.model import Model
from kinetrace.sequences.cells import lay_cells
from kinetrace.sequences.movers import own_part
from kinetrace.text import clock_time, some_of
from kinetrace.timelines.intervals import Limits, find_intervals
from kinetrace.timelines.judges import judge_of, usual_window
from kinetrace.timelines.scores import Interval, Scores
from kinetrace.timelines.scoring import Scored, Scorer
from kinetrace.video.clock import Length, required_clock
from kinetrace.video.regions import Viewport

_log = logging.getLogger("kinetrace")

_LOOKS = 7  # at a bout, to see whether it is familiar


def scores_along(
    model: Model,
    video: Selection,
    viewport: Viewport,
    runtime: Runtime,
    *,
    window: Length | None = None,
    always_label: bool = False,
    whole_frame: bool = False,
) -> Scores:
    """The video's features must be those of the recipe's `for_timelines`. Nothing is carried across its gaps."""
    clock, parts = required_clock(video.summary.clock, viewport.path), list[Scores]()
    judge = judge_of(model, (window or usual_window(model)).steps_on(clock), slides=window is not None)
    for cells in lay_cells(video):
        scorer = Scorer(model, judge, runtime, whole_frame=whole_frame)
        scorer.push(video, cells, is_end=True)
        own = [scores_of(each._replace(mover=n), model, video) for n, each in enumerate(scorer.scored(), len(parts))]
        for mover, scores in enumerate(() if always_label else own):
            _clear_strange(scores, model, partial(is_familiar, model, video, scorer.places, mover), runtime.jobs)
        parts += own
    note_strange(scores := Scores.join(parts), viewport)
    return scores


def scores_of(scored: Scored, model: Model, video: Selection) -> Scores:
    """In the video's seconds and pixels."""
    clock, tracks, places = video.summary.clock, video.recording.tracks, scored.places
    assert clock
    assert tracks
    shares = (places["box"] / np.tile(tracks.extent, 2)).clip(max=1)
    return Scores(
        clock.seconds_at(places["span"]),
        scored.probabilities,
        model.actions,
        not model.multi_label,
        movers=np.full(len(places), scored.mover),
        corners=shares * np.tile(tracks.area[2:], 2) + np.tile(tracks.area[:2], 2),
        area=tracks.area,
    )


def _clear_strange(scores: Scores, model: Model, check: Callable[[Interval], bool], jobs: int) -> None:
    bouts = find_intervals(scores, Limits.of(model.actions))
    with Threads(min(jobs, len(bouts))) as pool:
        familiar = list(pool.map(check, bouts))
    if strange := [bout for bout, passes in zip(bouts, familiar, strict=True) if not passes]:
        scores.clear(strange, kept=set(bouts) - set(strange))


def note_strange(scores: Scores, viewport: Viewport) -> None:
    if spans := [f"{clock_time(bout.start, 2)} to {clock_time(bout.end, 2)}" for bout in sorted(scores.strange)]:
        _log.warning("%s: no label where the motion is unlike the training clips: %s", viewport, some_of(spans))


def is_familiar(model: Model, video: Selection, places: np.ndarray, mover: int, bout: Interval) -> bool:
    """Training cannot show all that may go on, so a bout that mostly moves must be like its class's clips.

    Most windows cut through an action, so one that is familiar will do.
    """
    if bout.label in model.resting_classes:
        return True
    half, index = min(usual_window(model).amount, bout.end - bout.start) / 2, model.classes.index(bout.label)
    middles = np.linspace(bout.start, bout.end, _LOOKS + 2)[1:-1]
    nearest_first, still = sorted(middles, key=lambda at: abs(at - middles.mean())), 0
    for look in (own_part(video.segment(at - half, at + half), places, mover) for at in nearest_first):
        if 2 * (still := still + look.still) > _LOOKS or model.head.assess(look)[1][index]:
            return True
    return False
