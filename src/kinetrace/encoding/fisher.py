"""Fitting the codebook of Fisher vectors."""

from collections.abc import Sequence

import numpy as np

from kinetrace.codebooks.fisher import FisherCodebook, Mixture
from kinetrace.encoding.mixture import DiagonalMixture
from kinetrace.encoding.pca import fitted_reduction
from kinetrace.encoding.sets import SetEncoder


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

    def _fit_rows(self, rows: np.ndarray) -> FisherCodebook:
        self.pcas_, reduction = fitted_reduction(rows[:, : rows.shape[1] - self.appended], self.sizes, self.keep)
        reduction = reduction._replace(joint=self.joint)
        self.mixtures_ = [self._mixture().fit(reduced) for reduced in reduction.of(rows)]
        mixtures = [Mixture(each.weights_, each.means_, each.variances_) for each in self.mixtures_]
        return FisherCodebook(reduction, mixtures, self.appended)

    def _mixture(self) -> DiagonalMixture:
        return DiagonalMixture(
            self.n_gaussians, max_iter=self.max_iter, random_state=self.random_state, n_jobs=self.n_jobs
        )
