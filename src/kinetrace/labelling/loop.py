"""The loop behind the page: after each edit, new suggestions, and then a new held-out figure."""

import time
from collections.abc import Callable, Sequence

from kinetrace.labelling.background import Chore
from kinetrace.labelling.labels import Labels
from kinetrace.labelling.learning.checking import Figure, checks_of, figures
from kinetrace.labelling.learning.choosing import Candidates, Choice, Chooser
from kinetrace.labelling.learning.suggesting import Lesson, Suggester
from kinetrace.labelling.recordings import OpenRecording

_PAUSE_SECONDS = 0.5  # before the figure, in case another edit follows


class Loop:
    """
    Attributes
    ----------
    first
        The recording that was last opened. It gets its suggestions before the others.
    figures, checks
        As `figures` gives them, and the number of checks that they are measured on.
    """

    def __init__(self, recordings: Sequence[OpenRecording], labels: Labels, on_change: Callable[[], None]) -> None:
        self._recordings, self._labels, self._on_change = recordings, labels, on_change
        self._chooser, self._unjudged = Chooser(), dict[OpenRecording, None]()
        self.first = recordings[0]
        self.figures, self.checks = list[Figure](), 0
        self.learning = Chore("Learning", self._learn, on_change)
        self.checking = Chore("Checking the suggestions", self._check, on_change)

    def next(self) -> Choice | None:
        with self._labels.lock:
            return self._chooser.next(list(map(_candidates, self._recordings)))

    def _lessons(self) -> dict[OpenRecording, Lesson]:
        with self._labels.lock:
            return {each: lesson for each in self._recordings if (lesson := _lesson(each))}

    def _learn(self) -> None:
        """A new edit cuts this short, and the recordings that it has not reached then come early."""
        lessons = self._lessons()
        suggester = Suggester.fit(list(lessons.values()), multi_label=self._labels.may_overlap)
        self._unjudged |= dict.fromkeys(lessons)
        for number, recording in enumerate(
            each for each in list({self.first: None} | self._unjudged) if each in lessons
        ):
            if number > 1 and self.learning.is_wanted:
                break
            recording.judgement = suggester.judge(lessons[recording])
            del self._unjudged[recording]
            self._on_change()
        self.checking.ask()

    def _check(self) -> None:
        time.sleep(_PAUSE_SECONDS)
        if self.learning.is_busy:
            return
        lessons, found = list(self._lessons().values()), list[Figure]()
        self.checks = sum(int(checks_of(each).sum()) for each in lessons)
        for figure in figures(lessons, multi_label=self._labels.may_overlap):
            found.append(figure)
            self.figures = found + self.figures[len(found) :]
            self._on_change()
            if self.learning.is_busy or self.checking.is_wanted:
                return
        self.figures = found


def _lesson(recording: OpenRecording) -> Lesson | None:
    if not (recording.cells and recording.stretches and recording.marks):
        return None
    return Lesson(
        recording.cells, recording.stretches, recording.marks.scoring, recording.marks.scored, recording.saved_scores
    )


def _candidates(recording: OpenRecording) -> Candidates | None:
    if lesson := _lesson(recording):
        return Candidates.of(lesson, recording.judgement)
    if not (recording.stretches and recording.marks):
        return None
    return Candidates(
        recording.stretches, recording.stretches.done(recording.marks.scoring.known, recording.marks.scored)
    )
