"""Fisher vectors.

F. Perronnin, J. Sánchez and T. Mensink, "Improving the Fisher kernel for large-scale image
classification", ECCV 2010; as in Equations 2 and 3 of Wang, Koniusz and Huynh, ICCV 2019.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Self

import numpy as np

from kinetrace.encoding.blocks import column_parts
from kinetrace.encoding.mixture import DiagonalMixture
from kinetrace.encoding.pca import PCA, pcas_by_part
from kinetrace.encoding.posteriors import Scorer
from kinetrace.encoding.sets import Pooler, SetEncoder


class FisherVector(SetEncoder):
    """PCA, a Gaussian mixture, and the first- and second-order statistics of a set under it.

    Each mixture gives a part of the vector: its first-order block, of shape (Gaussians, reduced
    columns), then its second-order block. Follow it with `PowerNormalizer` and `L2Normalizer`.

    Parameters
    ----------
    n_gaussians
        Size of each mixture.
    sizes
        Widths of the descriptors that lie side by side in a row. By default a row is one descriptor.
    appended
        Further columns at the end of a row, such as a position. They join every mixture's input, after PCA.
    keep
        The share of each descriptor's dimensions that PCA keeps. None leaves PCA out.
    joint
        Fit one mixture to all the reduced descriptors together, in place of one to each.
    max_iter
        Most passes of expectation-maximisation.
    random_state, n_jobs
        As in `DiagonalMixture`.

    Attributes
    ----------
    pcas_, mixtures_
        The fitted steps.

    Examples
    --------
    >>> sets = [np.random.default_rng(seed).normal(size=(200, 10)) for seed in range(3)]
    >>> FisherVector(4, sizes=(4, 6)).fit_transform(sets).shape
    (3, 40)
    """

    def __init__(
        self,
        n_gaussians: int = 256,
        *,
        sizes: Sequence[int] | None = None,
        appended: int = 0,
        keep: float | None = 0.5,
        joint: bool = False,
        max_iter: int = 20,
        random_state: int | None = 0,
        n_jobs: int = 1,
    ) -> None:
        self.n_gaussians = n_gaussians
        self.sizes = sizes
        self.appended = appended
        self.keep = keep
        self.joint = joint
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit_rows(self, rows: np.ndarray) -> None:
        self.pcas_ = []
        if self.keep is not None:
            self.pcas_ = pcas_by_part(rows, column_parts(self.sizes, rows.shape[1] - self.appended), self.keep)
        self.mixtures_ = [self._mixture().fit(reduced) for reduced in self._reduce(rows)]

    def _mixture(self) -> DiagonalMixture:
        return DiagonalMixture(
            self.n_gaussians, max_iter=self.max_iter, random_state=self.random_state, n_jobs=self.n_jobs
        )

    def _reduce(self, rows: np.ndarray) -> list[np.ndarray]:
        """The input of each mixture."""
        width = rows.shape[1] - self.appended
        parts = [rows[:, part] for part in column_parts(self.sizes, width)]
        if self.pcas_:
            parts = [pca.project(part) for pca, part in zip(self.pcas_, parts, strict=True)]
        parts = [np.hstack(parts)] if self.joint else parts
        return [np.hstack([part, rows[:, width:]]) for part in parts] if self.appended else parts

    def pooler(self) -> Pooler:
        scorers = [mixture.scorer() for mixture in self.mixtures_]

        def pool(blocks: Iterable[np.ndarray]) -> np.ndarray:
            sums = [np.zeros((len(s.means), 2 * s.means.shape[1] + 1)) for s in scorers]
            for block in blocks:
                for scorer, running, rows in zip(scorers, sums, self._reduce(block), strict=True):
                    running += scorer.statistics(scorer.moments(rows))[0]
            weights = [mixture.weights_ for mixture in self.mixtures_]
            return np.concatenate(list(map(_gradients, scorers, weights, sums)))

        return pool

    def projector(self, direction: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        scorers, parts = (
            [mixture.scorer() for mixture in self.mixtures_],
            column_parts(self.part_sizes_, len(direction)),
        )
        terms = [
            _transposed(s, m.weights_, direction[at]) for s, m, at in zip(scorers, self.mixtures_, parts, strict=True)
        ]

        def project(block: np.ndarray) -> np.ndarray:
            each = zip(scorers, terms, self._reduce(block), strict=True)
            return np.sum([scorer.expectations(scorer.moments(rows), own) for scorer, own, rows in each], axis=0)

        return project

    @property
    def part_sizes_(self) -> list[int]:
        return [2 * mixture.means_.size for mixture in self.mixtures_]

    def arrays(self) -> dict[str, np.ndarray]:
        arrays: dict[str, np.ndarray] = {}
        for i, pca in enumerate(self.pcas_):
            arrays |= {f"pca.{i}.mean": pca.mean_, f"pca.{i}.components": pca.components_}
        for i, m in enumerate(self.mixtures_):
            arrays |= {
                f"gmm.{i}.weights": m.weights_,
                f"gmm.{i}.means": m.means_,
                f"gmm.{i}.variances": m.variances_,
            }
        return arrays

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        descriptors = len(self.sizes) if self.sizes else 1
        self.pcas_ = [PCA() for _ in range(0 if self.keep is None else descriptors)]
        self.mixtures_ = [self._mixture() for _ in range(1 if self.joint else descriptors)]
        for i, pca in enumerate(self.pcas_):
            pca.mean_, pca.components_ = arrays[f"pca.{i}.mean"], arrays[f"pca.{i}.components"]
        for i, m in enumerate(self.mixtures_):
            m.weights_, m.means_, m.variances_ = (arrays[f"gmm.{i}.{n}"] for n in ("weights", "means", "variances"))
        widths = [len(p.mean_) for p in self.pcas_] or [m.means_.shape[1] - self.appended for m in self.mixtures_]
        self.n_features_in_ = sum(widths) + self.appended
        return self


def _gradients(scorer: Scorer, weights: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """Equations 2 and 3, summed over a set, from its sums of posterior × (x, x², 1)."""
    (values, squares), counts = np.hsplit(sums[:, :-1], 2), sums[:, -1:]
    offsets = values - counts * scorer.means
    first = offsets / np.sqrt(scorer.variances)
    second = (squares - scorer.means * (values + offsets)) / scorer.variances - counts
    return (np.stack([first, second / np.sqrt(2)]) / np.sqrt(weights)[:, None]).ravel()


def _transposed(scorer: Scorer, weights: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """For each Gaussian, the factors of (x, x², 1) in ``direction @ _gradients(...)``."""
    first, second = direction.reshape(2, *scorer.means.shape) / np.sqrt(weights)[:, None]
    first, second = first / np.sqrt(scorer.variances), second / np.sqrt(2) / scorer.variances
    constants = (second * (scorer.means**2 - scorer.variances) - first * scorer.means).sum(axis=1, keepdims=True)
    return np.hstack([first - 2 * second * scorer.means, second, constants])
