"""The plots of an evaluation and of a comparison, as the bytes of a file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.ticker import PercentFormatter

from kinetrace.channels.stream_errors import ERROR_BINS, StreamErrors
from kinetrace.checks import check_suffix
from kinetrace.evaluation.comparison import Comparison
from kinetrace.evaluation.metrics import Reliability
from kinetrace.evaluation.results import CurvePoint
from kinetrace.evaluation.timeline_figures import ClassEvents
from kinetrace.execution.files import replacing
from kinetrace.execution.overwriting import check_replaceable
from kinetrace.execution.runtime import PathLike
from kinetrace.report.figures import BLUE, GREY, ORANGE, PLOT_SUFFIXES, figure, rendered

_SIZE = (4.4, 3.2)


def calibration_chart(found: Reliability) -> bytes:
    with figure(*_SIZE) as drawing:
        axes = drawing.subplots()
        axes.plot([0, 1], [0, 1], color=GREY, lw=1, ls="--")
        axes.plot(found.stated, found.right, "o-", color=BLUE, clip_on=False)
        for stated, right, count in zip(found.stated, found.right, found.counts, strict=True):
            axes.annotate(
                f"{count:,}", (stated, right), xytext=(3, -13 if right > 0.1 else 6), textcoords="offset points", size=8
            )
        axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="stated probability", ylabel="share that was right")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1, 0))
        return rendered(drawing, "svg")


def learning_chart(points: Sequence[CurvePoint], baseline: float) -> bytes:
    with figure(*_SIZE) as drawing:
        axes = drawing.subplots()
        axes.plot(
            [point.clips for point in points], [point.accuracy for point in points], "o-", color=BLUE, clip_on=False
        )
        for point in points:
            axes.annotate(
                f"{point.accuracy:.0%}",
                (point.clips, point.accuracy),
                xytext=(3, -13),
                textcoords="offset points",
                size=8,
            )
        axes.axhline(baseline, color=GREY, lw=1, ls="--", label="always the commonest answer")
        axes.set(xlim=(0, 1.12 * points[-1].clips), ylim=(0, 1), xlabel="training clips", ylabel="accuracy")
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.legend(loc="lower right", fontsize=8)
        return rendered(drawing, "svg")


def threshold_chart(events: ClassEvents) -> bytes:
    """Recall against false alarms. Of thresholds that give about the same, the one nearest to a half is named."""
    points = [(each.false_alarms_per_hour, each.recall or 0.0) for each in events.thresholds]
    widest, named = 1.15 * max(1, events.false_alarms_per_hour, *(rate for rate, _ in points)), list[np.ndarray]()
    with figure(3.4, 2.6) as drawing:
        axes = drawing.subplots()
        axes.plot(*zip(*points, strict=True), "o-", color=BLUE, ms=3.5, clip_on=False)
        axes.plot(events.false_alarms_per_hour, events.recall or 0, "o", color=ORANGE, ms=10, mfc="none", clip_on=False)
        for point, each in sorted(zip(points, events.thresholds, strict=True), key=lambda p: abs(p[1].min_score - 0.5)):
            place = np.divide((point[0], max(point[1], 0.15)), (0.11 * widest, 0.07))
            if all(np.abs(place - other).max() >= 1 for other in named):
                named.append(place)
                shift = (5, -10 if point[1] > 0.08 else 4)
                axes.annotate(f"{each.min_score:g}", point, xytext=shift, textcoords="offset points", size=8)
        axes.set(xlim=(0, widest), ylim=(0, 1), xlabel="false alarms an hour", ylabel="bouts found")
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        return rendered(drawing, "svg")


def stream_chart(stages: Sequence[StreamErrors]) -> bytes:
    """One stream. Stages run from red to blue, as in the paper."""
    middles = np.log10(ERROR_BINS[:-1] * ERROR_BINS[1:]) / 2
    with figure(*_SIZE) as drawing:
        axes = drawing.subplots()
        for stage, place in zip(stages, np.linspace(1, 0, len(stages)), strict=True):
            colour = colormaps["coolwarm"](0.7 * place + 0.3 * round(place))
            axes.plot(middles, stage.training, color=colour, label=stage.stage)
            axes.plot(middles, stage.test, color=colour, ls="--")
        axes.set(xlabel="squared error, against the targets' mean square", ylabel="share of values", ylim=0)
        axes.set_title(stages[0].stream, loc="left")
        axes.set_xticks([-4, -2, 0, 2], ["0.0001", "0.01", "1", "100"])
        axes.legend(fontsize=8, loc="upper left")
        return rendered(drawing, "svg")


def comparison_chart(comparison: Comparison, kind: str = "svg") -> bytes:
    """Each method's accuracy with its interval, beside what it costs to predict."""
    rows = comparison.contenders[::-1]
    with figure(5.2, 1.0 + 0.4 * len(rows)) as drawing:
        accuracy, cost = drawing.subplots(1, 2, sharey=True, width_ratios=(3, 2))
        for place, each in enumerate(rows):
            colour = ORANGE if each.method == comparison.pick else BLUE
            accuracy.plot(each.evaluation.accuracy_interval, [place, place], color=colour, lw=2, alpha=0.5)
            accuracy.plot(each.evaluation.accuracy, place, "o", color=colour)
            cost.barh(place, each.prediction_cost or 0, 0.5, color=colour)
        accuracy.set_yticks(range(len(rows)), [each.method for each in rows])
        accuracy.set(xlabel="accuracy, with its\n95% interval", ylim=(-0.6, len(rows) - 0.4))
        accuracy.xaxis.set_major_formatter(PercentFormatter(1, 0))
        accuracy.locator_params("x", nbins=5, steps=[1, 2, 5, 10])
        cost.set(xlabel="seconds to predict\na second of video")
        cost.tick_params(left=False)
        return rendered(drawing, kind)


def plot_comparison(comparison: Comparison, path: PathLike) -> None:
    """As PNG, SVG or PDF."""
    content = comparison_chart(comparison, check_suffix(Path(path), PLOT_SUFFIXES)[1:])
    check_replaceable(Path(path), "plot")
    with replacing(Path(path)) as file:
        file.write(content)
