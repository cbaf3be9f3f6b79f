"""What is seen from one cell: windows of several lengths around it, before it and after it."""

from collections.abc import Iterator

import numpy as np

from kinetrace.channels.vectors import Vectors
from kinetrace.features.selection import FEW_TRAJECTORIES
from kinetrace.sequences.pace import PACES
from kinetrace.simd import LANES, inline, kernel, load, splat, store, total

WINDOWS = np.array([(0, 0), (-2, 2), (-5, 5), (-5, -1), (1, 5), (-12, -4), (4, 12), (-30, -10)])
"""The first and the last cell of each, counted from the one that is judged."""

_BATCH = 128


def window_rows(cells: Vectors, order: np.ndarray, centres: np.ndarray, windows: np.ndarray) -> Iterator[np.ndarray]:
    """Batches with a row for each of the sorted `centres`: all its windows, side by side.

    `order` lists the cells that follow each other, and the centres are places in it. Beyond its ends, its first
    and last cell go on. A cell is a sketch, of a multiple of eight values, and then its paces.
    """
    for batch in np.split(centres, np.flatnonzero(np.diff(centres // _BATCH)) + 1) if len(centres) else ():
        places = np.unique(batch[:, None] + np.arange(windows.min(), windows.max() + 1))
        near = _taken(cells, order[places.clip(0, len(order) - 1)])
        rows = np.empty((len(batch), len(windows), near.shape[1]), np.float32)
        _sum_windows(near, places.searchsorted(batch), windows, rows)
        yield rows.reshape(len(batch), -1)


@kernel
def _sum_windows(cells: np.ndarray, centres: np.ndarray, windows: np.ndarray, out: np.ndarray) -> None:
    """The sum of the cells' sketches at about length 1, and the mean of their paces."""
    for n in range(len(centres)):
        for index in range(len(windows)):
            first, stop = centres[n] + windows[index, 0], centres[n] + windows[index, 1] + 1
            _sum_window(cells[first:stop], out[n, index])


@inline
def _sum_window(cells: np.ndarray, out: np.ndarray) -> None:
    squares, sketch = splat(0), len(out) - PACES
    for x in range(0, len(out), LANES):
        sums = splat(0)
        for cell in range(len(cells)):
            sums += load(cells, (cell, x))
        store(out, x, sums)
        if x < sketch:
            squares += sums * sums
    scale = splat(1 / np.sqrt(total(squares) + FEW_TRAJECTORIES))  # few fade to nothing
    for x in range(0, len(out), LANES):
        store(out, x, load(out, x) * (scale if x < sketch else splat(1 / len(cells))))


def _taken(cells: Vectors, rows: np.ndarray) -> np.ndarray:
    """``cells[rows]``, by slices."""
    runs = np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1)
    return np.vstack([cells[run[0] : run[-1] + 1] for run in runs])
