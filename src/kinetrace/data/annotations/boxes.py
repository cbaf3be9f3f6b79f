"""The boxes that a table's rows may give, in columns x, y, w and h."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import combinations
from pathlib import Path

from kinetrace.data.annotations.entries import Entry
from kinetrace.data.clips import SCORED
from kinetrace.errors import InputError
from kinetrace.video.regions import MAX_REGIONS, Box

_log = logging.getLogger("kinetrace")

_NAME = re.compile(
    r"(?:(?:b?box|region|roi)[ _]?)?(?:(x|left)|(y|top)|(w|width)|(h|height))[ _(\[]*(?:px|pixels)?[)\]]?"
)
_NUMBER = re.compile(r"([+-]?\d{1,6}(?:[.,]\d*)?)\s*(?:px)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[1-9][.,]\d{3}")
_MOST_SHARED = 0.25  # of the smaller of two regions. Cages may be drawn with a margin


@lru_cache(maxsize=4096)
def side_named(column: str) -> int | None:
    """Which of a box's four numbers a column's name means.

    Examples
    --------
    >>> side_named("x"), side_named("height (px)"), side_named("weight")
    (0, 3, None)
    """
    match = _NAME.fullmatch(column)
    return match.lastindex - 1 if match and match.lastindex else None


def box_columns(columns: Iterable[str]) -> list[str]:
    """Those of x, y, w and h; or none, unless all four are there."""
    by_side = {side_named(name): name for name in sorted(columns, key=len, reverse=True)}
    return [by_side[side] for side in range(4)] if by_side.keys() >= {0, 1, 2, 3} else []


def boxes_of(source: Path, entries: Sequence[Entry]) -> list[Box | None]:
    columns = box_columns({name: None for entry in entries for name in entry.cells})
    return [_box(source, entry, columns) if entry.cells.keys() & columns else None for entry in entries]


def _box(source: Path, entry: Entry, columns: Sequence[str]) -> Box:
    values = []
    for name in columns:
        if (cell := entry.cells.get(name)) is None:
            raise InputError(source, f"{entry.place} has no {name}; give all four numbers of a box, or none")
        if not (number := _NUMBER.fullmatch(cell)) or _THOUSANDS.fullmatch(number[1]):
            raise InputError(source, f"{entry.place}: its {name} is {cell!r}; write pixels plainly, as in 1280")
        values.append(float(number[1].replace(",", ".")))
    x, y, w, h = map(round, values)
    box = Box(max(x, 0), max(y, 0), w + min(x, 0), h + min(y, 0))
    if min(box.w, box.h) <= 1:
        raise InputError(source, f"{entry.place}: its box is {values[2]:g} by {values[3]:g}; give its size in pixels")
    return box


def in_regions(source: Path, entries: Sequence[Entry]) -> list[tuple[Entry, Box | None]]:
    """Each entry with its region. One that only says what was scored, and has no box, is for all of its video's."""
    boxes, by_video = boxes_of(source, entries), defaultdict[Path, dict[Box, Entry]](dict)
    for entry, box in zip(entries, boxes, strict=True):
        if box:
            by_video[entry.video].setdefault(box, entry)
    if doubt := next(filter(None, map(_not_regions, by_video.values())), None):
        _log.warning("%s: %s, so the boxes are no regions, and the labels are for the whole picture", source, doubt)
        return [(entry, None) for entry in entries]
    placed = list[tuple[Entry, Box | None]]()
    for entry, box in zip(entries, boxes, strict=True):
        if box or entry.video not in by_video:
            placed.append((entry, box))
        elif entry.cells["label"].casefold() == SCORED:
            placed += [(entry, each) for each in by_video[entry.video]]
        else:
            raise InputError(source, f"{entry.place} has no box, unlike other rows of {entry.video.name}; fill it in")
    return placed


def _not_regions(firsts: dict[Box, Entry]) -> str | None:
    """Why one video's boxes seem to follow a subject."""
    if len(firsts) > MAX_REGIONS:
        return f"a video has {len(firsts):,} different boxes"
    for one, other in combinations(firsts, 2):
        if one.shared_with(other) > _MOST_SHARED * min(one.w * one.h, other.w * other.h):
            return f"the boxes of {firsts[one].place} and {firsts[other].place} overlap, but differ"
    return None
