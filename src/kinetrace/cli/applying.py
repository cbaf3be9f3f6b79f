"""The commands that work on new videos."""

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import kinetrace
from kinetrace.cli import options as opt
from kinetrace.cli import printing
from kinetrace.cli.terminal import Terminal
from kinetrace.errors import InputError, KinetraceError
from kinetrace.files import check_writable, replacing

_Video = Annotated[Path, Argument(help="A video, or a folder of frames.")]


@opt.with_options(opt.SOURCES, opt.NETWORKS, opt.CLUSTER)
def predict(
    terminal: Terminal,
    model: opt.Model,
    paths: opt.Videos,
    as_json: opt.Json = False,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Also write a table of labels and scores.")] = None,
    **options: Any,
) -> None:
    """Give each video a label and a probability for every class."""
    opt.check_output(csv, [model, *paths])
    trained, predictions = kinetrace.load(model), []
    for result in trained.predict_many(paths, **options):
        if isinstance(result, InputError):
            terminal.fail(result)
            continue
        predictions.append(result)
        terminal.result(printing.prediction_json(result, trained) if as_json else printing.prediction_text(result))
    if csv and predictions:
        printing.write_predictions(csv, predictions, trained)


@opt.with_options(opt.SOURCES, opt.NETWORKS)
def timeline(
    terminal: Terminal,
    model: opt.Model,
    video: _Video,
    as_json: opt.Json = False,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Also write the intervals as a table.")] = None,
    vtt: Annotated[Path | None, Option(metavar="FILE", help="Also write them as WebVTT subtitles.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Also draw them: .png, .svg or .pdf.")] = None,
    summary: Annotated[Path | None, Option(metavar="FILE", help="Also write totals and agreement as JSON.")] = None,
    truth: Annotated[Path | None, Option(metavar="TABLE", help="Measure against these labelled segments.")] = None,
    window: opt.Window = None,
    step: opt.Step = None,
    min_score: Annotated[float, Option(metavar="P", help="The probability that an interval must reach.")] = 0.5,
    **options: Any,
) -> None:
    """Say what happens when in a long recording."""
    from kinetrace.report import figures, timeline_files

    outputs = [output.resolve() for output in (csv, vtt, plot, summary) if output]
    if len(set(outputs)) < len(outputs):
        raise KinetraceError("each output needs a file of its own")
    for output in (csv, vtt, summary):
        opt.check_output(output, [model, video, truth])
    opt.check_output(plot, [model, video, truth], figures.PLOT_SUFFIXES)
    found = kinetrace.timeline(model, video, window=window, step=step, min_score=min_score, truth=truth, **options)
    if as_json:
        terminal.result(*(json.dumps(asdict(interval)) for interval in found.intervals))
        for line in printing.totals_text(found).splitlines():
            terminal.say(line)
    else:
        terminal.result(f"{printing.intervals_text(found)}\n\n{printing.totals_text(found)}")
    if summary:
        with replacing(summary) as file:
            file.write(printing.totals_json(found).encode())
    writers = (timeline_files.write_timeline_csv, timeline_files.write_subtitles, timeline_files.plot_timeline)
    for output, write in zip((csv, vtt, plot), writers, strict=True):
        if output:
            write(found, output)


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
    from kinetrace.datasets.times import parse_seconds

    try:
        return None if text is None else parse_seconds(text, None)
    except ValueError as error:
        raise KinetraceError(f"--{name} {text!r} {error}") from None


@opt.with_options(opt.SOURCES, opt.SETTINGS, opt.NETWORKS, opt.CLUSTER)
def extract(
    terminal: Terminal,
    paths: opt.Videos,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write to.")],
    features: Annotated[
        str, Option(metavar="NAME", help="trajectories, fisher, bow, backbone, texture or dtd.")
    ] = "trajectories",
    model: Annotated[Path | None, Option(metavar="FILE", help="Gives the codebook and the settings.")] = None,
    window: opt.Window = None,
    step: opt.Step = None,
    boxes: Annotated[
        Path | None, Option(metavar="PATH", help="People's boxes: a file, or a folder with NAME.bb for each video.")
    ] = None,
    shard: Annotated[str | None, Option(metavar="I/N", help="Do only the Ith of N parts, for a job array.")] = None,
    draw: Annotated[bool, Option("--draw", help="Also draw the trajectories, as NAME.trajectories.mp4.")] = False,
    **options: Any,
) -> None:
    """Write each video's features to an .npz file."""
    from kinetrace.analysis.export import extract_each

    if draw and (boxes or features != "trajectories"):
        raise KinetraceError("--draw serves trajectories without boxes; for a model's view there is explain")
    for result in extract_each(
        paths, output, features, model=model, window=window, step=step, boxes=boxes, shard=_shard(shard), **options
    ):
        if isinstance(result, InputError):
            terminal.fail(result)
            continue
        terminal.result(printing.extraction_text(result))
        if draw:
            try:
                kinetrace.draw_trajectories(
                    result.path, result.output.with_suffix(".trajectories.mp4"), model=model, **options
                )
            except InputError as error:
                terminal.fail(error)


def _shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", text)):
        raise KinetraceError(f"--shard takes I/N, such as 3/10, not {text!r}")
    return int(match[1]), int(match[2])
