"""Boxes around people, which keep them out of the camera estimate."""

import logging
import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np

from kinetrace.errors import InputError, KinetraceError
from kinetrace.execution.files import read_text
from kinetrace.video.framing import Framing

_MAX_BYTES = 500_000_000
_log = logging.getLogger("kinetrace")


Boxes: TypeAlias = str | PathLike[str] | Sequence[np.ndarray]


class PeopleBoxes:
    """Gives the boxes of the frame with a given number, in the analysed frame's pixels."""

    def __init__(self, boxes: Boxes, framing: Framing) -> None:
        self._framing = framing
        if isinstance(boxes, str | PathLike):
            self._name, self._frames = str(boxes), read_boxes(Path(boxes))
        else:
            self._name, self._frames = "<boxes>", _checked(boxes)

    def require(self, frames: int) -> None:
        if len(self._frames) < frames:
            raise InputError(self._name, f"has boxes for {len(self._frames)} frames, but {frames} are needed")

    def __call__(self, number: int) -> np.ndarray:
        self.require(number + 1)
        return self._framing.from_source(self._frames[number].reshape(-1, 2)).reshape(-1, 4)


def read_boxes(path: Path) -> list[np.ndarray]:
    """The boxes of each frame, as arrays (n, 4) of left, top, right and bottom.

    A line holds a frame number, then five numbers for each box; the fifth, a confidence, is not
    used. As in the 2013 program, the n-th line that starts with a whole number serves frame n,
    whatever that number is, and other lines are skipped.
    """
    frames, numbers = [], []
    for line_number, line in enumerate(read_text(path, max_bytes=_MAX_BYTES).splitlines(), 1):
        words = _words(line)
        if not words or not re.fullmatch(r"[+-]?\d+(\.0*)?([eE]\+?\d+)?", words[0]):
            continue
        values = [_number(path, line_number, word) for word in words[1:]]
        if spare := len(values) % 5:
            if len(values) < 5:  # more likely another layout than a slip
                raise InputError(path, f"line {line_number}: a box needs left, top, right, bottom and confidence")
            _log.warning("%s: line %d ends in an incomplete box, which is ignored", path, line_number)
        frames.append(np.reshape(values[: len(values) - spare], (-1, 5))[:, :4])
        numbers.append(float(words[0]))
    if not frames:
        raise InputError(path, "no line starts with a frame number")
    if len(set(numbers)) > 1 and (np.diff(numbers) != 1).any():
        _log.warning("%s: its frame numbers do not count up by one; the n-th line is used for frame n", path)
    return frames


def _words(line: str) -> list[str]:
    """Split at white space or semicolons, where a comma is a decimal mark; or else at commas."""
    if re.match(r"\s*[+-]?\d+\s*,", line):
        return line.replace(",", " ").split()
    return line.replace(";", " ").replace(",", ".").split()


def _number(path: Path, line_number: int, word: str) -> float:
    try:
        value = float(word)
    except ValueError:
        value = np.nan
    if not np.isfinite(value):
        raise InputError(path, f"line {line_number}: {word!r} is not a number")
    return value


def _checked(boxes: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Boxes that were given as arrays, in the form of `read_boxes`."""
    arrays = [np.asarray(frame, float) if frame is not None and len(frame) else np.empty((0, 4)) for frame in boxes]
    for number, array in enumerate(arrays):
        if array.shape[1:] != (4,) or not np.isfinite(array).all():
            raise KinetraceError(f"the boxes of frame {number} must be finite and of shape (n, 4), not {array.shape}")
    return arrays
