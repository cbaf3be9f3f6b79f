"""Trajectories in the text format of DenseTrack and DenseTrackStab."""

import numpy as np

from kinetrace.simd import kernel
from kinetrace.trajectories.extraction import Trajectories

_LONGEST_FIELD = 20
_LARGEST = 1e10

# The four digits of every number below 10,000.
_DIGITS = (np.arange(10_000)[:, None] // [1000, 100, 10, 1] % 10 + ord("0")).astype(np.uint8)


def as_text(batch: Trajectories) -> bytes:
    """One line for each trajectory, with a tab after every field, as C's printf would write it.

    The frame is a whole number; the rest of the header and the shape have 6 decimals; the histograms have 7.
    """
    rows = np.hstack([batch.header, batch.shape, batch.hog, batch.hof, batch.mbhx, batch.mbhy], dtype=np.float32)
    text = np.empty(rows.size * _LONGEST_FIELD + len(rows), np.uint8)
    return text[: _format(rows, batch.header.shape[1] + batch.shape.shape[1], _DIGITS, text)].tobytes()


@kernel
def _format(rows: np.ndarray, first_histogram: int, digits: np.ndarray, out: np.ndarray) -> int:
    """A float32 times 10⁷ is exact in float64, so rounding it gives printf's digits."""
    one, ten = np.uint64(1), np.uint64(10)
    end = np.uint64(0)
    for n in range(len(rows)):
        for column in range(rows.shape[1]):
            value = np.float64(rows[n, column])
            if np.signbit(value):
                out[end] = ord("-")
                end += one
            size = abs(value) if abs(value) < _LARGEST else 0.0
            fine = column >= first_histogram
            units = np.uint64(np.int64(np.rint(size * 1e7) if fine else np.rint(size * 1e6) * 10))
            whole, fraction = units // np.uint64(10_000_000), units % np.uint64(10_000_000)
            rest = whole
            while rest >= ten:
                rest, end = rest // ten, end + one
            at, end = end, end + one
            while whole >= ten:
                out[at], whole, at = np.uint64(ord("0")) + whole % ten, whole // ten, at - one
            out[at] = np.uint64(ord("0")) + whole
            if column:
                high, low = fraction // np.uint64(10_000), fraction % np.uint64(10_000)
                for i in range(4):
                    out[end + np.uint64(i)], out[end + np.uint64(i + 4)] = digits[high, i], digits[low, i]
                out[end] = ord(".")
                end += np.uint64(7 + fine)
            out[end] = ord("\t")
            end += one
        out[end] = ord("\n")
        end += one
    return int(end)
