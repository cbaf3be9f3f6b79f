"""Timelines drawn on their video: a box that follows each mover, under the labels that it has."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
from matplotlib.colors import to_hex

from kinetrace.errors import KinetraceError
from kinetrace.execution.runtime import PathLike
from kinetrace.execution.threads import single_threaded_libraries
from kinetrace.report.figures import band, class_colours, pixels_of, shown
from kinetrace.report.overlay import canvas_reader, check_drawing, write_drawing
from kinetrace.sequences.movers import RECENT_CELLS
from kinetrace.timelines.results import Timeline
from kinetrace.timelines.scores import Interval, Scores
from kinetrace.video.framing import VideoSettings
from kinetrace.video.writing import Timed

VIDEO_SUFFIXES = (".mp4", ".gif")

_TAG_HEIGHTS = (10, 22)
_WIDEST_TAG = 600
_REGION_COLOUR = (0.85, 0.85, 0.85)


def draw_timeline(timelines: Timeline | Sequence[Timeline], path: PathLike) -> None:
    """Write a video with its labels and boxes drawn on it, and no sound.

    Parameters
    ----------
    timelines
        That of one video, or those of its regions.
    path
        An ``.mp4``, or for two minutes at most a ``.gif``.

    Raises
    ------
    KinetraceError
        If the file cannot be written, or exists and is not an earlier drawing.

    Examples
    --------
    >>> kinetrace.draw_timeline(kinetrace.timeline("model.safetensors", "long.mp4"), "labelled.mp4")
    """
    timelines = [timelines] if isinstance(timelines, Timeline) else list(timelines)
    if len(videos := {each.path for each in timelines}) != 1:
        raise KinetraceError(f"a drawing is of one video, and these timelines are of {len(videos)}")
    check_drawing(path := Path(path), timelines[0].path, VIDEO_SUFFIXES)
    with single_threaded_libraries():
        write_drawing(path, _frames(timelines, path))


def _frames(timelines: Sequence[Timeline], path: Path) -> Timed:
    first, tag = timelines[0], cache(_tag)
    reader, colours = canvas_reader(first.path, VideoSettings(), None, path), class_colours(list(first.totals))
    to_canvas = partial(_on_canvas, zoom=reader.framing.zoom)
    showing = [_bouts_at(each.intervals, first.frame_times) for each in timelines]
    for shot, seconds, *bouts in zip(reader.shots(), first.frame_times.tolist(), *showing, strict=False):
        canvas = shot.rgb.copy()
        for found, own in zip(timelines, bouts, strict=True):
            x, y, width, height = found.area or reader.framing.area
            area = to_canvas(np.array([x, y, x + width, y + height]))
            size = int(np.clip((area[3] - area[1]) / 7, *_TAG_HEIGHTS))
            view = canvas[area[1] : area[3], area[0] : area[2]]  # so nothing is drawn in a neighbour
            if found.area:
                _frame(canvas, area, _REGION_COLOUR, 1)
                _paste(view, tag(found.region, _REGION_COLOUR, size), 0, len(view))
            for n, bout in enumerate(own):
                assert found.by_mover
                corners, colour = to_canvas(_corners(found.by_mover, bout, seconds)), colours[bout.label]
                _frame(canvas, corners, colour, 2)
                top = max(corners[1] - area[1] - size, 0) + size * sum(each.mover == bout.mover for each in own[:n])
                _paste(view, tag(bout.label, colour, size), corners[0] - area[0], top)
        yield seconds, canvas


def _bouts_at(bouts: Sequence[Interval], times: np.ndarray) -> Iterator[list[Interval]]:
    waiting, showing = list(reversed(bouts)), list[Interval]()
    for seconds in times:
        while waiting and waiting[-1].start <= seconds:
            showing.append(waiting.pop())
        yield (showing := [bout for bout in showing if bout.end > seconds]).copy()


def _corners(scores: Scores, bout: Interval, seconds: float) -> np.ndarray:
    """Between those of the mover's cells, so that a box glides. A cell's box is of the motion that leads up to it."""
    first, stop = scores.movers.searchsorted([bout.mover, bout.mover + 1])
    at = min(bisect_left(scores.cells[:, 1], seconds, first, stop), stop - 1)
    near = scores[at : min(at + RECENT_CELLS, stop)]
    seconds += RECENT_CELLS // 2 * np.diff(near.cells).min()
    corners = np.array([np.interp(seconds, near.cells.mean(axis=1), side) for side in near.corners.T])
    x, y, width, height = bout.box or scores.area
    return np.array([x, y, x + width, y + height]) if np.isnan(corners).any() else corners


def _on_canvas(corners: np.ndarray, zoom: np.ndarray) -> list[int]:
    return (corners / np.tile(zoom, 2)).round().astype(int).tolist()


def _frame(canvas: np.ndarray, corners: Sequence[int], colour: Sequence[float], thickness: int) -> None:
    left, top, right, bottom = corners
    cv2.rectangle(canvas, (left, top), (right - 1, bottom - 1), [255 * each for each in colour[:3]], thickness)


def _paste(canvas: np.ndarray, tag: np.ndarray, x: int, y: int) -> None:
    """As near there as it fits."""
    tag = tag[: len(canvas), : canvas.shape[1]]
    top, left = np.clip([y, x], 0, np.subtract(canvas.shape[:2], tag.shape[:2]))
    canvas[top : top + len(tag), left : left + tag.shape[1]] = tag


def _tag(name: str, colour: tuple[float, ...], height: int) -> np.ndarray:
    is_light = np.dot(colour[:3], [0.299, 0.587, 0.114]) > 0.55
    with band(_WIDEST_TAG, height, [name]) as drawing:
        drawing.set_facecolor(to_hex(colour[:3]))  # type: ignore[arg-type]
        ink = "black" if is_light else "white"
        text = drawing.text(5 / _WIDEST_TAG, 0.45, shown(name), color=ink, size=height / 2, weight="bold", va="center")
        return pixels_of(drawing)[:, : round(text.get_window_extent().x1) + 5]
