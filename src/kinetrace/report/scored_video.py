"""A video's labels, as the writers of other programs' files take them."""

import logging
import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from kinetrace.data.annotations.columns import VIDEO_COLUMNS
from kinetrace.data.annotations.entries import Entry
from kinetrace.text import some_of

_log = logging.getLogger("kinetrace")


@dataclass(frozen=True)
class ScoredVideo:
    """
    Attributes
    ----------
    video
        Its path; or if it is not at hand, the name that it had.
    entries
        All have segments in seconds.
    seconds, fps
        If they are known.
    start_seconds
        When a player shows its first frame.
    """

    video: Path | str
    entries: Sequence[Entry]
    seconds: float | None = None
    fps: float | None = None
    start_seconds: float = 0.0

    def name_from(self, folder: Path) -> str:
        return self.video if isinstance(self.video, str) else path_from(folder, self.video).replace(os.sep, "/")

    def bouts(self) -> Iterator[tuple[int, int, dict[str, str]]]:
        """In order, in milliseconds of a player's clock, each with its cells."""
        for entry in sorted(self.entries, key=lambda entry: entry.segment or ()):
            assert entry.segment
            start, end = (round(1000 * (self.start_seconds + time)) for time in entry.segment[:2])
            yield start, end, entry.cells

    def shared(self, column: str) -> str | None:
        """The value that all of its rows have."""
        values = {entry.cells.get(column) for entry in self.entries}
        return values.pop() if len(values) == 1 else None


def path_from(folder: Path, video: Path) -> str:
    """A relative path, unless the video's own is absolute and it lies elsewhere."""
    folder, video, is_absolute = folder.resolve(), video.absolute().parent.resolve() / video.name, video.is_absolute()
    if (is_absolute and not video.is_relative_to(folder)) or folder.anchor != video.anchor:
        return str(video)
    relative = os.path.relpath(video, folder)
    return relative if relative[0].isalnum() or relative[0] == "." else f"./{relative}"  # or it may look like a formula


def distinct_names(videos: Sequence[ScoredVideo]) -> list[str]:
    """Each one's name without its ending, and with a number if another has that."""
    stems = [PureWindowsPath(each.video).stem or "video" for each in videos]
    taken, counts, names = {stem.casefold() for stem in stems}, Counter[str](), []
    for stem in stems:
        name = stem
        while counts[stem.casefold()] and name.casefold() in taken:
            counts[stem.casefold()] += 1
            name = f"{stem}-{counts[stem.casefold()]}"
        counts[stem.casefold()] = max(counts[stem.casefold()], 1)
        taken.add(name.casefold())
        names.append(name)
    return names


def note_lost(videos: Sequence[ScoredVideo], output: Path, kept: Collection[str]) -> None:
    """Name the columns that a format has no place for. It keeps a group, fold or split of a whole video."""
    lost: dict[str, None] = {}
    for video in videos:
        whole = [name for name in VIDEO_COLUMNS.values() if video.shared(name)]
        names = {name: None for entry in video.entries for name in entry.cells}
        lost |= {repr(name): None for name in names if name not in ("path", "label", *whole, *kept)}
    if lost:
        _log.warning("%s: has no place for the columns %s", output, some_of(list(lost), 8))
