"""A table with a row for each clip or bout."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from kinetrace.checks import suggestion
from kinetrace.data.annotations.columns import TEXT_ROLES, TIME_ROLES, Header
from kinetrace.data.annotations.entries import NO_STOP, Entry, Reading
from kinetrace.data.annotations.misreadings import check_one_meaning
from kinetrace.data.annotations.sheets import Row, Sheet
from kinetrace.data.annotations.timing import info_of
from kinetrace.data.clips import Segment
from kinetrace.data.times import TIMECODE, decimal_mark, parse_frame, parse_seconds, timecode_frame

_LIKE_START = r"start|begin|onset|^(from|in|[tx]_?min|t0)$"
_LIKE_END = r"(^|[^a-z])end|end$|stop|offset|finish|^(to|out|[tx]_?max|t1)$"


def read_table(reading: Reading, sheet: Sheet, header: Header) -> None:
    rows, roles = list(sheet.rows(reading.source)), header.roles
    if "time" in roles and (length := header.named("duration")) is not None and _are_bouts(rows, header):
        roles |= {"start": roles["time"], "duration": length}
    roles.pop("time", None)
    roles.pop("frame", None)
    _check_times_are_read(reading, header, rows)
    times = {role: index for role, index in roles.items() if role in TIME_ROLES}
    reading.headings |= {key: header.names[i] for i, key in enumerate(header.keys) if key and i not in times.values()}
    typed = [row.cells[index] for row in rows for index in times.values()]
    parser, entries = _Times(reading, header, decimal_mark(typed) or sheet.usual_mark), []
    for row in rows:
        cells = text_cells(reading, sheet, header, row)
        if (chosen := reading.chosen(cells)) is not None:
            entry = Entry(row.place, chosen, None, video=reading.video(chosen.get("path")))
            entries.append(parser.timed(entry, {role: row.cells[i] for role, i in times.items() if row.cells[i]}))
    if "end_frame" in roles:
        entries = [in_seconds_if_counted(entry, reading) for entry in _with_last_frames(entries)]
    elif times:
        has_unit = any(map(header.unit, times))
        check_one_meaning(reading, entries, list(filter(None, typed)), has_unit=has_unit, in_workbook=bool(sheet.name))
    for entry in entries:
        reading.keep(entry)


def check_header(reading: Reading, header: Header) -> None:
    if header.problem:
        raise reading.error(header.problem)
    for name in header.keys:
        # To ignore a column called "groups" would let its groups leak across folds.
        if name[:-1] in TEXT_ROLES and name.endswith("s") and name[:-1] not in header.roles:
            raise reading.error(f"unknown column {name!r}; {suggestion(name, TEXT_ROLES)}")


def text_cells(reading: Reading, sheet: Sheet, header: Header, row: Row) -> dict[str, str]:
    """All but the times. In a workbook of several tables, one with no paths is for the video that it is named after."""
    times = [index for role, index in header.roles.items() if role in TIME_ROLES]
    cells = {
        key: cell for i, (key, cell) in enumerate(zip(header.keys, row.cells, strict=True)) if key and i not in times
    }
    if any("\n" in row.cells[index] or "\0" in row.cells[index] for index in header.roles.values()):
        raise reading.error(f"{row.place} has a cell of several lines; is a quotation mark missing?")
    if sheet.is_named and sheet.name:
        cells |= {"sheet": sheet.name} if "path" in header.roles else {"path": sheet.name}
    if "path" in header.roles and not row.cells[header.roles["path"]]:
        raise reading.error(f"{row.place} has no path; fill it in on every row")
    return cells


def in_seconds_if_counted(entry: Entry, reading: Reading) -> Entry:
    """Frames that were counted at a rate that the user gave are not the video's own."""
    if not (entry.segment and (rate := reading.given.frame_rate)):
        return entry
    return entry._replace(segment=Segment(entry.segment.start / rate, entry.segment.end / rate))


