"""The commands that learn from a data set."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import kinetrace
from kinetrace.cli import options as opt
from kinetrace.cli import printing
from kinetrace.cli.terminal import Terminal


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
    from kinetrace.datasets.synthetic import ACTIONS, write_clips
    from kinetrace.methods.recipe import split_options

    recipe, running = split_options(method, None, options)  # type: ignore[arg-type]
    clips, new_clips = output / "synthetic-clips", output / "synthetic-new-clips"
    model_file = output / "synthetic-model.safetensors"
    terminal.say(f"Rendering synthetic clips of {', '.join(ACTIONS)} into {clips}")
    list(terminal.progress(write_clips(clips, per_class=10, seed=2 * recipe.seed), "Rendering", 10 * len(ACTIONS)))
    unseen = list(write_clips(new_clips, per_class=1, seed=2 * recipe.seed + 1))

    terminal.say(f"$ kinetrace evaluate {clips} --method {recipe.method}")
    result = kinetrace.evaluate(clips, method, **options)
    terminal.result(f"Cross-validation on synthetic clips\n\n{printing.evaluation_text(result)}\n")

    terminal.say(f"$ kinetrace train {clips} -o {model_file} --method {recipe.method}")
    kinetrace.train(clips, method, **options).save(model_file)

    terminal.say(f"$ kinetrace predict {model_file} {new_clips}")
    model = kinetrace.load(model_file)
    for path in unseen:
        terminal.result(printing.prediction_text(model.predict(path, **running)))


@opt.with_options(opt.LABELS, opt.SETTINGS, opt.SEED, opt.NETWORKS)
def train(
    terminal: Terminal,
    data: opt.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    method: opt.Method = None,
    **options: Any,
) -> None:
    """Learn the classes of a data set, and write a model."""
    opt.check_output(output, [data, options.get("config")])
    model = kinetrace.train(data, method, **options)
    model.save(output)
    terminal.result(printing.training_text(output, model))


@opt.with_options(opt.LABELS, opt.BENCHMARK, opt.SETTINGS, opt.SEED, opt.NETWORKS)
def evaluate(
    terminal: Terminal,
    data: opt.Data,
    method: opt.Method = None,
    model: Annotated[Path | None, Option(metavar="FILE", help="Test this model in place of cross-validating.")] = None,
    folds: opt.Folds = None,
    as_json: opt.Json = False,
    **options: Any,
) -> None:
    """Measure accuracy on clips that training has not seen."""
    result = kinetrace.evaluate(data, method, model=model, folds=folds, **options)
    terminal.result(json.dumps(result.to_dict()) if as_json else printing.evaluation_text(result))
