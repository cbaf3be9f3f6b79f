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
    cohorts, alive = iter(cohorts), deque[Cohort]()
    for shot in shots:
        while (not alive or alive[-1].start < shot.at) and (cohort := next(cohorts, None)):
            alive.append(cohort)
            while alive and alive[0].start + alive[0].points.shape[1] - 1 < shot.at:
                alive.popleft()
        grey = cv2.cvtColor(cv2.cvtColor(shot.rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        canvas, scale = cv2.addWeighted(shot.rgb, 0.2, grey, 0.45, 0), np.array(shot.rgb.shape[1::-1]) << _SUBPIXELS
        shown = [
            (c, None if whole else round(shot.at - c.start) + 1)
            for c in alive
            if 0 < shot.at - c.start < c.points.shape[1]
        ]
        for index, colour in enumerate(palette):
            for each, reached in shown:
                lines = (each.points[each.colours == index, :reached] * scale).astype(np.int32) - (1 << _SUBPIXELS - 1)
                cv2.polylines(canvas, list(lines), False, colour, 1, cv2.LINE_AA, _SUBPIXELS)
        yield shot, canvas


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
