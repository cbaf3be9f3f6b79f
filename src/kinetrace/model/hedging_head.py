"""A head that does not trust a few held-out clips to choose its weights."""

from collections.abc import Callable

import numpy as np

from kinetrace.model.calibration import log_softmax
from kinetrace.model.kernel_head import KernelHead, Trial

_SHARES = (0.25, 0.5, 0.75)
_DOUBT = 3.0  # in nats of log-loss. Held-out clips share groups, folds and a codebook, so they prove less than it says


class HedgingHead(KernelHead):
    def _add_term(self, name: str, so_far: Trial, term: np.ndarray, tried: Callable[[np.ndarray], Trial]) -> Trial:
        """At the mean of the shares, each counted by how well it did. On few clips the best one is mostly luck."""
        trials = [so_far, *(tried((1 - share) * so_far.shares + share * term) for share in _SHARES)]
        odds = np.exp(log_softmax(np.array([-trial.loss / _DOUBT for trial in trials])))
        return tried(odds @ [trial.shares for trial in trials])
