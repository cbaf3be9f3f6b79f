"""The table on disk, which other programs may change at any time."""

import io
import logging
import shutil
import time
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from kinetrace.conversion.converting import entries_in_seconds
from kinetrace.data.annotations.entries import AnnotationFile, Entry
from kinetrace.data.annotations.formats import TABLE
from kinetrace.data.annotations.reading import read_annotations
from kinetrace.data.annotations.sheets import MAX_BYTES
from kinetrace.data.annotations.videos import may_name
from kinetrace.errors import InputError
from kinetrace.execution.files import UnwritableError, read_bytes, replacing
from kinetrace.execution.overwriting import REGION_COLUMNS
from kinetrace.labelling.table.completing import with_splitting
from kinetrace.labelling.table.rows import Change, Names, Row, rows_of
from kinetrace.report.scored_video import path_from
from kinetrace.report.tables import write_rows

_log = logging.getLogger("kinetrace")

_Key = tuple[object, ...]


class _ChangedMeanwhileError(Exception):
    pass


class LabelFile:
    """Every change is made to the file as it is at that moment. It is for one thread at a time.

    Attributes
    ----------
    folder
        For what goes with the table.
    rows
        As of the last `refresh` or `change`.
    backup
        The latest copy that was kept.
    """

    def __init__(self, path: Path, videos: Sequence[Path], source_fps: float | None = None) -> None:
        self.path, self.folder = path, path.with_name(f"{path.stem}-files")
        self.names = Names(path.parent)
        self.rows, self.headings = list[Row](), dict[str, str]()
        self.backup: Path | None = None
        self._videos, self._source_fps = list(map(self.names.path, videos)), source_fps
        self._latest = self.folder / "backups" / "latest.csv"  # what was last written here
        self._content, self._is_foreign = b"", False
        self._ours = dict[_Key, list[Row]]()  # the rows that our edits have left for each that they touched
        self.refresh()
        self._keep_latest()
        if self.backup:
            _log.warning(
                "%s: has been changed since it was last edited here; as it was then, it is %s", path, self.backup
            )

    def refresh(self) -> bool:
        """Read the file if it has changed, and say whether it had."""
        if (content := self._on_disk()) == self._content:
            return False
        self.rows = self._read() if content.strip() else []
        self._content, self._is_foreign = content, True
        self._keep_latest()
        return True

    def change(self, make: Callable[[Sequence[Row]], Change]) -> Change:
        """Write the change that is made of the current rows. It is on the disk when this returns."""
        while True:
            self.refresh()
            if not (change := with_splitting(make(self.rows), self.rows)):
                return change
            with suppress(_ChangedMeanwhileError):
                self._write(change.applied(self.rows))
                self._ours |= _by_key(self.rows, map(_key, (*change.removed, *change.added)))
                return change

    def overwritten_in(self, rows: Sequence[Row]) -> Change:
        """What would bring back our edits that another program has undone. What it did to other columns is its own."""
        theirs = _by_key(rows, self._ours)
        surplus = [row for key, own in theirs.items() for row in own[len(self._ours[key]) :]]
        return Change.between(surplus, (row for key, own in self._ours.items() for row in own[len(theirs[key]) :]))

    def accept_as_it_is(self) -> None:
        self._ours = _by_key(self.rows, self._ours)

    def _on_disk(self) -> bytes:
        return read_bytes(self.path, max_bytes=MAX_BYTES) if self.path.exists() else b""

    def _read(self) -> list[Row]:
        found = read_annotations(AnnotationFile(self.path), self._videos, as_typed=True)
        if found.format != TABLE.name:
            cause = f"is a {found.format}, which is not written to; give it among the videos, and another name as -o"
            raise InputError(self.path, cause)
        found = replace(found, entries=list(map(self._surely_placed, found.entries)))
        rows = rows_of(self.path, list(entries_in_seconds(found, self._source_fps)), self.names)
        self.headings = found.headings
        return rows

    def _surely_placed(self, entry: Entry) -> Entry:
        """A row of a video that is missing must not be rewritten for a namesake in another folder."""
        typed = entry.cells.get("path", "")
        if may_name(typed, entry.video) or (self.path.parent / typed).exists():
            return entry
        if entry.video.exists():
            advice = "if that is the same video, give this table among the videos, and another as -o"
            _log.warning(
                "%s: %s is not found, and its rows are not taken for %s; %s", self.path, typed, entry.video, advice
            )
        return entry._replace(video=self.path.parent / typed)

    def _write(self, rows: list[Row]) -> None:
        """A file that has more than its rows say, or says it in another way, is kept as it was."""

        def claim() -> Path:
            if self._on_disk() != self._content:
                raise _ChangedMeanwhileError
            return target

        if self._is_foreign and self._content.splitlines() not in ([], self._text(self.rows).splitlines()):
            self._keep(self._content)
        target, content = self.path.resolve(), self._text(rows)
        with replacing(target, claim=claim) as file:
            file.write(content)
            with suppress(OSError):
                shutil.copymode(target, file.name)
        self.rows, self._content, self._is_foreign = rows, content, False
        with suppress(UnwritableError), replacing(self._latest, durable=False) as file:
            file.write(content)

    def _text(self, rows: Sequence[Row]) -> bytes:
        """A table keeps its byte-order mark, without which Excel misreads accents."""
        write_rows(text := io.BytesIO(), self._cells(rows))
        return BOM_UTF8 * self._content.startswith(BOM_UTF8) + text.getvalue()

    def _cells(self, rows: Sequence[Row]) -> Iterator[Sequence[object]]:
        filled = {name: None for row in rows for name, _ in row.cells}
        new = [name for name in (*REGION_COLUMNS, *filled) if name in filled and name not in self.headings]
        headings = self.headings | {name: name for name in new}
        others, names = [name for name in headings if name not in ("path", "label")], self.names.written
        yield "path", "label", "start", "end", *map(headings.get, others)
        for row in rows:
            if (video := row.viewport.path) not in names:
                names[video] = path_from(self.path.parent, video)
            times = map(_time_text, row.segment[:2]) if row.segment else ("", "")
            yield names[video], row.label, *times, *map(dict(row.cells).get, others)

    def _keep_latest(self) -> None:
        """Once the table is no longer what was last written here, also by an earlier run, that is kept."""
        if self._latest.exists() and (latest := self._latest.read_bytes()) != self._content:
            self._keep(latest)
            self._latest.unlink(missing_ok=True)

    def _keep(self, content: bytes) -> None:
        now = time.strftime("%Y-%m-%d-%H%M%S")
        names = (self.folder / "backups" / f"{now}-{number}.csv" for number in count(1))
        self.backup = next(name for name in names if not name.exists())
        with replacing(self.backup) as file:
            file.write(content)


def _time_text(seconds: float) -> str:
    """With two decimals, a few times could be read as minutes and seconds."""
    if seconds == np.inf:
        return ""
    return f"{seconds:.3f}" if round(seconds, 3) == seconds else f"{seconds:.9f}".rstrip("0")


def _key(row: Row) -> _Key:
    return row.viewport, row.label, row.segment


def _by_key(rows: Iterable[Row], keys: Iterable[_Key]) -> dict[_Key, list[Row]]:
    found: dict[_Key, list[Row]] = {key: [] for key in keys}
    for row in rows:
        found.get(_key(row), []).append(row)
    return found
