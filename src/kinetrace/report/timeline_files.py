"""A timeline as CSV, as subtitles and as a plot."""

import html
from pathlib import Path

import numpy as np
from matplotlib.ticker import FuncFormatter

from kinetrace.execution.files import replacing
from kinetrace.execution.overwriting import check_replaceable
from kinetrace.execution.runtime import PathLike
from kinetrace.report.figures import BLUE, GREY, ORANGE, figure, save, shown
from kinetrace.report.tables import write_csv
from kinetrace.text import clock_time, printable
from kinetrace.timelines.intervals import Interval
from kinetrace.timelines.sliding import Timeline


def write_timeline_csv(timeline: Timeline, path: PathLike) -> None:
    """The columns `start`, `end`, `label` and `score`."""
    check_replaceable(Path(path), "timeline")
    rows = [(each.start, each.end, each.label, each.score) for each in timeline.intervals]
    write_csv(Path(path), [("start", "end", "label", "score"), *rows])


def write_subtitles(timeline: Timeline, path: PathLike) -> None:
    """WebVTT, with a cue for each interval, on the clock that players use."""
    check_replaceable(Path(path), "subtitle file")
    late = timeline.start_seconds
    cues = [
        f"{clock_time(late + each.start, 3):0>12} --> {clock_time(late + each.end, 3):0>12}\n"
        f"{html.escape(printable(each.label), quote=False)}\n"
        for each in timeline.intervals
    ]
    with replacing(Path(path)) as file:
        file.write("\n".join(["WEBVTT\n", *cues]).encode())


def plot_timeline(timeline: Timeline, path: PathLike) -> None:
    """A lane for each class, with its probability, its intervals and any true ones: PNG, SVG or PDF."""
    truth = timeline.truth or []
    names = list(dict.fromkeys([*timeline.totals, *(each.label for each in truth)]))
    if len(names) > 20:
        names = [name for name in names if any(each.label == name for each in (*timeline.intervals, *truth))]

    def bars(intervals: list[Interval], name: str) -> list[tuple[float, float]]:
        return [(each.start, each.end - each.start) for each in intervals if each.label == name]

    def broken(values: np.ndarray) -> np.ndarray:
        return np.insert(values, timeline.times.searchsorted(timeline.gaps[:, 0]), np.nan)

    with figure(9, 1.3 + 0.45 * len(names), [*names, timeline.path.name]) as drawing:
        axes = drawing.subplots()
        for lane, name in enumerate(names):
            first = lane == 0
            axes.broken_barh(
                bars(timeline.intervals, name), (-lane, 0.7), color=BLUE, alpha=0.35, lw=0, label="found" * first
            )
            if name in timeline.classes:
                scores = timeline.scores[:, timeline.classes.index(name)]
                axes.plot(
                    broken(timeline.times), 0.7 * broken(scores) - lane, color=BLUE, lw=1, label="probability" * first
                )
            if timeline.truth is not None:
                axes.broken_barh(bars(truth, name), (-lane - 0.15, 0.1), color=ORANGE, label="true" * first)
            axes.axhline(-lane, color=GREY, lw=0.4)
        axes.set_yticks([0.3 - lane for lane in range(len(names))], list(map(shown, names)))
        axes.set(xlim=(0, timeline.duration), xlabel="time")
        axes.set_title(shown(timeline.path.name), loc="left")
        axes.xaxis.set_major_formatter(
            FuncFormatter(lambda at, _: clock_time(at, int(timeline.duration < 10)).removeprefix("0:"))
        )
        axes.tick_params(left=False)
        if names:
            axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0)
        save(drawing, Path(path))
