"""BORIS's tabular and aggregated exports: the layouts of version 7, and those of 8 and later."""

import math
import re
from collections import defaultdict
from collections.abc import Collection

from kinetrace.data.annotations.boris import Bout, Event, Observation, add_observation, event_cells, paired
from kinetrace.data.annotations.columns import VIDEO_COLUMNS, key_of
from kinetrace.data.annotations.entries import NO_STOP, Reading
from kinetrace.data.annotations.sheets import Sheet
from kinetrace.data.times import parse_seconds

_FILES = ("media file name", "media file path", "media file")
_NOTHING = ("", "NA", "Not found")

_Cells = dict[str, str]


def is_boris_export(keys: Collection[str]) -> bool:
    is_tabular = "time" in keys and ("status" in keys or "behavior type" in keys)
    is_boris = "behavior" in keys and ("observation id" in keys or "media file path" in keys)
    return is_boris and (is_tabular or {"start (s)", "stop (s)"} <= set(keys))


def read_boris_export(reading: Reading, sheet: Sheet) -> None:
    keys = list(map(key_of, sheet.header))
    rows = {row.place: dict(zip(keys, row.cells, strict=True)) for row in sheet.rows(reading.source)}
    # The old tabular export says above its header what the others have in columns.
    above = {key_of(row[0]): row[1] for row in sheet.preamble if len(row) > 1}
    players = "|".join(
        f"{row[0]}:{row[1]}" for row in sheet.preamble if re.fullmatch(r"Player #\d", row[0]) and row[1:]
    )
    observations = defaultdict[str, dict[str, _Cells]](dict)
    for place, row in rows.items():
        whole = above | {"source": players} | row
        observations[whole.get("observation id", "")][place] = whole
    unfilmed = []
    for name, own in observations.items():
        export = _Export(reading, own)
        if (observation := export.observation(name)).files:
            add_observation(reading, observation, export.bouts())
        else:
            unfilmed.append(repr(name))
    reading.note("these observations are of no video, so they are left out", unfilmed)


class _Export:
    """The rows of one observation, by their places."""

    def __init__(self, reading: Reading, rows: dict[str, _Cells]) -> None:
        self._reading, self._rows = reading, rows

    def observation(self, name: str) -> Observation:
        place, first = next(iter(self._rows.items()))
        players = re.findall(r"(?i)player #(\d):([^|]*)", first["source"])
        files = [file for player, own in players if player == "1" for file in own.split(";") if file]
        others = [own for player, own in players if player != "1" and own]
        self._reading.note("only the first player's videos get the labels, and not", others)
        offset = self._seconds(place, first, "time offset (s)") or 0.0
        if not files:
            timed = sorted(self._rows.items(), key=lambda row: self._seconds(row[0], row[1], "start (s)") or 0)
            named = list(dict.fromkeys(filter(None, (_file_of(row) for _, row in timed))))
            return Observation(name, named, {}, offset, self._seconds(place, first, "total length"))
        durations = first.get("media duration (s)", "").partition("|")[0].split(";")
        lengths = [self._seconds(place, {"media duration": each}, "media duration") for each in durations]
        return Observation(
            name, files, {f: length for f, length in zip(files, lengths, strict=False) if length}, offset
        )

    def bouts(self) -> list[Bout]:
        bouts, events = [], []
        for place, row in self._rows.items():
            modifiers = [part for key, cell in row.items() if key.startswith("modifier") for part in cell.split("|")]
            comments = dict.fromkeys(cell for key, cell in row.items() if key.startswith("comment") and cell)
            cells = event_cells(row.get("subject", ""), row["behavior"], modifiers, "; ".join(comments))
            cells |= {"path": _file_of(row)} | {role: row.get(key, "") for key, role in VIDEO_COLUMNS.items()}
            status = (row.get("status") or row.get("behavior type", "")).lower()
            start = self._seconds(place, row, "start (s)" if "start (s)" in row else "time")
            if start is None:
                raise self._reading.error(f"{place} has no time")
            if "start (s)" in row:
                end = start if status == "point" else self._seconds(place, row, "stop (s)")
                bouts.append(
                    Bout(place, cells, start, math.inf, NO_STOP) if end is None else Bout(place, cells, start, end)
                )
            elif status in ("start", "stop", "point"):
                events.append(Event(place, cells, start, status))
            else:
                raise self._reading.error(f"{place}: the status must be START, STOP or POINT, not {status!r}")
        return [*bouts, *paired(sorted(events, key=lambda event: event.time))]

    def _seconds(self, place: str, row: _Cells, name: str) -> float | None:
        if (cell := row.get(name, "")) in (*_NOTHING, "UNPAIRED"):
            return None
        try:
            # BORIS never marks thousands, so a comma is a spreadsheet's decimal mark.
            return parse_seconds(cell.removeprefix("-").replace(",", "."), ".") * (-1 if cell.startswith("-") else 1)
        except ValueError as error:
            raise self._reading.error(f"{place}: the {name} {cell!r} {error}") from None


def _file_of(row: _Cells) -> str:
    return next((row[key] for key in _FILES if row.get(key, "") not in (*_NOTHING, "LIVE")), "")
