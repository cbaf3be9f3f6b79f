"""Rows of cells, from text or a workbook."""

import csv
import datetime
import io
import logging
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from kinetrace.data.annotations.workbook_limits import check_size
from kinetrace.errors import InputError
from kinetrace.text import clock_time, some_of

_log = logging.getLogger("kinetrace")

MAX_BYTES = 100_000_000

_SEPARATORS = ",;\t|"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # among more code pages, a few short names are too little to go by
_MOST_CHAOS = 0.2
_HEADER_WITHIN_ROWS = 50


class Row(NamedTuple):
    place: str
    cells: list[str]


@dataclass(frozen=True)
class Sheet:
    """
    Attributes
    ----------
    read
        Gives all of its rows that are not empty.
    name
        In a workbook.
    separator
        In text.
    text
        All of that.
    is_named
        Whether its name counts: it is one of several tables, or has the name of a video.
    header_index
        Which of the rows has the columns' names.
    """

    read: Callable[[], Iterable[Row]]
    name: str | None = None
    separator: str | None = None
    text: str = ""
    is_named: bool = False
    header_index: int = 0

    def headed(self) -> Iterator[tuple["Sheet", list[str]]]:
        """The sheet with each of its first rows for its header, and that row."""
        for index, row in enumerate(islice(self.read(), _HEADER_WITHIN_ROWS)):
            yield replace(self, header_index=index), row.cells

    @property
    def preamble(self) -> list[list[str]]:
        return [row.cells for row in islice(self.read(), self.header_index)]

    @property
    def header(self) -> list[str]:
        return next(islice(self.read(), self.header_index, None)).cells

    @property
    def usual_mark(self) -> str | None:
        """Before fractions. Semicolons are for where it is the comma."""
        return {";": ",", None: "."}.get(self.separator)

    def rows(self, source: Path) -> Iterator[Row]:
        """Those under the header, as wide as it is. Comments and repeats of the header are left out."""
        header = self.header
        width, folded = len(header), [name.casefold() for name in header]
        for place, cells in islice(self.read(), self.header_index + 1, None):
            if any(cells[width:]):
                advice = f"; quote a name that has a {self.separator!r}" if self.separator else ""
                raise InputError(source, f"{place} has more cells than the header{advice}")
            if self.separator and any(_holds_rows(cell, self.separator, width) for cell in cells if "\n" in cell):
                raise InputError(source, f"{place} ends a cell that holds other rows; is a quotation mark missing?")
            is_header = cells[0].casefold() == folded[0] and [cell.casefold() for cell in cells] == folded
            if not (is_header or (cells[0].startswith("#") and not any(cells[1:]))):
                yield Row(place, cells[:width] + [""] * (width - len(cells)))


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    return any(line.count(separator) >= max(width - 2, 2) for line in cell.split("\n")[1:])


def text_of(source: Path, content: bytes) -> str:
    """In the first encoding that fits. The library's own ranking takes some short UTF-8 for another."""
    matches = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.0)
    found = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if found is None or (found.encoding == "cp1252" and found.chaos > _MOST_CHAOS):
        raise InputError(source, "is no text that can be read; save a table as UTF-8 (in a spreadsheet, 'CSV UTF-8')")
    if found.encoding == "cp1252":
        _log.warning("%s: is taken for Western European text; if its names look wrong, save it as UTF-8", source)
    return str(found)


def text_sheets(source: Path, text: str) -> list[Sheet]:
    """One for each separator that it may have."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    return [
        Sheet(partial(_text_rows, source, text, separator), separator=separator, text=text) for separator in _SEPARATORS
    ]


def _text_rows(source: Path, text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cells := [_unescaped(cell.strip()) for cell in cells]):
                yield Row(f"line {reader.line_num}", cells)
    except csv.Error as error:
        raise InputError(source, f"line {reader.line_num} is not of a readable table ({error})") from None


def _unescaped(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell


def workbook_sheets(source: Path, content: bytes) -> list[Sheet]:
    """Those that hold anything."""
    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            check_size(source, content, MAX_BYTES)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        names = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
        values = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in names
        }
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InputError(source, f"is a workbook that cannot be read ({error})") from None
    if hidden := [repr(each.name) for each in sheets if each.name not in names]:
        _log.warning("%s: these sheets are hidden, so they are left out: %s", source, some_of(hidden))
    values = {name: rows for name, rows in values.items() if rows}
    return [
        Sheet(partial(_workbook_rows, rows, f"sheet {name!r}, " if len(values) > 1 else ""), name)
        for name, rows in values.items()
    ]


def _workbook_rows(rows: Iterable[Iterable[object]], where: str) -> Iterator[Row]:
    for number, values in enumerate(rows, 1):
        if any(cells := list(map(_cell_text, values))):
            yield Row(f"{where}row {number}", cells)


def _cell_text(value: object) -> str:
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta) and value.days >= 0:
        return clock_time(value.total_seconds(), 3)
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value).strip()
