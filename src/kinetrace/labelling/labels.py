"""The labels of the open recordings: every change to them, and all that follows from the table."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from kinetrace.data.clips import SCORED, class_named, tidy
from kinetrace.errors import KinetraceError
from kinetrace.labelling.learning.stretches import Stretches
from kinetrace.labelling.recordings import OpenRecording
from kinetrace.labelling.table.classes import Classes
from kinetrace.labelling.table.completing import region_cells, splitting_cells, with_markers, without_markers
from kinetrace.labelling.table.edits import Edit, Editor
from kinetrace.labelling.table.label_file import LabelFile
from kinetrace.labelling.table.marks import Marks, have_overlaps
from kinetrace.labelling.table.rows import Change, Row
from kinetrace.labelling.table.swayed import Swayed
from kinetrace.video.clock import Clock
from kinetrace.video.regions import Viewport

_log = logging.getLogger("kinetrace")


class Step(NamedTuple):
    """Something that was done, and can be undone. If it was done to a class, it has the classes before and after."""

    change: Change
    classes: tuple[Sequence[str], Sequence[str]] | None = None

    def inverse(self) -> "Step":
        return Step(self.change.inverse(), self.classes and self.classes[::-1])


class Labels:
    """Its methods may be called from any thread.

    Attributes
    ----------
    on_change, on_marks
        Are called when anything may have changed, and when a recording's labels have.
    unreadable
        Why the table cannot be read, while that is so. It is not written then.
    overwritten
        How many rows another program has changed back.
    has_overlaps, allows_overlaps
        Whether the table has bouts of different classes that overlap, and whether the user has asked for that.
    """

    def __init__(self, table: LabelFile, recordings: Sequence[OpenRecording], first_classes: Sequence[str]) -> None:
        self.table, self._recordings, self.lock = table, recordings, threading.RLock()
        self.on_change: Callable[[], None] = lambda: None
        self.on_marks: Callable[[], None] = lambda: None
        self.unreadable, self.overwritten = "", 0
        self.has_overlaps = self.allows_overlaps = False
        self.classes = Classes(table.folder / "classes.txt")
        self.classes.include([*first_classes, *sorted({row.label for row in table.rows})])
        self._swayed = Swayed(table.folder / "suggested.json")
        self._rows = dict[Viewport, tuple[Row, ...]]()
        self._overlaps = dict[Viewport, bool]()
        self._take_rows()

    @property
    def may_overlap(self) -> bool:
        return self.has_overlaps or self.allows_overlaps

    def place(self, recording: OpenRecording, clock: Clock) -> None:
        """Put a recording's rows on its clock, once that is known."""
        with self.lock:
            if recording.marks:
                return
            swayed = self._swayed.of(recording.viewport)
            recording.stretches = Stretches.of(recording.viewport, clock).without_checks_in(swayed)
            recording.marks = Marks.of(self._rows.get(recording.viewport, ()), clock, self.table.path)
        if recording.cells:
            self.on_marks()
        self.on_change()

    def refresh(self) -> None:
        """Take in what another program has done to the table."""
        with self.lock:
            before = self.unreadable
            try:
                if self.table.refresh():
                    self._take_rows()
                self.unreadable = ""
            except KinetraceError as error:
                self.unreadable = str(error)
            if self.unreadable != before:
                self.on_change()

    def edit(self, recording: OpenRecording, clock: Clock, edit: Edit) -> Step:
        """A recording that only counted as scored is first said to be, which no undo takes back."""
        viewport = recording.viewport

        def change_by(action: Callable[[Editor], list[Row]], rows: Sequence[Row]) -> Change:
            self._take_rows()
            assert recording.marks
            region = region_cells(viewport, recording.region, rows)
            editor = Editor(
                viewport,
                clock,
                recording.marks,
                lambda seconds: region | splitting_cells(viewport, seconds, rows),
                may_overlap=self.may_overlap,
            )
            return with_markers(Change.between(recording.marks.rows, action(editor)), rows)

        with self.lock:
            if unknown := {bout.label for bout in edit.add} - {SCORED, *self.classes.names}:
                raise KinetraceError(f"there is no class “{unknown.pop()}” any more")
            if edit.suggested and recording.stretches:
                self._swayed.add(viewport, edit.suggested)
                recording.stretches = recording.stretches.without_checks_in(self._swayed.of(viewport))
            if recording.marks and not recording.marks.says_what_is_scored:
                self._changed(lambda rows: change_by(Editor.explicit, rows))
            return Step(without_markers(self._changed(lambda rows: change_by(lambda own: own.edited(edit), rows))))

    def repeat(self, step: Step) -> None:
        def change(rows: Sequence[Row]) -> Change:
            if not step.change.fits(rows):
                raise KinetraceError("those rows have been changed since, in another tab or in the file")
            return step.change if step.classes else with_markers(step.change, rows)

        with self.lock:
            self._changed(change)
            if step.classes:
                before, after = step.classes
                used = {row.label for row in self.table.rows}
                self.classes.save(
                    [*after, *(name for name in self.classes.names if name in used or name not in before)]
                )
        self.on_change()

    def restore(self) -> None:
        self._changed(self.table.overwritten_in)

    def accept_file(self) -> None:
        with self.lock:
            self.table.accept_as_it_is()
            self._take_rows()

    def allow_overlaps(self, allowed: bool) -> None:
        self.allows_overlaps = allowed
        self.on_marks()
        self.on_change()

    def add_class(self, typed: str) -> None:
        with self.lock:
            self.classes.save([*self.classes.names, self.classes.checked(typed)])
        self.on_change()

    def rename_class(self, old: str, typed: str) -> Step:
        """With another class's name, it becomes part of that one."""

        def change(rows: Sequence[Row]) -> Change:
            own = [row for row in rows if row.label == old]
            return Change.between(own, (row._replace(label=new) for row in own))

        with self.lock:
            if old not in (names := list(self.classes.names)):
                raise KinetraceError(f"there is no class “{old}” any more")
            other = class_named(tidy(typed), [name for name in names if name != old])
            new = other or self.classes.checked(typed, in_place_of=old)
            made = self._changed(change)
            self.classes.save(new if name == old else name for name in names if not (other and name == old))
        self.on_change()
        return Step(made, (names, list(self.classes.names)))

    def remove_class(self, name: str) -> None:
        with self.lock:
            if count := sum(row.label == name for row in self.table.rows):
                raise KinetraceError(
                    f"“{name}” has rows in the table ({count}); delete those, or merge it into another"
                )
            self.classes.save(each for each in self.classes.names if each != name)
        self.on_change()

    def _changed(self, make: Callable[[Sequence[Row]], Change]) -> Change:
        with self.lock:
            try:
                return self.table.change(make)
            finally:
                self._take_rows()

    def _take_rows(self) -> None:
        """Bring all that follows from the table up to date."""
        grouped = defaultdict[Viewport, list[Row]](list)
        for row in self.table.rows:
            grouped[row.viewport].append(row)
        rows = {viewport: tuple(own) for viewport, own in grouped.items()}
        changed = {each for each in rows.keys() | self._rows.keys() if rows.get(each) != self._rows.get(each)}
        self._rows = rows
        self._overlaps |= {viewport: have_overlaps(rows.get(viewport, ())) for viewport in changed}
        overlapping = [viewport for viewport, has in self._overlaps.items() if has]
        if overlapping and not self.may_overlap:
            _log.warning("%s: classes overlap in %s, so the model is multi-label", self.table.path, overlapping[0])
        self.has_overlaps = bool(overlapping)
        self.overwritten = len(self.table.overwritten_in(self.table.rows))
        self.classes.include(row.label for row in self.table.rows)
        for recording in self._recordings:
            if recording.viewport in changed and recording.marks and (index := recording.video.index):
                recording.marks = Marks.of(rows.get(recording.viewport, ()), index.clock, self.table.path)
        if changed:
            self.on_marks()
        self.on_change()
