"""What is reported of a live source."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kinetrace.video.regions import Box


@dataclass(frozen=True, kw_only=True)
class Event:
    """The start or the end of a bout. Each start is followed by one end that has its `start`, `label` and `region`.

    Attributes
    ----------
    event
        "start" or "end".
    start, end
        In seconds, on the clock of the frames. A start has no `end`.
    label, score
        The class, and the highest probability that it has reached.
    region
        Its name, or None.
    box
        The x, y, width and height of the mover, in pixels of the whole picture.
    clip
        Where `watch` saves its video, if that was asked for.

    Examples
    --------
    >>> first = next(kinetrace.watch("model.safetensors", "long.mp4"))
    >>> first.event, first.label, first.start, first.end
    ('start', 'jump', 0.0, None)
    """

    event: Literal["start", "end"]
    start: float
    end: float | None
    label: str
    score: float
    region: str | None
    box: Box
    clip: Path | None = None


def in_order(events: Iterable[Event]) -> list[Event]:
    """By when they happened. An end comes before a start at the same time."""
    return sorted(events, key=lambda each: (each.start, 1) if each.end is None else (each.end, 0))
