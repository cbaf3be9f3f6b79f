"""What really happened in a video, from a table, and how well a timeline agrees with that."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kinetrace.data.annotations.as_clips import dataset_of
from kinetrace.data.annotations.boxes import boxes_of
from kinetrace.data.annotations.entries import AnnotationFile, Entry
from kinetrace.data.annotations.reading import Annotations, read_annotations
from kinetrace.data.clips import Dataset, Scoring, class_named, is_background, plain_name
from kinetrace.data.rows import rows_in_seconds
from kinetrace.data.scoring import scoring_of
from kinetrace.data.segments import doubts_text, stretch_text
from kinetrace.data.spans import common, union, without
from kinetrace.errors import InputError
from kinetrace.features.footage import Footage, reached
from kinetrace.features.summary import Summary
from kinetrace.model.model import Model
from kinetrace.text import some_of
from kinetrace.timelines.agreement import Tally, count_agreement, lying_in
from kinetrace.timelines.results import Timeline
from kinetrace.timelines.scores import Interval
from kinetrace.video.clock import Clock, required_clock
from kinetrace.video.regions import Box, Viewport

_log = logging.getLogger("kinetrace")


def read_truth(
    given: AnnotationFile, videos: Sequence[Path], regions: Mapping[str | None, Box | None], classes: Sequence[str]
) -> dict[Viewport, Dataset]:
    """The rows for each region of each video: those with its path, or its name if they lead nowhere.

    A lone video needs no path.
    """
    table, found = Path(given.path), read_annotations(given, among=videos)
    wanted = [Viewport(video, box) for video in videos for box in regions.values()]
    truths, listed = dict[Viewport, Dataset](), dict[Path, None]()
    for box, data in _by_region(found, regions).items():
        for fault in data.faults:
            _log.error("%s", fault)
        if data.clips and not data.segmented:
            raise InputError(table, "needs the columns 'start' and 'end'")
        rows = {path.resolve(): Dataset(tuple(own), table) for path, own in data.by_video().items()}
        truths |= {Viewport(video, box): rows[video.resolve()] for video in videos if video.resolve() in rows}
        listed |= dict.fromkeys(rows)
    if not found.entries:
        return dict.fromkeys(wanted, Dataset((), table))
    if absent := [each for each in wanted if each not in truths]:
        if not truths:
            named = some_of(list(listed)) or "other regions"
            raise InputError(table, f"has no row for {some_of(absent)}; by its paths or its name, it is for {named}")
        _log.warning("%s: has no row for these, so they are not measured: %s", table, some_of(absent))
    names = sorted({name for truth in truths.values() for name in truth.classes})
    if unknown := [name for name in names if not (is_background(name) or class_named(name, classes))]:
        _log.warning("%s: the model has no class %s, so those rows count as missed", table, ", ".join(unknown))
    return truths


def _by_region(found: Annotations, regions: Mapping[str | None, Box | None]) -> dict[Box | None, Dataset]:
    """A row is for the region in which its box lies, or else for the one that it names, or with neither for all."""
    if None in regions:
        return {None: dataset_of(found)}
    boxes, names = boxes_of(found.source, found.entries), {plain_name(str(name)): box for name, box in regions.items()}

    def is_for(region: Box, entry: Entry, box: Box | None) -> bool:
        own, subject = (plain_name(entry.cells.get(column, "")) for column in ("region", "subject"))
        if box:
            return region.holds_centre_of(box)
        return names.get(own or subject) == region if own or subject in names else True

    by_region = dict[Box | None, Dataset]()
    for region in filter(None, regions.values()):
        own = [entry for entry, box in zip(found.entries, boxes, strict=True) if is_for(region, entry, box)]
        by_region[region] = dataset_of(replace(found, entries=own), with_boxes=False)
    return by_region


def measured(found: Timeline, rows: Dataset, model: Model, summary: Summary) -> Timeline:
    """Where the rows have regions and the timeline has none, each is compared with the bouts whose boxes lie in it."""
    clock, trained = required_clock(summary.clock, found.path), trained_stretches(model, summary)
    by_box = {viewport.box: replace(rows, clips=tuple(own)) for viewport, own in rows.by_viewport().items()}
    scorings = {box: true_scoring(own, clock) for box, own in (by_box or {None: rows}).items()}
    truths = {box: within(true_intervals(each.bouts, model.classes), each.stated) for box, each in scorings.items()}
    true = sorted(replace(bout, box=box) for box, own in truths.items() for bout in own)
    names, tallies, onset_errors = list(dict.fromkeys([*model.actions, *(bout.label for bout in true)])), [], []
    for box, scoring in scorings.items():
        own = lying_in(found.intervals, box)
        tally, errors = count_agreement(within(own, scoring.stated), truths[box], names, clock, scoring.stated, trained)
        tallies.append(tally)
        onset_errors += errors
    agreement = Tally.sum(tallies).agreement(names, onset_errors)
    if agreement.trained_share:
        _log.warning(
            "%s: the model was trained on %.0f%% of this video, so its agreement with the table is too good; "
            "to measure it, use a recording that it has not seen",
            found.path,
            max(100 * agreement.trained_share, 1),
        )
    scored = union(span for scoring in scorings.values() for span in scoring.stated)
    return replace(found, truth=true, scored=scored, agreement=agreement)


def trained_stretches(model: Model, summary: Summary) -> list[tuple[float, float]]:
    """Where the model has seen this video or a copy of it, in this video's seconds."""
    (own,), trained = model.seen.beside([Footage(summary.fingerprint, 0, np.inf)], [summary])
    seen = reached((each for each in trained if each.video == own.video), model.recipe.analysis, at_least=0)
    return [(each.start - own.start, each.end - own.start) for each in seen]


def true_scoring(truth: Dataset, clock: Clock) -> Scoring:
    rows, errors = rows_in_seconds(truth.clips, clock, truth.source)
    for error in errors:
        _log.error("%s", error)
    if errors and not rows:
        raise InputError(truth.source, "none of its rows for this video can be used")
    scoring = scoring_of(rows, clock, marked=any(row.marks_scored for row in truth.clips))
    if doubted := [stretch_text(rows[0].viewport, span) for span in scoring.doubted]:
        _log.warning("%s: %s", truth.source, doubts_text(doubted, "count as background"))
    return replace(scoring, stated=without(scoring.stated, union(row.span for row in truth.clips if row.fault)))


def true_intervals(bouts: Mapping[str, np.ndarray], classes: Sequence[str]) -> list[Interval]:
    """With the labels spelled as a model's classes are."""
    named = ((class_named(name, classes) or name, spans) for name, spans in bouts.items())
    return sorted(Interval(start, end, name) for name, spans in named for start, end in spans.tolist())


def within(intervals: Sequence[Interval], area: np.ndarray) -> list[Interval]:
    """The parts of intervals that lie in some spans."""
    parts = ((each, common(union([(each.start, each.end)]), area)) for each in intervals)
    return [replace(each, start=a, end=b) for each, spans in parts for a, b in spans.tolist() if b - a > 0.001]
