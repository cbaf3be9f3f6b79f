"""The ``kinetrace`` command."""

import os
import sys
from typing import Annotated

import typer

import kinetrace
from kinetrace.cli import applying, inspecting, learning
from kinetrace.errors import KinetraceError
from kinetrace.text import printable

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

for _command in (
    learning.demo,
    learning.train,
    applying.predict,
    learning.evaluate,
    learning.compare,
    applying.timeline,
    applying.explain,
    applying.extract,
    inspecting.info,
):
    app.command()(_command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"kinetrace {kinetrace.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Learn to recognise actions from a folder of video clips."""


def main() -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # kinetrace starts its own threads; this spares BLAS's idle ones
    try:
        app(prog_name="kinetrace")
    except (KinetraceError, OSError) as error:
        print(f"error: {printable(error)}", file=sys.stderr)
        sys.exit(2)
