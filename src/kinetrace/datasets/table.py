"""A CSV or TSV table of clips, as people and spreadsheets save it."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from kinetrace.checks import suggestion
from kinetrace.datasets.clips import Clip, spellings, tidy
from kinetrace.errors import InputError
from kinetrace.files import read_text

_COLUMNS = ("path", "label", "group", "fold", "split", "start", "end")
_SEPARATORS = ",;\t|"
_HEADER_WITHIN_ROWS = 50
_MAX_BYTES = 100_000_000

Row = dict[str, str]


def read_table(table: Path) -> list[Clip]:
    """The clips of a table. Rows that share a path become one clip with several labels."""
    try:
        rows = dict(_rows(table, read_text(table, max_bytes=_MAX_BYTES)))
    except csv.Error as error:
        raise InputError(table, f"not a readable table ({error})") from None
    _unify(table, rows)
    clips: dict[Path, Clip] = {}
    for line, row in rows.items():
        clip = _clip(table, line, row)
        first = clips.setdefault(key := clip.path.resolve(), clip)
        for column in ("group", "fold", "split"):
            if getattr(first, column) != getattr(clip, column):
                raise InputError(table, f"line {line}: {row['path']} is listed above with another {column}")
        clips[key] = replace(first, labels=tuple(sorted({*first.labels, *clip.labels})))
    return list(clips.values())


def _rows(table: Path, text: str) -> Iterator[tuple[int, Row]]:
    separator, header_index, header = _find_header(table, text)
    for name in _COLUMNS:
        if header.count(name) > 1:
            raise InputError(table, f"there are two columns named {name!r}")
    for name in set(header) - set(_COLUMNS):
        # To ignore a column called "groups" would let its groups leak across folds.
        if name.removesuffix("s") in _COLUMNS and name.removesuffix("s") not in header:
            raise InputError(table, f"unknown column {name!r}; {suggestion(name, _COLUMNS)}")
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for cells in islice(reader, header_index + 1, None):
        cells = [cell.strip() for cell in cells]
        if not any(cells) or _names(cells) == header or (cells[0].startswith("#") and not any(cells[1:])):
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


def _names(cells: list[str]) -> list[str]:
    return [tidy(cell).casefold() for cell in cells]


def _find_header(table: Path, text: str) -> tuple[str, int, list[str]]:
    """The separator, and the place and names of the first row that has both needed columns."""
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(text[:100_000]), delimiter=separator, skipinitialspace=True)
        for index, names in enumerate(map(_names, islice(reader, _HEADER_WITHIN_ROWS))):
            if "path" in names and "label" in names:
                return separator, index, names
    raise InputError(table, "no header row with the columns 'path' and 'label'")


def _unify(table: Path, rows: dict[int, Row]) -> None:
    """Give names that differ only in spelling the same one, and require columns to be filled."""
    for column in ("path", "label", "group", "fold", "split"):
        missing = [line for line, row in rows.items() if column not in row]
        if missing and (column in ("path", "label") or len(missing) < len(rows)):
            raise InputError(table, f"line {missing[0]} has no {column}; fill it in on every row")
    for column in ("label", "group", "fold"):
        filled = [row for row in rows.values() if column in row]
        if column != "label":  # a spreadsheet may save 3 as 3.0
            for row in filled:
                row[column] = re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", row[column])
        usual = spellings(row[column] for row in filled)
        for row in filled:
            row[column] = usual[row[column]]


def _clip(table: Path, line: int, row: Row) -> Clip:
    if "start" in row or "end" in row:
        raise InputError(table, f"line {line} gives a start or an end, but only whole videos can be labelled")
    split = row.get("split", "").casefold() or None
    if split not in (None, "train", "test"):
        raise InputError(table, f"line {line}: split must be 'train' or 'test', not {row['split']!r}")
    return Clip(_locate(table.parent, row["path"]), (row["label"],), row.get("group"), row.get("fold"), split)


def _locate(folder: Path, typed: str) -> Path:
    """The file that a cell names, though typed on Windows or in the other Unicode form."""
    slashed = typed.replace("\\", "/")
    names = [typed, slashed, unicodedata.normalize("NFC", slashed), unicodedata.normalize("NFD", slashed)]
    return next((folder / name for name in names if os.path.exists(folder / name)), folder / slashed)  # noqa: PTH110
