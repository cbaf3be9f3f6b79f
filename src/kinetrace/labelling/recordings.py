"""The recordings that are open for labelling, and what is known of each so far."""

import os
import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path

from kinetrace.errors import InputError
from kinetrace.execution.runtime import Runtime
from kinetrace.execution.spreading import for_each_video
from kinetrace.labelling.learning.short_cells import ShortCells
from kinetrace.labelling.learning.stretches import Stretches
from kinetrace.labelling.learning.suggesting import Judgement, SavedModelScores
from kinetrace.labelling.table.marks import Marks
from kinetrace.labelling.table.rows import Row
from kinetrace.report.scored_video import path_from
from kinetrace.text import printable
from kinetrace.video.frame_index import FrameIndex, index_frames
from kinetrace.video.regions import Box, Viewport

_UNWRITABLE = re.compile(r"[\ud800-\udfff\r\n]|\s$")


class Video:
    """A file, which its regions share. `read` is the share of it that the tracker has read."""

    def __init__(self, path: Path) -> None:
        self.path, self.read, self._indexing = path, 0.0, threading.Lock()
        self.index: FrameIndex | None = None
        self.error: InputError | None = None

    def indexed(self, runtime: Runtime) -> FrameIndex:
        """In a worker, which shields this process from a video that crashes its decoder."""
        with self._indexing:
            if not (self.index or self.error):
                job = partial(index_frames, source_fps=runtime.source_fps)
                (found,) = for_each_video(job, [self.path], runtime.alone(), "Opening")
                self.index, self.error = (None, found) if isinstance(found, InputError) else (found, None)
        if self.error:
            raise self.error
        assert self.index
        return self.index


@dataclass(eq=False, repr=False)
class OpenRecording:
    """A video, or a region of one, in the page's list. Each of the last five is None until it is known."""

    name: str
    video: Video
    box: Box | None = None
    region: str | None = None
    stretches: Stretches | None = None
    marks: Marks | None = None
    cells: ShortCells | None = None
    saved_scores: SavedModelScores | None = None
    judgement: Judgement | None = None

    @property
    def viewport(self) -> Viewport:
        return Viewport(self.video.path, self.box)


def listed(
    paths: Sequence[Path], regions: Mapping[str | None, Box | None], rows: Sequence[Row], table: Path
) -> list[OpenRecording]:
    """Each video in the regions that are given and in those that its rows have, or else as a whole."""
    top = Path(os.path.commonpath([os.path.dirname(os.path.abspath(path)) for path in paths]))  # noqa: PTH100, PTH120
    of_rows, found = dict[Path, dict[Box | None, str | None]](), []
    for row in rows:
        own = of_rows.setdefault(row.viewport.path, {})
        own[row.viewport.box] = own.get(row.viewport.box) or dict(row.cells).get("region")
    for path in paths:
        boxes = {box: name for name, box in regions.items() if box} | of_rows.get(path, {}) or {None: None}
        if None in boxes and len(boxes) > 1:
            raise InputError(table, f"its rows of {path.name} are for the whole picture, so --region cannot be given")
        for one, other in combinations(filter(None, boxes), 2):
            if one.overlaps(other):
                raise InputError(table, f"the regions {one} and {other} of {path.name} overlap")
        video, name = Video(path), printable(os.path.relpath(path, top))
        if _UNWRITABLE.search(path_from(table.parent, path)):
            video.error = InputError(
                path, "its name cannot stand in a table, for a stray byte or space in it; rename it"
            )
        found += [
            OpenRecording(f"{name}: {own or box}" if box else name, video, box, box and own)
            for box, own in boxes.items()
        ]
    return found
