"""Labelled clips."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from kinetrace.errors import InputError
from kinetrace.video.regions import Box, Viewport

BACKGROUND = "background"
"""The class of unlabelled stretches. A timeline gives it no label."""

SCORED = "(scored)"
"""The label of a row that is no bout, but says that its stretch of the recording was scored."""

IN_MEMORY = Path("<data>")
"""What messages call a data set that came from no file."""


class Segment(NamedTuple):
    """A stretch of a video, in seconds or in frames from 0. The end is not included."""

    start: float
    end: float
    in_frames: bool = False


@dataclass(frozen=True, eq=False)
class Scoring:
    """What a table says about the whole of one recording, as spans in seconds.

    Attributes
    ----------
    bouts
        Of each class but background.
    stated
        What the table speaks for: the whole recording, unless it has rows that say what was scored.
    doubted
        The part of that which lies so far before the first row or after the last that scoring may have stopped.
    known
        What can be learned from. Where no bout lies in it, it is background.
    """

    bouts: Mapping[str, np.ndarray]
    stated: np.ndarray
    doubted: np.ndarray
    known: np.ndarray


class Territory(NamedTuple):
    """The part of a recording that goes with one of its pieces into training or into a test."""

    start: float
    end: float
    scoring: Scoring


@dataclass(frozen=True)
class Clip:
    """A video or a stretch of one, with its labels, and with what the user said about splitting the data.

    Attributes
    ----------
    path
        The video.
    labels
        Its classes. Clips with several, or with none, make the data multi-label.
    group
        Clips of one group, such as a person, are never split between training and test.
    fold, split
        The fold in which `evaluate` tests it; or "train" or "test".
    segment
        The stretch, as (start, end) in seconds. By default, the whole video.
    region
        The part of the picture, as (x, y, width, height) in pixels. It is treated as if it had been filmed alone.
    roles
        The name of each of a benchmark's splits that uses the clip, with "train" or "test".
    place
        Where a file lists it, as in "line 3".
    fault
        Why its row cannot be used, so that nothing is known of its stretch.
    spool
        Keeps the file of frames that were given as arrays.
    territory
        For a piece that was cut from a recording, the part of that which it stands for.

    Examples
    --------
    >>> print(kinetrace.Clip("long.mp4", ["wave"], segment=(4, 6)))
    long.mp4 from 4.0 to 6.0 s
    """

    path: Path
    labels: tuple[str, ...]
    group: str | None = None
    fold: str | None = None
    split: str | None = None
    segment: Segment | None = None
    region: Box | None = field(default=None, kw_only=True)
    roles: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    place: str | None = field(default=None, compare=False, repr=False)
    fault: str | None = field(default=None, repr=False)
    spool: object = field(default=None, compare=False, repr=False)
    territory: Territory | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if isinstance(self.labels, str):
            object.__setattr__(self, "labels", (self.labels,))

    @property
    def viewport(self) -> Viewport:
        return Viewport(self.path, self.region)

    @property
    def span(self) -> tuple[float, float]:
        return self.segment[:2] if self.segment else (0.0, np.inf)

    @property
    def marks_scored(self) -> bool:
        return SCORED in map(str.casefold, self.labels)

    def __str__(self) -> str:
        return str(self.viewport) + (f" from {self.span[0]:.1f} to {self.span[1]:.1f} s" if self.segment else "")


@dataclass(frozen=True)
class Dataset:
    """Labelled clips, for `train`, `evaluate` and `compare`. Get one from `read_dataset`, or make one of `Clip`s.

    Attributes
    ----------
    clips
        In order.
    source
        The folder or table that they came from.
    benchmark
        The public benchmark that they are part of.
    format
        The kind of annotation file that they came from.
    faults
        An `InputError` for each part of that which is left out.

    Examples
    --------
    >>> data = kinetrace.read_dataset("clips/")
    >>> data.classes
    ['jump', 'squat', 'wave']
    >>> len(data.where("person0" not in clip.path.name for clip in data.clips))
    12
    """

    clips: tuple[Clip, ...] = field(repr=False)
    source: Path = IN_MEMORY
    benchmark: str | None = None
    format: str | None = field(default=None, compare=False, repr=False)
    faults: tuple[InputError, ...] = field(default=(), compare=False, repr=False)

    def __len__(self) -> int:
        return len(self.clips)

    @property
    def paths(self) -> list[Path]:
        return [clip.path for clip in self.clips]

    @property
    def viewports(self) -> list[Viewport]:
        return [clip.viewport for clip in self.clips]

    @property
    def class_sizes(self) -> Counter[str]:
        return Counter(label for clip in self.clips if not clip.marks_scored for label in clip.labels)

    @property
    def classes(self) -> list[str]:
        return sorted(self.class_sizes)

    @property
    def multi_label(self) -> bool:
        """Test rows have no say, since it decides what kind of model is trained."""
        return any(len(clip.labels) != 1 for clip in self.clips if clip.split != "test")

    @property
    def grouped(self) -> bool:
        return any(clip.group is not None for clip in self.clips)

    @property
    def segmented(self) -> bool:
        return any(clip.segment or clip.marks_scored for clip in self.clips)

    def by_video(self) -> dict[Path, list[Clip]]:
        videos: dict[Path, list[Clip]] = {}
        for clip in self.clips:
            videos.setdefault(clip.path, []).append(clip)
        return videos

    def by_viewport(self) -> dict[Viewport, list[Clip]]:
        viewports: dict[Viewport, list[Clip]] = {}
        for clip in self.clips:
            viewports.setdefault(clip.viewport, []).append(clip)
        return viewports

    def targets(self, classes: Sequence[str]) -> np.ndarray:
        """Whether each clip has each class, of shape (clips, classes)."""
        column = {name: i for i, name in enumerate(classes)}
        targets = np.zeros((len(self), len(classes)), np.bool_)
        for row, clip in enumerate(self.clips):
            targets[row, [column[label] for label in clip.labels]] = True
        return targets

    def where(self, keep: Iterable[object]) -> Self:
        """The clips for which `keep`, which has a value for each, is true."""
        return replace(self, clips=tuple(clip for clip, kept in zip(self.clips, keep, strict=True) if kept))

    def without_split(self, split: str) -> Self:
        return self.where(clip.split != split for clip in self.clips)


def is_background(label: str) -> bool:
    return label.casefold() == BACKGROUND


def group_digest(group: str) -> str:
    """What a model keeps of a group that it was trained on. The name itself may be a person's."""
    return hashlib.sha256(ascii(group.casefold()).encode()).hexdigest()[:16]


def tidy(name: str) -> str:
    """A name in one Unicode form, without stray spaces."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def plain_name(name: str) -> str:
    """A spreadsheet may save 01 as 1 or as 1.0. But 1.000 may be a thousand."""
    return re.sub(r"^0*(\d+)([.,](0{1,2}|0{4,}))?$", r"\1", tidy(name).casefold())


def spellings(names: Iterable[str]) -> dict[str, str]:
    """For each name, the commonest of those that differ from it only in case, spaces, or how a whole number is written.

    Examples
    --------
    >>> spellings(["01", "01", "1.0", "1.5", "Wave", "wave "])
    {'01': '01', '1.0': '01', '1.5': '1.5', 'Wave': 'Wave', 'wave ': 'Wave'}
    """
    names = list(names)
    usual: dict[str, str] = {}
    for name, _ in Counter(map(tidy, names)).most_common():
        usual.setdefault(plain_name(name), name)
    return {name: usual[plain_name(name)] for name in dict.fromkeys(names)}


def class_named(name: str, classes: Sequence[str]) -> str | None:
    """The class that a name means, however it is spelled."""
    return name if name in classes else next((each for each in classes if plain_name(each) == plain_name(name)), None)
