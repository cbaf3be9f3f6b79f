"""What an annotation's times may need of its video. Each gives None for a video that is missing or cannot be read."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from kinetrace.errors import InputError
from kinetrace.execution.runtime import Runtime
from kinetrace.execution.spreading import for_each_video
from kinetrace.video.clock import Clock
from kinetrace.video.decoding import length_seconds
from kinetrace.video.framing import VideoSettings
from kinetrace.video.probing import VideoInfo, probe
from kinetrace.video.reading import Reader

_Fact = TypeVar("_Fact")


def info_of(video: Path, source_fps: float | None = None) -> VideoInfo | None:
    return _asked(partial(_info, source_fps=source_fps), video)


def seconds_of(video: Path, source_fps: float | None = None) -> float | None:
    """Its length, without decoding it."""
    return _asked(partial(_seconds, source_fps=source_fps), video)


def clock_of(video: Path, source_fps: float | None = None) -> Clock | None:
    return _asked(partial(_clock, source_fps=source_fps), video)


def _asked(job: Callable[[Path, int], _Fact], video: Path) -> _Fact | None:
    """In a worker, which shields this process from the decoder."""
    if not os.path.exists(video):  # noqa: PTH110
        return None
    (found,) = for_each_video(job, [video], Runtime.of(), "Reading")
    return None if isinstance(found, InputError) else found


def _info(video: Path, threads: int, *, source_fps: float | None) -> VideoInfo:
    return probe(video, source_fps)


def _seconds(video: Path, threads: int, *, source_fps: float | None) -> float | None:
    return length_seconds(probe(video, source_fps))


def _clock(video: Path, threads: int, *, source_fps: float | None) -> Clock | None:
    return Reader(video, VideoSettings(), source_fps).clock()
