"""Trajectories drawn on a video."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from kinetrace.checks import check_suffix
from kinetrace.errors import InputError, KinetraceError
from kinetrace.execution.files import replacing
from kinetrace.execution.threads import Threads
from kinetrace.video.drawings import DRAWING_SUFFIXES, is_drawing
from kinetrace.video.framing import VideoSettings
from kinetrace.video.probing import probe
from kinetrace.video.reading import Reader
from kinetrace.video.windows import ColourFrame
from kinetrace.video.writing import Timed, encode_mp4, write_gif, write_png

MAX_GIF_SECONDS = 120

Colour = tuple[int, int, int]
_Lines = tuple[float, list[np.ndarray]]  # a start, and for each colour the points in parts of a pixel

_SUBPIXELS = 4  # bits
_GIF_FPS = 12
_MUTING = 0.2 * np.eye(3) + 0.45 * np.array([0.299, 0.587, 0.114])  # dark, and nearly grey


class Cohort(NamedTuple):
    """Trajectories that begin at one step: their points as shares of the frame, and the index of each one's colour."""

    start: float
    points: np.ndarray
    colours: np.ndarray


def check_drawing(path: Path, video: Path, suffixes: Sequence[str] = DRAWING_SUFFIXES) -> None:
    check_suffix(path, suffixes)
    if video.resolve() in (path.resolve(), path.resolve().parent):
        raise InputError(path, "is the video itself, or lies among its frames")
    if path.is_file() and path.stat().st_size and not is_drawing(path):
        raise InputError(path, "was not drawn by kinetrace, and will not be overwritten")


def canvas_reader(video: Path, settings: VideoSettings, source_fps: float | None, output: Path) -> Reader:
    """Reads the analysed region, on the analysis clock, at a size that is good to look at."""
    info = probe(video)
    size = 300 if output.suffix.lower() == ".gif" else int(np.clip(min(info.width, info.height), 400, 720))
    return Reader(video, replace(settings, size=size), source_fps)


def overlaid(
    shots: Iterable[ColourFrame],
    cohorts: Iterable[Cohort],
    palette: Sequence[Colour],
    *,
    whole: bool = False,
    thickness: int = 1,
    jobs: int,
) -> Iterator[tuple[ColourFrame, np.ndarray]]:
    """Each frame, muted, with the trajectories that are alive in it: as far as they have come, or `whole`.

    Cohorts come in order of their starts. Later colours of the palette are drawn on top.
    """

    def draw(scene: tuple[ColourFrame, list[_Lines]]) -> tuple[ColourFrame, np.ndarray]:
        shot, alive = scene
        canvas, lines = cv2.transform(shot.rgb, _MUTING), [list[np.ndarray]() for _ in palette]
        for start, by_colour in alive:
            if 0 < (reached := round(shot.at - start)) < (count := by_colour[0].shape[1]):
                steps = _every_other(count - 1 if whole else reached)
                for own, points in zip(lines, by_colour, strict=True):
                    own.extend(points.take(steps, axis=1))
        for colour, own in zip(palette, lines, strict=True):
            cv2.polylines(canvas, own, False, colour, thickness, cv2.LINE_AA, _SUBPIXELS)
        return shot, canvas

    with Threads(jobs) as pool:
        yield from pool.map(draw, _alive(shots, iter(cohorts), len(palette)))


def _alive(
    shots: Iterable[ColourFrame], cohorts: Iterator[Cohort], colours: int
) -> Iterator[tuple[ColourFrame, list[_Lines]]]:
    alive = deque[_Lines]()
    for shot in shots:
        while (not alive or alive[-1][0] < shot.at) and (cohort := next(cohorts, None)):
            pixels = ((cohort.points * shot.rgb.shape[1::-1] - 0.5) * 2**_SUBPIXELS).astype(np.int32)
            alive.append((cohort.start, [pixels[cohort.colours == index] for index in range(colours)]))
            while alive and alive[0][0] + pixels.shape[1] - 1 < shot.at:
                alive.popleft()
        yield shot, list(alive)


def _every_other(last: int) -> list[int]:
    """Half of the points look the same as all, and drawing lines is most of the work."""
    return [*range(0, last, 2), last]


def write_drawing(path: Path, frames: Timed) -> None:
    """As a video, a GIF, or a picture of the first frame, by the name's ending."""
    if (suffix := path.suffix.lower()) == ".png":
        write_png(path, next(iter(frames))[1])
    elif suffix == ".gif":
        write_gif(path, _for_gif(frames, path))
    else:
        with replacing(path) as file:
            encode_mp4(file, frames)


def _for_gif(frames: Timed, path: Path) -> Timed:
    due = 0.0
    for seconds, pixels in frames:
        if seconds > MAX_GIF_SECONDS:
            raise KinetraceError(f"{path}: a GIF may last {MAX_GIF_SECONDS} s at most; write an .mp4")
        if seconds >= due:
            due = seconds + 0.9 / _GIF_FPS
            yield seconds, pixels
