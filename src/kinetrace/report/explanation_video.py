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

# In the order of drawing: against and for, and then each more strongly.
_PALETTE = [(60, 130, 220), (225, 120, 20), (130, 205, 255), (255, 200, 70)]
_AGAINST, _FOR = np.divide(_PALETTE[:2], 255)
_PATCHES = 12  # across the shorter side
_MOST_AT_ONCE = 30


def draw_explanation(explanation: Explanation, path: PathLike, *, jobs: int | None = None) -> None:
    """Write an ``.mp4``, a ``.gif``, or a ``.png`` of the moment with the most evidence.

    The motion that counts most is drawn: orange where it speaks for the class and blue where against. Under the video
    runs the evidence over time.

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
    for shot, canvas in overlaid(shots, _cohorts(found, reader.framing), _PALETTE, whole=still, thickness=2, jobs=jobs):
        now, marked = max(seconds[shot.number] - found.start, 0), foot.copy()
        at = round(left + (right - left) * now / (found.end - found.start))
        marked[: len(foot) * 3 // 4, at : at + 2] = 255
        yield now, np.vstack([head, canvas, marked])


def _cohorts(found: Explanation, framing: Framing) -> Iterator[Cohort]:
    if not len(found.shares):
        return
    points, length = (framing.from_source(found.points) + 0.5) / framing.size, found.points.shape[1] - 1
    starts = found.clock.steps_at(found.middles) - length / 2
    patches = points[:, length // 2] * np.divide(framing.size, min(framing.size)) * _PATCHES
    drawn, shares = _representatives(found.shares, np.c_[starts / length, patches].astype(int))
    colours = 2 * (np.abs(shares) > np.percentile(np.abs(shares), 70)) + (shares > 0)
    for rows in np.split(np.arange(len(drawn)), np.flatnonzero(np.diff(starts[drawn])) + 1):
        yield Cohort(starts[drawn[rows[0]]], points[drawn[rows]], colours[rows])


def _representatives(shares: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Few enough trajectories to see the subject through, in order, and the summed shares that they stand for.

    `places` are each one's stretch of time and patch of the picture. The patches that count most in a stretch get one:
    the strongest on the side that wins there.
    """
    places, place_of = np.unique(places, axis=0, return_inverse=True)
    sums = np.bincount(place_of, shares)
    by_strength = np.lexsort((-shares * np.sign(sums[place_of]), place_of))
    strongest = by_strength[place_of[by_strength].searchsorted(np.arange(len(places)))]
    ranked = np.lexsort((-np.abs(sums), places[:, 0]))
    kept = ranked[np.arange(len(places)) - places[:, 0].searchsorted(places[:, 0]) < _MOST_AT_ONCE]
    kept = kept[strongest[kept].argsort()]
    return strongest[kept], sums[kept]


def _heading(found: Explanation, width: int) -> np.ndarray:
    scores, best = found.prediction.scores, found.prediction.label or ""
    title = f"{shown(found.label)}  {scores[found.label]:.0%}"
    title += f"  (the label is {shown(best)})" * (found.label not in found.prediction.labels and best != found.label)
    with band(width, 56, [title]) as drawing:
        drawing.text(10 / width, 0.72, title, color="white", size=12, weight="bold", va="center")
        if len(found.shares):
            for place, index in enumerate((2, 0, 1, 3)):
                box = Rectangle(
                    ((68 + 16 * place) / width, 0.16), 16 / width, 0.16, color=tuple(np.divide(_PALETTE[index], 255))
                )
                drawing.add_artist(box)
            for x, word in ((10, "against"), (140, "for")):
                drawing.text(x / width, 0.24, word, color="white", size=9, va="center")
        else:
            drawing.text(
                10 / width,
                0.24,
                "no motion to draw: see the evidence below"
                if len(found.times)
                else "nothing moves, and that is the evidence",
                color="white",
                size=9,
                va="center",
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
