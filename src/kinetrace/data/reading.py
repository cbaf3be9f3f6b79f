"""A data set from a folder of classes or from a table."""

import logging
import re
from dataclasses import replace
from pathlib import Path

from kinetrace.data.benchmarks import Holdings, read_benchmark
from kinetrace.data.clips import Clip, Dataset, spellings
from kinetrace.data.folds import check_groups_whole, link
from kinetrace.data.table import read_table
from kinetrace.errors import InputError, KinetraceError
from kinetrace.execution.runtime import PathLike
from kinetrace.trajectories.text_input import TEXT_SUFFIXES
from kinetrace.video.finding import VIDEO_SUFFIXES, find_videos, is_clip_stack, visible_entries

_log = logging.getLogger("kinetrace")


def read_data(
    source: Path, *, group_by: str | None, benchmark: str | None, annotations: PathLike | None, split: str | None
) -> Dataset | Holdings:
    """A user's own data set, or what a folder has of a public benchmark."""
    if benchmark is None:
        if annotations is not None or split is not None:
            raise KinetraceError("annotations and split belong to a public benchmark; name it too")
        return read_dataset(source, group_by=group_by)
    if group_by is not None:
        raise KinetraceError("a benchmark has its own groups, so none can be given")
    return read_benchmark(
        benchmark, source, annotations=None if annotations is None else Path(annotations), split=split
    )


def read_dataset(source: Path, *, group_by: str | None = None) -> Dataset:
    """List the labelled clips in a folder with one subfolder for each class, or in a table.

    `group_by` is a regular expression. What it matches in a clip's file name, or what its capture
    groups match, is the clip's group.
    """
    if _is_video_file(source):
        raise InputError(source, "is one video; a data set is a folder with a subfolder for each class, or a table")
    clips = _read_folder(source) if source.is_dir() else read_table(source)
    if not clips:
        raise InputError(
            source,
            "holds no videos in class folders; it needs a subfolder for each class"
            if source.is_dir()
            else "lists no videos",
        )
    if group_by is not None:
        clips = _group_by_name(clips, group_by)
    data = Dataset(source, tuple(clips))
    check_groups_whole(data, "split")
    if several := [clip for clip in data.without_split("test").clips if len(clip.labels) > 1]:
        example = f"{several[0].path}: {', '.join(several[0].labels)}"
        _log.warning(
            "%d of %d clips have several labels, so this is multi-label data (%s)", len(several), len(clips), example
        )
    return data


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
