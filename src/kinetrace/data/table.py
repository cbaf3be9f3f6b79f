"""A table of clips: CSV or TSV as people and spreadsheets save it, or columns in memory."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from kinetrace.checks import suggestion
from kinetrace.data.clips import BACKGROUND, IN_MEMORY, SCORED, Clip, Segment, is_background, spellings, tidy
from kinetrace.data.times import decimal_mark, parse_seconds
from kinetrace.errors import InputError
from kinetrace.execution.files import read_text

_COLUMNS = ("path", "label", "group", "fold", "split", "start", "end", "frame")
_LIKE_START = r"start|begin|onset|^(from|in|[tx]_?min|t0)$"
_LIKE_END = r"(^|[^a-z])end|end$|stop|offset|finish|^(to|out|[tx]_?max|t1)$"
_SEPARATORS = ",;\t|"
_HEADER_WITHIN_ROWS = 50
_MAX_BYTES = 100_000_000

Row = dict[str, str]


def read_table(table: Path, *, default_video: Path | None = None) -> list[Clip]:
    """The clips of a table. Rows that share a path, a start and an end become one clip with several labels.

    With a `default_video`, the table needs no paths.
    """
    needed = ("label",) if default_video else ("path", "label")
    try:
        text = read_text(table, max_bytes=_MAX_BYTES)
        separator, header_index, header = _find_header(table, text, needed)
        rows = dict(_rows(table, text, separator, header_index, header))
    except csv.Error as error:
        raise InputError(table, f"not a readable table ({error})") from None
    # Semicolons are for where the comma is the decimal mark.
    return _clips(table, header, rows, default_video, usual_mark="," if separator == ";" else None)


def read_columns(columns: Mapping[object, Iterable[object]]) -> list[Clip]:
    """The same for a table in memory. Its paths start from the working folder, and its lines count from 1."""
    header = column_names([str(name) for name in columns])
    _check_header(IN_MEMORY, header)
    if absent := [name for name in ("path", "label") if name not in header]:
        raise InputError(IN_MEMORY, f"has no column {absent[0]!r}")
    used = {name: list(cells) for name, cells in zip(header, columns.values(), strict=True) if name in _COLUMNS}
    if len({len(cells) for cells in used.values()}) > 1:
        raise InputError(IN_MEMORY, "its columns differ in length")
    rows = {}
    for line, cells in enumerate(zip(*used.values(), strict=True), 1):
        try:
            row = {name: text for name, cell in zip(used, cells, strict=True) if (text := cell_text(cell))}
        except InputError as error:
            raise InputError(IN_MEMORY, f"line {line}: {error.cause}; give a row for each label") from None
        if row:
            rows[line] = row
    return _clips(IN_MEMORY, header, rows, None, usual_mark=".")


def cell_text(cell: object) -> str:
    """Empty for None, and for what pandas puts in its place."""
    if isinstance(cell, str | os.PathLike):
        return os.fspath(cell).strip()
    if isinstance(cell, Iterable):
        raise InputError(IN_MEMORY, f"expected one name or number, not a {type(cell).__name__}")
    return "" if cell is None or str(cell) in ("nan", "<NA>", "NaT") else str(cell)


def _clips(
    table: Path, header: list[str], rows: dict[int, Row], default_video: Path | None, *, usual_mark: str | None
) -> list[Clip]:
    if "frame" in header and not {"start", "end"} & set(header):
        rows = {line: _frame_row(row) for line, row in rows.items() if "frame" in row or "label" in row}
    _unify(table, rows, ("label",) if default_video else ("path", "label"))
    _check_times_are_read(table, header, rows)
    mark = decimal_mark(row[name] for row in rows.values() for name in ("start", "end") if name in row) or usual_mark
    videos, listings = dict[Path, Path](), dict[Path, dict[str, list[str]]]()
    located = {
        typed: _locate(table.parent, typed, listings)
        for typed in {row["path"] for row in rows.values() if "path" in row}
    }
    clips: dict[tuple[Path, Segment | None, bool], Clip] = {}
    for line, row in rows.items():
        path = located[row["path"]] if "path" in row else default_video
        assert path
        path = videos.setdefault(Path(os.path.realpath(path)), path)
        clip = Clip(path, (row["label"],), row.get("group"), row.get("fold"), _split(table, line, row), line=line)
        clip = replace(clip, segment=_segment(table, line, row, mark))
        first = clips.setdefault(key := (path, clip.segment, clip.marks_scored), clip)
        for column in ("group", "fold", "split"):
            if getattr(first, column) != getattr(clip, column):
                raise InputError(table, f"line {line}: {row.get('path', path)} is listed above with another {column}")
        clips[key] = replace(first, labels=tuple(sorted({*first.labels, *clip.labels})))
    return list(clips.values())


def _check_header(table: Path, header: list[str]) -> None:
    for name in _COLUMNS:
        if header.count(name) > 1:
            raise InputError(table, f"there are two columns named {name!r}")
    for name in set(header) - set(_COLUMNS):
        # To ignore a column called "groups" would let its groups leak across folds.
        if name.removesuffix("s") in _COLUMNS and name != "frames" and name.removesuffix("s") not in header:
            raise InputError(table, f"unknown column {name!r}; {suggestion(name, _COLUMNS)}")


def _rows(table: Path, text: str, separator: str, header_index: int, header: list[str]) -> Iterator[tuple[int, Row]]:
    _check_header(table, header)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for cells in islice(reader, header_index + 1, None):
        cells = [cell.strip() for cell in cells]
        if not any(cells) or column_names(cells) == header or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        if any(cells[len(header) :]):
            raise InputError(
                table,
                f"line {reader.line_num} has more cells than the header; quote a name that has a {separator!r}",
            )
        row = {name: cell for name, cell in zip(header, cells, strict=False) if name in _COLUMNS and cell}
        if any("\n" in cell or "\0" in cell for cell in row.values()):
            raise InputError(table, f"line {reader.line_num} has a cell of several lines; is a quotation mark missing?")
        yield reader.line_num, row


def column_names(cells: list[str]) -> list[str]:
    """Without case, stray spaces, or a unit of seconds after a time."""
    return [
        re.sub(r"^(start|end)[ _]*(time)?[ _]*[(\[]?(s|sec|seconds)?[)\]]?$", r"\1", tidy(c).casefold()) for c in cells
    ]


def _find_header(table: Path, text: str, needed: tuple[str, ...]) -> tuple[str, int, list[str]]:
    """The separator, and the place and names of the first row that has the needed columns."""
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(text[:100_000]), delimiter=separator, skipinitialspace=True)
        for index, names in enumerate(map(column_names, islice(reader, _HEADER_WITHIN_ROWS))):
            if set(needed) <= set(names):
                return separator, index, names
    raise InputError(table, f"no header row with the column{'s' * (len(needed) > 1)} {' and '.join(map(repr, needed))}")


def _check_times_are_read(table: Path, header: list[str], rows: dict[int, Row]) -> None:
    """To ignore times under other names would label whole recordings."""
    if {"start", "end"} <= set(header) or "frame" in header:
        return
    starts, ends = ([name for name in header if re.search(pattern, name)] for pattern in (_LIKE_START, _LIKE_END))
    repeats = len({row.get("path") for row in rows.values()}) < len(rows)
    times = [name for name in header if re.search("time|second|frame", name)] + starts if repeats else []
    if unknown := [name for name in (starts + ends if starts and ends else times) if name not in _COLUMNS]:
        cause = "times go in columns 'start' and 'end', in seconds; if these are not of segments, remove the column"
        raise InputError(table, f"unknown column {unknown[0]!r}; {cause}")


def _frame_row(row: Row) -> Row:
    """A frame in which nothing happens says what a table of bouts leaves unsaid: that it was scored."""
    return row | {"label": SCORED} if is_background(row.get("label", BACKGROUND)) else row


def _unify(table: Path, rows: dict[int, Row], needed: tuple[str, ...]) -> None:
    """Give names that differ only in spelling the same one, and require columns to be filled."""
    for column in ("path", "label", "group", "fold", "split"):
        missing = [line for line, row in rows.items() if column not in row]
        if missing and (column in needed or len(missing) < len(rows)):
            raise InputError(table, f"line {missing[0]} has no {column}; fill it in on every row")
    for column in ("label", "group", "fold"):
        filled = [row for row in rows.values() if column in row]
        if column != "label":  # a spreadsheet may save 3 as 3.0
            for row in filled:
                row[column] = re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", row[column])
        usual = spellings(row[column] for row in filled)
        for row in filled:
            row[column] = usual[row[column]]


def _split(table: Path, line: int, row: Row) -> str | None:
    split = row.get("split", "").casefold() or None
    if split not in (None, "train", "test"):
        raise InputError(table, f"line {line}: split must be 'train' or 'test', not {row['split']!r}")
    return split


def _segment(table: Path, line: int, row: Row, mark: str | None) -> Segment | None:
    if "frame" in row and not ("start" in row or "end" in row):
        if not (number := re.fullmatch(r"(\d{1,3}(?:[,.\s']\d{3})+|\d{1,12})(?:[.,]0{1,2})?", row["frame"])):
            raise InputError(table, f"line {line}: the frame {row['frame']!r} is not a whole number from 0")
        first = int(re.sub(r"\D", "", number[1]))
        return Segment(first, first + 1, in_frames=True)
    times = []
    for name in ("start", "end") if "start" in row or "end" in row else ():
        if name not in row:
            raise InputError(table, f"line {line} has no {name}; give both times, or neither for the whole video")
        try:
            times.append(parse_seconds(row[name], mark))
        except ValueError as error:
            raise InputError(table, f"line {line}: the {name} {row[name]!r} {error}") from None
    return Segment(times[0], times[1]) if times else None


def _locate(folder: Path, typed: str, listings: dict[Path, dict[str, list[str]]]) -> Path:
    """The file that a cell names, though typed on Windows: with backslashes, in another case or Unicode form.

    It is always a local path: "http://host/a.mp4" names a folder "http:".
    """
    if os.path.exists(folder / typed):  # noqa: PTH110
        return folder / typed
    path = folder
    for part in Path(typed.replace("\\", "/")).parts:
        alike = [] if os.path.exists(path / part) else _entries(path, listings).get(_folded(part), [])  # noqa: PTH110
        path /= alike[0] if len(alike) == 1 else part
    return path


def _entries(folder: Path, listings: dict[Path, dict[str, list[str]]]) -> dict[str, list[str]]:
    if folder not in listings:
        listings[folder] = {}
        with suppress(OSError):
            for entry in folder.iterdir():
                listings[folder].setdefault(_folded(entry.name), []).append(entry.name)
    return listings[folder]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
