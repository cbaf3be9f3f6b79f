"""A data set from a folder of classes, a table, or a program's lists."""

import logging
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from kinetrace.data.annotations.as_clips import dataset_of, note_missing
from kinetrace.data.annotations.entries import AnnotationFile
from kinetrace.data.annotations.reading import annotation_files, files_for_videos, read_annotations, read_columns
from kinetrace.data.benchmarks import Holdings, read_benchmark
from kinetrace.data.clips import Clip, Dataset, spellings
from kinetrace.data.folds import check_groups_whole, link
from kinetrace.data.lists import read_lists, tidied
from kinetrace.errors import InputError, KinetraceError
from kinetrace.execution.runtime import PathLike
from kinetrace.trajectories.text_input import TEXT_SUFFIXES
from kinetrace.video.finding import VIDEO_SUFFIXES, find_videos, is_clip_stack, visible_entries
from kinetrace.video.reading import Source

_log = logging.getLogger("kinetrace")


class DataFrame(Protocol):
    """That of pandas or Polars."""

    @property
    def columns(self) -> Iterable[Any]: ...

    def __getitem__(self, column: Any, /) -> Any: ...


Data: TypeAlias = (
    PathLike | AnnotationFile | Dataset | DataFrame | Mapping[str, Iterable[Any]] | Iterable[Source] | Iterable[Clip]
)
"""Whatever `read_dataset` takes."""

Values: TypeAlias = Iterable[Any] | None
"""One for each video."""


def read_data(
    data: Data,
    *,
    labels: Values = None,
    groups: Values = None,
    group_by: str | None,
    benchmark: str | None,
    annotations: PathLike | None,
    split: str | None,
) -> Dataset | Holdings:
    """A user's own data set, or what a folder has of a public benchmark."""
    if benchmark is None:
        if annotations is not None or split is not None:
            raise KinetraceError("annotations and split belong to a public benchmark; name it too")
        return read_dataset(data, labels=labels, groups=groups, group_by=group_by)
    if group_by is not None or groups is not None:
        raise KinetraceError("a benchmark has its own groups, so none can be given")
    if labels is not None or not isinstance(data, str | os.PathLike):
        raise KinetraceError("a benchmark has its own labels; give only its folder")
    return read_benchmark(
        benchmark, Path(data), annotations=None if annotations is None else Path(annotations), split=split
    )


def read_dataset(data: Data, *, labels: Values = None, groups: Values = None, group_by: str | None = None) -> Dataset:
    """List labelled clips. No video is opened, unless the times of an annotation file need it.

    Parameters
    ----------
    data
        A folder with a subfolder for each class; a table, a workbook or another tool's annotations, as a path or an
        `AnnotationFile`; a DataFrame or a dict with a table's columns;
        a `Dataset` or a list of `Clip`s; or a list of videos, each a path or an array of uint8 frames. Frames are
        copied to temporary files, which last as long as the result.
    labels
        For a list of videos: the class of each, or a list of its classes.
    groups
        For a list of videos: the group of each, such as its person. No group is split between training and test.
    group_by
        A regular expression. What it matches in a clip's file name, or what its capture groups match, is the
        clip's group.

    Returns
    -------
    Dataset
        The clips, with labels as text.

    Raises
    ------
    KinetraceError
        If there are no clips, or the labels cannot be read or do not fit the videos.

    Examples
    --------
    >>> kinetrace.read_dataset(["a.mp4", "b.mp4"], labels=["wave", "jump"]).classes
    ['jump', 'wave']
    >>> kinetrace.read_dataset("clips/", group_by=r"person\\d").clips[0].group
    'person0'
    """
    found = _listed(data, labels, groups)
    source, clips = found.source, list(found.clips)
    if not clips:
        raise InputError(
            source,
            "holds no videos in class folders; it needs a subfolder for each class"
            if source.is_dir()
            else "lists no videos"
            + (f", though it is a {found.format}" if found.format not in (None, "table") else ""),
        )
    if group_by is not None:
        clips = _group_by_name(clips, group_by)
    found = replace(found, clips=tuple(clips))
    check_groups_whole(found, "split")
    if several := [clip for clip in found.without_split("test").clips if len(clip.labels) > 1]:
        example = f"{several[0].path}: {', '.join(several[0].labels)}"
        _log.warning(
            "%d of %d clips have several labels, so this is multi-label data (%s)", len(several), len(clips), example
        )
    return found


def _listed(data: Any, labels: Values, groups: Values) -> Dataset:
    if labels is None and isinstance(data, list | tuple) and data and all(isinstance(each, Clip) for each in data):
        data = Dataset(tuple(data))
    is_table = isinstance(data, Mapping) or (hasattr(data, "columns") and not isinstance(data, AnnotationFile))
    if not (is_table or isinstance(data, str | os.PathLike | AnnotationFile | Dataset)):
        if labels is None or isinstance(labels, str):
            raise KinetraceError("a list of videos needs a list of their classes, given as labels=")
        return Dataset(tuple(read_lists(data, labels, groups)))
    if labels is not None or groups is not None:
        raise KinetraceError("labels and groups go with a list of videos; a folder, table or Dataset has its own")
    if isinstance(data, Dataset):
        return Dataset(tuple(tidied(data.clips)), data.source)
    if is_table:
        return dataset_of(read_columns({name: data[name] for name in getattr(data, "columns", data)}))
    given = AnnotationFile.of(data)
    if _is_video_file(source := Path(given.path)):
        raise InputError(source, "is one video; a data set is a folder with a subfolder for each class, or a table")
    if source.is_dir() and given is not data and not files_for_videos(source):
        clips = _read_folder(source)
        if len({clip.labels for clip in clips}) > 1 or not annotation_files(source):
            return Dataset(tuple(clips), source)
    found = dataset_of(read_annotations(given))
    for fault in found.faults:
        _log.error("%s", fault)
    note_missing(found)
    return found


def _is_video_file(path: Path) -> bool:
    return path.is_file() and (path.suffix.lower() in VIDEO_SUFFIXES or is_clip_stack(path))


def _read_folder(root: Path) -> list[Clip]:
    entries = visible_entries(root)
    videos = {folder: list(find_videos(folder)) for folder in entries if folder.is_dir()}
    if not any(videos.values()):
        videos = {folder: list(find_videos(folder, TEXT_SUFFIXES)) for folder in videos}
    usual = spellings(folder.name for folder in videos)
    clips = [Clip(path, (usual[folder.name],)) for folder, paths in videos.items() for path in paths]
    if clips:
        for path in entries:
            if path in videos and not videos[path]:
                _log.warning("%s: holds no videos, so it is not a class", path)
            elif _is_video_file(path):
                _log.warning("%s: lies in no class folder, so it is not used", path)
    return clips


def _group_by_name(clips: list[Clip], pattern: str) -> list[Clip]:
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise KinetraceError(f"the grouping pattern {pattern!r} is not a regular expression: {error}") from None
    names = []
    for clip in clips:
        if not (match := expression.search(clip.path.name)):
            raise InputError(clip.path, f"its name does not match the grouping pattern {pattern!r}")
        names.append("/".join(filter(None, match.groups())) or match[0])
    name_of: dict[int, str] = {}  # groups that a table gave stay whole too
    groups = link([name.casefold() for name in names], [clip.group for clip in clips])
    return [replace(c, group=name_of.setdefault(g, name)) for c, g, name in zip(clips, groups, names, strict=True)]
