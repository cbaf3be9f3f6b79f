"""What all of the page's tabs share: the recordings, their labels, and the work on both."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from kinetrace.data.clips import SCORED
from kinetrace.errors import InputError, KinetraceError
from kinetrace.execution.runtime import Runtime
from kinetrace.labelling.background import Chore, Notices
from kinetrace.labelling.learning.stretches import Stretches
from kinetrace.labelling.loop import Loop
from kinetrace.labelling.preparing import Preparer
from kinetrace.labelling.recordings import Listed
from kinetrace.labelling.results import Results
from kinetrace.labelling.table.classes import Classes
from kinetrace.labelling.table.edits import Edit, Editor, usual_cells
from kinetrace.labelling.table.label_file import LabelFile
from kinetrace.labelling.table.marks import Marks, have_overlaps
from kinetrace.labelling.table.rows import Change, Row
from kinetrace.model.model import Model
from kinetrace.model.recipe import Recipe
from kinetrace.video.frame_index import FrameIndex
from kinetrace.video.regions import Viewport

_log = logging.getLogger("kinetrace")


class Step(NamedTuple):
    """Something that was done, and can be undone. If a class was renamed, it has the old name and the new."""

    change: Change
    renamed: tuple[str, str] | None = None

    def inverse(self) -> "Step":
        return Step(self.change.inverse(), self.renamed and self.renamed[::-1])


class Study:
    """Its methods may be called from any thread. `listeners` are told whenever anything may have changed.

    Attributes
    ----------
    unreadable
        Why the table cannot be read, while that is so. It is not written then.
    has_overlaps, allows_overlaps
        Whether the table has bouts of different classes that overlap, and whether the user has asked for that.
    """

    def __init__(
        self,
        table: LabelFile,
        recordings: Sequence[Listed],
        recipe: Recipe,
        model: Model | None,
        runtime: Runtime,
        notices: Notices,
    ) -> None:
        self.table, self.recordings, self.runtime, self.lock = table, recordings, runtime, threading.RLock()
        self.listeners, self.notices, self.unreadable = set[Callable[[], None]](), notices, ""
        notices.on_new = self.tell
        self.classes, self.undone = Classes(table.folder / "classes.txt"), Change()
        self.classes.include([*(model.actions if model else ()), *sorted({row.label for row in table.rows})])
        self.has_overlaps, self.allows_overlaps = False, bool(model and model.multi_label)
        self._rows, self._overlapping = dict[Viewport, tuple[Row, ...]](), set[Listed]()
        self.loop = Loop(recordings, self.lock, lambda: self.has_overlaps or self.allows_overlaps, self.tell)
        self.preparer = Preparer(
            recordings, recipe, model, runtime, self.lock, on_progress=self.tell, on_cells=self.loop.learning.ask
        )
        self.results = Results(table, recordings, self.preparer, runtime, self.tell)
        self.opening = Chore("Opening the videos", self._open_all, self.tell)
        self._take_rows()

    def start(self) -> None:
        self.opening.ask()
        self.preparer.tracking.ask()

    def tell(self) -> None:
        for listener in self.listeners.copy():
            listener()

    def open(self, recording: Listed) -> FrameIndex:
        if not (index := recording.video.indexed(self.runtime)):
            self.tell()
            raise recording.video.error or KinetraceError()
        with self.lock:
            if not recording.stretches:
                recording.stretches = Stretches.of(recording.viewport, index.clock)
                if self._mark(recording) or recording.cells:
                    self.loop.learning.ask()
                self.tell()
        return index

    def refresh(self) -> None:
        """Take in what another program has done to the table."""
        with self.lock:
            before = self.unreadable
            try:
                has_changed, self.unreadable = self.table.refresh(), ""
                if has_changed:
                    self._take_rows()
            except KinetraceError as error:
                self.unreadable = str(error)
            if self.unreadable != before:
                self.tell()

    def edit(self, recording: Listed, edit: Edit) -> Step:
        clock, viewport = self.open(recording).clock, recording.viewport

        def change(rows: Sequence[Row]) -> Change:
            self._take_rows()
            if unknown := {bout.label for bout in edit.add} - {SCORED, *self.classes.names}:
                raise KinetraceError(f"there is no class “{unknown.pop()}” any more")
            assert recording.marks
            usual = usual_cells(viewport, recording.region, rows)
            editor = Editor(viewport, clock, usual, may_overlap=self.has_overlaps or self.allows_overlaps)
            return Change.between(recording.marks.rows, editor.edited(recording.marks, edit))

        return Step(self._changed(change))

    def repeat(self, step: Step) -> None:
        def change(rows: Sequence[Row]) -> Change:
            if not step.change.fits(rows):
                raise KinetraceError("those rows have been changed since, in another tab or in the file")
            return step.change

        with self.lock:
            if step.renamed:
                self.rename_class(*step.renamed)
            else:
                self._changed(change)

    def restore(self) -> Step:
        with self.lock:
            change = self.table.restore()
            self._take_rows()
            return Step(change)

    def accept_file(self) -> None:
        with self.lock:
            self.table.accept_as_it_is()
            self._take_rows()

    def add_class(self, typed: str) -> None:
        with self.lock:
            self.classes.save([*self.classes.names, self.classes.checked(typed)])
        self.tell()

    def rename_class(self, old: str, typed: str) -> Step:
        def change(rows: Sequence[Row]) -> Change:
            own = [row for row in rows if row.label == old]
            return Change.between(own, (row._replace(label=new) for row in own))

        with self.lock:
            if old not in self.classes.names:
                raise KinetraceError(f"there is no class “{old}” any more")
            new = self.classes.checked(typed, in_place_of=old)
            made = self.table.change(change)
            self.classes.save(new if name == old else name for name in self.classes.names)
            self._take_rows()
            return Step(made, (old, new))

    def remove_class(self, name: str) -> None:
        with self.lock:
            if count := sum(row.label == name for row in self.table.rows):
                raise KinetraceError(f"“{name}” has rows in the table ({count}), so it stays")
            self.classes.save(each for each in self.classes.names if each != name)
        self.tell()

    def allow_overlaps(self, allowed: bool) -> None:
        self.allows_overlaps = allowed
        self.loop.learning.ask()
        self.tell()

    def _changed(self, make: Callable[[Sequence[Row]], Change]) -> Change:
        with self.lock:
            try:
                return self.table.change(make)
            finally:
                self._take_rows()

    def _take_rows(self) -> None:
        """Bring all that follows from the table up to date."""
        rows = defaultdict[Viewport, list[Row]](list)
        for row in self.table.rows:
            rows[row.viewport].append(row)
        self._rows, self.undone = {viewport: tuple(own) for viewport, own in rows.items()}, self.table.undone
        self.classes.include(row.label for row in self.table.rows)
        if [each for each in self.recordings if self._mark(each)]:
            self.loop.learning.ask()
        self.tell()

    def _mark(self, recording: Listed) -> bool:
        """Whether its marks were out of date."""
        rows, index, old = self._rows.get(recording.viewport, ()), recording.video.index, recording.marks
        if not index or (old and old.rows == rows):
            return False
        recording.marks = Marks.of(rows, index.clock, self.table.path)
        self._overlapping = self._overlapping - {recording} | (
            {recording} if have_overlaps(recording.marks.bouts) else set()
        )
        self.has_overlaps = bool(self._overlapping)
        return bool(old or rows)

    def _open_all(self) -> None:
        for recording in self.recordings:
            try:
                self.open(recording)
            except InputError as error:
                _log.error("%s", error)
