"""Reading the stored output of DenseTrack and DenseTrackStab."""

import gzip
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path

import numpy as np

from kinetrace.errors import InputError
from kinetrace.trajectories.extraction import HEADER_FIELDS, Trajectories
from kinetrace.trajectories.settings import Camera, TrackerSettings

TEXT_SUFFIXES = frozenset({".txt", ".gz", ".features", ".feat", ".dt", ".idt"})
"""The endings by which a file of stored trajectories is told from a video."""

_BATCH_LINES = 512


def is_stored(path: Path) -> bool:
    return path.suffix.lower() in TEXT_SUFFIXES and not path.is_dir()


def read_trajectories(path: str | PathLike[str], *, tracker: TrackerSettings | None = None) -> Iterator[Trajectories]:
    """Stream a file of the 2013 programs' text output, plain or gzip.

    Parameters
    ----------
    path
        The file.
    tracker
        Its settings, if the file was made with -L, -s or -t.

    Returns
    -------
    Iterator
        Batches of `Trajectories`. The text holds no positions, so `points` has shape (n, 0, 2).

    Raises
    ------
    InputError
        If the file cannot be read, or a line is not a trajectory.

    Examples
    --------
    >>> next(kinetrace.read_trajectories("stored.txt")).hof.shape[1]
    108
    """
    tracker, fields = tracker or TrackerSettings(), len(HEADER_FIELDS)
    lines = _numbered_lines(Path(path), longest=32 * (fields + tracker.width))
    while batch := list(islice(lines, _BATCH_LINES)):
        rows = _parse(Path(path), batch, fields + tracker.width)
        yield Trajectories.from_rows(rows[:, :fields], rows[:, fields:], np.empty((len(rows), 0, 2), "f4"), tracker)


def _numbered_lines(path: Path, longest: int) -> Iterator[tuple[int, str]]:
    try:
        with path.open("rb") as file:
            opener = gzip.open if file.read(2) == b"\x1f\x8b" else open
        with opener(path, "rt", encoding="utf-8-sig") as text:
            for number, line in enumerate(iter(partial(text.readline, longest), ""), 1):
                if line.strip():
                    yield number, line
    except FileNotFoundError:
        raise InputError(path, "no such file or folder") from None
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise InputError(path, "the gzip file is truncated or damaged") from None
    except UnicodeDecodeError:
        raise InputError(path, "neither a video nor trajectories as text") from None
    except OSError as error:
        raise InputError(path, f"cannot be read ({error.strerror})") from None


def _parse(path: Path, lines: list[tuple[int, str]], fields: int) -> np.ndarray:
    try:
        rows = np.loadtxt([line for _, line in lines], np.float32, comments=None, ndmin=2)
        if rows.shape[1] == fields and np.isfinite(rows).all():
            return rows
    except ValueError:
        pass
    if len(lines) > 1:  # find the line at fault
        return np.concatenate([_parse(path, [line], fields) for line in lines])
    number, count = lines[0][0], len(lines[0][1].split())
    if count == fields:
        raise InputError(path, f"line {number} has a field that is not a finite number")
    hint = "; it is not trajectory text, or needs the [tracker] settings that made it" if number == 1 else ""
    raise InputError(path, f"line {number} has {count} fields, not {fields}{hint}")


def camera_of(batch: Trajectories) -> Camera | None:
    """Whether DenseTrackStab ("moving") or DenseTrack ("fixed") wrote these, if they show it.

    In DenseTrack's output the shape, scaled by the path length, retraces the deviations in the
    header. In DenseTrackStab's, no trajectory's steps are all under a pixel.
    """
    steps = batch.shape.reshape(len(batch), -1, 2) * batch.header[:, 5, None, None]
    retraced = np.pad(steps, ((0, 0), (1, 0), (0, 0))).cumsum(axis=1).std(axis=1)
    if np.abs(retraced - batch.header[:, 3:5]).max() > 0.01:
        return "moving"
    return "fixed" if np.linalg.norm(steps, axis=2).max(axis=1).min() < 0.98 else None
