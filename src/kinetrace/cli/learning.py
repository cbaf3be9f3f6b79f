"""The commands that learn from a data set."""

import json
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import kinetrace
from kinetrace.cli import options as opt
from kinetrace.cli import printing
from kinetrace.cli.terminal import Terminal
from kinetrace.errors import KinetraceError
from kinetrace.report.tables import write_csv
from kinetrace.text import printable

_PAGES = (".html", ".htm")


@opt.with_options(opt.SEED)
def demo(
    terminal: Terminal,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Where its files go.")] = Path(
        "kinetrace-demo"
    ),
    method: opt.Method = None,
    **options: Any,
) -> None:
    """Render a small synthetic data set, then evaluate, train and predict on it."""
    from kinetrace.data.synthetic import ACTIONS, write_clips, write_recording
    from kinetrace.model.options import split_options

    recipe, running = split_options(method, None, options)  # type: ignore[arg-type]
    clips, new_clips = output / "synthetic-clips", output / "synthetic-new-clips"
    model_file = output / "synthetic-model.safetensors"
    terminal.say(f"Rendering synthetic clips of {', '.join(ACTIONS)} into {clips}")
    list(terminal.progress(write_clips(clips, per_class=10, seed=2 * recipe.seed), "Rendering", 10 * len(ACTIONS)))
    unseen = list(write_clips(new_clips, per_class=1, seed=2 * recipe.seed + 1))
    for number, name in enumerate(("synthetic-recording", "synthetic-new-recording")):
        script = [(action, 2.0) for each in ACTIONS for action in (each, None)]
        rows = write_recording(output / f"{name}.mp4", script * (3 - 2 * number), seed=2 * recipe.seed + number)
        write_csv(output / f"{name}.csv", [("path", "label", "start", "end"), *((p.name, *rest) for p, *rest in rows)])

    terminal.say(f"$ kinetrace evaluate {clips} --method {recipe.method}")
    result = kinetrace.evaluate(clips, method, **options)
    terminal.result(f"Cross-validation on synthetic clips\n\n{printing.evaluation_text(result)}\n")

    terminal.say(f"$ kinetrace train {clips} -o {model_file} --method {recipe.method}")
    kinetrace.train(clips, method, **options).save(model_file)

    terminal.say(f"$ kinetrace predict {model_file} {new_clips}")
    model = kinetrace.load(model_file)
    for path in unseen:
        terminal.result(printing.prediction_text(model.predict(path, **running)))


@opt.with_options(opt.SOURCES, opt.LABELS, opt.ANNOTATIONS, opt.SETTINGS, opt.SEED, opt.NETWORKS, opt.CLUSTER)
def train(
    terminal: Terminal,
    data: opt.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    method: opt.Method = None,
    timelines: Annotated[bool, Option(help="Also learn to label each moment of a recording.")] = True,
    **options: Any,
) -> None:
    """Learn the classes of a data set, and write a model."""
    opt.check_output(output, "model", [data, options.get("config"), options.get("streams")])
    model = kinetrace.train(opt.annotated(data, options), method, timelines=timelines, **options)
    model.save(output)
    terminal.result(printing.training_text(output, model))


@opt.with_options(
    opt.SOURCES, opt.LABELS, opt.ANNOTATIONS, opt.BENCHMARK, opt.SETTINGS, opt.SEED, opt.NETWORKS, opt.CLUSTER
)
def evaluate(
    terminal: Terminal,
    data: opt.Data,
    method: opt.Method = None,
    model: Annotated[Path | None, Option(metavar="FILE", help="Test this model in place of cross-validating.")] = None,
    folds: opt.Folds = None,
    as_json: opt.Json = False,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Also write each test clip's prediction.")] = None,
    report: opt.Report = None,
    **options: Any,
) -> None:
    """Measure accuracy on clips that training has not seen."""
    if csv and report and csv.resolve() == report.resolve():
        raise KinetraceError("each output needs a file of its own")
    opt.check_output(csv, "table of tests", [data, model, options.get("config")])
    opt.check_output(report, "report", [data, model], _PAGES)
    labelled = opt.annotated(data, options)
    result = kinetrace.evaluate(labelled, method, model=model, folds=folds, diagnose=report is not None, **options)
    terminal.result(json.dumps(result.to_dict()) if as_json else printing.evaluation_text(result))
    if csv:
        printing.write_trials(csv, result)
    if report:
        kinetrace.write_report(result, report, command=_this_command())
        terminal.say(f"Wrote {report}")


@opt.with_options(opt.SOURCES, opt.LABELS, opt.ANNOTATIONS, opt.SETTINGS, opt.SEED, opt.NETWORKS, opt.CLUSTER)
def compare(
    terminal: Terminal,
    data: opt.Data,
    methods: Annotated[str, Option(metavar="M,M", help="The methods to compare.")] = "auto,fisher,bow",
    folds: opt.Folds = None,
    as_json: opt.Json = False,
    report: opt.Report = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Also draw the result: .png, .svg or .pdf.")] = None,
    **options: Any,
) -> None:
    """Cross-validate several methods on the same folds, and set accuracy against cost."""
    from kinetrace.evaluation.comparison import options_for
    from kinetrace.report import charts, figures

    opt.check_output(report, "report", [data], _PAGES)
    opt.check_output(plot, "plot", [data], figures.PLOT_SUFFIXES)
    reading = {name: options[name] for name in opt.ANNOTATIONS if name in options}
    result = kinetrace.compare(
        opt.annotated(data, options), methods.lower().replace(",", " ").split(), folds=folds, **options
    )
    words = ("train", f"./{data}" if str(data).startswith("-") else data, "-o", "model.safetensors")
    command = opt.command_line(*words, method=result.pick, **reading, **options_for(result.pick, options))
    text = f"{printing.comparison_text(result)} To train {result.pick}:\n\n{printable(command)}"
    terminal.result(json.dumps(result.to_dict() | {"command": command}) if as_json else text)
    if plot:
        charts.plot_comparison(result, plot)
    if report:
        kinetrace.write_report(result, report, command=_this_command())
        terminal.say(f"Wrote {report}")


def _this_command() -> str:
    return shlex.join(["kinetrace", *sys.argv[1:]])
