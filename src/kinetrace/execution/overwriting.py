"""Which existing files an output may replace: only what an earlier run wrote, as far as can be told.

A table of labels can be typed in too many ways to be recognised. So it is outputs that are.
"""

import csv
import io
import mimetypes
import re
from pathlib import Path
from typing import Literal

from kinetrace.errors import KinetraceError

_HEAD_BYTES = 65536
_MAX_TABLE_BYTES = 1_000_000_000
_PLACEHOLDER = re.compile(rb"[A-Za-z ]{1,40}\s*")  # a few words hold no data
_MODEL = re.compile(rb'.{8}\{"__metadata__":\{"kinetrace"', re.DOTALL)
_SUBTITLES = re.compile(rb"WEBVTT\n(\n\d{2,}:\d\d:\d\d\.\d{3} --> \d{2,}:\d\d:\d\d\.\d{3}\n[^\n]*\n|$)")
_SUMMARY = re.compile(rb'\{"path": ".*", "duration": [\d.e+]+, "classes": \{')
_PAGE = re.compile(rb"\s*<!doctype html>.*kinetrace", re.DOTALL)
_PLOT = re.compile(rb"(\x89PNG|<\?xml).*Matplotlib v", re.DOTALL)


def check_replaceable(path: Path, kind: Literal["model", "result"] = "result") -> None:
    """Refuse to write over a file, unless it is an earlier output of this kind, or empty, or a placeholder."""
    if not path.is_file():
        return
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        known = _known_input(path, head)
        if _MODEL.match(head) if kind == "model" else _is_result(path, head):
            return
    except OSError as error:
        raise KinetraceError(f"{path}: cannot be read ({error.strerror}), and will not be overwritten") from None
    if head and (known or not _PLACEHOLDER.fullmatch(head)):
        what = known or f"not a {kind} as kinetrace writes it"
        raise KinetraceError(f"{path}: is {what}, and will not be overwritten; give another name, or remove it")


def _known_input(path: Path, head: bytes) -> str | None:
    """What to call a file that is refused."""
    if _MODEL.match(head):
        return "a model"
    if (mimetypes.guess_type(path.name)[0] or "").startswith("video/"):
        return "a video"
    if re.match(rb"\x1f\x8b|\d+\s+\d+\.\d", head):
        return "stored data"
    return "a table of labels" if re.search(rb"(?i)\blabel\b", head[:4096].replace(b"\0", b"")) else None


def _is_result(path: Path, head: bytes) -> bool:
    if any(pattern.match(head) for pattern in (_SUBTITLES, _SUMMARY, _PAGE, _PLOT)):
        return True
    if path.stat().st_size > _MAX_TABLE_BYTES or not re.match(rb"%PDF|path,label|start,end,label,score\r\n", head):
        return False
    content = path.read_bytes()
    if content.startswith(b"%PDF"):
        return b"Matplotlib pdf backend" in content
    try:
        header, *rows = csv.reader(io.StringIO(content.decode(), newline=""))
        is_unedited = _is_interval if header[0] == "start" else _is_prediction
        return content.endswith(b"\r\n") and _is_own_header(header) and all(is_unedited(r, header) for r in rows)
    except (ValueError, csv.Error):
        return False


def _is_own_header(header: list[str]) -> bool:
    of_predictions = header[2:3] == ["reason"] and len(header) > 3 and all(c.startswith("score:") for c in header[3:])
    return of_predictions or header == ["start", "end", "label", "score"]


def _is_interval(row: list[str], header: list[str]) -> bool:
    """A table that has been corrected is labels. A spreadsheet rewrites 2.0 as 2, and a new row has no score."""
    start, end, _, score = row
    return all(repr(float(cell)) == cell for cell in (start, end, score))


def _is_prediction(row: list[str], header: list[str]) -> bool:
    """The label must still be what the scores say."""
    _, label, reason, *cells = row
    if reason or not cells:
        return bool(reason) and not label and not cells
    if not all(re.fullmatch(r"[01]\.\d{6}", cell) for cell in cells):
        return False
    scores = {name.removeprefix("score:"): float(cell) for name, cell in zip(header[3:], cells, strict=True)}
    if header[1] == "labels":
        return label.lstrip("'") == "; ".join(name for name, score in scores.items() if score > 0.5).lstrip("'")
    return scores.get(label, scores.get(label.removeprefix("'"))) == max(scores.values())