def _are_bouts(rows: Sequence[Row], header: Header) -> bool:
    """Beside a list of clips, a time and a duration may say when each was filmed."""
    return "path" not in header.roles or len({row.cells[header.roles["path"]] for row in rows}) < len(rows)


def _check_times_are_read(reading: Reading, header: Header, rows: Sequence[Row]) -> None:
    """To ignore times under other names would label whole recordings."""
    if {"start", "start_frame"} & header.roles.keys() and len(header.roles.keys() & TIME_ROLES) == 2:
        return
    names = [name for index, name in enumerate(header.keys) if index not in header.roles.values()]
    starts, ends = ([name for name in header.keys if re.search(like, name)] for like in (_LIKE_START, _LIKE_END))
    times = [name for name in names if re.search("time|second|frame", name)] + starts
    ends += [name for name in header.keys if name.startswith("dur")]
    suspects = starts + ends if starts and ends else times if _are_bouts(rows, header) else []
    if unknown := [name for name in suspects if name in names]:
        raise reading.error(
            f"unknown column {unknown[0]!r}; if it has the times of segments, name them as in --column start=NAME "
            "--column end=NAME, and if not, remove it"
        )


def _with_last_frames(entries: list[Entry]) -> list[Entry]:
    """The end frame is part of a bout, unless more bouts begin on another's end frame than just after it."""
    starts = defaultdict[Path, set[float]](set)
    for entry in entries:
        starts[entry.video].add(entry.segment.start if entry.segment else -1)
    lasting = [
        (each.segment.end, starts[each.video]) for each in entries if each.segment and each.segment[0] < each.segment[1]
    ]
    counts = Counter(gap for end, own in lasting for gap in (0, 1) if end + gap in own)
    extra = int(counts[0] <= counts[1])
    return [
        each._replace(segment=each.segment._replace(end=each.segment.end + extra))
        if each.segment and each.segment.start <= each.segment.end
        else each
        for each in entries
    ]


class _Times:
    """Reads the cells of one table's times."""

    def __init__(self, reading: Reading, header: Header, mark: str | None) -> None:
        self._reading, self._header, self._mark, self._rates = reading, header, mark, dict[Path, float | None]()

    def timed(self, entry: Entry, cells: dict[str, str]) -> Entry:
        """The entry with the segment that its filled cells give, by their roles."""
        if not cells:
            return entry
        values = {role.removesuffix("_frame"): self._value(entry, role, cell) for role, cell in cells.items()}
        if "start" not in values:
            raise self._reading.error(f"{entry.place} has no start; give both times, or neither for the whole video")
        end = values["start"] + values["duration"] if "duration" in values else values.get("end", math.inf)
        segment = Segment(values["start"], round(end, 9), "end_frame" in self._header.roles)
        if len(values) == 1 and not self._header.roles.keys() & {"end", "duration", "end_frame"}:
            name = self._header.keys[self._header.roles["start"]]
            raise self._reading.error(f"{entry.place} has no end; for point events, give --column end={name}")
        return entry._replace(segment=segment, fault=None if len(values) > 1 else NO_STOP)

    def _value(self, entry: Entry, role: str, cell: str) -> float:
        try:
            if role.endswith("frame"):
                return parse_frame(cell)
            if TIMECODE.fullmatch(cell):
                rate = self._rate(entry.video)
                return round(timecode_frame(cell, rate) / rate, 6)
            return round(parse_seconds(cell, self._mark) * (1 if ":" in cell else self._header.unit(role) or 1), 9)
        except ValueError as error:
            raise self._reading.error(f"{entry.place}: the {role.replace('_', ' ')} {cell!r} {error}") from None

    def _rate(self, video: Path) -> float:
        if video not in self._rates:
            info = None if self._reading.given.frame_rate else info_of(video)
            self._rates[video] = info.fps if info else self._reading.given.frame_rate
        if not (rate := self._rates[video]):
            raise ValueError(f"is a timecode, and the rate of {video.name} is unknown; give --videos or --frame-rate")
        return rate
