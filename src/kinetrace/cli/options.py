"""The arguments and options that several commands share."""

import inspect
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import kinetrace
from kinetrace.checks import check_suffix
from kinetrace.cli.parsing import parse_box
from kinetrace.cli.terminal import Terminal
from kinetrace.errors import KinetraceError
from kinetrace.execution.files import check_writable
from kinetrace.execution.overwriting import Kind, check_replaceable

Data = Annotated[
    Path, Argument(help="A folder with a subfolder for each class, a table, or another tool's annotations.")
]
Model = Annotated[Path, Argument(help="A file that train wrote.")]
Videos = Annotated[list[Path], Argument(metavar="PATH...", help="Videos, and folders to search.")]
Method = Annotated[
    str | None, Option(metavar="NAME", help="auto (the default), fisher, bow, dtd, backbone, hallucinate or fusion.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Folds = Annotated[int | None, Option(metavar="N", help="Number of folds (default 5).")]
Report = Annotated[
    Path | None, Option(metavar="FILE.html", help="Also write a page with plots and the worst mistakes.")
]
Window = Annotated[str | None, Option(metavar="TIME", help="A window's length: seconds, or frames as in 16f.")]
Step = Annotated[str | None, Option(metavar="TIME", help="From one window to the next: seconds, or frames as in 1f.")]
Regions = Annotated[
    list[str] | None,
    Option("--region", metavar="NAME=X,Y,W,H", help="Judge this part as if it had been filmed alone. Repeatable."),
]
AlwaysLabel = Annotated[
    bool, Option("--always-label", help="Give the nearest class even to motion that is unlike the training clips.")
]
WholeFrame = Annotated[bool, Option("--whole-frame", help="Judge all motion together, and not each mover.")]
MinScore = Annotated[list[str] | None, Option(metavar="[CLASS=]P", help="The probability that a bout must reach.")]
MinBout = Annotated[list[str] | None, Option(metavar="[CLASS=]SECONDS", help="Drop shorter bouts.")]
MinGap = Annotated[list[str] | None, Option(metavar="[CLASS=]SECONDS", help="Close shorter gaps in a bout.")]

Group = dict[str, Any]
"""Options by the name of their keyword argument in the library. All default to None."""


def _group(panel: str, **options: tuple[Any, ...]) -> Group:
    """Each option is its type, its placeholder, its help, and any flags that its name does not give."""
    group = {}
    for name, (kind, metavar, text, *flags) in options.items():
        group[name] = Annotated[kind | None, Option(*flags, metavar=metavar, help=text, rich_help_panel=panel)]
    return group


LABELS = _group(
    "Data",
    group_by=(str, "REGEX", "Clips whose file names give the same match are never split between folds."),
    background=(bool, "", "Learn the stretches that a table of segments leaves unlabelled (the default)."),
    unlabelled=(list[Path], "PATH", "More footage for hallucinate to learn from."),
    streams=(Path, "MODEL", "For hallucinate: take this model's streams, in place of learning new ones."),
)
ANNOTATIONS = _group(
    "Annotation files",
    videos=(Path, "DIR", "Where the file's videos are, if not beside it."),
    column=(list[str], "ROLE=NAME", "Which column is the path, label, start, end, and so on."),
    where=(list[str], "NAME=VALUE", "Take only such rows, as in subject=mouse1."),
    frame_rate=(float, "N", "The rate at which the file counts frames, if not the video's."),
)
BENCHMARK = _group(
    "Public benchmarks",
    benchmark=(str, "NAME", "kth, ucf50, ucf101, hmdb51, yup++, mpii, charades or ut-interaction."),
    annotations=(Path, "DIR", "Its annotation files, if they are not with the videos."),
    split=(str, "NAME", "Only this one of its splits."),
)
SETTINGS = _group(
    "Settings",
    config=(Path, "FILE.toml", "Settings. Options override them."),
    overrides=(list[str], "SECTION.KEY=VALUE", "One setting of a config file.", "--set"),
    size=(int, "N", "Shorter side at which video is analysed."),
    fps=(float, "N", "Rate at which video is analysed."),
    crop=(str, "X,Y,W,H", "Analyse only this region, in pixels."),
    camera=(str, "moving|fixed", "moving removes camera motion (the usual choice)."),
    subtract_background=(bool, "", "For a fixed camera: track only ViBe's foreground.", "--subtract-background"),
    preset=(str, "fast|original", "fast (the default), or the features of the 2013 programs."),
    backbone=(str, "NAME", "i3d, or a Hugging Face model (default: X-CLIP)."),
)
SEED = _group("Settings", seed=(int, "N", "Seeds every random choice (default 0)."))
SOURCES = _group(
    "Data", source_fps=(float, "N", "The rate of sources that state none: folders of frames, stacks, raw streams.")
)
WEIGHTS = _group("Running", weights=(Path, "PATH", "The backbone's weights, in place of a download."))
NETWORKS = WEIGHTS | _group("Running", device=(str, "auto|cpu|cuda|mps", "Where networks run."))
CLUSTER = _group("Running", cluster=(str, "ADDRESS", "Extract and encode on the workers of this Dask scheduler."))
RUNNING = _group(
    "Running",
    jobs=(int, "N", "Cores to use (default: all)."),
    cache=(Path, "DIR", "Folder of cached features; also KINETRACE_CACHE."),
    quiet=(bool, "", "Show only results and problems.", "--quiet", "-q"),
)


def with_options(*groups: Group) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command some groups of options, and run it with a terminal.

    The function takes the terminal first. Its ``**options`` are those that were given, and `progress`.
    """
    shared = {name: option for group in (*groups, RUNNING) for name, option in group.items()}

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        @wraps(function)
        def command(**given: Any) -> None:
            given = {name: value for name, value in given.items() if name not in shared or value is not None}
            if "crop" in given:
                given["crop"] = parse_box("--crop", given["crop"])
            with Terminal(quiet=given.pop("quiet", False)).running() as terminal:
                function(terminal, **given, progress=terminal.progress)

        _, *own, _ = inspect.signature(function).parameters.values()
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in shared.items()
        ]
        command.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        return command

    return decorate


def annotated(path: Path, options: dict[str, Any]) -> Any:
    """The path, or with any of the `ANNOTATIONS` an `AnnotationFile`. Those are taken out of the options."""
    given = {name: options.pop(name) for name in ANNOTATIONS if name in options}
    if not given:
        return path
    where: dict[str, list[str]] = {}
    for name, value in _pairs("where", given.get("where", ())):
        where.setdefault(name, []).append(value)
    columns = dict(_pairs("column", given.get("column", ())))
    return kinetrace.AnnotationFile(path, given.get("videos"), columns, where, given.get("frame_rate"))


def _pairs(option: str, texts: Iterable[str]) -> Iterator[tuple[str, str]]:
    for name, equals, value in (text.partition("=") for text in texts):
        if not (name.strip() and equals):
            raise KinetraceError(f"--{option} takes two names with = between them, not {name + equals + value!r}")
        yield name, value


def command_line(*words: object, **options: Any) -> str:
    """A command with the given ones of the shared options, quoted for a shell."""
    parts = ["kinetrace", *map(str, words)]
    for name, value in options.items():
        flag = "set" if name == "overrides" else name.replace("_", "-")
        if isinstance(value, bool):
            parts.append(f"--{flag}" if value else f"--no-{flag}")
        elif name != "progress":
            for each in value if isinstance(value, list) else [value]:
                parts += [f"--{flag}", ",".join(map(str, each)) if name == "crop" else str(each)]
    return shlex.join(parts)


def check_output(output: Path | None, kind: Kind, inputs: Iterable[Path | None], suffixes: Sequence[str] = ()) -> None:
    """Refuse, before any work, an output that cannot be written or that would destroy an input."""
    if output is None:
        return
    if suffixes:
        check_suffix(output, suffixes)
    if output.is_file() and any(path and path.exists() and path.samefile(output) for path in inputs):
        raise KinetraceError(f"{output}: is an input, and will not be overwritten")
    check_replaceable(output, kind)
    check_writable(output)
