"""Cells: the short stretches into which a video is cut for a timeline, and a vector for each."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import chain

import numpy as np

from kinetrace.codebooks.blocks import row_blocks
from kinetrace.codebooks.sketching import Sketch
from kinetrace.execution.runtime import Runtime
from kinetrace.execution.spreading import for_each_clip
from kinetrace.features.selection import Selection
from kinetrace.sequences.pace import paces

Embedder = Callable[[Selection, np.ndarray], Iterable[np.ndarray]]
"""From a video and spans in steps to a vector of length 1, or of zeros, for each span."""

SKETCH = 8192
"""A cell's vector has so many values for what moves and how, and then a few for its `paces`."""

_PICTURE_WEIGHT = 100  # in trajectories
_BATCH = 256


def lay_cells(video: Selection) -> list[np.ndarray]:
    """For each stretch between the video's gaps, the start and stop of its cells, in steps."""
    clock, length = video.summary.clock, video.recording.tracker.cell_steps
    assert clock
    return [cells_between(start, stop, length) for start, stop in clock.steps_at(clock.recorded)]


def cells_between(start: float, stop: float, length: int, *, after: float = -np.inf) -> np.ndarray:
    """The first and the last are longer, since no trajectory has its middle near an end. `after` is one's stop.

    Examples
    --------
    >>> cells_between(0, 33, 5).tolist()
    [[0.0, 10.0], [10.0, 15.0], [15.0, 20.0], [20.0, 33.0]]
    """
    first = max(start, after)
    inner = np.arange(max(start + 2 * length, first + length), stop - 2 * length + 0.01, length)
    edges = np.r_[first, inner, stop]
    return np.c_[edges[:-1], edges[1:]]


def cell_vectors(
    embed: Embedder, wanted: Iterable[tuple[Selection, np.ndarray]], runtime: Runtime
) -> Iterator[np.ndarray]:
    """A vector for each of some videos' spans. Adding up neighbours' vectors describes them together."""
    batches = ((video, batch) for video, spans in wanted for batch in row_blocks(spans, _BATCH))
    return chain.from_iterable(for_each_clip(partial(describe_cells, embed), batches, runtime))


def describe_cells(embed: Embedder, batch: tuple[Selection, np.ndarray]) -> np.ndarray:
    """A cell weighs as the root of its trajectories' number, so a lull says little and a bustle drowns nothing."""
    video, spans = batch
    assert video.recording.tracks
    counts = video.recording.tracks.found_in(spans)[:, None] + (_PICTURE_WEIGHT if video.recording.views else 0)
    sketches = np.array([_sketch(len(vector)).of(vector) for vector in embed(video, spans)])
    return np.hstack([sketches * np.sqrt(counts), paces(video, spans)], dtype=np.float32)


@cache
def _sketch(length: int) -> Sketch:
    return Sketch.drawn(length, SKETCH, np.random.RandomState(0))
