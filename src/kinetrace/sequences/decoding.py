"""From evidence for each cell to the probability of each label there, given what came before and after."""

import numpy as np

from kinetrace.sequences.chains import Chain
from kinetrace.simd import kernel

_LEAST_LIKELY = -30.0


class Decoder:
    """The forward-backward algorithm on a stream of cells.

    Parameters
    ----------
    chain
        How labels follow each other.
    delay
        A cell is decided once so many have followed it. None waits for the end.

    Examples
    --------
    >>> decoder = Decoder(Chain.fit([], 2), delay=2)
    >>> evidence = np.log([[0.9, 0.1], [0.4, 0.6], [0.9, 0.1], [0.1, 0.9], [0.1, 0.9], [0.1, 0.9]])
    >>> decoder.push(evidence).argmax(axis=1).tolist(), decoder.finish().argmax(axis=1).tolist()
    ([0, 0, 0, 1], [1, 1])
    """

    def __init__(self, chain: Chain, delay: int | None = None) -> None:
        self._chain, self._delay, self._expected = chain, delay, chain.start
        self._waiting = np.empty((0, chain.labels.max() + 1))

    def push(self, evidence: np.ndarray) -> np.ndarray:
        """Take (cells, labels) log-likelihoods. Returns the probabilities of the cells that are now decided."""
        likelihoods = np.exp((evidence - evidence.max(axis=1, keepdims=True)).clip(min=_LEAST_LIKELY))
        self._waiting = np.vstack([self._waiting, likelihoods])
        return self._decide(0 if self._delay is None else max(len(self._waiting) - self._delay, 0))

    def finish(self) -> np.ndarray:
        """The probabilities of the cells that are left."""
        return self._decide(len(self._waiting))

    def _decide(self, count: int) -> np.ndarray:
        chain, probabilities = self._chain, np.zeros_like(self._waiting)
        if count:
            beliefs = np.empty((len(self._waiting), len(chain.labels)))
            _forward(self._waiting, chain.labels, chain.transitions, self._expected, beliefs)
            _backward(self._waiting, chain.labels, chain.transitions, beliefs, probabilities)
            self._expected, self._waiting = beliefs[count - 1] @ chain.transitions, self._waiting[count:]
        return probabilities[:count] / probabilities[:count].sum(axis=1, keepdims=True)


def decode(chain: Chain, evidence: np.ndarray) -> np.ndarray:
    """With full hindsight."""
    decoder = Decoder(chain)
    decoder.push(evidence)
    return decoder.finish()


@kernel
def _forward(
    likelihoods: np.ndarray, labels: np.ndarray, transitions: np.ndarray, first: np.ndarray, beliefs: np.ndarray
) -> None:
    """Each state's probability, given the cells up to its own."""
    expected = first.copy()
    for cell in range(len(likelihoods)):
        total = 0.0
        for state in range(len(labels)):
            beliefs[cell, state] = expected[state] * likelihoods[cell, labels[state]]
            total += beliefs[cell, state]
            expected[state] = 0
        for state in range(len(labels)):
            beliefs[cell, state] /= total
            for following in range(len(labels)):
                expected[following] += beliefs[cell, state] * transitions[state, following]


@kernel
def _backward(
    likelihoods: np.ndarray, labels: np.ndarray, transitions: np.ndarray, beliefs: np.ndarray, odds: np.ndarray
) -> None:
    """Each label's odds, given all cells."""
    later, from_here = np.ones(len(labels)), np.empty(len(labels))
    for cell in range(len(likelihoods) - 1, -1, -1):
        total = 0.0
        for state in range(len(labels)):
            odds[cell, labels[state]] += beliefs[cell, state] * later[state]
            from_here[state] = later[state] * likelihoods[cell, labels[state]]
            total += from_here[state]
        for state in range(len(labels)):
            later[state] = 0
            for following in range(len(labels)):
                later[state] += transitions[state, following] * from_here[following] / total
