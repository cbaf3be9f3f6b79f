"""Refusing a workbook before it is read. A small file can unpack to a large one, and a sheet is held whole."""

import io
import re
import zipfile
from pathlib import Path

from kinetrace.errors import InputError

_MAX_CELLS = 20_000_000
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>/]*>')
_ODS_TAG = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(\s[^<>]*|/)?>")
_REPEATS = re.compile(rb"-repeated=[\"'](\d{1,18})")


def check_size(source: Path, content: bytes, max_bytes: int) -> None:
    """Python unpacks no more of a part than it declares."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > max_bytes:
            raise InputError(source, f"is a workbook that unpacks past the limit of {max_bytes / 1e6:g} MB")
        for part in archive.infolist():
            with archive.open(part) as file:
                width, height = (_ods_extent if part.filename == "content.xml" else _xlsx_extent)(file.read(max_bytes))
            if width * height > _MAX_CELLS:
                reach = f"reaches column {width:,} and row {height:,}"
                raise InputError(source, f"is a workbook that {reach}, past the limit of {_MAX_CELLS:,} cells")


def _xlsx_extent(xml: bytes) -> tuple[int, int]:
    cells = _FILLED_CELL.findall(xml)
    letters = max((letters for letters, _ in cells), key=lambda each: (len(each), each), default=b"")
    width = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
    return width, max((int(row) for _, row in cells), default=0)


def _ods_extent(xml: bytes) -> tuple[int, int]:
    """Of all sheets, one under another. Empty cells are repeated up to a sheet's edge, and those do not count."""
    width = height = column = row = 0
    for tag in _ODS_TAG.finditer(xml):
        attributes = tag[2] or b""
        count = int(repeats[1]) if (repeats := _REPEATS.search(attributes)) else 1
        if tag[1] == b"table":
            row = height
        elif tag[1] == b"table-row":
            row, column = row + count, 0
        else:
            column += count
            if b"value" in attributes:
                width, height = max(width, column), row
    return width, height
