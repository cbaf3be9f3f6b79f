"""The commands of ``kinetrace``."""

from typing import Annotated

import typer

import kinetrace
from kinetrace.cli import converting, extracting, inspecting, labelling, learning, predicting, watching
from kinetrace.cli.help import Command, Group

app = typer.Typer(cls=Group, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

for _command in (
    learning.demo,
    labelling.label,
    learning.train,
    predicting.predict,
    learning.evaluate,
    learning.compare,
    predicting.timeline,
    watching.watch,
    predicting.explain,
    converting.convert,
    extracting.extract,
    extracting.export,
    inspecting.info,
    inspecting.cache,
):
    app.command(cls=Command)(_command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"kinetrace {kinetrace.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Learn to recognise actions in video clips, long recordings and live streams."""
