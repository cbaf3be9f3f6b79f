"""The video annotator of VIA 3 (Dutta and Zisserman, 2019): its project, and its CSV exports."""

import json
import re
from collections.abc import Mapping
from typing import Any

import msgspec

from kinetrace.data.annotations.columns import TEXT_ROLES, key_of
from kinetrace.data.annotations.entries import Reading
from kinetrace.data.annotations.sheets import Sheet
from kinetrace.data.clips import Segment

_HEADER = "# csv_header = metadata_id"
_UNNAMED = ("", "default", "_default")  # the timeline that a new project has


class _Attribute(msgspec.Struct):
    aname: str
    options: dict[str, str] = {}


class _Mark(msgspec.Struct):
    """`z` has its times, `xy` any shape in the picture, and `av` its attributes' values."""

    vid: str | int
    z: list[float] = []
    xy: list[Any] = []
    av: dict[str, Any] = {}


class _File(msgspec.Struct):
    fname: str


class _View(msgspec.Struct):
    fid_list: list[str | int]


class _Project(msgspec.Struct):
    attribute: dict[str, _Attribute]
    file: dict[str, _File]
    view: dict[str, _View]
    metadata: dict[str, _Mark]


def is_via_project(content: Any) -> bool:
    return isinstance(content, dict) and {"attribute", "view", "metadata"} <= content.keys()


def is_via_table(keys: list[str]) -> bool:
    return keys[0] in (_HEADER, "metadata_id") and {"file_list", "metadata"} <= set(keys)


def read_via_project(reading: Reading, content: Any) -> None:
    project = msgspec.convert(content, _Project, strict=False)
    names = {key: file.fname for key, file in project.file.items()}
    views = {key: [names.get(str(each), "") for each in view.fid_list] for key, view in project.view.items()}
    marks = {f"segment {key}": (views.get(str(mark.vid), []), mark) for key, mark in project.metadata.items()}
    _read_marks(reading, marks, project.attribute)


def read_via_table(reading: Reading, sheet: Sheet) -> None:
    keys, marks = list(map(key_of, sheet.header)), {}
    for place, cells in sheet.rows(reading.source):
        row = dict(zip(keys, cells, strict=True))
        try:
            times = (
                row.get("temporal_coordinates") or f"[{row['temporal_segment_start']},{row['temporal_segment_end']}]"
            )
            texts = {"z": times, "xy": row.get("spatial_coordinates") or "[]", "av": row["metadata"]}
            mark = msgspec.convert({"vid": ""} | {key: json.loads(text) for key, text in texts.items()}, _Mark)
            marks[place] = msgspec.json.decode(row["file_list"], type=list[str]), mark
        except (KeyError, ValueError, RecursionError, msgspec.MsgspecError):
            raise reading.error(f"{place} is not as VIA writes a segment") from None
    _read_marks(reading, marks, _listed_attributes(reading, sheet))


def _listed_attributes(reading: Reading, sheet: Sheet) -> dict[str, _Attribute]:
    """They stand above the header as JSON, which is not quoted as a cell."""
    if not (found := re.search(r"^# ATTRIBUTES? = (\{.*\})", sheet.text[:1_000_000], re.MULTILINE)):
        return {}
    try:
        listed = msgspec.json.decode(found[1], type=dict[str, _Attribute | str])
    except msgspec.MsgspecError:
        raise reading.error("its line '# ATTRIBUTE' is not as VIA writes it") from None
    return {key: _Attribute(each) if isinstance(each, str) else each for key, each in listed.items()}


def _read_marks(
    reading: Reading, marks: Mapping[str, tuple[list[str], _Mark]], attributes: Mapping[str, _Attribute]
) -> None:
    """The label is the first attribute that says anything."""
    timed = {place: (files, mark) for place, (files, mark) in marks.items() if mark.z and not mark.xy}
    reading.note("these are of a shape or a whole file, so they are left out", [p for p in marks if p not in timed])
    values = {place: _values(mark, attributes) for place, (_, mark) in timed.items()}
    names = dict.fromkeys([*map(_name, attributes.values()), *(name for own in values.values() for name in own)])
    telling = [name for name in names if any(own.get(name, "").lower() not in _UNNAMED for own in values.values())]
    if telling[1:] and "label" not in reading.given.columns:
        reading.note(f"its labels are taken from {telling[0]!r}. With --column label=NAME they may be", telling[1:])
    for place, (files, mark) in timed.items():
        label = values[place].get(telling[0], "") if telling else "default"
        cells = {name: values[place].get(name, "") for name in telling[0 if reading.given.columns else 1 :]}
        cells |= {"label": label, "path": files[0] if files else ""}
        if label.lower() in _UNNAMED and telling and "label" not in reading.given.columns:
            reading.faults.append(reading.error(f"{place} has no {telling[0]}"))
        else:
            reading.add(place, cells, Segment(mark.z[0], mark.z[-1]))
    reading.note(
        "only a view's first video gets the labels, and not", {f: 0 for files, _ in timed.values() for f in files[1:]}
    )


def _name(attribute: _Attribute) -> str:
    """As a column."""
    name = key_of(attribute.aname)
    return f"via {name}" if name in TEXT_ROLES else name


def _values(mark: _Mark, attributes: Mapping[str, _Attribute]) -> dict[str, str]:
    """A choice is stored as its option's key, and several with commas between them."""
    values = {}
    for key, value in mark.av.items():
        attribute, text = attributes.get(key, _Attribute(key)), str(value)
        chosen = [attribute.options.get(each) for each in text.split(",")]
        values[_name(attribute)] = ", ".join(filter(None, chosen)) if all(chosen) else text
    return values
