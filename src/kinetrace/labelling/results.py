"""The model that the labels give, and the tables of the whole study."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from kinetrace.data.clips import class_named
from kinetrace.data.spans import union, without
from kinetrace.errors import InputError, KinetraceError
from kinetrace.execution.overwriting import check_replaceable, is_stamped
from kinetrace.execution.runtime import Runtime
from kinetrace.labelling.background import Chore
from kinetrace.labelling.preparing import Preparer
from kinetrace.labelling.recordings import OpenRecording
from kinetrace.labelling.table.label_file import LabelFile
from kinetrace.labelling.table.marks import Marks
from kinetrace.labelling.table.rows import Row
from kinetrace.model.model import Model
from kinetrace.model.training import train
from kinetrace.report.study_tables import check_bin, write_summary
from kinetrace.report.timeline_files import write_timeline_csv
from kinetrace.timelines.agreement import spans_of
from kinetrace.timelines.intervals import class_totals
from kinetrace.timelines.results import Timeline
from kinetrace.timelines.scores import Interval
from kinetrace.timelines.timeline import timeline_many
from kinetrace.timelines.truth import within

MODEL, BOUTS, SUMMARY = "model.safetensors", "bouts.csv", "summary.csv"


class Results:
    """The model is what `train` makes of the table, and not the quick head that gives the suggestions.

    Attributes
    ----------
    step, share
        What is being done, and how much of that is.
    written, left_out, error
        Of the last run: the files, why some videos or rows are not in them, and why it has failed.
    """

    def __init__(
        self,
        table: LabelFile,
        recordings: Sequence[OpenRecording],
        preparer: Preparer,
        given: Model | None,
        runtime: Runtime,
        on_change: Callable[[], None],
    ) -> None:
        self._table, self._recordings, self._preparer, self._given = table, recordings, preparer, given
        self._runtime, self._on_change = replace(runtime, progress=self._progress), on_change
        self._trained: Model | None = None
        self._learned_rows = list[Row]()
        self._tables = False
        self._bin_seconds: float | None = None
        self.chore = Chore("Saving", self._save, on_change)
        self.step, self.share = "", 0.0
        self.written, self.left_out, self.error = list[str](), list[str](), ""

    def ask(self, *, tables: bool, bin_seconds: float | None) -> None:
        """With no labels, the tables are those of the model that was given."""
        check_bin(bin_seconds)
        if self.chore.is_busy:
            raise KinetraceError("a model is being saved already")
        if not (self._table.rows or (tables and self._given)):
            raise KinetraceError("there are no labels to learn from yet")
        self._tables, self._bin_seconds = tables, bin_seconds
        self.step, self.share = "Training", 0.0
        self.written, self.left_out, self.error = [], [], ""
        self.chore.ask()

    @property
    def is_outdated(self) -> bool:
        return bool(self.written) and self._learned_rows != self._table.rows

    def path_of(self, name: str) -> Path:
        return self._table.folder / name

    def _save(self) -> None:
        try:
            model = self._saved_model() if self._table.rows or not self._given else self._given
            if self._tables:
                self._write_tables(model, self._bin_seconds)
        except Exception as error:  # whatever it was, the dialog must say so
            self.error = str(error) if isinstance(error, KinetraceError) else repr(error)

    def _saved_model(self) -> Model:
        check_replaceable(self.path_of(MODEL), "model")
        self._preparer.is_settled.wait()
        if not self._trained or self._learned_rows != self._table.rows:
            self._trained, self._learned_rows = None, self._table.rows
            self._trained = train(self._table.path, config=self._preparer.recipe.table(), **self._runtime.options())
        self._trained.save(self.path_of(MODEL))
        self.written, self.left_out = [MODEL], list(map(str, self._trained.skipped))
        return self._trained

    def _write_tables(self, model: Model, bin_seconds: float | None) -> None:
        found = list(self._progress(self._timelines(model), "Judging the recordings", len(self._recordings)))
        if not found:
            raise KinetraceError("none of the recordings can be judged")
        names = list(dict.fromkeys([*model.actions, *(bout.label for each in found for bout in each.intervals)]))
        found = [replace(each, totals=class_totals(each.intervals, names)) for each in found]
        if is_stamped(bouts := self.path_of(BOUTS)):  # one that has only the user's bouts would pass for labels
            bouts.unlink()
        write_timeline_csv(found, bouts)
        write_summary(found, self.path_of(SUMMARY), bin_seconds)
        self.written = [*self.written, BOUTS, SUMMARY]

    def _timelines(self, model: Model) -> Iterator[Timeline]:
        """Videos that have the same regions are judged in one go."""
        by_video = [list(own) for _, own in groupby(self._recordings, lambda each: each.video)]
        options = replace(self._runtime, progress=lambda items, *_: items).options()
        for regions, alike in groupby(
            by_video, lambda own: {each.region or str(each.box): each.box for each in own if each.box}
        ):
            recordings = [each for own in alike for each in own]
            paths = list(dict.fromkeys(each.video.path for each in recordings))
            for found, each in zip(timeline_many(model, paths, regions=regions, **options), recordings, strict=True):
                if isinstance(found, InputError):
                    self.left_out.append(str(found))
                else:
                    yield with_labels(found, each.marks) if each.marks else found

    def _progress(self, items: Iterable[Any], description: str, total: int) -> Iterator[Any]:
        self.step, self.share = description, 0.0
        self._on_change()
        for done, item in enumerate(items, 1):
            yield item
            self.step, self.share = description, done / total
            self._on_change()


def with_labels(found: Timeline, marks: Marks) -> Timeline:
    """The user's bouts where the recording was scored, with a score of 1, and the model's elsewhere.

    A bout of the model that runs on from one of the user's is joined to it, or it would be counted twice.
    """
    unknown = without(union([(0, found.duration)]), marks.scoring.known)
    intervals = within(found.intervals, unknown)
    for name, spans in marks.scoring.bouts.items():
        label = class_named(name, found.classes) or name
        theirs = [each for each in intervals if each.label == label]
        intervals = [each for each in intervals if each.label != label]
        joined = union([*spans.round(3), *spans_of(theirs, label).round(3)])
        has_ours = np.diff(spans.mean(axis=1).searchsorted(joined))[:, 0] > 0
        places, scores = joined[:, 0].searchsorted([each.end for each in theirs]) - 1, np.ones(len(joined))
        for each, place in zip(theirs, places.tolist(), strict=True):
            if has_ours[place]:
                scores[place] = min(scores[place], each.score)
            else:
                intervals.append(each)
        own = zip(joined[has_ours].tolist(), scores[has_ours].tolist(), strict=True)
        intervals += [Interval(start, end, label, score) for (start, end), score in own]
    return replace(found, intervals=sorted(intervals))
