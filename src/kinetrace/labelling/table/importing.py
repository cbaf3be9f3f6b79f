"""Taking labels from other annotation files into the table."""

import hashlib
import logging
import os
from collections.abc import Sequence
from pathlib import Path

from kinetrace.conversion.converting import entries_in_seconds, usable_entries
from kinetrace.data.annotations.entries import PRECEDED_BY, AnnotationFile, Entry
from kinetrace.data.annotations.reading import Annotations, read_annotations
from kinetrace.errors import InputError
from kinetrace.labelling.table.completing import SPLITTING
from kinetrace.labelling.table.label_file import LabelFile
from kinetrace.labelling.table.rows import Change, Row, rows_of
from kinetrace.text import some_of

_log = logging.getLogger("kinetrace")

_SAMPLE_BYTES = 1 << 20


def read_labels(
    given: AnnotationFile, videos: Sequence[Path], source_fps: float | None
) -> tuple[Annotations, list[Entry]]:
    """With its rows that can be used, in seconds. Its videos are looked for among any that were given."""
    found = read_annotations(given, among=videos if videos and not given.videos else None, as_typed=True)
    entries = list(usable_entries(found, list(entries_in_seconds(found, source_fps)), source_fps))
    if earlier := next((entry for entry in entries if PRECEDED_BY in entry.cells), None):
        cause = f"its times need the length of {earlier.cells[PRECEDED_BY]}, which is not found; give --videos"
        raise InputError(found.source, f"{earlier.place}: {cause}")
    copies = _copies_among(videos, {entry.video for entry in entries})
    return found, [entry._replace(video=copies.get(entry.video, entry.video)) for entry in entries]


def _copies_among(videos: Sequence[Path], named: set[Path]) -> dict[Path, Path]:
    """Users copy videos to label them, while their annotations still lead to the originals."""
    opened = set(map(os.path.realpath, videos))
    originals = [path for path in named if path.is_file() and os.path.realpath(path) not in opened]
    names = {path.name for path in originals}
    namesakes = {_likeness(path): path for path in reversed(videos) if path.name in names and path.is_file()}
    names = {path.name for path in namesakes.values()}
    return {path: namesakes.get(_likeness(path), path) for path in originals if path.name in names}


def _likeness(video: Path) -> tuple[str, int, bytes]:
    """Its name, its size and a digest of some of its middle, since reading hours of video would hold up the page."""
    size = video.stat().st_size
    try:
        with video.open("rb") as file:
            file.seek(size // 2)
            return video.name, size, hashlib.sha256(file.read(_SAMPLE_BYTES)).digest()
    except OSError as error:
        raise InputError(video, f"cannot be read ({error.strerror})") from None


def take_in(table: LabelFile, found: Annotations, entries: Sequence[Entry]) -> None:
    """A video that has rows already keeps those, so that the same command can be given again the next day."""
    rows = rows_of(found.source, entries, table.names)

    def added(present: Sequence[Row]) -> Change:
        labelled = {row.viewport.path for row in present}
        if left := dict.fromkeys(row.viewport.path.name for row in rows if row.viewport.path in labelled):
            _log.warning(
                "%s: is not read for videos that %s has rows for: %s", found.source, table.path, some_of([*left])
            )
        new = [row for row in rows if row.viewport.path not in labelled]
        for name in SPLITTING if new and present else ():
            if (name in dict(new[0].cells)) != (name in dict(present[0].cells)):
                raise InputError(found.source, f"cannot be added to {table.path}, since only one of them has a {name}")
        table.headings = found.headings | table.headings
        return Change.between((), new)

    table.change(added)
