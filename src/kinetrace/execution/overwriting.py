"""Which existing files an output may replace: only what an earlier run wrote of that kind, as far as can be told.

A table of labels can be typed in too many ways to be recognised. So it is outputs that are.
"""

import csv
import hashlib
import io
import mimetypes
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from kinetrace.errors import KinetraceError

Kind = Literal[
    "model",
    "network",
    "table of predictions",
    "table of tests",
    "timeline",
    "table of frames",
    "file for ELAN",
    "project for BORIS",
    "subtitle file",
    "summary",
    "report",
    "plot",
]

TRIAL_COLUMNS = ("path", "start", "end", "fold", "true", "predicted", "right", "reason")
"""How the table that `evaluate` writes begins."""

SUMMARY_COLUMNS = (
    "path", "label", "bin_start", "bin_end", "count", "seconds", "mean_bout", "first_onset", "recorded_seconds"
)  # fmt: skip

FRAME_COLUMNS = ("path", "frame", "time")

TIMELINE_COLUMNS = ("start", "end", "label", "score", "path", "box")

REGION_COLUMNS = ("region", "x", "y", "w", "h")
"""They follow those, and come before any of classes, where regions were judged."""

SEAL = f"kinetrace {'0' * 32}"
"""Stands in a file for its digest, until it is `sealed`."""

_STAMPED = (",".join(TIMELINE_COLUMNS).encode(), ",".join(FRAME_COLUMNS).encode())
_STAMP_NS = 271_828_000
_HEAD_BYTES = 65536
_MAX_BYTES = 1_000_000_000
_PLACEHOLDER = re.compile(rb"[A-Za-z ]{1,40}\s*")  # a few words hold no data
_MODEL = re.compile(rb'.{8}\{"__metadata__":\{"kinetrace"', re.DOTALL)
_NETWORK = re.compile(rb"\x08.\x12\x09kinetrace", re.DOTALL)  # ONNX's version, and then the producer
_SUBTITLES = re.compile(rb"WEBVTT\n(?:\n\d{2,}:\d\d:\d\d\.\d{3} --> \d{2,}:\d\d:\d\d\.\d{3}\n[^\n]*\n)*+")
_SUMMARY = re.compile(rb'\{"path": ".*", "duration": [\d.e+]+, "classes": \{')
_PAGE = re.compile(rb"\s*<!doctype html>.*kinetrace", re.DOTALL)
_PLOT = re.compile(rb"(\x89PNG|<\?xml).*Matplotlib v|%PDF.*Matplotlib pdf backend", re.DOTALL)


def check_replaceable(path: Path, kind: Kind) -> None:
    """Refuse to write over a file, unless it is an earlier output of this kind, or empty, or a placeholder."""
    if not path.is_file():
        return
    try:
        with path.open("rb") as file:
            content = file.read(_HEAD_BYTES if kind in ("model", "network") or path.stat().st_size > _MAX_BYTES else -1)
    except OSError as error:
        raise KinetraceError(f"{path}: cannot be read ({error.strerror}), and will not be overwritten") from None
    if not content or (_RECOGNISERS[kind](content) and not _was_saved_again(path, content)):
        return
    if (known := _known_input(path, content)) or not _PLACEHOLDER.fullmatch(content):
        what = known or f"not a {kind} as kinetrace writes it"
        raise KinetraceError(f"{path}: is {what}, and will not be overwritten; give another name, or remove it")


def is_result(path: Path) -> bool:
    """Whether a file is a table of a model's results, as it was written."""
    with suppress(OSError):
        content = path.read_bytes() if path.stat().st_size < _MAX_BYTES else b""
        kinds = (_is_timeline, _is_predictions, _is_trials, _is_summary, _is_frames)
        return any(is_one(content) for is_one in kinds) and not _was_saved_again(path, content)
    return False


