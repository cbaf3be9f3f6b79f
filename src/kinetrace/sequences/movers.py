"""Movers: the groups of motion, followed from cell to cell, and the trajectories that are each one's own."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinetrace.codebooks.blocks import row_blocks
from kinetrace.features.records import middle_points_of
from kinetrace.features.selection import Selection
from kinetrace.sequences.grouping import bins_of, groups_of

PLACE = np.dtype([("span", "f8", 2), ("mover", "i8"), ("moves", "?"), ("box", "f4", 4)])
"""Where a mover is in a cell, or where it last moved: as `groups_of` gives it, and NaN before any motion."""

USUAL_BREADTH = 1.0
"""For a model that has not measured its own."""

RECENT_CELLS = 5
"""The motion of so many is grouped together."""

_PATIENCE_CELLS = 15
_COHESION = 1.2  # times the breadth, for one mover to become two. A pair spreads at the end of an action
_LEAST_BREADTH = 0.2  # about a patch: the descriptors of what is nearer overlap
_COVERED_PERCENT = 95
_CELLS_AT_ONCE = 256


@dataclass
class _Mover:
    box: np.ndarray
    resting_cells: int


class Movers:
    """There is always one, who has the scene's stillness. So a single subject is judged as the whole picture is.

    Any other ends once it has rested for a while, or has joined another. Its absence must not be taken for sleep.
    """

    def __init__(self, breadth: float) -> None:
        self._breadth, self._count = breadth, 1
        self._alive = {0: _Mover(np.full(4, np.nan), _PATIENCE_CELLS)}

    def places(self, video: Selection, cells: np.ndarray) -> np.ndarray:
        """A `PLACE` for each mover in each of the next cells."""
        assert video.recording.tracks
        found = [np.empty(0, PLACE)]
        for block in row_blocks(cells, _CELLS_AT_ONCE):
            spans, rows = _recent(video, block), []
            records = video.between(spans[0, 0], spans[-1, 1]).all_records()
            bins, weights = bins_of(records, video.recording.tracks.extent), records["weight"].astype(float)
            for cell, (first, stop) in zip(block, records["middle"].searchsorted(spans).tolist(), strict=True):
                is_one = sum(not mover.resting_cells for mover in self._alive.values()) == 1
                breadth = self._breadth * (_COHESION if is_one else 1)
                self._follow(groups_of(bins[first:stop], weights[first:stop], breadth))
                rows += [(cell, name, not mover.resting_cells, mover.box) for name, mover in self._alive.items()]
            found.append(np.array(rows, PLACE))
        return np.concatenate(found)

    def _follow(self, boxes: Sequence[np.ndarray]) -> None:
        """Pair groups with movers, the nearest first. One that has rested long may turn up anywhere."""
        free, left = dict(self._alive), dict(enumerate(boxes))
        for mover in free.values():
            mover.resting_cells += 1
        pairs = [(abs(box - m.box).sum() / 2, n, name) for n, box in left.items() for name, m in free.items()]
        for distance, n, name in sorted(pairs):
            if n in left and name in free and (distance <= self._breadth or free[name].resting_cells > _PATIENCE_CELLS):
                self._alive[name] = _Mover(left.pop(n), 0)
                del free[name]
        for box in left.values():
            self._alive[self._count] = _Mover(box, 0)
            self._count += 1
        for name, mover in reversed(free.items()):
            centre = (mover.box[:2] + mover.box[2:]) / 2
            has_joined = any((box[:2] <= centre).all() and (centre <= box[2:]).all() for box in boxes)
            if (has_joined or mover.resting_cells >= _PATIENCE_CELLS) and len(self._alive) > 1:
                del self._alive[name]


def _recent(video: Selection, cells: np.ndarray) -> np.ndarray:
    return cells - [(RECENT_CELLS - 1) * video.recording.tracker.cell_steps, 0]


def places_in(places: np.ndarray, start: float, stop: float) -> np.ndarray:
    """Those of the cells that overlap a stretch of steps."""
    starts = places["span"][:, 0]
    first, last = bisect_right(starts, start) - 1, bisect_left(starts, stop)
    return places[bisect_left(starts, starts[max(first, 0)]) : max(last, 1)]


def own_part(stretch: Selection, places: np.ndarray, mover: int) -> Selection:
    """A stretch with only the trajectories that lie nearer to one mover than to any other."""
    places, recording = places_in(places, *stretch.span), stretch.recording
    if (places["mover"] == mover).all():
        return stretch
    assert recording.tracks
    records, (starts, cell_of) = stretch.all_records(), np.unique(places["span"][:, 0], return_inverse=True)
    points = middle_points_of(records) * recording.tracks.extent
    cells, movers = (starts.searchsorted(records["middle"], "right") - 1).clip(min=0), np.unique(places["mover"])
    distances = np.full((len(movers), len(records)), np.inf)
    for name, own in zip(movers, distances, strict=True):
        rows = np.full(len(starts), -1)
        rows[cell_of[places["mover"] == name]] = np.flatnonzero(places["mover"] == name)
        there = rows[cells] >= 0
        boxes, moves = np.nan_to_num(places["box"][rows[cells[there]]]), places["moves"][rows[cells[there]]]
        outside = np.maximum(boxes[:, :2] - points[there], points[there] - boxes[:, 2:]).clip(min=0)
        own[there] = np.hypot(*outside.T) - 1e-6 * moves
    return replace(stretch, recording=recording.with_records(records[movers[distances.argmin(axis=0)] == mover]))


def breadth_in(video: Selection, cell: np.ndarray) -> float:
    """The longer side of the box around all of a cell's motion."""
    assert video.recording.tracks
    records = video.between(*_recent(video, cell)).all_records()
    boxes = groups_of(bins_of(records, video.recording.tracks.extent), records["weight"].astype(float), np.inf)
    return float(max(((box[2:] - box[:2]).max() for box in boxes), default=0))


def breadth_of(by_class: Sequence[Sequence[float]]) -> float:
    """What holds nearly all cells of the widest action, from each one's `breadth_in` some cells."""
    widths = [np.percentile(own, _COVERED_PERCENT) for own in by_class if len(own)]
    return float(max(*widths, _LEAST_BREADTH)) if widths else USUAL_BREADTH
