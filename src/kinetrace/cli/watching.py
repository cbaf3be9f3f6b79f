"""The command that watches a live source."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import kinetrace
from kinetrace.cli import options as opt
from kinetrace.cli.parsing import parse_limits, parse_regions
from kinetrace.cli.stopping import stopping
from kinetrace.cli.terminal import Terminal
from kinetrace.text import clock_time, printable


@opt.with_options(opt.SOURCES, opt.NETWORKS)
def watch(
    terminal: Terminal,
    model: opt.Model,
    source: Annotated[
        str, Argument(help="A camera's number, an rtsp:// or http:// address, a file, or - for standard input.")
    ],
    as_json: opt.Json = False,
    regions: opt.Regions = None,
    delay: Annotated[
        float | None, Option(metavar="SECONDS", help="How long a moment waits to be decided (default 4).")
    ] = None,
    clips: Annotated[Path | None, Option(metavar="DIR", help="Save a short video of each event here.")] = None,
    min_score: opt.MinScore = None,
    min_bout: opt.MinBout = None,
    min_gap: opt.MinGap = None,
    whole_frame: opt.WholeFrame = False,
    always_label: opt.AlwaysLabel = False,
    **options: Any,
) -> None:
    """Print each event of a camera or a stream as it starts and as it ends."""
    options |= parse_limits(min_score=min_score, min_bout=min_bout, min_gap=min_gap)
    options |= {} if delay is None else {"delay": delay}
    options |= {"regions": parse_regions(regions), "always_label": always_label, "whole_frame": whole_frame}
    with stopping() as stop:
        for event in kinetrace.watch(model, source, clips=clips, stop=stop, **options):
            terminal.result(_json(event) if as_json else _text(event))
            if terminal.has_no_reader:
                stop.set()


def _json(event: "kinetrace.Event") -> str:
    facts = {name: value for name, value in vars(event).items() if name != "clip"}
    return json.dumps(facts | ({"clip": str(event.clip)} if event.clip else {}))


def _text(event: "kinetrace.Event") -> str:
    when = clock_time(event.start if event.end is None else event.end, 2)
    lasted = None if event.end is None else f"lasted {event.end - event.start:.1f} s"
    cells = [
        when,
        event.event,
        event.region,
        f"{event.label} ({event.score:.2f})",
        f"at {event.box}",
        lasted or event.clip,
    ]
    return "\t".join(printable(cell) for cell in cells if cell is not None)
