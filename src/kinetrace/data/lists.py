"""Clips from a Python program: lists of videos and labels, or a data set that it made."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kinetrace.data.annotations.boxes import box_columns
from kinetrace.data.annotations.columns import Header, key_of
from kinetrace.data.annotations.reading import cell_text
from kinetrace.data.clips import IN_MEMORY, Clip, Dataset, Segment, spellings
from kinetrace.errors import InputError, KinetraceError
from kinetrace.video.reading import Source
from kinetrace.video.regions import checked_box
from kinetrace.video.spooling import Spool


def columns_of(frame: Any) -> dict[str, Any]:
    """A DataFrame's columns, by their roles in a table. Anything else has none."""
    names = list(getattr(frame, "columns", ()))
    return {role: frame[names[index]] for role, index in Header(list(map(str, names)), {}).roles.items()}


def listed_videos(videos: Any) -> list[Source]:
    """Whole videos, from a list, a `Dataset`, or the column "path" of a DataFrame."""
    if isinstance(videos, str | os.PathLike) or (isinstance(videos, np.ndarray) and videos.shape[3:] == (3,)):
        raise KinetraceError("this is one video, and a list of videos is needed; put it in a list")
    if hasattr(videos, "columns"):
        if "path" not in (columns := columns_of(videos)):
            raise InputError(IN_MEMORY, "has no column 'path'")
        has_boxes = bool(box_columns(key_of(str(name)) for name in videos.columns))
        segmented, videos = has_boxes or bool({"start", "end", "start_frame", "frame"} & set(columns)), columns["path"]
    else:
        videos = list(videos.clips if isinstance(videos, Dataset) else videos)
        segmented = any(isinstance(each, Clip) and (each.segment or each.region) for each in videos)
    if segmented:
        raise InputError(
            IN_MEMORY, "has segments or regions, and only whole videos can be used here; train and evaluate take both"
        )
    return [each.path if isinstance(each, Clip) else each for each in videos]


def _listed_values(name: str, values: Any) -> list[Any]:
    if isinstance(values, Mapping):
        raise KinetraceError(f"{name} must be a list in the order of the videos, not a dict")
    rows = np.asarray(values).tolist() if getattr(values, "ndim", 1) == 2 else list(values)
    if all(isinstance(row, list | tuple | np.ndarray) and len(row) > 1 and set(row) <= {0, 1} for row in rows or [0]):
        raise KinetraceError(f"{name} are columns of 0 and 1; give for each video a list of the names of its classes")
    return rows


def read_lists(videos: Iterable[Source], labels: Iterable[object], groups: Iterable[object] | None) -> list[Clip]:
    videos, labels, spool = listed_videos(videos), _listed_values("labels", labels), Spool()
    groups = [None] * len(videos) if groups is None else _listed_values("groups", groups)
    for name, values in (("labels", labels), ("groups", groups)):
        if len(values) != len(videos):
            raise InputError(IN_MEMORY, f"has {len(videos)} videos, but {len(values)} {name}")
    rows = zip(spool.paths(videos), labels, groups, strict=True)
    return tidied([Clip(path, label, group, spool=spool) for path, label, group in rows])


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
    region = None if clip.region is None else checked_box(f"the region of video {index}", clip.region)
    clip = replace(clip, path=Path(clip.path), labels=labels, segment=segment, region=region)
    return replace(clip, group=group, fold=fold, split=split)
