"""The step before a codebook: each descriptor under its own PCA."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from kinetrace.codebooks.blocks import column_parts


class Projection(NamedTuple):
    """A fitted PCA."""

    mean: np.ndarray
    components: np.ndarray

    def of(self, rows: np.ndarray) -> np.ndarray:
        projected = rows @ self.components.T
        projected -= self.components @ self.mean
        return projected


class Reduction(NamedTuple):
    """From rows to the input of each mixture or vocabulary. The parameters are those of `FisherVector`."""

    sizes: Sequence[int]
    projections: Sequence[Projection] = ()
    joint: bool = False

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], sizes: Sequence[int], *, joint: bool = False) -> Self:
        pcas = [Projection(arrays[f"pca.{i}.mean"], arrays[f"pca.{i}.components"]) for i in range(len(sizes))]
        return cls(sizes, pcas, joint)

    def arrays(self) -> dict[str, np.ndarray]:
        return {f"pca.{i}.{name}": a for i, each in enumerate(self.projections) for name, a in each._asdict().items()}

    def of(self, rows: np.ndarray) -> list[np.ndarray]:
        """Columns beyond the descriptors join each input as they are."""
        width = sum(self.sizes)
        parts = [rows[:, part] for part in column_parts(self.sizes, width)]
        if self.projections:
            parts = [each.of(part) for each, part in zip(self.projections, parts, strict=True)]
        parts = [np.hstack(parts)] if self.joint else parts
        return [np.hstack([part, rows[:, width:]]) for part in parts] if rows.shape[1] > width else parts
