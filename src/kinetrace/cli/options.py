"""The arguments and options that several commands share."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kinetrace.errors import KinetraceError

_VIDEO, _DEEP, _RUN = "Analysis", "Backbones", "Running"

Data = Annotated[Path, Argument(help="A folder with a subfolder for each class, or a CSV or TSV table.")]
Videos = Annotated[list[Path], Argument(metavar="PATH...", help="Videos, and folders to search.")]
Method = Annotated[
    str | None, Option(metavar="NAME", help="fisher (the default), bow, dtd, backbone, hallucinate or fusion.")
]
Config = Annotated[Path | None, Option(metavar="FILE.toml", help="Settings. Options override them.")]
GroupBy = Annotated[
    str | None,
    Option(metavar="REGEX", help="Clips whose file names give the same match are never split between folds."),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]

Size = Annotated[
    int | None, Option(metavar="N", help="Shorter side at which video is analysed.", rich_help_panel=_VIDEO)
]
Fps = Annotated[float | None, Option(metavar="N", help="Rate at which video is analysed.", rich_help_panel=_VIDEO)]
Crop = Annotated[
    str | None, Option(metavar="X,Y,W,H", help="Analyse only this region, in pixels.", rich_help_panel=_VIDEO)
]
Camera = Annotated[
    str | None,
    Option(metavar="moving|fixed", help="moving (the default) removes camera motion.", rich_help_panel=_VIDEO),
]
SubtractBackground = Annotated[
    bool | None,
    Option("--subtract-background", help="For a fixed camera: track only ViBe's foreground.", rich_help_panel=_VIDEO),
]
Preset = Annotated[
    str | None,
    Option(
        metavar="fast|original",
        help="fast (the default), or the features of the 2013 programs.",
        rich_help_panel=_VIDEO,
    ),
]

Backbone = Annotated[
    str | None, Option(metavar="NAME", help="i3d, or a Hugging Face model (default: X-CLIP).", rich_help_panel=_DEEP)
]
Weights = Annotated[
    Path | None, Option(metavar="PATH", help="The backbone's weights, in place of a download.", rich_help_panel=_DEEP)
]
Device = Annotated[str | None, Option(metavar="auto|cpu|cuda|mps", help="Where networks run.", rich_help_panel=_DEEP)]
Unlabelled = Annotated[
    list[Path] | None, Option(metavar="PATH", help="More footage for hallucinate to learn from.", rich_help_panel=_DEEP)
]

Seed = Annotated[int | None, Option(metavar="N", help="Seeds every random choice (default 0).", rich_help_panel=_RUN)]
Jobs = Annotated[int | None, Option(metavar="N", help="Cores to use (default: all).", rich_help_panel=_RUN)]
Cache = Annotated[
    Path | None,
    Option(metavar="DIR", help="Folder of cached features; also KINETRACE_CACHE.", rich_help_panel=_RUN),
]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show only results and problems.", rich_help_panel=_RUN)]


def parse_crop(text: str | None) -> tuple[int, int, int, int] | None:
    if text is None:
        return None
    if not re.fullmatch(r"\s*\d+([\s,;]+\d+){3}\s*", text):
        raise KinetraceError(f"--crop takes X,Y,W,H in whole pixels, such as 100,50,640,480, not {text!r}")
    x, y, width, height = map(int, re.findall(r"\d+", text))
    return x, y, width, height


def check_output(output: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work, an output that cannot be written or that would destroy an input."""
    from kinetrace.files import check_writable
    from kinetrace.video.finding import VIDEO_SUFFIXES

    if output.is_file():
        with output.open("rb") as file:
            start = file.read(16)
        kinds = {
            "an input": any(path and os.path.realpath(path) == os.path.realpath(output) for path in inputs),
            "a video": output.suffix.lower() in VIDEO_SUFFIXES,
            "stored data": re.match(rb"\x1f\x8b|\d+\s+\d+\.\d", start),
        }
        if kind := next((kind for kind, matches in kinds.items() if matches), None):
            raise KinetraceError(f"{output}: is {kind}, and will not be overwritten")
    check_writable(output)
