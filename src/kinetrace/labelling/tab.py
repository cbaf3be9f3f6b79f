"""One open page: the recording that it shows, what it can undo, and the answers to its requests."""

from collections.abc import Iterator
from typing import Any

import msgspec

from kinetrace.errors import KinetraceError
from kinetrace.labelling import requests as ask
from kinetrace.labelling import views
from kinetrace.labelling.pictures import Projector
from kinetrace.labelling.recordings import Listed
from kinetrace.labelling.study import Step, Study


class Tab:
    """`picture` is for one thread, `answer` for another, and `news` for one at a time."""

    def __init__(self, study: Study) -> None:
        self._study, self._done, self._undone = study, list[Step](), list[Step]()
        self._shown: int | None = None
        self._projector: tuple[int, Projector] | None = None
        self._told_overview, self._told_lanes = b"", tuple[object, ...]()

    def news(self) -> Iterator[bytes]:
        """The views that have changed since they were last given."""
        study, shown = self._study, self._shown
        if (overview := msgspec.json.encode(views.overview(study))) != self._told_overview:
            self._told_overview = overview
            yield overview
        if shown is not None:
            recording = study.recordings[shown]
            sources = (recording.marks, recording.judgement and recording.judgement.scores, tuple(study.classes.names))
            if sources != self._told_lanes:
                self._told_lanes = sources
                yield msgspec.json.encode(views.lanes(study, shown))

    def picture(self, request: ask.Frame) -> bytes:
        if not self._projector or self._projector[0] != request.recording:
            self.close()
            recording = self._recording(request.recording)
            projector = Projector(self._study.open(recording), recording.box, min(self._study.runtime.jobs, 4))
            self._projector = request.recording, projector
        return self._projector[1].picture(request.id, request.seconds, request.step, request.size)

    def close(self) -> None:
        if self._projector:
            self._projector[1].close()
        self._projector = None

    def answer(self, request: ask.Request) -> dict[str, Any]:
        study = self._study
        match request:
            case ask.Open():
                study.open(recording := self._recording(request.recording))
                self._shown, self._told_lanes, study.loop.first = request.recording, (), recording
            case ask.Change():
                self._did(study.edit(self._recording(request.recording), request.edit))
            case ask.Undo():
                return self._take_back(self._done, self._undone, "undo")
            case ask.Redo():
                return self._take_back(self._undone, self._done, "redo")
            case ask.Next():
                return self._next()
            case ask.AddClass():
                study.add_class(request.name)
            case ask.RenameClass():
                self._did(study.rename_class(request.name, request.new_name))
            case ask.RemoveClass():
                study.remove_class(request.name)
            case ask.AllowOverlaps():
                study.allow_overlaps(request.allowed)
            case ask.Restore():
                self._did(study.restore())
            case ask.AcceptFile():
                study.accept_file()
            case ask.Save():
                study.results.ask(tables=request.tables, bin_seconds=request.bin_seconds)
        return {}

    def _recording(self, number: int) -> Listed:
        if number >= len(self._study.recordings):
            raise KinetraceError(f"there is no recording number {number}")
        return self._study.recordings[number]

    def _did(self, step: Step) -> None:
        if step.change or step.renamed:
            self._done.append(step)
            self._undone.clear()

    def _take_back(self, source: list[Step], target: list[Step], verb: str) -> dict[str, Any]:
        """Says where the change lay, so that the page can show it."""
        if not source:
            raise KinetraceError(f"there is nothing to {verb}")
        self._study.repeat(step := source[-1].inverse())
        source.pop()
        target.append(step)
        rows = [*step.change.removed, *step.change.added]
        edges = [
            {time for row in own if row.segment for time in row.segment[:2]}
            for own in (step.change.removed, step.change.added)
        ]
        numbers = [n for n, each in enumerate(self._study.recordings) if rows and each.viewport == rows[0].viewport]
        if step.renamed or not numbers:
            return {}
        return {"recording": numbers[0], "start": min((edges[0] ^ edges[1]) - {0} or edges[0] | edges[1], default=0)}

    def _next(self) -> dict[str, Any]:
        if not (choice := self._study.loop.next()):
            raise KinetraceError("everything is scored")
        stretches = self._study.recordings[choice.recording].stretches
        assert stretches
        start, end = stretches.spans[choice.stretch].tolist()
        return {"recording": choice.recording, "start": start, "end": end, "reason": choice.reason}
