"""Drawing the descriptors that a codebook is fitted on."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from kinetrace.execution.runtime import Runtime
from kinetrace.execution.threads import Threads
from kinetrace.features.selection import Selection

_SAMPLED_SHARE = 0.2


def equal_shares(counts: np.ndarray, total: int, most: float = 1.0) -> np.ndarray:
    """Divide a total as evenly as can be, with no share above `most` times its count.

    Examples
    --------
    >>> equal_shares(np.array([100, 2, 50]), 22).tolist()
    [10, 2, 10]
    """
    shares = np.zeros_like(counts)
    for done, i in enumerate(counts.argsort(kind="stable")):
        shares[i] = min(math.ceil(counts[i] * most), total // (len(counts) - done))
        total -= shares[i]
    return shares


def sample_descriptors(clips: Sequence[Selection], size: int, seed: int, runtime: Runtime) -> np.ndarray:
    """`sample_rows` of the clips' descriptors."""
    counts = np.array([clip.count for clip in clips])
    return sample_rows(counts, lambda index, chosen: clips[index].rows(chosen), size, seed, runtime)


def sample_rows(
    counts: np.ndarray, rows: Callable[[int, np.ndarray], np.ndarray], size: int, seed: int, runtime: Runtime
) -> np.ndarray:
    """At most `size` rows, of clips that have `counts` of them. `rows` takes a clip's index and sorted row numbers.

    Clips give equal numbers as far as they can, so none rules the codebook. No clip gives more than a fifth of its
    own, the share that Shi et al. use. The Fisher vectors of the very rows that a mixture was fitted on sum to zero,
    so training clips of one class would point away from each other, unlike any new clip.
    """
    quotas = equal_shares(counts, size, _SAMPLED_SHARE)

    def draw(i: int) -> np.ndarray:
        return rows(i, np.sort(np.random.default_rng([seed, i]).choice(counts[i], quotas[i], replace=False)))

    with Threads(runtime.jobs) as pool:
        return np.concatenate(list(pool.map(draw, range(len(counts)))))
