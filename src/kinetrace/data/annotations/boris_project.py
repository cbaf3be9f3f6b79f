"""A BORIS project, which is JSON."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

import msgspec

from kinetrace.data.annotations.boris import Bout, Event, Observation, add_observation, event_cells, paired
from kinetrace.data.annotations.columns import VIDEO_COLUMNS
from kinetrace.data.annotations.entries import Reading
from kinetrace.data.clips import SCORED


class _Event(msgspec.Struct, array_like=True):
    time: float
    subject: str
    behaviour: str
    modifiers: str = ""
    comment: str = ""


class _Media(msgspec.Struct):
    length: dict[str, float] = {}
    media_creation_time: dict[str, float] = {}


class _Observation(msgspec.Struct):
    type: str
    events: list[Any] = []
    file: dict[str, list[str]] | list[str] = {}
    media_info: _Media = msgspec.field(default_factory=_Media)
    independent_variables: dict[str, Any] = {}
    offset: float | None = msgspec.field(name="time offset", default=None)
    interval: tuple[float, float] = msgspec.field(name="observation time interval", default=(0, 0))
    media_creation_date_as_offset: bool = False


class _Behaviour(msgspec.Struct):
    code: str
    type: str


class _Project(msgspec.Struct):
    behaviors_conf: dict[str, _Behaviour]
    observations: dict[str, _Observation]


def is_boris_project(content: Any) -> bool:
    return isinstance(content, dict) and "behaviors_conf" in content


def read_boris_project(reading: Reading, content: Any) -> None:
    project = msgspec.convert(content, _Project, strict=False)
    states = {each.code for each in project.behaviors_conf.values() if "state" in each.type.lower()}
    unfilmed, empty, other_views, used = [], [], [], set[str]()
    for name, own in project.observations.items():
        players = own.file if isinstance(own.file, dict) else {str(n): [file] for n, file in enumerate(own.file, 1)}
        files, offset = players.get("1", []), own.offset or 0.0
        if not (files and own.type in ("MEDIA", "VIDEO")):
            unfilmed.append(repr(name))
            continue
        if not (own.events or any(own.interval)):
            empty.append(repr(name))
            continue
        if own.media_creation_date_as_offset:
            if len(files) > 1 or not own.media_info.media_creation_time:
                cause = "counts from the dates of several videos, which cannot be followed"
                reading.faults.append(reading.error(f"observation {name!r} {cause}"))
                continue
            offset += next(iter(own.media_info.media_creation_time.values()))
        other_views += [file for player, others in players.items() if player != "1" for file in others]
        bouts = list(paired(_events(name, msgspec.convert(own.events, list[_Event], strict=False), states)))
        used.update(bout.cells["label"] for bout in bouts)
        if any(own.interval):
            start, end = own.interval[0], own.interval[1] or sum(own.media_info.length.get(f, 0) for f in files)
            bouts.append(Bout(f"observation {name!r}", {"label": SCORED}, start + offset, end + offset))
        variables = {role: str(own.independent_variables.get(key, "")) for key, role in VIDEO_COLUMNS.items()}
        bouts = [bout._replace(cells=bout.cells | variables) for bout in bouts]
        add_observation(reading, Observation(name, files, own.media_info.length, offset), bouts)
    undefined = sorted(used - {each.code for each in project.behaviors_conf.values()})
    reading.note("these behaviours are not in the ethogram, so their events are taken for points", undefined)
    reading.note("these observations are of no video, so they are left out", unfilmed)
    reading.note("these observations have no events, so they are left out", empty)
    reading.note("only the first player's videos get the labels, and not", dict.fromkeys(other_views))


def _events(name: str, events: list[_Event], states: Collection[str]) -> Iterator[Event]:
    """The events of a state start and stop it in turn."""
    counts = Counter[tuple[str, ...]]()
    for number, each in enumerate(sorted(events, key=lambda each: each.time), 1):
        cells = event_cells(each.subject, each.behaviour, each.modifiers.split("|"), each.comment)
        event = Event(f"observation {name!r}, event {number}", cells, each.time, "point")
        counts[event.key] += 1
        yield event._replace(status="start" if counts[event.key] % 2 else "stop") if each.behaviour in states else event
