"""The ``kinetrace`` command."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import kinetrace
from kinetrace.cli import options as opt
from kinetrace.cli import printing
from kinetrace.cli.terminal import Terminal, printable
from kinetrace.errors import InputError, KinetraceError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"kinetrace {kinetrace.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Learn to recognise actions from a folder of video clips."""


@app.command()
def demo(
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Where its files go.")] = Path(
        "kinetrace-demo"
    ),
    method: opt.Method = None,
    seed: opt.Seed = None,
    jobs: opt.Jobs = None,
    cache: opt.Cache = None,
    quiet: opt.Quiet = False,
) -> None:
    """Render a small synthetic data set, then evaluate, train and predict on it."""
    from kinetrace.datasets.synthetic import ACTIONS, write_clips
    from kinetrace.methods.recipe import Options, Recipe

    recipe = Recipe.from_table({"method": method or "fisher", "seed": seed or 0})
    clips, new_clips = output / "synthetic-clips", output / "synthetic-new-clips"
    model_file = output / "synthetic-model.safetensors"
    with Terminal(quiet=quiet).running() as terminal:
        terminal.say(f"Rendering synthetic clips of {', '.join(ACTIONS)} into {clips}")
        list(terminal.progress(write_clips(clips, per_class=10, seed=2 * recipe.seed), "Rendering", 10 * len(ACTIONS)))
        unseen = list(write_clips(new_clips, per_class=1, seed=2 * recipe.seed + 1))

        options = Options(seed=seed, jobs=jobs, cache=cache, progress=terminal.progress)
        terminal.say(f"$ kinetrace evaluate {clips} --method {recipe.method}")
        result = kinetrace.evaluate(clips, method, **options)
        terminal.result(f"Cross-validation on synthetic clips\n\n{printing.evaluation_text(result)}\n")

        terminal.say(f"$ kinetrace train {clips} -o {model_file} --method {recipe.method}")
        kinetrace.train(clips, method, **options).save(model_file)

        terminal.say(f"$ kinetrace predict {model_file} {new_clips}")
        model = kinetrace.load(model_file)
        for path in unseen:
            terminal.result(printing.prediction_text(model.predict(path, jobs=jobs, cache=cache)))


@app.command()
def train(
    data: opt.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    method: opt.Method = None,
    config: opt.Config = None,
    group_by: opt.GroupBy = None,
    size: opt.Size = None,
    fps: opt.Fps = None,
    crop: opt.Crop = None,
    camera: opt.Camera = None,
    subtract_background: opt.SubtractBackground = None,
    preset: opt.Preset = None,
    backbone: opt.Backbone = None,
    unlabelled: opt.Unlabelled = None,
    seed: opt.Seed = None,
    weights: opt.Weights = None,
    device: opt.Device = None,
    jobs: opt.Jobs = None,
    cache: opt.Cache = None,
    quiet: opt.Quiet = False,
) -> None:
    """Learn the classes of a data set, and write a model."""
    opt.check_output(output, [data, config])
    with Terminal(quiet=quiet).running() as terminal:
        model = kinetrace.train(
            data, method, config=config, group_by=group_by, unlabelled=unlabelled or (), seed=seed,
            size=size, fps=fps, crop=opt.parse_crop(crop), camera=camera, preset=preset, backbone=backbone,
            subtract_background=subtract_background,
            weights=weights, device=device, jobs=jobs, cache=cache, progress=terminal.progress,
        )  # fmt: skip
        model.save(output)
        terminal.result(printing.training_text(output, model))


@app.command()
def predict(
    model: Annotated[Path, Argument(help="A file that train wrote.")],
    paths: opt.Videos,
    as_json: opt.Json = False,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Also write a table of labels and scores.")] = None,
    weights: opt.Weights = None,
    device: opt.Device = None,
    jobs: opt.Jobs = None,
    cache: opt.Cache = None,
    quiet: opt.Quiet = False,
) -> None:
    """Give each video a label and a probability for every class."""
    if csv:
        opt.check_output(csv, [model, *paths])
    trained, predictions = kinetrace.load(model), []
    with Terminal(quiet=quiet).running() as terminal:
        for result in trained.predict_many(
            paths, weights=weights, device=device, jobs=jobs, cache=cache, progress=terminal.progress
        ):
            if isinstance(result, InputError):
                terminal.fail(result)
                continue
            predictions.append(result)
            terminal.result(printing.prediction_json(result, trained) if as_json else printing.prediction_text(result))
        if csv and predictions:
            printing.write_predictions(csv, predictions, trained)


