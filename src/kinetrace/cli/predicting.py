"""The commands that apply a model to new videos."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import kinetrace
from kinetrace.cli import options as opt
from kinetrace.cli import printing, timeline_text
from kinetrace.cli.parsing import parse_limits, parse_regions, parse_time
from kinetrace.cli.terminal import Terminal
from kinetrace.errors import InputError, KinetraceError
from kinetrace.execution.files import check_writable
from kinetrace.text import printable

_Video = Annotated[Path, Argument(help="A video, or a folder of frames.")]


@opt.with_options(opt.SOURCES, opt.NETWORKS, opt.CLUSTER)
def predict(
    terminal: Terminal,
    model: opt.Model,
    paths: opt.Videos,
    as_json: opt.Json = False,
    regions: opt.Regions = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Also write a table of labels and scores.")] = None,
    always_label: opt.AlwaysLabel = False,
    **options: Any,
) -> None:
    """Give each video a label and a probability for every class."""
    opt.check_output(csv, "table of predictions", [model, *paths])
    trained, predictions = kinetrace.load(model), []
    for result in trained.predict_many(paths, regions=parse_regions(regions), always_label=always_label, **options):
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
    regions: opt.Regions = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Also write the intervals as a table.")] = None,
    vtt: Annotated[Path | None, Option(metavar="FILE", help="Also write them as WebVTT subtitles.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Also draw them: .png, .svg or .pdf.")] = None,
    draw: Annotated[Path | None, Option(metavar="FILE.mp4", help="Also write the video with labels and boxes.")] = None,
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
    min_score: opt.MinScore = None,
    min_bout: opt.MinBout = None,
    min_gap: opt.MinGap = None,
    whole_frame: opt.WholeFrame = False,
    always_label: opt.AlwaysLabel = False,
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
    outputs = Outputs(videos, csv, vtt, plot, draw, elan, boris, frames, summary, parse_time("bin", bin_length))
    outputs.check([model, *videos, truth])
    for error in errors:
        terminal.fail(error)
    results = kinetrace.timeline_many(
        model,
        videos,
        regions=parse_regions(regions),
        **parse_limits(min_score=min_score, min_bout=min_bout, min_gap=min_gap),
        whole_frame=whole_frame,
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
            _print_timeline(terminal, result, as_json=as_json, titled=len(videos) > 1 or bool(regions))
    if found:
        outputs.write(found)


def _print_timeline(terminal: Terminal, found: "kinetrace.Timeline", *, as_json: bool, titled: bool) -> None:
    name = printable(found.path if found.region is None else f"{found.path}: {found.region}")
    title, totals = [name] if titled else [], timeline_text.totals_text(found)
    if as_json:
        terminal.result(*timeline_text.intervals_json(found))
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
    region: Annotated[str | None, Option(metavar="X,Y,W,H", help="And only this part of the picture.")] = None,
    **options: Any,
) -> None:
    """Draw on a video the motion that decided its label."""
    from kinetrace.report.overlay import check_drawing

    check_drawing(output, video)
    check_writable(output)
    options["region"] = next(iter(parse_regions([region]).values())) if region else None
    found = kinetrace.explain(
        model, video, label=label, start=parse_time("start", start), end=parse_time("end", end), **options
    )
    kinetrace.draw_explanation(found, output, jobs=options.get("jobs"))
    terminal.result(printing.explanation_text(found, output))
