"""Times as people and spreadsheets write them."""

import re
from collections.abc import Iterable

_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:[.,]\d*)?)")
TIMECODE = re.compile(r"(\d{1,2})[:;]([0-5]\d)[:;]([0-5]\d)([:;])(\d{2,3})")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_NUMBERS = {
    mark: re.compile(rf"\+?((\d{{1,3}}([{thousands}\s'\u2019]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d\d?)?")
    for mark, thousands in (".,", ",.")
}


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that a table's times put before fractions, if those that leave no doubt agree on one."""
    marks = {
        found[1]
        for cell in cells
        if not _MAYBE_THOUSANDS.fullmatch(cell) and (found := re.search(r"([.,])\d+\s*s?$", cell))
    }
    return marks.pop() if len(marks) == 1 else None


def parse_seconds(cell: str, mark: str | None) -> float:
    """Seconds, m:ss or h:mm:ss. Raises `ValueError` with what is wrong.

    Examples
    --------
    >>> parse_seconds("1:02:03.5", None), parse_seconds("12,5", None), parse_seconds("1.234", ".")
    (3723.5, 12.5, 1.234)
    """
    text = re.sub(r"\s*s(ec)?$", "", cell.lower())
    if clock := _CLOCK.fullmatch(text):
        return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
    if _MAYBE_THOUSANDS.fullmatch(text) and (mark or ".") not in text:
        whole = re.sub(r"\D", "", text)
        raise ValueError(
            f"could be about {int(whole) // 1000} seconds or {whole}; write it as a clock time or as {whole}"
        )
    for each in sorted(_NUMBERS, key=lambda each: each != (mark or ".")):
        if _NUMBERS[each].fullmatch(text):
            return float(re.sub(rf"[^\de+\-{each}]", "", text).replace(",", "."))
    raise ValueError("is not a time from the video's start; write seconds, such as 83.5, or 1:23.5, or 0:01:23.5")


def parse_frame(cell: str) -> int:
    """
    Examples
    --------
    >>> parse_frame("1,200"), parse_frame("7.0")
    (1200, 7)
    """
    if not (number := re.fullmatch(r"(\d{1,3}(?:[,.\s']\d{3})+|\d{1,12})(?:[.,]0{1,2})?", cell)):
        raise ValueError("is not a whole number from 0")
    return int(re.sub(r"\D", "", number[1]))


def timecode_frame(cell: str, rate: float) -> int:
    """The frame of a `TIMECODE`. At 29.97 fps, one with a semicolon skips two numbers in nine minutes of ten.

    Examples
    --------
    >>> timecode_frame("00:01:00:02", 25), timecode_frame("00:01:00;02", 29.97)
    (1502, 1800)
    """
    found, nominal = TIMECODE.fullmatch(cell), max(round(rate), 1)
    assert found
    minutes, seconds, frames = 60 * int(found[1]) + int(found[2]), int(found[3]), int(found[5])
    if frames >= nominal:
        raise ValueError(f"is a timecode with more frames than the {nominal} of a second; give its --frame-rate")
    drops = found[4] == ";" and nominal % 30 == 0 and nominal - rate > 0.01
    return (60 * minutes + seconds) * nominal + frames - (nominal // 15 * (minutes - minutes // 10) if drops else 0)
