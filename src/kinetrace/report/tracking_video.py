"""What the tracker finds, drawn on a video."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from kinetrace.checks import checked_source_fps
from kinetrace.execution.runtime import PathLike
from kinetrace.execution.threads import job_count, single_threaded_libraries
from kinetrace.features.analysis import Analysis
from kinetrace.model.model import Model, as_model
from kinetrace.model.options import Config, Options, refuse_settings, split_options
from kinetrace.report.figures import band, pixels_of
from kinetrace.report.overlay import Cohort, canvas_reader, check_drawing, overlaid, write_drawing
from kinetrace.trajectories.tracker import judged_paths
from kinetrace.video.reading import Reader

_REMOVED, _KEPT = (225, 80, 200), (90, 255, 110)


def draw_trajectories(
    video: PathLike,
    path: PathLike,
    *,
    config: Config | None = None,
    model: Model | PathLike | None = None,
    **options: Unpack[Options],
) -> None:
    """Write an ``.mp4`` or ``.gif`` with the trajectories in green, and in violet those that were the camera's.

    Parameters
    ----------
    video
        A file, or a folder of frames.
    path
        The file to write.
    config, model, **options
        As in `extract`.

    Raises
    ------
    KinetraceError
        If the video cannot be read, or the file exists and is not an earlier drawing.

    Examples
    --------
    >>> kinetrace.draw_trajectories("new.mp4", "tracks.gif")
    """
    check_drawing(path := Path(path), Path(video))
    if model is not None:
        refuse_settings(config=config, **options)
    analysis = (as_model(model).recipe if model else split_options("fisher", config, options)[0]).analysis
    analysis = replace(analysis, source_fps=checked_source_fps(options.get("source_fps")))
    reader = canvas_reader(Path(video), analysis.video, analysis.source_fps, path)
    with band(reader.framing.size[0], 28) as drawing:
        for x, words, colour in ((10, "kept", _KEPT), (60, "removed as camera motion", _REMOVED)):
            drawing.text(
                x / reader.framing.size[0], 0.5, words, color=tuple(np.divide(colour, 255)), size=10, va="center"
            )
        legend = pixels_of(drawing)
    with single_threaded_libraries():
        drawn = overlaid(
            reader.shots(), _cohorts(Path(video), analysis), [_REMOVED, _KEPT], jobs=job_count(options.get("jobs"))
        )
        rate = analysis.video.fps or 25  # only the speed at which frames without a rate are played
        write_drawing(path, ((np.nan_to_num(s.seconds, nan=s.at / rate), np.vstack([legend, c])) for s, c in drawn))


def _cohorts(video: Path, analysis: Analysis) -> Iterator[Cohort]:
    reader = Reader(video, analysis.video, analysis.source_fps)
    for paths, kept in judged_paths(reader.frames(), analysis.tracker):
        yield Cohort(paths.start, (paths.points + 0.5) / reader.framing.size, kept.astype(int))
