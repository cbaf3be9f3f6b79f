"""Label Studio's timelines, as its exports JSON, JSON-MIN and CSV have them."""

import json
import re
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

import msgspec

from kinetrace.data.annotations.entries import Reading
from kinetrace.data.annotations.sheets import Sheet
from kinetrace.data.annotations.timing import seconds_of
from kinetrace.data.clips import Segment
from kinetrace.video.finding import VIDEO_SUFFIXES

_USUAL_RATE = 24.0
_UPLOADED = re.compile(r".*upload/(?:\d+/)?[0-9a-f]{8}-")
_LEEWAY = 1.02
_ADVICE = f"{_USUAL_RATE:g} a second; if the project set a frameRate, give that as --frame-rate"


class _Range(msgspec.Struct):
    start: float
    end: float


class _Value(msgspec.Struct):
    """Ranges count frames from 1, with the end included. A timeline over the sound has seconds instead."""

    ranges: list[_Range] = []
    timelinelabels: list[str] = []
    start: float | None = None
    end: float | None = None
    labels: list[str] = []


class _Result(msgspec.Struct):
    value: dict[str, Any] = {}
    type: str = "other"


class _Annotation(msgspec.Struct):
    result: list[_Result] = []
    was_cancelled: bool = False
    completed_by: Any = ""


class _Task(msgspec.Struct):
    data: dict[str, Any]
    annotations: list[_Annotation] = []


def is_label_studio(content: Any) -> bool:
    first = content[0] if isinstance(content, list) and content else content
    return isinstance(first, dict) and ({"data", "annotations"} <= first.keys() or "annotation_id" in first)


def is_label_studio_table(keys: Collection[str]) -> bool:
    return {"annotation_id", "annotator"} <= set(keys)


def read_label_studio(reading: Reading, content: Any) -> None:
    listed = msgspec.convert(content if isinstance(content, list) else [content], list[dict[str, Any]])
    tasks = [msgspec.convert(each, _Task) if "annotations" in each else _flat_task(each) for each in listed]
    _read_tasks(reading, {f"task {number}": task for number, task in enumerate(tasks, 1)})


def read_label_studio_table(reading: Reading, sheet: Sheet) -> None:
    header, tasks = sheet.header, {}
    for place, cells in sheet.rows(reading.source):
        try:
            values = [json.loads(cell) if cell.startswith("[{") else cell for cell in cells]
        except (ValueError, RecursionError):
            raise reading.error(f"{place}: its labels are not whole; a spreadsheet cuts a long cell short") from None
        tasks[place] = _flat_task(dict(zip(header, values, strict=True)))
    _read_tasks(reading, tasks)


def _flat_task(fields: dict[str, Any]) -> _Task:
    """One annotation, whose values lie beside the task's data."""
    lists = {name: own for name, own in fields.items() if isinstance(own, list)}
    results = [_Result(value, name) for name, own in lists.items() for value in own if isinstance(value, dict)]
    return _Task(fields, [_Annotation(results, completed_by=fields.get("annotator", ""))])


def _read_tasks(reading: Reading, tasks: Mapping[str, _Task]) -> None:
    addresses = {place: _address(task.data) for place, task in tasks.items()}
    names = {address: _UPLOADED.sub("", address) for address in addresses.values()}
    counts, unread, unlabelled, assumed = Counter(names.values()), Counter[str](), [], False
    for place, task in tasks.items():
        if not (address := addresses[place]):
            raise reading.error(f"{place} names no video")
        name = names[address] if counts[names[address]] == 1 else address  # two uploads may have had one name
        rate, count, last = reading.given.frame_rate or _stated_rate(task.data), 0, 0.0
        for annotation in (each for each in task.annotations if not each.was_cancelled):
            who = annotation.completed_by
            cells = {"path": name, "annotator": str(who.get("id", "") if isinstance(who, dict) else who or "")}
            for result in annotation.result:
                value = msgspec.convert(result.value, _Value, strict=False)
                last = max([last, *(each.end for each in value.ranges)])
                bouts = _bouts(value, rate or _USUAL_RATE)
                unread[result.type] += not bouts
                for label, segment in bouts:
                    reading.add(f"{place}, region {(count := count + 1)}", cells | {"label": label}, segment)
        unlabelled += [] if count else [name]
        if last and not rate:
            assumed = True
            _check_rate(reading, place, name, last)
    reading.note("these results are no labelled stretches of time, so they are left out", +unread)
    reading.note("these tasks have no submitted labels, so they are left out", unlabelled)
    if assumed:
        reading.note("its frames are taken to be counted at Label Studio's own rate", [_ADVICE])


def _bouts(value: _Value, rate: float) -> list[tuple[str, Segment]]:
    if value.start is not None and value.end is not None:
        return [(label, Segment(value.start, value.end)) for label in value.labels]
    spans = [(max(each.start - 1, 0) / rate, each.end / rate) for each in value.ranges]
    return [(label, Segment(round(a, 6), round(b, 6))) for label in value.timelinelabels for a, b in spans]


def _address(data: Mapping[str, Any]) -> str:
    """Of the task's video. A file of local storage is named after "?d="."""
    texts = {
        key: unquote(re.sub(r"^/data/local-files/\?d=", "", v).partition("?")[0])
        for key, v in data.items()
        if isinstance(v, str)
    }
    videos = [text for text in texts.values() if PurePosixPath(text).suffix.lower() in VIDEO_SUFFIXES]
    return videos[0] if videos else texts.get("video", "")


def _stated_rate(data: Mapping[str, Any]) -> float | None:
    """A project can take each task's rate from its data."""
    rates = [str(v) for key, v in data.items() if re.fullmatch("(?i)fps|frame_?rate", key)]
    return next((float(rate) for rate in rates if re.fullmatch(r"[1-9]\d*(\.\d+)?", rate)), None)


def _check_rate(reading: Reading, place: str, name: str, last_frame: float) -> None:
    if (seconds := seconds_of(reading.video(name))) and last_frame > _LEEWAY * seconds * _USUAL_RATE + 2:
        raise reading.error(
            f"{place}: frame {last_frame:g} would lie past the end of {name} at Label Studio's own rate, {_ADVICE}"
        )
