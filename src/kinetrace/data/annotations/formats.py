"""Telling what kind of annotation file one is, by its content, and reading it."""

import gzip
import io
import json
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import msgspec

from kinetrace.data.annotations import activitynet, boris_export, boris_project, elan, label_studio, via
from kinetrace.data.annotations.columns import TEXT_ROLES, Header, key_of
from kinetrace.data.annotations.entries import Reading
from kinetrace.data.annotations.frame_table import has_frames, read_frame_table
from kinetrace.data.annotations.sheets import MAX_BYTES, Sheet, text_of, text_sheets, workbook_sheets
from kinetrace.data.annotations.table import check_header, read_table
from kinetrace.execution.files import read_bytes
from kinetrace.text import some_of

SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".json", ".eaf", ".boris", ".boris.gz")
"""By which such a file is known among others."""


class Format(NamedTuple):
    """In some, times are a player's, which may show the first frame later than at 0."""

    name: str
    has_player_times: bool = True


TABLE, FRAME_TABLE = Format("table", False), Format("table of frames", False)

_JSON_FORMATS = (
    (Format("BORIS project"), boris_project.is_boris_project, boris_project.read_boris_project),
    (Format("Label Studio export"), label_studio.is_label_studio, label_studio.read_label_studio),
    (Format("VIA project"), via.is_via_project, via.read_via_project),
    (Format("ActivityNet file", False), activitynet.is_activitynet, activitynet.read_activitynet),
)
_TABLE_FORMATS = (
    (Format("BORIS export"), boris_export.is_boris_export, boris_export.read_boris_export),
    (Format("Label Studio export"), label_studio.is_label_studio_table, label_studio.read_label_studio_table),
    (Format("VIA export"), via.is_via_table, via.read_via_table),
)
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class _Table(NamedTuple):
    """One way to read a sheet. The one that makes sense of the most columns is taken."""

    columns: int
    kind: Format
    sheet: Sheet
    read: Callable[[Reading, Sheet], None]


def read_file(reading: Reading) -> Format:
    content = read_bytes(reading.source, max_bytes=MAX_BYTES)
    if content.startswith(b"\x1f\x8b"):
        content = _unpacked(reading, content)
    if content.startswith(_WORKBOOKS):
        return read_sheets(reading, [[sheet] for sheet in workbook_sheets(reading.source, content)])
    if content[:100].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \r\n").startswith(b"<") or reading.source.suffix == ".eaf":
        elan.read_elan(reading, content)
        return Format("ELAN file")
    text = text_of(reading.source, content)
    if reading.source.suffix.lower() in (".json", ".boris") or text[:100].lstrip().startswith(("{", "[{", "[\n")):
        return _read_json(reading, text)
    return read_sheets(reading, [text_sheets(reading.source, text)])


def read_sheets(reading: Reading, sheets: Sequence[Sequence[Sheet]]) -> Format:
    """Each sheet comes in all the ways in which it may be split into cells."""
    found = [max(_tables(reading, ways), key=lambda table: table.columns, default=None) for ways in sheets]
    if not (tables := [table for table in found if table]):
        raise reading.error(_no_header([sheet for ways in sheets for sheet in ways]))
    others = [repr(ways[0].name) for ways, table in zip(sheets, found, strict=True) if not table]
    reading.note("these sheets have no table of labels, so they are left out", others)
    for table in tables:
        is_named = len(tables) > 1 or (len(sheets) > 1 and reading.video(table.sheet.name).is_file())
        table.read(reading, replace(table.sheet, is_named=is_named))
    return tables[0].kind


def _tables(reading: Reading, ways: Sequence[Sheet]) -> Iterable[_Table]:
    for sheet, names in (each for way in ways for each in way.headed()):
        keys = list(map(key_of, names))
        if not {"path", "label"} <= set(keys):
            yield from (_Table(1000, kind, sheet, read) for kind, is_one, read in _TABLE_FORMATS if is_one(keys))
        header = Header(names, reading.given.columns)
        is_labelled = "label" in header.roles and len(header.roles) > 1 + len(header.roles.keys() & TEXT_ROLES[2:])
        if has_frames(sheet, header):
            yield _Table(len(header.roles), FRAME_TABLE, sheet, partial(_checked, read_frame_table, header))
        elif is_labelled or (header.problem and len(header.roles) > 1):
            yield _Table(len(header.roles), TABLE, sheet, partial(_checked, read_table, header))


def _checked(read: Callable[[Reading, Sheet, Header], None], header: Header, reading: Reading, sheet: Sheet) -> None:
    check_header(reading, header)
    read(reading, sheet, header)


def _no_header(sheets: Sequence[Sheet]) -> str:
    widest = max((names for sheet in sheets for _, names in sheet.headed()), key=len, default=[])
    cause = "no header row with the columns 'path' and 'label'"
    if len(widest) < 2:
        return f"is no table, and has {cause}"
    names = some_of([repr(name[:30]) for name in widest], 10)
    return f"is a table of {names}, and has {cause}; name them as in --column path=NAME --column label=NAME"


def _read_json(reading: Reading, text: str) -> Format:
    try:
        content: Any = json.loads(text)
    except json.JSONDecodeError as error:
        raise reading.error(
            f"is JSON that cannot be read at line {error.lineno}, column {error.colno}: {error.msg}"
        ) from None
    except (RecursionError, ValueError):
        raise reading.error("is JSON that is nested too deeply, or has too long a number") from None
    for kind, is_one, read in _JSON_FORMATS:
        if is_one(content):
            try:
                read(reading, content)
            except msgspec.ValidationError as error:
                raise reading.error(f"is a {kind.name} that cannot be read: {error}") from None
            return kind
    keys = (
        f" with the keys {some_of([repr(key[:30]) for key in content], 6)}"
        if isinstance(content, dict) and content
        else ""
    )
    raise reading.error(f"is JSON{keys}, but not that of BORIS, Label Studio, VIA 3 or ActivityNet")


def _unpacked(reading: Reading, content: bytes) -> bytes:
    """BORIS can compress its projects."""
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise reading.error(f"is compressed, and cannot be unpacked ({error})") from None
    if len(content) > MAX_BYTES:
        raise reading.error(f"unpacks past the limit of {MAX_BYTES / 1e6:g} MB")
    return content
