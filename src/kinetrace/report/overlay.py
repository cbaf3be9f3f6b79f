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
from kinetrace.files import replacing
from kinetrace.video.decoding import probe
from kinetrace.video.drawings import DRAWING_SUFFIXES, is_drawing
from kinetrace.video.framing import VideoSettings
from kinetrace.video.reading import Reader
from kinetrace.video.windows import Shot
from kinetrace.video.writing import Timed, encode_mp4, write_gif, write_png

MAX_GIF_SECONDS = 120

Colour = tuple[int, int, int]

_SUBPIXELS = 4  # bits
_GIF_FPS = 12
_MUTING = 0.2 * np.eye(3) + 0.45 * np.array([0.299, 0.587, 0.114])  # dark, and nearly grey


class Cohort(NamedTuple):
    """Trajectories that begin at one step: their points as shares of the frame, and the index of each one's colour."""

    start: float
    points: np.ndarray
    colours: np.ndarray


def check_drawing(path: Path, video: Path) -> None:
    check_suffix(path, DRAWING_SUFFIXES)
    if video.resolve() in (path.resolve(), path.resolve().parent):
        raise InputError(path, "is the video itself, or lies among its frames")
    if path.is_file() and path.stat().st_size and not is_drawing(path):
        raise InputError(path, "was not drawn by kinetrace, and will not be overwritten")


def canvas_reader(video: Path, settings: VideoSettings, output: Path) -> Reader:
    """Reads the analysed region, on the analysis clock, at a size that is good to look at."""
    info = probe(video)
    size = 300 if output.suffix.lower() == ".gif" else int(np.clip(min(info.width, info.height), 480, 720))
    return Reader(video, replace(settings, size=size))


def overlaid(
    shots: Iterable[Shot], cohorts: Iterable[Cohort], palette: Sequence[Colour], *, whole: bool = False
) -> Iterator[tuple[Shot, np.ndarray]]:
    """Each frame, muted, with the trajectories that are alive in it: as far as they have come, or `whole`.

    Cohorts come in order of their starts. Later colours of the palette are drawn on top.
    """
    cohorts, alive = iter(cohorts), deque[tuple[float, list[np.ndarray]]]()
    for shot in shots:
        while (not alive or alive[-1][0] < shot.at) and (cohort := next(cohorts, None)):
            pixels = ((cohort.points * shot.rgb.shape[1::-1] - 0.5) * 2**_SUBPIXELS).astype(np.int32)
            alive.append((cohort.start, [pixels[cohort.colours == index] for index in range(len(palette))]))
            while alive and alive[0][0] + pixels.shape[1] - 1 < shot.at:
                alive.popleft()
        canvas = cv2.transform(shot.rgb, _MUTING)
        shown = [
            (by_colour, _every_other(by_colour[0].shape[1] - 1 if whole else round(shot.at - start)))
            for start, by_colour in alive
            if 0 < round(shot.at - start) < by_colour[0].shape[1]
        ]
        for index, colour in enumerate(palette):
            for by_colour, steps in shown:
                cv2.polylines(
                    canvas, list(by_colour[index].take(steps, axis=1)), False, colour, 1, cv2.LINE_AA, _SUBPIXELS
                )
        yield shot, canvas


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
            raise KinetraceError(f"{path}: a GIF may last {MAX_GIF_SECONDS} s at most; write an .mp4, or give an end")
        if seconds >= due:
            due = seconds + 0.9 / _GIF_FPS
            yield seconds, pixels
