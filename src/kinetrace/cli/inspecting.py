"""The commands that say what is on disk."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import kinetrace
from kinetrace.checks import check_choice
from kinetrace.cli import options as opt
from kinetrace.cli import printing
from kinetrace.cli.terminal import Terminal


@opt.with_options(
    {name: opt.LABELS[name] for name in ("group_by", "background")}, opt.SOURCES, opt.ANNOTATIONS, opt.BENCHMARK
)
def info(
    terminal: Terminal,
    path: Annotated[Path, Argument(help="A video, a data set, an annotation file or a model.")],
    as_json: opt.Json = False,
    **options: Any,
) -> None:
    """Say what a video, data set or model holds, and what is wrong with it."""
    facts = kinetrace.info(opt.annotated(path, options), **options)
    for problem in facts.get("unreadable", ()):
        terminal.fail(problem)
    terminal.result(json.dumps(facts) if as_json else printing.facts_text(facts))


@opt.with_options()
def cache(
    terminal: Terminal,
    action: Annotated[str | None, Argument(metavar="clear", help="Delete the cached features.")] = None,
    as_json: opt.Json = False,
    **options: Any,
) -> None:
    """Show the size and place of the feature cache, or clear it."""
    from kinetrace.execution.runtime import Runtime

    runtime = Runtime.of(**options)
    if action is not None:
        check_choice("the action", action, ["clear"])
        terminal.say(f"Freed {runtime.feature_cache.clear() / 1e9:.2f} GB")
    entries, size = runtime.feature_cache.usage()
    facts = {
        "folder": str(runtime.cache),
        "entries": entries,
        "gb": round(size / 1e9, 3),
        "limit_gb": runtime.cache_limit_bytes / 1e9,
    }
    terminal.result(json.dumps(facts | {"bytes": size}) if as_json else printing.facts_text(facts))
