"""From entries to the clips that are learned from, with a note of what those leave unsaid."""

import logging
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kinetrace.data.annotations.boxes import in_regions
from kinetrace.data.annotations.entries import PRECEDED_BY, Entry
from kinetrace.data.annotations.reading import Annotations
from kinetrace.data.clips import Clip, Dataset
from kinetrace.errors import InputError
from kinetrace.text import some_of
from kinetrace.video.regions import Box, Viewport

_log = logging.getLogger("kinetrace")

_POOLED = ("region", "subject", "tier", "observation", "annotator", "sheet")


def dataset_of(found: Annotations, *, with_boxes: bool = True) -> Dataset:
    """Rows that share a video, a region, a start and an end become one clip with several labels.

    Recordings are put in order, so that a model does not depend on how a format lists them.
    """
    clips: dict[object, Clip] = {}
    faults = {fault.path + fault.cause: fault for fault in found.faults}
    doubts = {video: found.videos.doubt(video) for video in {entry.video for entry in found.entries}}
    placed = in_regions(found.source, found.entries) if with_boxes else [(entry, None) for entry in found.entries]
    for entry, box in placed:
        cells, earlier = entry.cells, entry.cells.get(PRECEDED_BY)
        unplaced = earlier and f"its times count from the start of {earlier}, which is not found; give --videos"
        if doubt := doubts[entry.video] or unplaced:
            faults.setdefault(doubt, InputError(found.source, f"{entry.place}: {doubt}"))
            continue
        clip = Clip(entry.video, (cells["label"],), cells.get("group"), cells.get("fold"), segment=entry.segment)
        clip = replace(clip, split=cells.get("split", "").casefold() or None, place=entry.place, fault=entry.fault)
        clip = replace(clip, region=box)
        first = clips.setdefault(key := (clip.viewport, clip.segment, clip.marks_scored, clip.fault), clip)
        for column in ("group", "fold", "split"):
            if getattr(first, column) != getattr(clip, column):
                name = cells.get("path", clip.path)
                raise InputError(found.source, f"{entry.place}: {name} is listed above with another {column}")
        clips[key] = replace(first, labels=tuple(sorted({*first.labels, *clip.labels})))
    if faults and not clips:
        raise next(iter(faults.values()))
    _note_pooling(found.source, placed)
    data = Dataset(tuple(clips.values()), found.source, format=found.format, faults=tuple(faults.values()))
    if not data.segmented:
        return data
    return replace(data, clips=tuple(sorted(data.clips, key=lambda clip: (clip.path.name, clip.path))))


def note_missing(data: Dataset) -> None:
    """Say which rows ask for videos that are not there. Each is named again when it is to be read."""
    firsts = {clip.path: clip.place for clip in reversed(data.clips)}
    if missing := [f"{path.name} ({place})" for path, place in reversed(firsts.items()) if not os.path.exists(path)]:  # noqa: PTH110
        _log.warning("%s: these videos are not found; --videos says where to look: %s", data.source, some_of(missing))


def _note_pooling(source: Path, placed: Sequence[tuple[Entry, Box | None]]) -> None:
    for column in _POOLED:
        values = defaultdict[Viewport, dict[str, None]](dict)
        for entry, box in placed:
            if column in entry.cells:
                values[Viewport(entry.video, box)][repr(entry.cells[column])] = None
        if pooled := {value: None for own in values.values() if len(own) > 1 for value in own}:
            advice = f"--where {column}=NAME takes one, and --column label=label+{column} tells them apart"
            _log.warning(
                "%s: the rows of each %s count together: %s. %s", source, column, some_of([*pooled], 8), advice
            )
    if modifiers := dict.fromkeys(repr(entry.cells["modifiers"]) for entry, _ in placed if "modifiers" in entry.cells):
        advice = "--column label=label+modifiers makes them so"
        _log.warning("%s: modifiers are not part of the classes: %s. %s", source, some_of([*modifiers], 8), advice)
