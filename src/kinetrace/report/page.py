"""One self-contained HTML page about an evaluation or a comparison."""

import base64
from itertools import groupby
from pathlib import Path
from typing import Any

import jinja2

from kinetrace import __version__
from kinetrace.evaluation.comparison import Comparison
from kinetrace.evaluation.metrics import reliability
from kinetrace.evaluation.results import Evaluation
from kinetrace.evaluation.timeline_figures import TimelineFigures
from kinetrace.execution.files import replacing
from kinetrace.execution.overwriting import check_replaceable
from kinetrace.execution.runtime import PathLike
from kinetrace.report import charts
from kinetrace.report.mistakes import worst_mistakes
from kinetrace.report.timeline_plot import bouts_chart
from kinetrace.text import clock_time, percent, printable

_MOST_RECORDINGS = 60
_MOST_CLASSES = 30


def write_report(result: Evaluation | Comparison, path: PathLike, *, command: str | None = None) -> None:
    """Write a page that needs no network and runs no script. It holds short clips of the worst mistakes.

    Parameters
    ----------
    result
        An evaluation, which has a learning curve if it was made with ``diagnose=True``; or a
        comparison, whose pick is then shown in full.
    path
        The ``.html`` file.
    command
        To show as the way to repeat the run.

    Raises
    ------
    KinetraceError
        If the file cannot be written, or exists and is not an earlier report.

    Examples
    --------
    >>> kinetrace.write_report(kinetrace.evaluate("clips/", folds=2), "report.html")
    """
    check_replaceable(Path(path), "report")
    comparison, evaluation = (result, result.picked) if isinstance(result, Comparison) else (None, result)
    truths = [trial.clip.labels for trial in evaluation.trials]
    calibration = reliability(evaluation.predictions, truths, multi_label=evaluation.multi_label)
    streams = groupby(sorted(evaluation.stream_errors, key=lambda each: each.stream), lambda each: each.stream)
    curve = evaluation.learning_curve if len(evaluation.learning_curve) > 1 else []
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("kinetrace.report", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {
        "percent": percent,
        "name": printable,
        "clock": clock_time,
        "base64": lambda b: base64.b64encode(b).decode(),
    }
    page = environment.get_template("page.html").render(
        result=evaluation,
        comparison=comparison,
        comparison_chart=comparison and charts.comparison_chart(comparison),
        calibration=calibration,
        calibration_chart=charts.calibration_chart(calibration),
        curve=curve,
        learning_chart=curve and charts.learning_chart(curve, evaluation.majority_baseline),
        stream_charts={name: charts.stream_chart(list(stages)) for name, stages in streams},
        **_timeline_charts(evaluation.timeline),
        mistakes=worst_mistakes(evaluation),
        command=command,
        version=__version__,
    )
    with replacing(Path(path)) as file:
        file.write(page.encode(errors="backslashreplace"))


def _timeline_charts(found: TimelineFigures | None) -> dict[str, Any]:
    """Of too many recordings the worst are drawn, and of too many classes the commonest."""
    if found is None:
        return {}
    worst = sorted(found.recordings, key=lambda each: each[1].agreement.frame_accuracy if each[1].agreement else 0)
    classes = sorted(found.per_class.items(), key=lambda each: -each[1].found - each[1].missed)[:_MOST_CLASSES]
    return {
        "threshold_charts": {name: charts.threshold_chart(c) for name, c in sorted(classes) if c.recall is not None},
        "recordings": [
            (fold, each, bouts_chart(each, legend=number == 0))
            for number, (fold, each) in enumerate(worst[:_MOST_RECORDINGS])
        ],
    }
