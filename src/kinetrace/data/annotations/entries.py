"""What every reader is given, and the one type that it gives."""

import logging
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from kinetrace.checks import check_choice, check_range, suggestion
from kinetrace.data.annotations.columns import PLACE_ROLES, TEXT_ROLES, TIME_ROLES, key_of
from kinetrace.data.annotations.videos import Videos
from kinetrace.data.clips import Segment, plain_name
from kinetrace.errors import InputError
from kinetrace.execution.runtime import PathLike
from kinetrace.text import some_of

_log = logging.getLogger("kinetrace")

NO_STOP = "has a start but no stop"

PRECEDED_BY = "preceded_by"
"""The column of a row whose times count from the start of earlier videos. It names those, with bars between them."""


@dataclass(frozen=True)
class AnnotationFile:
    """A file of labels, or a folder of such files, with how to read it. It goes wherever the path of one does.

    Attributes
    ----------
    path
        A table, a workbook, or a file of BORIS, ELAN, Label Studio, VIA or ActivityNet.
    videos
        The folder in which its videos are found by name, if they are not beside it.
    columns
        The file's own name for a column, as in ``{"label": "type"}``. Several are joined by "+".
    where
        Only the rows with such a value, or one of such values, as in ``{"subject": "mouse 1"}``.
    frame_rate
        The rate at which its frames are counted. By default the video's, and for Label Studio 24.

    Examples
    --------
    >>> _ = Path("lab.csv").write_text("film,what,from,to,by\\nlong,jump,0,2,A\\nlong,wave,4,6,B")
    >>> lab = kinetrace.AnnotationFile("lab.csv", columns={"path": "film", "label": "what"}, where={"by": "B"})
    >>> print(*kinetrace.read_dataset(lab).clips)
    long.mp4 from 4.0 to 6.0 s
    """

    path: PathLike
    videos: PathLike | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    where: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    frame_rate: float | None = None

    def __post_init__(self) -> None:
        columns = {"_".join(key_of(role).replace("-", " ").split()): name for role, name in self.columns.items()}
        for role in columns:
            check_choice("a column's role", role, [*TEXT_ROLES, *TIME_ROLES, *PLACE_ROLES])
        object.__setattr__(self, "columns", columns)
        if self.frame_rate is not None:
            check_range("frame_rate", self.frame_rate, 0.001, 100_000.0)

    @classmethod
    def of(cls, given: "PathLike | AnnotationFile") -> "AnnotationFile":
        return given if isinstance(given, AnnotationFile) else cls(given)


class Entry(NamedTuple):
    """One row of labels.

    Attributes
    ----------
    place
        Where the file has it, as in "line 3".
    cells
        Its text by column: `label`, any `path`, `group`, `fold` and `split`, and whatever else the file says of it.
    segment
        None for the whole video.
    fault
        Why it cannot be used. The segment is then the stretch of which nothing is known.
    video
        Where its video is, or would be. `Reading` fills it in.
    """

    place: str
    cells: dict[str, str]
    segment: Segment | None
    fault: str | None = None
    video: Path = Path()


class Reading:
    """One file while it is read: what the user asked for, and the entries so far."""

    def __init__(self, source: Path, given: AnnotationFile, videos: Videos) -> None:
        self.source, self.given, self.videos = source, given, videos
        self.entries, self.faults = list[Entry](), list[InputError]()
        self.wanted = {
            key_of(name): {plain_name(str(each)) for each in ([own] if isinstance(own, str | int) else own)}
            for name, own in given.where.items()
        }
        self._parts = {role: _parts(name) for role, name in given.columns.items() if role not in TIME_ROLES}
        self.headings = dict[str, str]()  # a table's own spelling of each column that is no time
        self.columns, self.values = dict[str, None](), defaultdict[str, dict[str, None]](dict)

    def add(self, place: str, cells: Mapping[str, str], segment: Segment | None, fault: str | None = None) -> None:
        if (chosen := self.chosen(cells)) is not None:
            self.keep(Entry(place, chosen, segment, fault))

    def chosen(self, cells: Mapping[str, str]) -> dict[str, str] | None:
        """The cells that are filled, in the columns that the user named; or None for a row that is not wanted."""
        self.columns.update(dict.fromkeys(cells))
        for name in self.wanted:
            self.values[name][cells.get(name, "")] = None
        if any(plain_name(cells.get(name, "")) not in values for name, values in self.wanted.items()):
            return None
        named = {role: " ".join(filter(None, map(cells.get, parts))) for role, parts in self._parts.items()}
        used = {part for parts in self._parts.values() for part in parts}
        others = {name: cell for name, cell in cells.items() if name not in used}
        return {name: text for name, cell in (others | named).items() if (text := cell.strip())}

    def keep(self, entry: Entry) -> None:
        """Take an entry whose cells are `chosen`."""
        self.entries.append(entry._replace(video=self.video(entry.cells.get("path"))))

    def video(self, name: str | None) -> Path:
        """With no name, the video that the file is named after."""
        return self.videos.find(self.source.parent, name) if name else self.videos.namesake(self.source)

    def check_names(self) -> None:
        """Refuse a column that the user named and no row has."""
        for name in (*self.wanted, *(part for parts in self._parts.values() for part in parts)):
            if self.columns and name not in self.columns:
                raise self.error(f"has no column {name!r}; {suggestion(name, self.columns)}")

    def error(self, cause: str) -> InputError:
        return InputError(self.source, cause)

    def note(self, text: str, items: Collection[object]) -> None:
        """Name some items, if there are any."""
        if items:
            _log.warning("%s: %s: %s", self.source, text, some_of(list(items), 8))


def _parts(name: str) -> list[str]:
    return [key_of(part) for part in name.split("+")]
