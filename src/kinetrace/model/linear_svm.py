"""Linear support vector machines on more vectors than a kernel matrix, or memory, could hold.

It is dual coordinate descent on one block of rows at a time: H.-F. Yu, C.-J. Hsieh, K.-W. Chang and C.-J. Lin,
"Large linear classification when data cannot fit in memory", KDD 2010.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from kinetrace.channels.vectors import Vectors, rows_at, weighted_sums
from kinetrace.codebooks.blocks import row_blocks
from kinetrace.execution.runtime import Progress
from kinetrace.execution.threads import Threads
from kinetrace.simd import kernel

_BLOCK_ROWS = 256
_PIECE_COLUMNS = 4096  # for a thread. It is fixed, so sums round alike on any number of them
_PASSES = 20
_SWEEPS = 8  # over a block, each time that it is read
_INTERCEPT = 0.05  # its part of the kernel. With more, each block drags it along
_TOLERANCE = 0.03  # of a margin


def fit_linear_machines(
    parts: Sequence[Vectors], factors: Sequence[float], signs: np.ndarray, c: float, jobs: int, progress: Progress
) -> tuple[list[np.ndarray], np.ndarray]:
    """For each part, (machines, columns) weights; and the intercepts.

    The kernel is the sum of the parts' inner products, each times its factor. `signs` (rows, machines) is 1 for a
    machine's class, -1 for the rest, and 0 for a row that it must not see.
    """
    count, machines = signs.shape
    means = [weighted_sums(np.full((1, count), 1 / count), part)[0] for part in parts]  # centred, they converge sooner
    weights = [np.zeros((machines, len(mean)), np.float32) for mean in means]
    pieces = [
        (part, slice(start, start + _PIECE_COLUMNS))
        for part, mean in enumerate(means)
        for start in range(0, len(mean) if factors[part] else 0, _PIECE_COLUMNS)
    ]

    def gram_of(rows: list[np.ndarray], piece: tuple[int, slice]) -> np.ndarray:
        part, at = piece
        return factors[part] * (rows[part][:, at] @ rows[part][:, at].T)

    def decisions_of(rows: list[np.ndarray], piece: tuple[int, slice]) -> np.ndarray:
        part, at = piece
        return rows[part][:, at] @ weights[part][:, at].T

    def update(rows: list[np.ndarray], change: np.ndarray, piece: tuple[int, slice]) -> None:
        part, at = piece
        weights[part][:, at] += (np.float32(factors[part]) * change) @ rows[part][:, at]

    def read(block: np.ndarray) -> list[np.ndarray]:
        return [rows_at(part, block) - mean for part, mean in zip(parts, means, strict=True)]

    random, duals, offsets = np.random.default_rng(0), np.zeros((machines, count), np.float32), np.zeros(machines)
    with Threads(jobs) as pool:
        for _ in progress(range(_PASSES), "Fitting the classifier", _PASSES):
            worst = 0.0
            for block in map(np.sort, row_blocks(random.permutation(count), _BLOCK_ROWS)):  # new blocks converge sooner
                rows = read(block)
                gram = sum(pool.map(partial(gram_of, rows), pieces), np.full((1, 1), _INTERCEPT, np.float32))
                decisions = sum(pool.map(partial(decisions_of, rows), pieces), offsets)
                own = np.ascontiguousarray(duals[:, block])
                worst = max(worst, _descend(gram, decisions.T.copy(), signs[block].T.copy(), c, own))
                change, duals[:, block] = own - duals[:, block], own
                offsets += _INTERCEPT * change.sum(axis=1)
                list(pool.map(partial(update, rows, change), pieces))
            if worst < _TOLERANCE:
                break
    return weights, offsets - sum(each @ mean for each, mean in zip(weights, means, strict=True))


@kernel
def _descend(gram: np.ndarray, decisions: np.ndarray, signs: np.ndarray, c: float, duals: np.ndarray) -> float:
    """Improve each machine's signed `duals` of a block. Returns the furthest that any margin was from its due."""
    worst = 0.0
    for machine in range(len(duals)):
        own = decisions[machine]
        for _ in range(_SWEEPS):
            for i in range(len(gram)):
                sign = signs[machine, i]
                wanted = sign * duals[machine, i] + (1 - sign * own[i]) / gram[i, i]
                change = sign * min(max(wanted, 0), c) - duals[machine, i]
                if change:
                    duals[machine, i] += change
                    worst, row = max(worst, abs(change) * gram[i, i]), gram[i]
                    for j in range(len(row)):
                        own[j] += change * row[j]
    return worst
