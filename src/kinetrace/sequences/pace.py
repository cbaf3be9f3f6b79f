"""How much moves in each cell, how fast, how abruptly, and how high in the picture.

A trajectory's descriptors blur three cells into one. Its steps do not, so these give a timeline its sharp edges.
"""

import numpy as np

from kinetrace.features.records import points_of, steps_of
from kinetrace.features.selection import Selection

_LEVELS = 6
PACES = 4 * _LEVELS
"""How many values `paces` gives for a span."""

_MOST_A_STEP = 20  # trajectories that are looked at

# The logarithms at which the levels lie: of a number of trajectories, and of pixels a step.
_AMOUNTS = np.linspace(0, 7.5, _LEVELS)
_SPEEDS = np.log(np.geomspace(0.2, 10, _LEVELS))
_HEIGHTS = np.linspace(0, 1, _LEVELS)  # shares of the frame


def moving(video: Selection, spans: np.ndarray) -> np.ndarray:
    """How many trajectories move at a time in each span."""
    tracks = video.recording.tracks
    assert tracks
    first, stop = (max(int(time), tracks.first_active) for time in (spans.min(), spans.max() + 1))
    so_far = np.r_[0, tracks.activity[first - tracks.first_active : stop - tracks.first_active].cumsum()]
    within = np.diff(np.interp(spans - first, np.arange(len(so_far)), so_far))[:, 0]
    return within / np.diff(spans)[:, 0].clip(min=1)


def paces(video: Selection, spans: np.ndarray) -> np.ndarray:
    """For each of some spans that adjoin, soft histograms of the amount of motion, its speed, change and height."""
    length, edges = video.recording.tracker.length, np.r_[spans[:, 0], spans[-1, 1]]
    records = _some_records(video.between(edges[0] - length / 2, edges[-1] + length / 2))
    steps = steps_of(records, video.recording.tracker)
    times = records["middle"][:, None] + np.arange(length) - (length - 1) / 2
    amounts = np.log1p(moving(video, spans))
    histograms = [_soft_counts(np.arange(len(spans)), amounts, _AMOUNTS, len(spans))]
    cells = edges.searchsorted(times, "right")
    for values, at, levels in (
        (_log_sizes(steps), cells, _SPEEDS),
        (_log_sizes(np.diff(steps, axis=1)), cells[:, 1:], _SPEEDS),
        (points_of(records)[:, 1:, 1], cells, _HEIGHTS),
    ):
        counts = _soft_counts(at.ravel(), values.ravel(), levels, len(edges) + 1)
        histograms.append(np.sqrt(counts[1:-1] / (counts[1:-1].sum(axis=1, keepdims=True) + length)))
    return np.hstack(histograms)


def _log_sizes(vectors: np.ndarray) -> np.ndarray:
    return np.log(np.sqrt(vectors[..., 0] ** 2 + vectors[..., 1] ** 2) + 1e-3)


def _some_records(stretch: Selection) -> np.ndarray:
    """Evenly spaced ones among those of each step, so that the choice does not depend on the stretch."""
    tracks = stretch.recording.tracks
    assert tracks
    first, stop = tracks.times.searchsorted(stretch.span)
    before = tracks.before[first : stop + 1] - tracks.before[first]
    places = before[:-1, None] + np.diff(before)[:, None] * np.arange(_MOST_A_STEP) // _MOST_A_STEP
    return stretch.picked(np.unique(places))


def _soft_counts(cells: np.ndarray, values: np.ndarray, levels: np.ndarray, count: int) -> np.ndarray:
    """A histogram for each of so many cells. Each value is shared between the two evenly spaced levels around it."""
    places = ((values - levels[0]) / (levels[1] - levels[0])).clip(0, _LEVELS - 1)
    lower = places.astype(np.int64).clip(max=_LEVELS - 2)
    bins, upper_shares = cells * _LEVELS + lower, places - lower
    counts = np.bincount(bins, 1 - upper_shares, count * _LEVELS) + np.bincount(bins + 1, upper_shares, count * _LEVELS)
    return counts.reshape(count, _LEVELS)
