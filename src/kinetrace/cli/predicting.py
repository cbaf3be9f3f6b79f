"""The commands that apply a model to new videos."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import kinetrace
from kinetrace.cli import options as opt
from kinetrace.cli import printing, timeline_text
from kinetrace.cli.terminal import Terminal
from kinetrace.errors import InputError, KinetraceError
from kinetrace.execution.files import check_writable
from kinetrace.text import printable

_Video = Annotated[Path, Argument(help="A video, or a folder of frames.")]
_AlwaysLabel = Annotated[
    bool, Option("--always-label", help="Give the nearest class even to motion that is unlike the training clips.")
]


@opt.with_options(opt.SOURCES, opt.NETWORKS, opt.CLUSTER)
def predict(
    terminal: Terminal,
    model: opt.Model,
    paths: opt.Videos,
    as_json: opt.Json = False,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Also write a table of labels and scores.")] = None,
    always_label: _AlwaysLabel = False,
    **options: Any,
) -> None:
    """Give each video a label and a probability for every class."""
    opt.check_output(csv, "table of predictions", [model, *paths])
    trained, predictions = kinetrace.load(model), []
    for result in trained.predict_many(paths, always_label=always_label, **options):
        if isinstance(result, InputError):
            terminal.fail(result)
            continue
        predictions.append(result)
        terminal.result(printing.prediction_json(result, trained) if as_json else printing.prediction_text(result))
    if csv and predictions:
        printing.write_predictions(csv, predictions, trained)


@opt.with_options(opt.SOURCES, opt.ANNOTATIONS, opt.NETWORKS, opt.CLUSTER)
def timeline(
    terminal: Terminal,
    model: opt.Model,
    paths: opt.Videos,
    as_json: opt.Json = False,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Also write the intervals as a table.")] = None,
    vtt: Annotated[Path | None, Option(metavar="FILE", help="Also write them as WebVTT subtitles.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Also draw them: .png, .svg or .pdf.")] = None,
    elan: Annotated[Path | None, Option(metavar="FILE.eaf", help="Also write them for ELAN.")] = None,
    boris: Annotated[Path | None, Option(metavar="FILE.boris", help="Also write them as a BORIS project.")] = None,
    frames: Annotated[Path | None, Option(metavar="FILE", help="Also write a table with a row for each frame.")] = None,
    summary: Annotated[
        Path | None, Option(metavar="FILE", help="Also write totals: as a table to a .csv, or else as JSON.")
    ] = None,
    bin_length: Annotated[
        str | None, Option("--bin", metavar="SECONDS", help="Give that table a row for each stretch of this length.")
    ] = None,
    truth: Annotated[Path | None, Option(metavar="FILE", help="Measure against these labelled segments.")] = None,
    min_score: Annotated[
        list[str] | None, Option(metavar="[CLASS=]P", help="The probability that a bout must reach.")
    ] = None,
    min_bout: Annotated[list[str] | None, Option(metavar="[CLASS=]SECONDS", help="Drop shorter bouts.")] = None,
    min_gap: Annotated[
        list[str] | None, Option(metavar="[CLASS=]SECONDS", help="Close shorter gaps in a bout.")
    ] = None,
    always_label: _AlwaysLabel = False,
    window: Annotated[
        str | None, Option(metavar="TIME", help="Slide the classifier of clips instead, on such windows: 2.5, or 16f.")
    ] = None,
    step: Annotated[str | None, Option(metavar="TIME", help="Between the plotted probabilities: 0.5, or 1f.")] = None,
    **options: Any,
) -> None:
    """Say what happens when in long recordings."""
    from kinetrace.cli.timeline_outputs import Outputs
    from kinetrace.features.inputs import expand

    inputs, errors = expand(paths)
    videos, labels = [each.path for each in inputs], opt.annotated(truth or Path(), options)
    if truth is None and not isinstance(labels, Path):
        raise KinetraceError("--videos, --column, --where and --frame-rate say how to read --truth; give that too")
    outputs = Outputs(videos, csv, vtt, plot, elan, boris, frames, summary, _time("bin", bin_length))
    outputs.check([model, *videos, truth])
    for error in errors:
        terminal.fail(error)
    results = kinetrace.timeline_many(
        model,
        videos,
        min_score=_by_class("min-score", min_score),
        min_bout=_by_class("min-bout", min_bout),
        min_gap=_by_class("min-gap", min_gap),
        truth=truth and labels,
        always_label=always_label,
        window=window,
        step=step,
        **options,
    )
    found = []
    for result in results:
        if isinstance(result, InputError):
            terminal.fail(result)
        else:
            found.append(result)
            _print_timeline(terminal, result, as_json=as_json, titled=len(videos) > 1)
    if found:
        outputs.write(found)


def _print_timeline(terminal: Terminal, found: "kinetrace.Timeline", *, as_json: bool, titled: bool) -> None:
    title, totals = [printable(found.path)] if titled else [], timeline_text.totals_text(found)
    if as_json:
        terminal.result(*(json.dumps(asdict(each) | {"path": str(found.path)}) for each in found.intervals))
        for line in [*title, *totals.splitlines()]:
            terminal.say(line)
    else:
        terminal.result(*title, timeline_text.intervals_text(found), "", totals + ("\n" if titled else ""))


@opt.with_options(opt.SOURCES, opt.NETWORKS)
def explain(
    terminal: Terminal,
    model: opt.Model,
    video: _Video,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="An .mp4, a .gif, or a still .png.")],
    label: Annotated[str | None, Option(metavar="NAME", help="The class to explain (default: the likeliest).")] = None,
    start: Annotated[str | None, Option(metavar="TIME", help="Judge only from here, such as 62.5 or 1:02.5.")] = None,
    end: Annotated[str | None, Option(metavar="TIME", help="And only up to here.")] = None,
    **options: Any,
) -> None:
    """Draw on a video the motion that decided its label."""
    from kinetrace.report.overlay import check_drawing

    check_drawing(output, video)
    check_writable(output)
    found = kinetrace.explain(model, video, label=label, start=_time("start", start), end=_time("end", end), **options)
    kinetrace.draw_explanation(found, output, jobs=options.get("jobs"))
    terminal.result(printing.explanation_text(found, output))


def _time(name: str, text: str | None) -> float | None:
    from kinetrace.data.times import parse_seconds

    try:
        return None if text is None else parse_seconds(text, None)
    except ValueError as error:
        raise KinetraceError(f"--{name} {text!r} {error}") from None


def _by_class(name: str, given: list[str] | None) -> dict[str | None, float]:
    values: dict[str | None, float] = {}
    for text in given or ():
        label, _, number = text.rpartition("=")
        try:
            values[label.strip() or None] = float(number.strip().removesuffix("s").replace(",", "."))
        except ValueError:
            raise KinetraceError(f"--{name} takes a number, or a class and one as in wave=0.8, not {text!r}") from None
    return values
