"""How many trajectories short stretches of a video yield at several sizes. None of them is described."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from kinetrace.execution.cache import Cache
from kinetrace.features.analysis import Analysis
from kinetrace.features.keys import ContentKey
from kinetrace.trajectories.settings import VERSION
from kinetrace.trajectories.tracker import judged_paths
from kinetrace.video.pacing import GreyFrame
from kinetrace.video.reading import Reader
from kinetrace.video.regions import Viewport


class Stretch(NamedTuple):
    """In seconds."""

    viewport: Viewport
    start: float
    end: float


def yields_of(
    stretches: Sequence[Stretch], threads: int, *, analysis: Analysis, sizes: Sequence[int], cache: Cache
) -> list[np.ndarray]:
    """For each stretch of one video, the trajectories a step at each size. The analysis' own is the largest."""
    path, analysis = stretches[0].viewport.path, analysis.within(stretches[0].viewport.box)
    settings = ["yields", VERSION, analysis.source_fps, asdict(analysis.video), asdict(analysis.tracker), sizes]
    keys = [ContentKey(path, [*settings, each.start, each.end], cache) for each in stretches]
    saved = [cache.load(key.hex) for key in keys]
    if all(saved):
        return [np.frombuffer(each) for each in saved if each]
    reader, excerpts = Reader(path, analysis.video, analysis.source_fps), [list[GreyFrame]() for _ in keys]
    last, found = max(each.end for each in stretches), dict[int, np.ndarray]()

    def finish(index: int) -> None:
        found[index], excerpts[index] = np.array([_rate(excerpts[index], size, analysis) for size in sizes]), []
        keys[index].check()
        cache.write(keys[index].hex, [found[index].tobytes()])

    for frame in reader.frames(threads=threads):
        if (seconds := reader.pace_seconds(frame.number)) >= last:
            break
        for index, (_, start, end) in enumerate(stretches):
            if start <= seconds < end:
                excerpts[index].append(frame)
            elif seconds >= end and index not in found:
                finish(index)
    for index in range(len(keys)):
        if index not in found:
            finish(index)
    return [found[index] for index in range(len(keys))]


def _rate(frames: Sequence[GreyFrame], size: int, analysis: Analysis) -> float:
    """A rest yields nothing at any size, and does not count."""
    assert analysis.video.size
    frames = [frame for frame, following in pairwise([*frames, *frames[-1:]]) if not (frame.still and following.still)]
    scale = size / analysis.video.size
    small = (
        replace(f, grey=cv2.resize(f.grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)) for f in frames
    )
    steps = sum(frame.steps for frame in frames[1:]) - analysis.tracker.length
    return sum(int(keep.sum()) for _, keep in judged_paths(small, analysis.tracker)) / max(steps + 1, 1)
