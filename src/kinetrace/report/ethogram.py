"""The timelines of a whole study as one picture: a row for each video or region, and a colour for each class."""

import os
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MultipleLocator

from kinetrace.data.spans import total, union, without
from kinetrace.report.figures import class_colours, figure, save, shown
from kinetrace.text import clock_time
from kinetrace.timelines.agreement import spans_of
from kinetrace.timelines.results import Timeline

_RECORDED = "#eceef1"
_MOST_INCHES = 150
_TICKS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200)


def plot_ethogram(timelines: Sequence[Timeline], path: Path) -> None:
    """Where classes overlap, each has a lane of its own within a row."""
    classes = list(timelines[0].totals)
    colours = class_colours(classes)
    labels = {bout.label for found in timelines for bout in (*found.intervals, *(found.truth or ()))}
    names = [name for name in classes if name in labels]
    lanes = len(names) if any(map(_overlaps, timelines)) else 1
    titles, longest = _titles(timelines), max(found.duration for found in timelines)
    row_inches = min(max(0.3, 0.09 * lanes), _MOST_INCHES / len(timelines))
    with figure(11, 0.9 + 0.25 * -(-len(names) // 5) + row_inches * len(timelines), [*names, *titles]) as drawing:
        axes = drawing.subplots()
        for row, found in enumerate(timelines):
            recorded = without(union([(0, found.duration)]), found.gaps)
            axes.broken_barh(_bars(recorded), (row - 0.4, 0.8), color=_RECORDED, lw=0)
            strips = [(found.intervals, -0.4, 0.8)]
            if found.truth is not None:
                strips = [(found.intervals, -0.4, 0.5), (found.truth, 0.18, 0.22)]
            for (bouts, top, height), (lane, name) in product(strips, enumerate(names)):
                band = (row + top + height * (lane % lanes) / lanes, height / lanes)
                axes.broken_barh(_bars(spans_of(bouts, name)), band, color=colours[name], lw=0.2)
        if any(found.truth is not None for found in timelines):
            axes.set_title("found above, true below", loc="left", size=9)
        axes.set_yticks(range(len(timelines)), titles, fontsize=min(9, 60 * row_inches))
        axes.set(
            xlim=(0, longest),
            ylim=(len(timelines) - 0.45, -0.55),
            xlabel="minutes and seconds" if longest < 3600 else "time",
        )
        axes.xaxis.set_major_locator(MultipleLocator(next((t for t in _TICKS if longest / t <= 10), longest // 10)))
        axes.xaxis.set_major_formatter(
            FuncFormatter(lambda at, _: clock_time(at).removeprefix("0:" * (longest < 3600)))
        )
        axes.tick_params(left=False)
        axes.spines["left"].set_visible(False)
        if names:
            keys = [Patch(color=colours[name]) for name in names]
            drawing.legend(keys, list(map(shown, names)), loc="outside upper right", ncols=min(len(names), 5))
        save(drawing, path)


def _bars(spans: np.ndarray) -> list[tuple[float, float]]:
    return [(start, end - start) for start, end in spans.tolist()]


def _overlaps(found: Timeline) -> bool:
    spans = union((each.start, each.end) for each in found.intervals)
    return total(spans) < sum(each.seconds for each in found.totals.values()) - 0.01


def _titles(timelines: Sequence[Timeline]) -> list[str]:
    """File names, with as much of their folders as tells them apart, and regions."""
    paths = {found.path for found in timelines}
    if len({path.name for path in paths}) == len(paths):
        return [_title(found.path.name, found.region) for found in timelines]
    folder = os.path.commonpath([path.absolute().parent for path in paths])
    return [_title(os.path.relpath(found.path, folder), found.region) for found in timelines]


def _title(video: str, region: str | None) -> str:
    return shown(video) if region is None else f"{shown(video)}: {shown(region)}"
