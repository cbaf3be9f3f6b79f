"""A table with a row for each frame: with one column of labels, or a column of 0 and 1 for each class."""

import statistics
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

from kinetrace.data.annotations.boxes import box_columns
from kinetrace.data.annotations.columns import TEXT_ROLES, Header
from kinetrace.data.annotations.entries import Entry, Reading
from kinetrace.data.annotations.sheets import Row, Sheet
from kinetrace.data.annotations.table import in_seconds_if_counted, text_cells
from kinetrace.data.clips import SCORED, Segment, is_background, tidy
from kinetrace.data.times import decimal_mark, parse_frame, parse_seconds

CLASS_PREFIX = "label:"
"""Before the name of a class that would be taken for another column."""

_ON = {"1", "1.0", "1,0", "true"}
_OFF = {"0", "0.0", "0,0", "false", ""}
_UNSCORED = {"-1", "-1.0"}  # as DeepEthogram marks a frame that no one has looked at
_MARKS = _ON | _OFF | _UNSCORED
_KEPT = (*TEXT_ROLES, "subject", "sheet", "region")
_SAMPLE_ROWS = 20
_MOST_STRIDE = 30


def has_frames(sheet: Sheet, header: Header) -> bool:
    """Whether its rows are numbered as frames, are evenly spaced in time, or hold nothing but 0 and 1."""
    if header.roles.keys() & {"start", "start_frame"} and "label" in header.roles:
        return False
    rows = [row.cells for row in islice(sheet.read(), sheet.header_index + 1, sheet.header_index + _SAMPLE_ROWS)]
    if "frame" in header.roles:
        paths = [cells[at] for cells in rows if (at := header.roles.get("path", len(cells))) < len(cells)]
        if len(set(paths)) == len(paths) > 1:  # a list of clips, with a note of some frame of each
            return False
        return "label" in header.roles or bool(_class_columns(header, rows))
    if "label" in header.roles:
        return "time" in header.roles and header.named("duration") is None and _period(sheet, header) is not None
    columns, named = _class_columns(header, rows), [key for key in header.keys if key]
    if not columns or any(key in _ON | _OFF for key in named):
        return False
    return ("time" in header.roles and _period(sheet, header) is not None) or len(columns) == len(named)


def read_frame_table(reading: Reading, sheet: Sheet, header: Header) -> None:
    """Frames of a label that follow each other become one entry.

    A frame in which nothing happens says what a table of bouts leaves unsaid: that it was scored.
    """
    classes = {} if "label" in header.roles else _class_columns(header, (row.cells for row in sheet.read()), sheet)
    runs: dict[tuple[str | None, ...], list[Entry]] = {}
    any_idle, leeway = False, 0 if "time" not in header.roles else (_period(sheet, header) or 0) / 2
    columns = [*_KEPT, *box_columns(header.keys)]
    for row, segment in _segments(reading, sheet, header):
        if (cells := reading.chosen(text_cells(reading, sheet, header, row))) is None:
            continue
        marks = {name: row.cells[index].lower() for index, name in classes.items()}
        names = [name for name, mark in marks.items() if mark in _ON] if classes else [cells.get("label", "")]
        names = [name for name in names if name and not is_background(name)]
        is_scored = _UNSCORED.isdisjoint(marks.values())
        any_idle = any_idle or not (names and is_scored)
        kept = {name: cells[name] for name in columns if name in cells and name != "label"}
        for name in (*names, SCORED) if is_scored else names:
            own = runs.setdefault((name, *map(kept.get, columns)), [])
            if own and (last := own[-1].segment) and last.start <= segment.start <= last.end + leeway:
                own[-1] = own[-1]._replace(segment=last._replace(end=max(last.end, segment.end)))
            else:
                own.append(Entry(row.place, kept | {"label": name}, segment))
    if classes:
        others = [key for i, key in enumerate(header.keys) if key and i not in (*classes, *header.roles.values())]
        reading.note(
            "these columns are not of 0 and 1, so they are no classes",
            [key for key in others if key not in ("time", "region", *box_columns(header.keys))],
        )
    entries = [entry for (name, *_), own in runs.items() if any_idle or name != SCORED for entry in own]
    for entry in sorted(entries, key=lambda entry: (entry.cells.get("path", ""), entry.segment)):
        reading.keep(entry if "time" in header.roles else in_seconds_if_counted(entry, reading))


def _segments(reading: Reading, sheet: Sheet, header: Header) -> Iterator[tuple[Row, Segment]]:
    """With no column for it, a row's frame is in a first column that has no name, or else is counted."""
    role = "time" if "time" in header.roles else "frame"
    column = header.roles.get(role, None if header.keys[0] else 0)
    period, mark = _period(sheet, header) if role == "time" else _stride(sheet, column), _mark(sheet, column or 0)
    for number, row in enumerate(sheet.rows(reading.source)):
        cell = str(number) if column is None else row.cells[column]
        try:
            start = parse_frame(cell) if role == "frame" else parse_seconds(cell, mark) * (header.unit(role) or 1)
        except ValueError as error:
            raise reading.error(f"{row.place}: the {role} {cell!r} {error}") from None
        yield row, Segment(start, round(start + (period or 0), 6), in_frames=role == "frame")


def _first_cells(sheet: Sheet, column: int) -> list[str]:
    rows = islice(sheet.read(), sheet.header_index + 1, sheet.header_index + _SAMPLE_ROWS)
    return [row.cells[column] for row in rows if column < len(row.cells)]


def _stride(sheet: Sheet, column: int | None) -> int:
    """Where every few frames were scored, each stands for those up to the next."""
    numbers = [] if column is None else [int(cell) for cell in _first_cells(sheet, column) if cell.isdecimal()]
    steps = [later - earlier for earlier, later in pairwise(numbers)]
    return steps[0] if len(steps) > 1 and len(set(steps)) == 1 and 0 < steps[0] <= _MOST_STRIDE else 1


def _mark(sheet: Sheet, column: int) -> str | None:
    return decimal_mark(_first_cells(sheet, column)) or sheet.usual_mark


def _period(sheet: Sheet, header: Header) -> float | None:
    """The seconds from row to row, if the first rows are evenly spaced."""
    column = header.roles["time"]
    try:
        times = [parse_seconds(cell, _mark(sheet, column)) for cell in _first_cells(sheet, column)]
    except ValueError:
        return None
    steps = [(later - earlier) * (header.unit("time") or 1) for earlier, later in pairwise(times)]
    is_even = len(steps) > 2 and 0 < max(steps) < 1.4 * min(steps) and min(steps) <= 1
    return statistics.mean(steps) if is_even else None


def _class_columns(header: Header, rows: Iterable[list[str]], sheet: Sheet | None = None) -> dict[int, str]:
    """The named columns that hold only marks, with their classes. If `rows` are a whole sheet's, give that."""
    roles = [index for role, index in header.roles.items() if role not in ("start", "end")]
    roles += map(header.keys.index, [*box_columns(header.keys), *{"region"}.intersection(header.keys)])
    columns, marked = {i for i, key in enumerate(header.keys) if key and i not in roles}, set[int]()
    for cells in islice(rows, sheet.header_index + 1 if sheet else 0, None):
        if cells != header.names:
            columns = {i for i in columns if i >= len(cells) or cells[i].lower() in _MARKS}
            marked.update(i for i in columns - marked if i < len(cells) and cells[i])
    return {index: tidy(header.names[index]).removeprefix(CLASS_PREFIX) for index in sorted(columns & marked)}
