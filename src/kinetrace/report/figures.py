"""Matplotlib figures in which users' text stays text, in any script."""

import io
import logging
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from kinetrace.checks import check_suffix
from kinetrace.execution.files import replacing
from kinetrace.execution.overwriting import check_replaceable
from kinetrace.text import printable

PLOT_SUFFIXES = (".png", ".svg", ".pdf")
BLUE, ORANGE, GREY = "#2f6fb3", "#d9731a", "#8a8f98"

_log = logging.getLogger("kinetrace")
_FONT = "DejaVu Sans"
_LONGEST_NAME = 32
_STYLE: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "kinetrace",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
    "legend.frameon": False,
    "savefig.dpi": 130,
}


@contextmanager
def figure(width: float, height: float, names: Iterable[str] = ()) -> Iterator[Figure]:
    """A figure whose fonts cover `names`, as far as this machine's do. Draw and save it inside the block."""
    fonts = {_font_for(character) for character in set("".join(map(shown, names)))}
    if None in fonts:
        _log.warning("no installed font has every character of the labels; in a picture, those appear as boxes")
    families = [_FONT, *sorted(font for font in fonts - {_FONT} if font), "sans-serif"]
    with mpl.rc_context({**_STYLE, "font.family": families}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield Figure((width, height))


@contextmanager
def band(width: int, height: int, names: Iterable[str] = ()) -> Iterator[Figure]:
    """A dark figure of so many pixels, to set above or below a video's frame."""
    with figure((width + 0.5) / 100, (height + 0.5) / 100, names) as drawing:
        drawing.set(dpi=100, facecolor="#15171a", layout_engine="none")
        yield drawing


def pixels_of(drawing: Figure) -> np.ndarray:
    canvas = FigureCanvasAgg(drawing)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3]


def class_colours(names: Sequence[str]) -> dict[str, tuple[float, float, float, float]]:
    """None is grey."""
    colours = [mpl.colormaps["tab20"](index) for index in (*range(0, 20, 2), *range(1, 20, 2)) if index // 2 != 7]
    if len(names) > len(colours):
        colours = [mpl.colormaps["turbo"](n / len(names)) for n in range(len(names))]
    return dict(zip(names, colours, strict=False))


def shown(name: str) -> str:
    """A name that is short enough for an axis."""
    name = printable(name)
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"


@cache
def _font_for(character: str) -> str | None:
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: (font.name != _FONT, font.name)):
        usable = "Last Resort" not in font.name and Path(font.fname).is_file()
        if usable and font_manager.get_font(font.fname).get_char_index(ord(character)):
            return font.name
    return None


def rendered(drawing: Figure, kind: str) -> bytes:
    file = io.BytesIO()
    drawing.savefig(file, format=kind, metadata={"Date": None} if kind == "svg" else None)
    return file.getvalue()


def save(drawing: Figure, path: Path) -> None:
    content = rendered(drawing, check_suffix(path, PLOT_SUFFIXES)[1:])
    check_replaceable(path, "plot")
    with replacing(path) as file:
        file.write(content)
