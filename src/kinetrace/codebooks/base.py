"""What Fisher vectors and bags of words have in common: one vector for a whole set of descriptors."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable

import numpy as np

from kinetrace.codebooks.blocks import row_blocks


class Codebook(ABC):
    """A fixed embedding of float32 rows. Sums add up, so a set can arrive batch by batch.

    Attributes
    ----------
    width
        The columns of a row.
    part_sizes
        The lengths of the consecutive parts of a vector, one for each mixture or vocabulary.
    """

    width: int
    part_sizes: list[int]

    @abstractmethod
    def pools(self, rows: np.ndarray, weights: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """For the rows between each two neighbouring `bounds`, the weighted sum of their embeddings, in float32."""

    @abstractmethod
    def projector(self, direction: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """A function from a block of rows to the inner product of each one's embedding with `direction`."""

    @abstractmethod
    def arrays(self) -> dict[str, np.ndarray]:
        """Everything that was fitted."""

    def total(self, batches: Iterable[np.ndarray]) -> tuple[np.ndarray, int]:
        """The sum of the rows' embeddings, and their number."""
        total, count = np.zeros(sum(self.part_sizes)), 0
        for batch in batches:
            for block in row_blocks(batch):
                total += self.pools(block, np.ones(len(block), np.float32), np.array([0, len(block)]))[0]
            count += len(batch)
        return total, count

    def mean(self, batches: Iterable[np.ndarray]) -> np.ndarray:
        """No rows give zeros."""
        total, count = self.total(batches)
        return (total / max(count, 1)).astype(np.float32)