@app.command()
def evaluate(
    data: opt.Data,
    method: opt.Method = None,
    config: opt.Config = None,
    model: Annotated[Path | None, Option(metavar="FILE", help="Test this model in place of cross-validating.")] = None,
    group_by: opt.GroupBy = None,
    folds: Annotated[int | None, Option(metavar="N", help="Number of folds (default 5).")] = None,
    as_json: opt.Json = False,
    size: opt.Size = None,
    fps: opt.Fps = None,
    crop: opt.Crop = None,
    camera: opt.Camera = None,
    subtract_background: opt.SubtractBackground = None,
    preset: opt.Preset = None,
    backbone: opt.Backbone = None,
    unlabelled: opt.Unlabelled = None,
    seed: opt.Seed = None,
    weights: opt.Weights = None,
    device: opt.Device = None,
    jobs: opt.Jobs = None,
    cache: opt.Cache = None,
    quiet: opt.Quiet = False,
) -> None:
    """Measure accuracy on clips that training has not seen."""
    with Terminal(quiet=quiet).running() as terminal:
        result = kinetrace.evaluate(
            data, method, config=config, model=model, group_by=group_by, unlabelled=unlabelled or (),
            folds=folds, seed=seed,
            size=size, fps=fps, crop=opt.parse_crop(crop), camera=camera, preset=preset, backbone=backbone,
            subtract_background=subtract_background,
            weights=weights, device=device, jobs=jobs, cache=cache, progress=terminal.progress,
        )  # fmt: skip
        terminal.result(json.dumps(result.to_dict()) if as_json else printing.evaluation_text(result))


@app.command()
def extract(
    paths: opt.Videos,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write to.")],
    features: Annotated[
        str, Option(metavar="NAME", help="trajectories, fisher, bow, backbone, texture or dtd.")
    ] = "trajectories",
    model: Annotated[Path | None, Option(metavar="FILE", help="Gives the codebook and the settings.")] = None,
    boxes: Annotated[
        Path | None, Option(metavar="PATH", help="People's boxes: a file, or a folder with NAME.bb for each video.")
    ] = None,
    config: opt.Config = None,
    size: opt.Size = None,
    fps: opt.Fps = None,
    crop: opt.Crop = None,
    camera: opt.Camera = None,
    subtract_background: opt.SubtractBackground = None,
    preset: opt.Preset = None,
    backbone: opt.Backbone = None,
    weights: opt.Weights = None,
    device: opt.Device = None,
    jobs: opt.Jobs = None,
    cache: opt.Cache = None,
    quiet: opt.Quiet = False,
) -> None:
    """Write each video's features to an .npz file."""
    from kinetrace.analysis.export import extract_each

    with Terminal(quiet=quiet).running() as terminal:
        for result in extract_each(
            paths, output, features, config=config, model=model, boxes=boxes,
            size=size, fps=fps, crop=opt.parse_crop(crop), camera=camera, preset=preset, backbone=backbone,
            subtract_background=subtract_background,
            weights=weights, device=device, jobs=jobs, cache=cache, progress=terminal.progress,
        ):  # fmt: skip
            if isinstance(result, InputError):
                terminal.fail(result)
            else:
                terminal.result(printing.extraction_text(result))


@app.command()
def info(
    path: Annotated[Path, Argument(help="A video, a data set or a model.")],
    as_json: opt.Json = False,
    jobs: opt.Jobs = None,
    quiet: opt.Quiet = False,
) -> None:
    """Say what a video, data set or model holds, and what is wrong with it."""
    with Terminal(quiet=quiet).running() as terminal:
        facts = kinetrace.info(path, jobs=jobs, progress=terminal.progress)
        for problem in facts.get("unreadable", ()):
            terminal.fail(problem)
        terminal.result(json.dumps(facts) if as_json else printing.facts_text(facts))


def main() -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # kinetrace starts its own threads; this spares BLAS's idle ones
    try:
        app(prog_name="kinetrace")
    except (KinetraceError, OSError) as error:
        print(f"error: {printable(error)}", file=sys.stderr)
        sys.exit(2)
