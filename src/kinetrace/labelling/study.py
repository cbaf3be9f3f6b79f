"""What all of the page's tabs share: the recordings, their labels, and the work on both."""

import logging
from collections.abc import Callable, Sequence

from kinetrace.errors import InputError
from kinetrace.execution.runtime import Runtime
from kinetrace.labelling.background import Chore, Notices
from kinetrace.labelling.labels import Labels
from kinetrace.labelling.loop import Loop
from kinetrace.labelling.preparing import Preparer
from kinetrace.labelling.recordings import OpenRecording
from kinetrace.labelling.results import Results
from kinetrace.labelling.table.label_file import LabelFile
from kinetrace.model.model import Model
from kinetrace.model.recipe import Recipe
from kinetrace.video.frame_index import FrameIndex

_log = logging.getLogger("kinetrace")


class Study:
    """`listeners` are told, from any thread, whenever anything may have changed."""

    def __init__(
        self,
        table: LabelFile,
        recordings: Sequence[OpenRecording],
        recipe: Recipe,
        model: Model | None,
        runtime: Runtime,
        notices: Notices,
    ) -> None:
        self.recordings, self.model, self.runtime, self.notices = recordings, model, runtime, notices
        self.listeners = set[Callable[[], None]]()
        self.labels = Labels(table, recordings, model.actions if model else ())
        self.labels.allows_overlaps = bool(model and model.multi_label)
        self.loop = Loop(recordings, self.labels, self.tell)
        self.preparer = Preparer(
            recordings, recipe, model, runtime, self.labels.lock, on_progress=self.tell, on_cells=self.loop.learning.ask
        )
        self.results = Results(table, recordings, self.preparer, model, runtime, self.tell)
        self.labels.on_marks = self.loop.learning.ask
        self.labels.on_change = notices.on_new = self.tell

    def start(self) -> None:
        Chore("Opening the videos", self._open_all, self.tell).ask()
        self.preparer.tracking.ask()

    def tell(self) -> None:
        for listener in self.listeners.copy():
            listener()

    def open(self, recording: OpenRecording) -> FrameIndex:
        index = recording.video.indexed(self.runtime)
        self.labels.place(recording, index.clock)
        return index

    def _open_all(self) -> None:
        for recording in self.recordings:
            try:
                self.open(recording)
            except InputError as error:
                _log.error("%s", error)
