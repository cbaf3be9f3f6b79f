"""From annotation files of any format to entries that are checked, each with its video."""

import logging
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from kinetrace.data.annotations.boxes import with_box_of_subject
from kinetrace.data.annotations.columns import TEXT_ROLES, Header
from kinetrace.data.annotations.entries import PRECEDED_BY, AnnotationFile, Entry, Reading
from kinetrace.data.annotations.formats import SUFFIXES, Format, read_file, read_sheets
from kinetrace.data.annotations.sheets import Row, Sheet
from kinetrace.data.annotations.timing import info_of, seconds_of
from kinetrace.data.annotations.videos import Videos
from kinetrace.data.clips import IN_MEMORY, plain_name, spellings
from kinetrace.errors import InputError
from kinetrace.execution.overwriting import is_result
from kinetrace.text import some_of
from kinetrace.video.finding import visible_entries

_log = logging.getLogger("kinetrace")

_LONGEST_SECONDS = 1e10


@dataclass(frozen=True)
class Annotations:
    """`faults` are of rows or files that are left out, and `videos` is what found the entries' videos.

    `headings` has a table's own spelling of its columns, filled or not, but for those of times.
    """

    source: Path
    format: str
    entries: list[Entry]
    faults: list[InputError]
    videos: Videos
    headings: dict[str, str]


def read_annotations(
    given: AnnotationFile, among: Sequence[Path] | None = None, *, as_typed: bool = False
) -> Annotations:
    """Of a file, or of those in a folder. Their videos may be known to be `among` some.

    Names that differ only in spelling get the same one, unless they are wanted `as_typed`.
    """
    source, videos = Path(given.path), Videos(None if given.videos is None else Path(given.videos), among)
    if not source.is_dir():
        reading = Reading(source, given, videos)
        return _finished(source, given, [(reading, read_file(reading))], [], as_typed=as_typed)
    if not (files := annotation_files(source)):
        raise InputError(source, "the folder holds no annotation files")
    done, faults = [], []
    for file in files:
        try:
            done.append((reading := Reading(file, given, videos), read_file(reading)))
        except InputError as error:
            faults.append(error)
    if not done:
        raise faults[0]
    if any(reading.entries for reading, _ in done):
        _log.info("Read the labels of %s", some_of([reading.source.relative_to(source) for reading, _ in done]))
    return _finished(source, given, done, faults, as_typed=as_typed)


def read_columns(columns: Mapping[object, Iterable[object]]) -> Annotations:
    """The same for a table in memory. Its paths start from the working folder, and its lines count from 1."""
    header = Header([str(name) for name in columns], {})
    if absent := [name for name in ("path", "label") if name not in header.roles]:
        raise InputError(IN_MEMORY, f"has no column {absent[0]!r}")
    cells = [list(own) for own in columns.values()]
    if len({len(own) for own in cells}) > 1:
        raise InputError(IN_MEMORY, "its columns differ in length")
    rows = [Row("", header.names)]
    for line, own in enumerate(zip(*cells, strict=True), 1):
        try:
            texts = [
                cell_text(cell) if i in header.roles.values() or not isinstance(cell, Iterable) else ""
                for i, cell in enumerate(own)
            ]
        except InputError as error:
            raise InputError(IN_MEMORY, f"line {line}: {error.cause}; give a row for each label") from None
        if any(texts[index] for index in header.roles.values()):
            rows.append(Row(f"line {line}", texts))
    given = AnnotationFile(IN_MEMORY)
    reading = Reading(IN_MEMORY, given, Videos(among=[]))
    return _finished(IN_MEMORY, given, [(reading, read_sheets(reading, [[Sheet(lambda: iter(rows))]]))], [])


def cell_text(cell: object) -> str:
    """Empty for None, and for what pandas puts in its place."""
    if isinstance(cell, str | os.PathLike):
        return os.fspath(cell).strip()
    if isinstance(cell, Iterable):
        raise InputError(IN_MEMORY, f"expected one name or number, not a {type(cell).__name__}")
    return "" if cell is None or str(cell) in ("nan", "<NA>", "NaT") else str(cell)


