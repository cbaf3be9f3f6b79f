"""BORIS (Friard and Gamba, 2016): what its projects and its exports have in common."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from kinetrace.data.annotations.entries import NO_STOP, PRECEDED_BY, Reading
from kinetrace.data.annotations.timing import seconds_of
from kinetrace.data.clips import Segment

_LEEWAY_SECONDS = 2.0


class Event(NamedTuple):
    """Its `status` is "start", "stop" or "point"."""

    place: str
    cells: dict[str, str]
    time: float
    status: str

    @property
    def key(self) -> tuple[str, ...]:
        return self.cells["subject"], self.cells["label"], self.cells["modifiers"]


class Bout(NamedTuple):
    place: str
    cells: dict[str, str]
    start: float
    end: float
    fault: str | None = None


@dataclass(frozen=True)
class Observation:
    """Its times are the first player's, which shows its `files` one after another, and then the `offset` is added.

    Attributes
    ----------
    lengths
        Of those files whose length BORIS gives.
    total
        Of them all, where an export may not name each.
    """

    name: str
    files: Sequence[str]
    lengths: Mapping[str, float]
    offset: float = 0.0
    total: float | None = None


def event_cells(subject: str, behaviour: str, modifiers: Iterable[str], comment: str) -> dict[str, str]:
    chosen = [each.strip() for each in modifiers if each.strip() not in ("", "None")]
    subject = "" if subject == "No focal subject" else subject
    return {"label": behaviour, "subject": subject, "modifiers": "|".join(chosen), "comment": comment}


def paired(events: Iterable[Event]) -> Iterator[Bout]:
    """A state lasts from its start to the next stop of the same subject, behaviour and modifiers."""
    begun, stopped = dict[tuple[str, ...], Event](), defaultdict[tuple[str, ...], float](float)
    for event in events:
        if event.status == "point":
            yield Bout(event.place, event.cells, event.time, event.time)
            continue
        start = begun.pop(event.key, None)
        if event.status == "start":
            begun[event.key] = event
            if start:
                yield Bout(start.place, start.cells, start.time, event.time, NO_STOP)
        elif start:
            comment = "; ".join(filter(None, dict.fromkeys([start.cells["comment"], event.cells["comment"]])))
            yield Bout(start.place, start.cells | {"comment": comment}, start.time, event.time)
        else:
            yield Bout(event.place, event.cells, stopped[event.key], event.time, "has a stop but no start")
        stopped[event.key] = event.time
    yield from (Bout(start.place, start.cells, start.time, math.inf, NO_STOP) for start in begun.values())


def add_observation(reading: Reading, observation: Observation, bouts: Iterable[Bout]) -> None:
    """Give each bout to its video, in that video's own time. One that runs on into the next is cut there."""
    files, bouts = observation.files, sorted(bouts, key=lambda bout: bout.start)
    needed = files if observation.total else files[:-1]
    lengths = [observation.lengths.get(name) or seconds_of(reading.video(name)) for name in needed]
    if (
        observation.total
        and None not in lengths
        and observation.total - math.fsum(filter(None, lengths)) > _LEEWAY_SECONDS
    ):
        cause = f"lasts {observation.total:g} s, and has videos that the export does not name; give the project itself"
        reading.faults.append(reading.error(f"observation {observation.name!r} {cause}"))
        return
    earlier = lengths[: len(files) - 1]
    known = None not in earlier
    edges = [0.0, *accumulate(length or 0.0 for length in earlier), math.inf]
    for bout in bouts:
        cells = bout.cells | {"observation": observation.name}
        start, end = bout.start - observation.offset, bout.end - observation.offset
        if not known:
            index = files.index(cells["path"]) if cells.get("path") in files else 0
            cells |= {"path": files[index], PRECEDED_BY: "|".join(files[:index])}
            reading.add(bout.place, cells, Segment(round(start, 6), round(end, 6)), bout.fault)
            continue
        for name, first, last in zip(files, edges, edges[1:], strict=False):
            if start < last and (first < end or first <= start or not first):
                segment = Segment(round(max(start - first, 0), 6), round(min(end, last) - first, 6))
                reading.add(bout.place, cells | {"path": name}, segment, bout.fault)
