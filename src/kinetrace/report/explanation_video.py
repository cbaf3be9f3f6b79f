"""An explanation, drawn on its video."""

from collections.abc import Iterator
from itertools import islice, takewhile
from pathlib import Path

import numpy as np
from matplotlib.patches import Rectangle

from kinetrace.execution.runtime import PathLike
from kinetrace.execution.threads import job_count, single_threaded_libraries
from kinetrace.explanation.explaining import Explanation
from kinetrace.report.figures import band, pixels_of, shown
from kinetrace.report.overlay import Cohort, canvas_reader, check_drawing, overlaid, write_drawing
from kinetrace.video.framing import Framing
from kinetrace.video.windows import ColourFrame
from kinetrace.video.writing import Timed

# In the order of drawing: about nothing, then against and for, each ever more strongly.
_PALETTE = [
    (125, 125, 125),
    (80, 125, 180),
    (190, 130, 70),
    (70, 160, 255),
    (255, 150, 30),
    (165, 225, 255),
    (255, 230, 110),
]
_STRENGTHS = (50, 75, 93)  # percentiles of the shares' sizes, at which the colour changes
_AGAINST, _FOR = np.divide(_PALETTE[3:5], 255)


def draw_explanation(explanation: Explanation, path: PathLike, *, jobs: int | None = None) -> None:
    """Write an ``.mp4``, a ``.gif``, or a ``.png`` of the moment with the most evidence.

    Trajectories are orange where they speak for the class and blue where against. Under the video runs
    the evidence over time.

    Parameters
    ----------
    explanation
        What `explain` gave.
    path
        The file, whose ending says the format.
    jobs
        Cores to use. By default, all.

    Raises
    ------
    KinetraceError
        If the file cannot be written, or exists and is not an earlier drawing.

    Examples
    --------
    >>> kinetrace.draw_explanation(kinetrace.explain("model.safetensors", "new.mp4"), "why.png")
    """
    check_drawing(path := Path(path), explanation.path)
    with single_threaded_libraries():
        write_drawing(path, _frames(explanation, path, job_count(jobs)))


def _frames(found: Explanation, path: Path, jobs: int) -> Timed:
    reader, seconds, still = (
        canvas_reader(found.path, found.video, found.source_fps, path),
        found.clock.seconds,
        path.suffix.lower() == ".png",
    )
    width = reader.framing.size[0]
    head, (foot, left, right) = _heading(found, width), _evidence(found, width)
    first = max(found.times[found.evidence.argmax()], found.start) if still and len(found.times) else found.start
    first = min(first, seconds[-3])
    shots: Iterator[ColourFrame] = (shot for shot in reader.shots() if seconds[shot.number + 1] > first)
    shots = islice(shots, 1) if still else takewhile(lambda shot: seconds[shot.number] < found.end, shots)
    for shot, canvas in overlaid(shots, _cohorts(found, reader.framing), _PALETTE, whole=still, jobs=jobs):
        now, marked = max(seconds[shot.number] - found.start, 0), foot.copy()
        at = round(left + (right - left) * now / (found.end - found.start))
        marked[: len(foot) * 3 // 4, at : at + 2] = 255
        yield now, np.vstack([head, canvas, marked])


def _cohorts(found: Explanation, framing: Framing) -> Iterator[Cohort]:
    if not len(found.shares):
        return
    sizes = np.abs(found.shares)
    strengths = np.percentile(sizes, _STRENGTHS).searchsorted(sizes)
    colours = np.where(strengths > 0, 2 * strengths - (found.shares < 0), 0)
    starts = found.clock.steps_at(found.middles) - (found.points.shape[1] - 1) / 2
    for rows in np.split(np.arange(len(starts)), np.flatnonzero(np.diff(starts)) + 1):
        yield Cohort(starts[rows[0]], (framing.from_source(found.points[rows]) + 0.5) / framing.size, colours[rows])


def _heading(found: Explanation, width: int) -> np.ndarray:
    scores, best = found.prediction.scores, found.prediction.label or ""
    title = f"{shown(found.label)}  {scores[found.label]:.0%}"
    title += f"  (the label is {shown(best)})" * (found.label not in found.prediction.labels and best != found.label)
    with band(width, 56, [title]) as drawing:
        drawing.text(10 / width, 0.72, title, color="white", size=12, weight="bold", va="center")
        if len(found.shares):
            for place, index in enumerate((5, 3, 1, 0, 2, 4, 6)):
                box = Rectangle(
                    ((68 + 16 * place) / width, 0.16), 16 / width, 0.16, color=tuple(np.divide(_PALETTE[index], 255))
                )
                drawing.add_artist(box)
            for x, word in ((10, "against"), (188, "for")):
                drawing.text(x / width, 0.24, word, color="white", size=9, va="center")
        else:
            drawing.text(
                10 / width, 0.24, "no trajectories: see the evidence below", color="white", size=9, va="center"
            )
        return pixels_of(drawing)


def _evidence(found: Explanation, width: int) -> tuple[np.ndarray, float, float]:
    """The strip, and the columns at which its time begins and ends."""
    times, values, margin = found.times, found.evidence, 14
    if not len(found.shares) and len(times):  # a window's value holds to the clip's ends
        times, values = np.r_[found.start, times, found.end], np.pad(values, 1, "edge")
    with band(width, 76) as drawing:
        axes = drawing.add_axes((margin / width, 0.28, 1 - 2 * margin / width, 0.66), facecolor="none")
        for side, colour in ((values > 0, _FOR), (values <= 0, _AGAINST)):
            axes.fill_between(times, values, where=side, interpolate=True, color=tuple(colour), lw=0)
        axes.axhline(0, color="grey", lw=0.6)
        axes.set(xlim=(found.start, found.end), yticks=[])
        axes.xaxis.set_major_formatter("{x:g} s")
        axes.locator_params("x", nbins=width // 70)
        axes.tick_params(colors="white", labelsize=8, length=2, pad=2)
        axes.spines[:].set_visible(False)
        axes.text(0, 1, "evidence", color="white", size=8, va="top", transform=axes.transAxes)
        return pixels_of(drawing), margin, width - margin
