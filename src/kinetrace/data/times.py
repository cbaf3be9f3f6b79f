"""Times as people and spreadsheets write them."""

import re
from collections.abc import Iterable

_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:[.,]\d*)?)")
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
