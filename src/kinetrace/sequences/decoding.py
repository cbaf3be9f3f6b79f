"""From evidence for each cell to the probability of each label there, given what came before and after."""

import numpy as np

from kinetrace.sequences.chains import Chain
from kinetrace.simd import kernel

_LEAST_LIKELY = -30.0


class Decoder:
    """The forward-backward algorithm on a stream of cells, which remembers only where the decided ones led.

    Examples
    --------
    >>> decoder, evidence = Decoder(Chain.fit([], 2)), np.log([[0.9, 0.1], [0.4, 0.6], [0.9, 0.1], [0.1, 0.9]])
    >>> decoder.push(evidence, decided=2).argmax(axis=1).tolist(), decoder.push(evidence[2:]).argmax(axis=1).tolist()
    ([0, 0, 0, 0], [0, 0])
    """

    def __init__(self, chain: Chain) -> None:
        self._chain, self._expected = chain, chain.start

    def push(self, evidence: np.ndarray, decided: int = 0) -> np.ndarray:
        """From (cells, labels) log-likelihoods of all that are open, their probabilities. The first are then closed."""
        likelihoods = np.exp((evidence - evidence.max(axis=1, keepdims=True)).clip(min=_LEAST_LIKELY), dtype=float)
        chain, odds = self._chain, np.zeros_like(likelihoods)
        beliefs = np.empty((len(evidence), len(chain.labels)))
        _forward(likelihoods, chain.labels, chain.transitions, self._expected, beliefs)
        _backward(likelihoods, chain.labels, chain.transitions, beliefs, odds)
        if decided:
            self._expected = beliefs[decided - 1] @ chain.transitions
        return odds / odds.sum(axis=1, keepdims=True)


def decode(chain: Chain, evidence: np.ndarray) -> np.ndarray:
    """With full hindsight."""
    return Decoder(chain).push(evidence)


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
