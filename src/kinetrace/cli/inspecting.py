"""The commands that say what is on disk."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import kinetrace
from kinetrace.cli import options as opt
from kinetrace.cli import printing
from kinetrace.cli.terminal import Terminal


@opt.with_options({name: opt.LABELS[name] for name in ("group_by", "background")}, opt.BENCHMARK)
def info(
    terminal: Terminal,
    path: Annotated[Path, Argument(help="A video, a data set or a model.")],
    as_json: opt.Json = False,
    **options: Any,
) -> None:
    """Say what a video, data set or model holds, and what is wrong with it."""
    facts = kinetrace.info(path, **options)
    for problem in facts.get("unreadable", ()):
        terminal.fail(problem)
    terminal.result(json.dumps(facts) if as_json else printing.facts_text(facts))
