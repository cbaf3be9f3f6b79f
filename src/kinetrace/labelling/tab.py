"""One open page: the recording that it shows, what it can undo, and the answers to its requests."""

from collections.abc import Iterator
from typing import Any

import msgspec

from kinetrace.errors import KinetraceError
from kinetrace.labelling import requests as ask
from kinetrace.labelling import views
from kinetrace.labelling.labels import Step
from kinetrace.labelling.pictures import FrameSender
from kinetrace.labelling.recordings import OpenRecording
from kinetrace.labelling.study import Study
from kinetrace.labelling.table.rows import Change


class Tab:
    """`picture` is for one thread, `answer` for another, and `news` for one at a time."""

    def __init__(self, study: Study) -> None:
        self._study, self._done, self._undone = study, list[Step](), list[Step]()
        self._shown: int | None = None
        self._frames: tuple[int, FrameSender] | None = None
        self._told_overview, self._told_lanes = b"", tuple[object, ...]()

    def news(self) -> Iterator[bytes]:
        """The views that have changed since they were last given."""
        study, shown = self._study, self._shown
        if (overview := msgspec.json.encode(views.overview(study))) != self._told_overview:
            self._told_overview = overview
            yield overview
        if shown is not None:
            recording = study.recordings[shown]
            sources = (
                recording.marks,
                recording.judgement and recording.judgement.scores,
                tuple(study.labels.classes.names),
            )
            if sources != self._told_lanes:
                self._told_lanes = sources
                yield msgspec.json.encode(views.lanes(study, shown))

    def picture(self, request: ask.Frame) -> bytes:
        if not self._frames or self._frames[0] != request.recording:
            self.close()
            recording = self._recording(request.recording)
            frames = FrameSender(self._study.open(recording), recording.box, min(self._study.runtime.jobs, 4))
            self._frames = request.recording, frames
        return self._frames[1].picture(request.id, request.seconds, request.step, request.size)

    def close(self) -> None:
        if self._frames:
            self._frames[1].close()
        self._frames = None

    def answer(self, request: ask.Request) -> dict[str, Any]:
        """With the number of steps that can then be undone."""
        return self._carried_out(request) | {"steps": len(self._done)}

    def _carried_out(self, request: ask.Request) -> dict[str, Any]:
        study = self._study
        match request:
            case ask.Open():
                study.open(recording := self._recording(request.recording))
                self._shown, self._told_lanes, study.loop.first = request.recording, (), recording
            case ask.EditLabels():
                recording = self._recording(request.recording)
                self._did(study.labels.edit(recording, study.open(recording).clock, request.edit))
            case ask.Undo():
                return self._take_back(self._done, self._undone, "undo")
            case ask.Redo():
                return self._take_back(self._undone, self._done, "redo")
            case ask.Next():
                return self._next()
            case ask.AddClass():
                study.labels.add_class(request.name)
            case ask.RenameClass():
                self._did(study.labels.rename_class(request.name, request.new_name))
            case ask.RemoveClass():
                study.labels.remove_class(request.name)
            case ask.AllowOverlaps():
                study.labels.allow_overlaps(request.allowed)
            case ask.Restore():
                study.labels.restore()
            case ask.AcceptFile():
                study.labels.accept_file()
            case ask.Save():
                study.results.ask(tables=request.tables, bin_seconds=request.bin_seconds)
        return {}

    def _recording(self, number: int) -> OpenRecording:
        if number >= len(self._study.recordings):
            raise KinetraceError(f"there is no recording number {number}")
        return self._study.recordings[number]

    def _did(self, step: Step) -> None:
        if step.change or step.classes:
            self._done.append(step)
            self._undone.clear()

    def _take_back(self, source: list[Step], target: list[Step], verb: str) -> dict[str, Any]:
        """Says where the change lay, so that the page can show it."""
        if not source:
            raise KinetraceError(f"there is nothing to {verb}")
        self._study.labels.repeat(step := source[-1].inverse())
        source.pop()
        target.append(step)
        touched = {row.viewport for row in (*step.change.removed, *step.change.added)}
        numbers = [number for number, each in enumerate(self._study.recordings) if each.viewport in touched]
        return {"recording": numbers[0], "start": _first_time(step.change)} if numbers and not step.classes else {}

    def _next(self) -> dict[str, Any]:
        if not (choice := self._study.loop.next()):
            raise KinetraceError("everything is scored")
        stretches = self._study.recordings[choice.recording].stretches
        assert stretches
        start, end = stretches.spans[choice.stretch].tolist()
        return {"recording": choice.recording, "start": start, "end": end, "reason": choice.reason}


def _first_time(change: Change) -> float:
    """The first edge that has moved; or if none has, the first of the rows."""
    old, new = ({time for row in rows for time in (row.segment or ())[:2]} for rows in (change.removed, change.added))
    return min(old ^ new or old, default=0.0)