def stamp(path: Path) -> None:
    """Mark a table that users correct. It has no place for a seal, but saving it again changes its time."""
    with suppress(OSError):
        os.utime(path, ns=((time.time_ns() // 10**9 - 1) * 10**9 + _STAMP_NS,) * 2)


def is_stamped(path: Path) -> bool:
    """Whether a file is still as it was when it got its `stamp`."""
    return path.is_file() and path.stat().st_mtime_ns % 10**9 == _STAMP_NS


def _was_saved_again(path: Path, content: bytes) -> bool:
    """A file system that keeps times only to 10 ms or more cannot tell."""
    return content.startswith(_STAMPED) and not is_stamped(path) and path.stat().st_mtime_ns % 10**7 != 0


def sealed(content: bytes) -> bytes:
    """A file that other programs edit in place says by its digest whether they have."""
    before, _, after = content.rpartition(SEAL.encode())
    return before + f"kinetrace {hashlib.sha256(content).hexdigest()[:32]}".encode() + after


def _is_sealed(content: bytes) -> bool:
    before, word, after = content.rpartition(b"kinetrace ")
    return bool(word) and sealed(before + SEAL.encode() + after[32:]) == content


def _known_input(path: Path, head: bytes) -> str | None:
    """What to call a file that is refused."""
    if _MODEL.match(head):
        return "a model"
    if (mimetypes.guess_type(path.name)[0] or "").startswith("video/"):
        return "a video"
    if re.match(rb"\x1f\x8b|\d+\s+\d+\.\d", head):
        return "stored data"
    return "a table of labels" if re.search(rb"(?i)\blabel\b", head[:4096].replace(b"\0", b"")) else None


def _table(content: bytes) -> list[list[str]]:
    """Its rows, without the columns of regions. A file that is no table of ours has an empty header."""
    try:
        rows = list(csv.reader(io.StringIO(content.decode(), newline=""))) if content.endswith(b"\r\n") else [[]]
    except (ValueError, csv.Error):
        return [[]]
    if "region" not in rows[0]:
        return rows
    first = rows[0].index("region")
    stop = first + len(REGION_COLUMNS)
    return [row[:first] + row[stop:] for row in rows] if tuple(rows[0][first:stop]) == REGION_COLUMNS else rows


def _is_timeline(content: bytes) -> bool:
    """One that was corrected or made up is labels: 2.0 has become 2, a new row has no score, or all are certain."""
    header, *rows = _table(content)
    if tuple(header) not in (TIMELINE_COLUMNS, TIMELINE_COLUMNS[:4]):
        return False
    if any(len(row) != len(header) for row in rows):
        return False
    is_certain = bool(rows) and all(row[3] == "1.0" for row in rows)
    return not is_certain and all(
        re.fullmatch(r"\d+\.(0|\d*[1-9])", cell) for row in rows for cell in (*row[:2], row[3])
    )


def _is_summary(content: bytes) -> bool:
    return bool(_SUMMARY.match(content)) or tuple(_table(content.partition(b"\n")[0] + b"\n")[0]) == SUMMARY_COLUMNS


def _is_frames(content: bytes) -> bool:
    """A spreadsheet saves the first frame's time as 0."""
    return bool(
        re.match(",".join(FRAME_COLUMNS).encode() + rb",[^\n]*\r\n[^\n]*,0,0\.0(,[^\n]*)?(,[01])+\r\n", content)
    )


def _is_predictions(content: bytes) -> bool:
    header, *rows = _table(content)
    if header[:3] not in (["path", "label", "reason"], ["path", "labels", "reason"]) or len(header) == 3:
        return False
    return all(name.startswith("score:") for name in header[3:]) and all(_is_prediction(row, header) for row in rows)


def _is_prediction(row: list[str], header: list[str]) -> bool:
    """The label must still be what the scores say."""
    if len(row) not in (3, len(header)):
        return False
    _, label, reason, *cells = row
    if reason or not cells:
        return bool(reason) and not label and not cells
    if not all(re.fullmatch(r"[01]\.\d{6}", cell) for cell in cells):
        return False
    scores = {name.removeprefix("score:"): float(cell) for name, cell in zip(header[3:], cells, strict=True)}
    if header[1] == "labels":
        return label.lstrip("'") == "; ".join(name for name, score in scores.items() if score > 0.5).lstrip("'")
    return scores.get(label, scores.get(label.removeprefix("'"))) == max(scores.values())


def _is_trials(content: bytes) -> bool:
    """One in which a true label was corrected no longer agrees with its column "right"."""
    header, *rows = _table(content)
    scores = header[len(TRIAL_COLUMNS) :]
    if header != [*TRIAL_COLUMNS, *scores] or not all(name.startswith("score:") for name in scores):
        return False
    return all(len(row) == len(header) and row[6] == str(int(row[4] == row[5] and not row[7])) for row in rows)


_RECOGNISERS: dict[Kind, Callable[[bytes], object]] = {
    "model": _MODEL.match,
    "network": _NETWORK.match,
    "table of predictions": _is_predictions,
    "table of tests": _is_trials,
    "timeline": _is_timeline,
    "subtitle file": _SUBTITLES.fullmatch,
    "table of frames": _is_frames,
    "file for ELAN": _is_sealed,
    "project for BORIS": _is_sealed,
    "summary": _is_summary,
    "report": _PAGE.match,
    "plot": _PLOT.match,
}
