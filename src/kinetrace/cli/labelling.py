"""The command that serves the labelling page."""

import threading
import webbrowser
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from kinetrace.cli import options as opt
from kinetrace.cli.parsing import parse_regions
from kinetrace.cli.stopping import stopping
from kinetrace.cli.terminal import Terminal

_SETTINGS = {name: opt.SETTINGS[name] for name in ("size", "fps", "camera")}


@opt.with_options(opt.ANNOTATIONS, _SETTINGS, opt.SOURCES, opt.NETWORKS)
def label(
    terminal: Terminal,
    paths: Annotated[
        list[Path], Argument(metavar="PATH...", help="Videos, folders to search, and annotation files to start from.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE.csv", help="The table of labels. If it exists, it is continued.")
    ],
    model: Annotated[Path | None, Option(metavar="FILE", help="A saved model, for suggestions from the start.")] = None,
    regions: opt.Regions = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the page's address.")] = False,
    port: Annotated[int | None, Option(metavar="N", help="The port to listen on (default: any that is free).")] = None,
    **options: Any,
) -> None:
    """Label recordings in the browser, while a model learns and suggests."""
    from kinetrace.labelling.background import Notices
    from kinetrace.labelling.serving import open_study, serving

    del options["progress"]  # the page shows it
    reading = opt.annotated(output, options)
    reading = None if reading is output else reading
    with Notices().listening() as notices:
        study = open_study(
            paths, output, notices, reading=reading, model=model, regions=parse_regions(regions), **options
        )
        with stopping() as stop, serving(study, port or 0) as addresses:
            terminal.result(addresses.page)
            terminal.say(f"Open that address. Each edit is saved to {output} at once, and Ctrl-C ends.")
            if not no_browser:
                threading.Thread(target=webbrowser.open, args=[addresses.ticket], daemon=True).start()
            while not stop.wait(1):  # on Windows, Ctrl-C does not end a wait
                pass
