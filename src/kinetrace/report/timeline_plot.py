"""A timeline as a picture: a lane for each class, with its bouts, and against a table its misses and false alarms."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter

from kinetrace.data.spans import covered, union, without
from kinetrace.execution.runtime import PathLike
from kinetrace.report.figures import BLUE, GREY, ORANGE, figure, rendered, save, shown
from kinetrace.text import clock_time
from kinetrace.timelines.agreement import lying_in, spans_of, touches
from kinetrace.timelines.results import Timeline

_MOST_LANES = 20  # with more classes, only those that occur are shown
_SHADE = "#eceef1"
_MISSED: dict[str, Any] = {"marker": "x", "color": "#1d2127", "ms": 6, "mew": 1.5, "ls": "", "clip_on": False}
_FALSE: dict[str, Any] = {"marker": "v", "color": "#c0262d", "ms": 6, "mew": 0, "ls": "", "clip_on": False}


def plot_timeline(timeline: Timeline, path: PathLike) -> None:
    """With each class's probability: PNG, SVG or PDF."""
    names = list(dict.fromkeys([*timeline.totals, *(each.label for each in timeline.truth or ())]))
    names = _occurring(timeline, names) if len(names) > _MOST_LANES else names
    with figure(9, 1.5 + 0.45 * len(names), [*names, timeline.title]) as drawing:
        axes = _lanes(drawing, timeline, names, alpha=0.35)
        for lane, name in enumerate(names):
            if name in timeline.classes:
                times, scores = (
                    np.insert(values, timeline.times.searchsorted(timeline.gaps[:, 0]), np.nan)
                    for values in (timeline.times, timeline.scores[:, timeline.classes.index(name)])
                )
                axes.plot(times, 0.6 * scores - lane, color=BLUE, lw=1)
        axes.set_title(shown(timeline.title), loc="left")
        _legend(
            drawing,
            timeline,
            [Patch(color=BLUE, alpha=0.35, lw=0, label="found"), Line2D([], [], color=BLUE, lw=1, label="probability")],
        )
        save(drawing, Path(path))


def bouts_chart(timeline: Timeline, *, legend: bool) -> bytes:
    """A small SVG of the found and the true bouts."""
    names = _occurring(timeline, list(timeline.agreement.per_class if timeline.agreement else timeline.totals))
    with figure(10, 0.45 + 0.3 * legend + 0.27 * max(len(names), 1), names) as drawing:
        _lanes(drawing, timeline, names, alpha=0.7)
        if legend:
            _legend(drawing, timeline, [Patch(color=BLUE, alpha=0.7, lw=0, label="found")])
        return rendered(drawing, "svg")


def _occurring(timeline: Timeline, names: list[str]) -> list[str]:
    labels = {each.label for each in (*timeline.intervals, *(timeline.truth or ()))}
    return [name for name in names if name in labels]


def _unscored(timeline: Timeline) -> np.ndarray:
    return union([]) if timeline.scored is None else without(union([(0, timeline.duration)]), timeline.scored)


def _lanes(drawing: Figure, timeline: Timeline, names: list[str], *, alpha: float) -> Axes:
    axes = drawing.subplots()

    def bars(spans: np.ndarray, bottom: float, height: float, **style: Any) -> None:
        """The edge keeps a brief bout in a long recording from vanishing."""
        axes.broken_barh([(start, end - start) for start, end in spans], (bottom, height), lw=0.3, **style)

    bars(_unscored(timeline), 0.5 - len(names), len(names) + 0.5, color=_SHADE)
    for lane, name in enumerate(names):
        found, true = spans_of(timeline.intervals, name), spans_of(timeline.truth or (), name)
        bars(found, -lane, 0.6, color=BLUE, alpha=alpha)
        axes.axhline(-lane, color=GREY, lw=0.4)
        if timeline.scored is not None:
            bars(true, -lane - 0.22, 0.18, color=ORANGE)
            for times, style in zip(_mistakes(timeline, name), (_MISSED, _FALSE), strict=True):
                axes.plot(times, np.full(len(times), 0.3 - lane), **style, in_layout=False)
    axes.set_yticks([0.25 - lane for lane in range(len(names))], list(map(shown, names)))
    axes.set(xlim=(0, timeline.duration), ylim=(0.65 - max(len(names), 1), 0.75))
    axes.xaxis.set_major_formatter(
        FuncFormatter(lambda at, _: clock_time(at, int(timeline.duration < 10)).removeprefix("0:"))
    )
    axes.tick_params(left=False)
    return axes


def _mistakes(timeline: Timeline, name: str) -> tuple[list[float], list[float]]:
    """The middles of a class's misses and of its false alarms, in each of the truth's regions."""
    assert timeline.scored is not None
    missed, false, truth = list[float](), list[float](), timeline.truth or []
    for region in {bout.box for bout in truth} or {None}:
        true = spans_of((bout for bout in truth if bout.box == region), name)
        found = spans_of(lying_in(timeline.intervals, region), name)
        missed += true[~touches(true, found)].mean(axis=1).tolist()
        false += [at for at in found[~touches(found, true)].mean(axis=1) if covered(timeline.scored, at)]
    return sorted(missed), sorted(false)


def _legend(drawing: Figure, timeline: Timeline, keys: list[Patch | Line2D]) -> None:
    if timeline.scored is not None:
        keys.append(Patch(color=ORANGE, label="true"))
        keys += [Line2D([], [], label=name, **style) for name, style in (("missed", _MISSED), ("false alarm", _FALSE))]
    if len(_unscored(timeline)):
        keys.append(Patch(color=_SHADE, label="not compared"))
    drawing.legend(handles=keys, loc="outside lower right", ncols=len(keys))
