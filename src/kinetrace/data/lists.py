"""Clips from a Python program: lists of videos and labels, or a data set that it made."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from kinetrace.data.clips import IN_MEMORY, Clip, Segment, spellings
from kinetrace.data.table import cell_text
from kinetrace.errors import InputError
from kinetrace.video.reading import Source
from kinetrace.video.spooling import Spool


def read_lists(videos: Iterable[Source], labels: Iterable[object], groups: Iterable[object] | None) -> list[Clip]:
    videos, spool = list(videos), Spool()
    labels, groups = list(labels), [None] * len(videos) if groups is None else list(groups)
    for name, values in (("labels", labels), ("groups", groups)):
        if len(values) != len(videos):
            raise InputError(IN_MEMORY, f"has {len(videos)} videos, but {len(values)} {name}")
    rows = zip(spool.paths(videos), labels, groups, strict=True)
    return tidied([Clip(path, label, group, spool=spool) for path, label, group in rows])  # type: ignore[arg-type]


def tidied(clips: Sequence[Clip]) -> list[Clip]:
    """Clips as a program may make them, with numbers for names and tuples for segments, in the form of a table's."""
    clips = [_with_own_types(clip, index) for index, clip in enumerate(clips)]
    for name in ("group", "fold", "split"):
        if 0 < len(lacking := [i for i, clip in enumerate(clips) if getattr(clip, name) is None]) < len(clips):
            raise InputError(IN_MEMORY, f"video {lacking[0]} has no {name}; give one for every video")
    usual = spellings(label for clip in clips for label in clip.labels)
    return [replace(clip, labels=tuple(sorted({usual[label] for label in clip.labels}))) for clip in clips]


def _with_own_types(clip: Clip, index: int) -> Clip:
    is_several = isinstance(clip.labels, Iterable) and not isinstance(clip.labels, str)
    labels = tuple(map(cell_text, clip.labels if is_several else [clip.labels]))
    if not all(labels):
        raise InputError(IN_MEMORY, f"video {index} has no label")
    group, fold, split = (cell_text(each) or None for each in (clip.group, clip.fold, clip.split))
    if split not in (None, "train", "test"):
        raise InputError(IN_MEMORY, f"video {index}: split must be 'train' or 'test', not {split!r}")
    segment = None if clip.segment is None else Segment(*clip.segment)
    return replace(clip, path=Path(clip.path), labels=labels, group=group, fold=fold, split=split, segment=segment)
