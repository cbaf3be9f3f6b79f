"""The vectors of the training clips, which go to disk when they are many."""

import tempfile
import threading
import weakref
from collections.abc import Iterable
from copy import copy
from functools import partial, reduce
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import numpy as np

from kinetrace.errors import KinetraceError
from kinetrace.execution.threads import Threads

MOST_IN_MEMORY_BYTES = 1_000_000_000
_BLOCK = 256


class OnDisk:
    """Float32 rows in a nameless file. A slice reads them."""

    def __init__(self, rows: Iterable[np.ndarray], width: int, folder: Path) -> None:
        self._width, self._count, self._reading = width, 0, threading.Lock()
        self.columns = slice(None)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            for row in rows:
                self._file.write(row.astype(np.float32).tobytes())
                self._count += 1
            self._file.flush()
        except OSError as error:
            raise KinetraceError(
                f"{folder}: cannot hold the clips' vectors ({error.strerror}); give another cache"
            ) from None

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, rows: slice) -> np.ndarray:
        start, stop, _ = rows.indices(self._count)
        block = np.empty((stop - start, self._width), np.float32)
        with self._reading:
            self._file.seek(4 * self._width * start)
            self._file.readinto(block.data)
        return block[:, self.columns]

    def rows_at(self, rows: np.ndarray) -> np.ndarray:
        first, stop, _ = self.columns.indices(self._width)
        block = np.empty((len(rows), stop - first), np.float32)
        with self._reading:
            for row, target in zip(rows.tolist(), block, strict=True):
                self._file.seek(4 * (self._width * row + first))
                self._file.readinto(target.data)
        return block


Vectors: TypeAlias = np.ndarray | OnDisk


def columns_of(vectors: Vectors, columns: slice) -> Vectors:
    """A view of some columns. It must not outlive the vectors."""
    if isinstance(vectors, np.ndarray):
        return vectors[..., columns]
    view = copy(vectors)
    view.columns = columns
    return view


def rows_at(vectors: Vectors, rows: np.ndarray) -> np.ndarray:
    """``vectors[rows]``."""
    return vectors[rows] if isinstance(vectors, np.ndarray) else vectors.rows_at(rows)


def gather(rows: Iterable[np.ndarray], count: int, folder: Path) -> Vectors:
    rows = iter(rows)
    first = next(rows)
    if 4 * count * len(first) > MOST_IN_MEMORY_BYTES:
        return OnDisk(chain([first], rows), len(first), folder)
    vectors = np.empty((count, len(first)), np.float32)
    for i, row in enumerate(chain([first], rows)):
        vectors[i] = row
    return vectors


def _blocks(vectors: Vectors) -> list[slice]:
    return [slice(start, start + _BLOCK) for start in range(0, len(vectors), _BLOCK)]


def linear_gram(vectors: Vectors, jobs: int) -> np.ndarray:
    """All inner products of the rows, from a few rows at a time."""
    blocks, gram = _blocks(vectors), np.empty((len(vectors), len(vectors)))
    with Threads(min(jobs, 8)) as pool:  # each thread holds a block
        for i, first in enumerate(blocks):
            rows, later = vectors[first], blocks[i + 1 :]
            gram[first, first] = rows @ rows.T
            found = pool.map(partial(_products, rows, vectors), later)
            for second, products in zip(later, found, strict=True):
                gram[first, second], gram[second, first] = products, products.T
    return gram


def _products(rows: np.ndarray, vectors: Vectors, block: slice) -> np.ndarray:
    return rows @ vectors[block].T


def weighted_sums(weights: np.ndarray, vectors: Vectors) -> np.ndarray:
    """``weights @ vectors``, in single precision."""
    return reduce(np.add, (weights[:, block].astype(np.float32) @ vectors[block] for block in _blocks(vectors)))


def products(vectors: Vectors, others: np.ndarray) -> np.ndarray:
    """``vectors @ others.T``."""
    return np.vstack([vectors[block] @ others.T for block in _blocks(vectors)])


def lengths(vectors: Vectors) -> np.ndarray:
    return np.concatenate([np.linalg.norm(vectors[block], axis=1) for block in _blocks(vectors)])
