"""Columns of times that can be read in two ways. No single cell shows it."""

import re
import statistics
from collections.abc import Sequence
from pathlib import Path

from kinetrace.data.annotations.entries import Entry, Reading
from kinetrace.data.annotations.timing import seconds_of

_HOUR = 3600
_TELLING_FRACTIONS = 12  # so many fractions of a second are all under 0.6 once in 500 tables


def check_one_meaning(
    reading: Reading, entries: Sequence[Entry], cells: Sequence[str], *, has_unit: bool, in_workbook: bool
) -> None:
    """`cells` are the entries' times as they were typed."""
    timed = [(entry, entry.segment.start, entry.segment.end) for entry in entries if entry.segment and not entry.fault]
    if not timed:
        return
    if not has_unit and (example := _minutes_with_a_point(cells, timed)):
        raise reading.error(
            f"its times may be minutes and seconds, since none has a fraction of .60 or more. If {example} means "
            f"{re.sub('[.,]', ':', example)}, write that; if they are seconds, name the column 'start (s)'"
        )
    if in_workbook and all(re.fullmatch(r"\d+:\d\d:00\.000", cell) for cell in cells):
        raise reading.error(
            "its times are all whole minutes, and a spreadsheet takes 0:13 for 13 minutes; write them as seconds"
        )
    if all(re.fullmatch(r"[0-5]\d:[0-5]\d[.,]\d", cell) for cell in cells) and (place := _past_an_hour(timed)):
        raise reading.error(
            f"{place}: its times seem to have lost their hours, as a spreadsheet's format mm:ss.0 does in a CSV file; "
            "give the workbook itself, or save the times as [h]:mm:ss.0"
        )


def _minutes_with_a_point(cells: Sequence[str], timed: Sequence[tuple[Entry, float, float]]) -> str | None:
    """A cell that shows it. Less will do where as seconds the bouts would be very brief, and all at the start."""
    if not all(re.fullmatch(r"\d+([.,][0-5]\d?)?", cell) for cell in cells):
        return None
    fractions = {round(100 * time) % 100 for each in timed for time in each[1:]} - {0, 25, 50}
    last, _, latest = max(timed, key=lambda each: each[2])
    is_crowded = statistics.median(end - start for _, start, end in timed) < 0.6 and latest < 10
    if len(fractions) < (2 if is_crowded else _TELLING_FRACTIONS):
        return None
    if (seconds := seconds_of(last.video)) and 60 * int(latest) + 100 * (latest % 1) > seconds + 2:
        return None
    return next((cell for cell in cells if re.search(r"[.,]\d[1-9]", cell)), None)


def _past_an_hour(timed: Sequence[tuple[Entry, float, float]]) -> str | None:
    """The first row at which time falls back by most of an hour, or whose video is longer than one."""
    last: dict[tuple[Path, str | None], float] = {}
    for entry, start, end in timed:
        key = (entry.video, entry.cells.get("label"))
        if max(start - end, last.get(key, 0) - start) > _HOUR / 2:
            return entry.place
        last[key] = start
    firsts = {entry.video: entry.place for entry, _, _ in reversed(timed)}
    return next((place for video, place in firsts.items() if (seconds_of(video) or 0) > _HOUR + 60), None)
