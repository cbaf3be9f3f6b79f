"""The smallest analysis size that keeps a subject's motion, from a few stretches of each class.

Where motion is large, the number of trajectories goes with the picture's area. What falls short of that was lost.
"""

import hashlib
import statistics
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kinetrace.data.clips import Dataset, is_background
from kinetrace.features.analysis import Analysis
from kinetrace.features.footage import TEST_MARGIN_SECONDS
from kinetrace.features.store import FeatureStore
from kinetrace.features.yields import Stretch
from kinetrace.video.probing import VideoInfo

_SMALLER = (200, 160)  # 120 would save another fifth of the time, and cost a few points even where all motion is kept
_STRETCHES = 24
_STEPS = (25, 50)  # the least and the most of a stretch
_KEPT, _KEPT_BY_CLASS = 0.95, 0.7
_AMPLE = 12  # trajectories a step. A class that has far fewer is at rest, and has little to lose
_AMPLE_CLIP = 2000  # a clip with fewer trajectories needs them all


def with_smallest_size(analysis: Analysis, data: Dataset, videos: Sequence[VideoInfo], store: FeatureStore) -> Analysis:
    """The analysis must be settled, at the size that suits the videos."""
    size, fps = analysis.video.size, analysis.video.fps
    if not (size and fps and (smaller := [each for each in _SMALLER if each < size])):
        return analysis
    by_class = _stretches(data, videos, fps)
    found = store.yields([each for own in by_class for each in own], analysis, [size, *smaller])
    rates = [np.array(own) for stretches in by_class if (own := [found[each] for each in stretches if each in found])]
    least = _AMPLE_CLIP / max(statistics.median(map(analysis.steps_in, videos)) - analysis.tracker.length, 1)
    kept = [
        small
        for column, small in enumerate(smaller, 1)
        if keeps_motion([own[:, [0, column]] for own in rates], (small / size) ** 2, least)
    ]
    return replace(analysis, video=replace(analysis.video, size=min(kept, default=size)))


def keeps_motion(rates: Sequence[np.ndarray], area: float, least: float = 0) -> bool:
    """Each class has an array (stretches, 2) of trajectories a step: at full size, and at a share of its `area`.

    Where anything moves, at `least` so many must be left.

    Examples
    --------
    >>> keeps_motion([np.array([[100, 50]])], 0.5), keeps_motion([np.array([[100, 40]])], 0.5)
    (True, False)
    """
    full, small = np.vstack([np.empty((0, 2)), *rates]).T
    moving = full >= _AMPLE
    if not moving.any() or np.median(small[moving]) < max(_AMPLE, least) or small.sum() / area < _KEPT * full.sum():
        return False
    return all(own[:, 1].mean() / area + _AMPLE >= _KEPT_BY_CLASS * (own[:, 0].mean() + _AMPLE) for own in rates)


def _stretches(data: Dataset, videos: Sequence[VideoInfo], fps: float) -> list[list[Stretch]]:
    """Each class's earliest, so that little is decoded. Their order hardly depends on what else the data holds."""
    rates, firsts = {video.path: video.fps or fps for video in videos}, dict[str, dict[object, Stretch]]()
    least, most = np.array(_STEPS) / fps
    for clip in data.clips:
        if clip.path in rates:
            start, end = np.array(clip.span) / (rates[clip.path] if clip.segment and clip.segment.in_frames else 1)
            end = min(max(end, start + least), start + most, end + TEST_MARGIN_SECONDS)  # a test clip may lie beyond
            stretch = Stretch(clip.viewport, round(float(start), 2), round(float(end), 2))
            for name in (name for name in clip.labels if not is_background(name)):
                own = firsts.setdefault(name, {})
                own[clip.viewport] = min(own.get(clip.viewport, stretch), stretch)

    def order(stretch: Stretch) -> tuple[float, bytes]:
        return stretch.start, hashlib.sha256(ascii(stretch.viewport.path.name).encode()).digest()

    return [sorted(firsts[name].values(), key=order)[: -(-_STRETCHES // len(firsts))] for name in sorted(firsts)]
