"""The command that converts annotations."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import kinetrace
from kinetrace.cli import options as opt
from kinetrace.cli.terminal import Terminal
from kinetrace.text import printable


@opt.with_options(opt.ANNOTATIONS, opt.SOURCES)
def convert(
    terminal: Terminal,
    annotations: Annotated[Path, Argument(metavar="IN", help="A table, a workbook, another tool's file, or a folder.")],
    output: Annotated[Path, Option("--output", "-o", metavar="OUT", help="A .csv table, .eaf for ELAN, or .boris.")],
    **options: Any,
) -> None:
    """Write annotations as a kinetrace table, or for ELAN or BORIS."""
    written = kinetrace.convert(opt.annotated(annotations, options), output, source_fps=options.get("source_fps"))
    terminal.result(*map(printable, written))
