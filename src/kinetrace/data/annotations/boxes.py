"""The boxes that a table's rows may give, in columns x, y, w and h."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import combinations
from pathlib import Path

from kinetrace.data.annotations.entries import Entry
from kinetrace.data.clips import SCORED, plain_name
from kinetrace.errors import InputError
from kinetrace.video.regions import MAX_REGIONS, Box

_log = logging.getLogger("kinetrace")

_NAME = re.compile(
    r"(?:(?:b?box|region|roi|b)[ _]?)?(?:(x|left)|(y|top)|(w|width)|(h|height))[ _(\[]*(?:px|pixels)?[)\]]?"
)
_NUMBER = re.compile(r"([+-]?\d{1,6}(?:[.,]\d*)?)\s*(?:px)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[1-9][.,]\d{3}")
_CORNER = re.compile(r"[xy]_?([012]|min|max)|left|top|right|bottom")
_SUBJECT = re.compile(r"(?P<subject>.*) \[(?P<x>\d+) (?P<y>\d+) (?P<w>\d+) (?P<h>\d+)\]")
_USUAL_SHARE = 0.8  # of the rows, whose boxes must recur for an odd one to be a slip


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
    """A row that only names its region has the box that another row of its video gives that."""
    names = {name: None for entry in entries for name in entry.cells}
    if not (columns := box_columns(names)):
        if len(corners := list(filter(_CORNER.fullmatch, names))) >= 4:
            _log.warning("%s: the columns %s are not read; a row's box is x, y, w and h", source, ", ".join(corners))
        return [None] * len(entries)
    boxes = [_box(source, entry, columns) if entry.cells.keys() & columns else None for entry in entries]
    keys = [(entry.video, plain_name(entry.cells.get("region", ""))) for entry in entries]
    named = {key: box for key, box in zip(keys, boxes, strict=True) if key[1] and box}
    return [box or named.get(key) for key, box in zip(keys, boxes, strict=True)]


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
    boxes, rows = boxes_of(source, entries), defaultdict[Path, dict[Box, list[Entry]]](dict)
    for entry, box in zip(entries, boxes, strict=True):
        if box:
            rows[entry.video].setdefault(box, []).append(entry)
    counts = Counter(filter(None, boxes))
    if doubt := next(filter(None, map(_not_regions, rows.values())), None):
        if sum(count for count in counts.values() if count > 2) > _USUAL_SHARE * counts.total():
            raise InputError(source, f"{doubt}; give all rows of a region the same box")
        _log.warning("%s: %s, so the boxes are no regions, and the labels are for the whole picture", source, doubt)
        return [(entry, None) for entry in entries]
    if len(counts) == counts.total() > len(rows) and any(entry.segment for entry in entries):
        _log.warning(
            "%s: no two rows have the same box, yet each box is taken for a region that stays in place", source
        )
    placed = list[tuple[Entry, Box | None]]()
    for entry, box in zip(entries, boxes, strict=True):
        if box or entry.video not in rows:
            placed.append((entry, box))
        elif entry.cells["label"].casefold() == SCORED:
            placed += [(entry, each) for each in rows[entry.video]]
        else:
            raise InputError(source, f"{entry.place} has no box, unlike other rows of {entry.video.name}; fill it in")
    return placed


def _not_regions(rows: dict[Box, list[Entry]]) -> str | None:
    """Why one video's boxes seem to follow a subject."""
    if len(rows) > MAX_REGIONS:
        return f"a video has {len(rows):,} different boxes"
    for one, other in combinations(rows, 2):
        if one.overlaps(other):
            return f"the boxes of {rows[one][0].place} and {rows[other][0].place} overlap, but differ"
    return None


def as_subject(name: str | None, box: Box) -> str:
    """ELAN and BORIS have no place for a box but a subject's name."""
    return f"{name or 'region'} [{' '.join(map(str, box))}]"


def with_box_of_subject(cells: dict[str, str]) -> dict[str, str]:
    """
    Examples
    --------
    >>> with_box_of_subject({"subject": as_subject("cage 1", Box(0, 8, 64, 48))})
    {'subject': 'cage 1', 'x': '0', 'y': '8', 'w': '64', 'h': '48'}
    """
    match = _SUBJECT.fullmatch(cells.get("subject", ""))
    return cells | match.groupdict() if match else cells