def is_annotation_file(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES) and not path.name.startswith("~$") and not path.is_dir()


def annotation_files(folder: Path) -> list[Path]:
    """A model's own results may lie among them, and are no labels until they have been corrected."""
    found = {*files_for_videos(folder), *filter(is_annotation_file, visible_entries(folder))}
    if results := sorted(filter(is_result, found)):
        _log.warning(
            "%s: these are a model's own results, so they are left out: %s", folder, some_of([f.name for f in results])
        )
    return sorted(found.difference(results))


def files_for_videos(folder: Path) -> list[Path]:
    """Those that ELAN or DeepEthogram keep for each video, at any depth."""
    found = [file for pattern in ("*.[eE][aA][fF]", "*_labels.csv") for file in folder.rglob(pattern)]
    return sorted(f for f in found if f.is_file() and not any(p[0] == "." for p in f.relative_to(folder).parts))


def _finished(
    source: Path,
    given: AnnotationFile,
    done: Sequence[tuple[Reading, Format]],
    faults: list[InputError],
    *,
    as_typed: bool = False,
) -> Annotations:
    entries = []
    for reading, kind in done:
        reading.check_names()
        name = f"{reading.source.relative_to(source)}, " if reading.source != source else ""
        entries += [
            entry._replace(place=name + entry.place, cells=with_box_of_subject(entry.cells))
            for entry in _on_own_clocks(reading, kind)
        ]
        faults = faults + reading.faults
    for name, wanted in done[0][0].wanted.items():
        values = {value: None for reading, _ in done for value in reading.values[name]}
        if absent := sorted(wanted - set(map(plain_name, values))):
            raise InputError(
                source, f"no row has the {name} {absent[0]!r}; there are {some_of(list(map(repr, values)), 10)}"
            )
    if faults and not entries:
        raise faults[0]
    _unify(source, [entry._replace(cells=dict(entry.cells)) for entry in entries] if as_typed else entries)
    headings = {key: name for reading, _ in done for key, name in reading.headings.items()}
    return Annotations(source, done[0][1].name, entries, faults, done[0][0].videos, headings)


def _on_own_clocks(reading: Reading, kind: Format) -> Iterable[Entry]:
    """Count each entry's times from its video's first frame, as far as the videos are at hand."""
    length, info = cache(seconds_of), cache(info_of)
    for entry in reading.entries:
        if not (segment := entry.segment) or segment.in_frames:
            yield entry
            continue
        if not (0 <= segment.start < _LONGEST_SECONDS and (abs(segment.end) < _LONGEST_SECONDS or entry.fault)):
            raise reading.error(f"{entry.place}: {segment.start:g} to {segment.end:g} s is no time in a video")
        cells, shift = dict(entry.cells), 0.0
        earlier = [length(reading.video(name)) for name in cells.get(PRECEDED_BY, "").split("|") if name]
        if earlier and None not in earlier:
            shift = math.fsum(filter(None, earlier))
            del cells[PRECEDED_BY]
        if kind.has_player_times and (video := info(entry.video)):
            shift += video.start_seconds
        start, end = (round(max(time - shift, 0), 6) for time in segment[:2])
        yield entry._replace(cells=cells, segment=segment._replace(start=start, end=end)) if shift else entry


def _unify(source: Path, entries: Sequence[Entry]) -> None:
    """Give names that differ only in spelling the same one, and require columns to be filled."""
    for column in TEXT_ROLES[1:]:
        missing = [entry.place for entry in entries if column not in entry.cells]
        if missing and (column == "label" or len(missing) < len(entries)):
            raise InputError(source, f"{missing[0]} has no {column}; fill it in on every row")
        filled = [] if missing else [entry.cells for entry in entries]
        if column != "label":  # a spreadsheet may save 3 as 3.0
            for cells in filled:
                cells[column] = re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", cells[column])
        usual = spellings(cells[column] for cells in filled)
        for cells in filled:
            cells[column] = usual[cells[column]]
    for entry in entries:
        if (split := entry.cells.get("split")) and split.casefold() not in ("train", "test"):
            raise InputError(source, f"{entry.place}: split must be 'train' or 'test', not {split!r}")
