"""The rows of a table as values, and the difference between two tables."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from kinetrace.conversion.converting import name_of
from kinetrace.data.annotations.boxes import box_columns, in_regions
from kinetrace.data.annotations.entries import Entry
from kinetrace.data.clips import SCORED, Segment, spellings
from kinetrace.video.regions import Box, Viewport


class Row(NamedTuple):
    """A segment is in seconds. With none the row is for the whole video, and one that lacks its end goes on for ever.

    `cells` are its other columns that are filled, sorted by name.
    """

    viewport: Viewport
    label: str
    segment: Segment | None
    cells: tuple[tuple[str, str], ...] = ()


@dataclass
class Names:
    """Gives each video one path however it was reached, and knows what the table in a folder calls it."""

    folder: Path
    paths: dict[str, Path] = field(default_factory=dict)
    written: dict[Path, str] = field(default_factory=dict)

    def path(self, video: Path) -> Path:
        return self.paths.setdefault(os.path.realpath(video), video)

    def note(self, entry: Entry) -> Path:
        """The user's own spelling is kept if it leads to the video."""
        video, typed = self.path(entry.video), entry.cells.get("path")
        leads_there = typed and os.path.realpath(self.folder / typed) == os.path.realpath(video)
        self.written[video] = typed if typed and leads_there else name_of(entry._replace(video=video), self.folder)
        return video


def rows_of(source: Path, entries: Sequence[Entry], names: Names) -> list[Row]:
    """From entries in seconds. One that says what was scored in all of a video's regions becomes a row for each."""
    videos = {video: names.note(entry) for video, entry in {each.video: each for each in entries}.items()}
    labels = spellings(entry.cells["label"] for entry in entries)
    columns, rows = box_columns({name for entry in entries for name in entry.cells}), []
    for entry, box in in_regions(source, entries):
        cells = box_cells(box, columns) | {n: cell for n, cell in entry.cells.items() if n not in ("path", "label")}
        label = SCORED if entry.cells["label"].casefold() == SCORED else labels[entry.cells["label"]]
        rows.append(Row(Viewport(videos[entry.video], box), label, entry.segment, tuple(sorted(cells.items()))))
    return rows


def box_cells(box: Box | None, columns: Sequence[str]) -> dict[str, str]:
    return dict(zip(columns or "xywh", map(str, box), strict=True)) if box else {}


@dataclass(frozen=True)
class Change:
    removed: Counter[Row] = field(default_factory=Counter)
    added: Counter[Row] = field(default_factory=Counter)

    @classmethod
    def between(cls, before: Iterable[Row], after: Iterable[Row]) -> Self:
        old, new = Counter(before), Counter(after)
        return cls(old - new, new - old)

    def __len__(self) -> int:
        return self.removed.total() + self.added.total()

    def inverse(self) -> "Change":
        return Change(self.added, self.removed)

    def fits(self, rows: Iterable[Row]) -> bool:
        return self.removed <= Counter(rows)

    def applied(self, rows: Iterable[Row]) -> list[Row]:
        """The rows that stay keep their order. A new one goes among its video's, by its time."""
        left, kept, added = self.removed.copy(), list[Row](), dict[Path, list[Row]]()
        for row in rows:
            if left[row]:
                left[row] -= 1
            else:
                kept.append(row)
        for row in sorted(self.added.elements(), key=_start)[::-1]:
            added.setdefault(row.viewport.path, []).append(row)
        last, merged = {row.viewport.path: place for place, row in enumerate(kept)}, list[Row]()
        for place, row in enumerate(kept):
            waiting = added.get(row.viewport.path, [])
            while waiting and _start(waiting[-1]) < _start(row):
                merged.append(waiting.pop())
            merged.append(row)
            if place == last[row.viewport.path]:
                merged += added.pop(row.viewport.path, [])[::-1]
        return merged + [row for waiting in added.values() for row in waiting[::-1]]


def _start(row: Row) -> float:
    return row.segment.start if row.segment else 0.0
