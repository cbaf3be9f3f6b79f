"""Which label follows which, and how long each lasts, as a hidden Markov chain."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

_MOST_STAGES = 4
_MOST_ONWARD = 0.7
_USUAL_CELLS = 10  # of a label that was never seen


@dataclass(frozen=True)
class Chain:
    """A label passes through one or more states in turn. With more, its bouts are of more even length.

    Attributes
    ----------
    labels
        (states,): the label that each stands for. Label 0 is background.
    start
        (states,): the chance of each at the first cell.
    transitions
        (states, states): the chance of the column's at the cell after the row's.
    """

    labels: np.ndarray
    start: np.ndarray
    transitions: np.ndarray

    @classmethod
    def fit(cls, sequences: Iterable[np.ndarray], count: int, most_stages: int = _MOST_STAGES) -> Self:
        """From sequences of the labels below `count`, one for each cell.

        Any label may follow any other, or itself, as if that had been seen once among them all. So nothing that the
        video shows clearly is ruled out, such as a bout far longer than any in training.

        Examples
        --------
        >>> chain = Chain.fit([np.array([0] * 30 + [1] * 10 + [0] * 30)], 2, most_stages=1)
        >>> chain.transitions.round(2).tolist()
        [[0.99, 0.01], [0.08, 0.92]]
        """
        firsts, jumps, lengths = np.ones(count), np.zeros((count, count)), [list[int]() for _ in range(count)]
        for sequence in sequences:
            starts = np.flatnonzero(np.diff(sequence, prepend=-1))
            firsts[sequence[0]] += 1
            np.add.at(jumps, (sequence[starts[:-1]], sequence[starts[1:]]), 1)
            for label, length in zip(sequence[starts], np.diff(starts, append=len(sequence)), strict=True):
                lengths[label].append(length)
        # A bout that the sequence's end cuts short adds to the time, but not to the bouts that ended.
        means = np.array([sum(own) or _USUAL_CELLS for own in lengths]) / jumps.sum(axis=1).clip(min=1)
        stages = np.array([min(_stages(own), most_stages) for own in lengths])
        labels, entries = np.arange(count).repeat(stages), stages.cumsum() - stages
        onward = (stages / means).clip(max=_MOST_ONWARD)[labels]
        transitions, jumps = np.diag(1 - onward), jumps + 1 / count
        for state, label in enumerate(labels):
            if state + 1 < entries[label] + stages[label]:
                transitions[state, state + 1] = onward[state]
            else:
                transitions[state, entries] += onward[state] * jumps[label] / jumps[label].sum()
        return cls(labels, (firsts / firsts.sum() / stages)[labels], transitions)

    @property
    def mean_cells(self) -> np.ndarray:
        """How long each label lasts, about."""
        return np.bincount(self.labels, 1 / (1 - self.transitions.diagonal()))

    def arrays(self) -> dict[str, np.ndarray]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(**arrays)


def _stages(lengths: list[int]) -> int:
    """As many as give about the lengths' variance, to which doubt is added where they are few."""
    if not lengths:
        return 1
    mean = np.mean(lengths)
    return max(int(mean**2 / (np.var(lengths) + mean**2 / len(lengths) + 1.5 * mean) + 0.5), 1)
