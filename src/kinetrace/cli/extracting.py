"""The commands that write features and networks for other programs."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import kinetrace
from kinetrace.cli import options as opt
from kinetrace.cli import printing
from kinetrace.cli.terminal import Terminal
from kinetrace.errors import InputError, KinetraceError
from kinetrace.text import printable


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
    from kinetrace.export.extracting import extract_each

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


@opt.with_options(opt.WEIGHTS)
def export(
    terminal: Terminal,
    model: opt.Model,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.onnx", help="The file to write.")],
    **options: Any,
) -> None:
    """Write a model of backbone or hallucinate as one ONNX network, from frames to probabilities."""
    kinetrace.export_onnx(model, output, **options)
    terminal.result(printable(f"Wrote {output}: {output.stat().st_size / 1e6:,.0f} MB"))


def _shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", text)):
        raise KinetraceError(f"--shard takes I/N, such as 3/10, not {text!r}")
    return int(match[1]), int(match[2])
