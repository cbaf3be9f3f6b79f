"""The table on disk, which other programs may change at any time."""

import io
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np

from kinetrace.conversion.converting import entries_in_seconds
from kinetrace.data.annotations.entries import AnnotationFile
from kinetrace.data.annotations.formats import TABLE
from kinetrace.data.annotations.reading import read_annotations
from kinetrace.data.annotations.sheets import MAX_BYTES
from kinetrace.errors import InputError
from kinetrace.execution.files import read_bytes, replacing
from kinetrace.labelling.table.rows import Change, Names, Row, rows_of
from kinetrace.report.scored_video import path_from
from kinetrace.report.tables import write_rows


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
        self.path, self.folder, self.names = path, path.with_name(f"{path.stem}-files"), Names(path.parent)
        self._videos, self._source_fps = list(map(self.names.path, videos)), source_fps
        self.rows, self.headings, self._content = list[Row](), dict[str, str](), b""
        self.backup: Path | None = None
        self._ours, self._is_foreign = dict[Row, int](), False  # how many of each row our edits have left
        self.refresh()

    def refresh(self) -> bool:
        """Read the file if it has changed, and say whether it had. If that undid edits of ours, a copy has them."""
        if (content := self._on_disk()) == self._content:
            return False
        rows = self._read() if content.strip() else []
        if self._undone_in(rows) and not self._is_foreign:
            self._keep(self._content)
        self.rows, self._content, self._is_foreign = rows, content, True
        return True

    def change(self, make: Callable[[Sequence[Row]], Change]) -> Change:
        """Write the change that is made of the current rows. It is on the disk when this returns."""
        while True:
            self.refresh()
            if not (change := make(self.rows)):
                return change
            with suppress(_ChangedMeanwhileError):
                self._write(change.applied(self.rows))
                counts = Counter(self.rows)
                self._ours |= {row: counts[row] for row in (*change.removed, *change.added)}
                return change

    @property
    def undone(self) -> Change:
        """What would bring back our edits that another program has overwritten, as by saving an old copy."""
        return self._undone_in(self.rows)

    def restore(self) -> Change:
        return self.change(self._undone_in)

    def accept_as_it_is(self) -> None:
        counts = Counter(self.rows)
        self._ours = {row: count for row, count in self._ours.items() if counts[row] == count}

    def _undone_in(self, rows: Sequence[Row]) -> Change:
        return Change.between((row for row in rows if row in self._ours), Counter(self._ours).elements())

    def _on_disk(self) -> bytes:
        return read_bytes(self.path, max_bytes=MAX_BYTES) if self.path.exists() else b""

    def _read(self) -> list[Row]:
        found = read_annotations(AnnotationFile(self.path), self._videos, as_typed=True)
        if found.format != TABLE.name:
            cause = f"is a {found.format}, which is not written to; give it among the videos, and another name as -o"
            raise InputError(self.path, cause)
        rows = rows_of(self.path, list(entries_in_seconds(found, self._source_fps)), self.names)
        self.headings = found.headings
        return rows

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

    def _text(self, rows: Sequence[Row]) -> bytes:
        write_rows(text := io.BytesIO(), self._cells(rows))
        return text.getvalue()

    def _cells(self, rows: Sequence[Row]) -> Iterator[Sequence[object]]:
        headings = self.headings | {name: name for row in rows for name, _ in row.cells if name not in self.headings}
        others, names = [name for name in headings if name not in ("path", "label")], self.names.written
        yield "path", "label", "start", "end", *map(headings.get, others)
        for row in rows:
            if (video := row.viewport.path) not in names:
                names[video] = path_from(self.path.parent, video)
            cells, (start, end) = dict(row.cells), map(float, row.segment[:2]) if row.segment else ("", "")
            yield names[video], row.label, start, "" if end == np.inf else end, *map(cells.get, others)

    def _keep(self, content: bytes) -> None:
        now = time.strftime("%Y-%m-%d-%H%M%S")
        names = (self.folder / "backups" / f"{now}-{number}.csv" for number in count(1))
        self.backup = next(name for name in names if not name.exists())
        with replacing(self.backup) as file:
            file.write(content)
