"""Method `bow`: a bag of words for each descriptor, under SVMs with a multi-channel χ² kernel.

H. Wang, A. Kläser, C. Schmid and C.-L. Liu, "Action recognition by dense trajectories", CVPR 2011.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from sklearn.metrics.pairwise import additive_chi2_kernel

from kinetrace.checks import check_range
from kinetrace.encoding import BagOfWords
from kinetrace.encoding.blocks import column_parts, row_blocks
from kinetrace.methods.base import TrainingSet
from kinetrace.methods.codebook import CodebookMethod, CodebookSettings
from kinetrace.methods.svm import fit_machines, held_out_decisions
from kinetrace.runtime import Runtime
from kinetrace.threads import Threads

_MIN_ROWS_PER_WORD = 25


@dataclass(frozen=True, kw_only=True)
class BowSettings(CodebookSettings):
    """
    Attributes
    ----------
    words
        Size of each vocabulary. It shrinks if there are fewer than 25 trajectories for each.
    """

    words: int = 1000

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("words", self.words, 2, 100_000)


class Bow(CodebookMethod):
    """The kernel is exp(-mean of χ²/A over the descriptors), A being a descriptor's mean χ² in training."""

    Settings = BowSettings
    settings: BowSettings

    def _new_encoder(self, rows: int, seed: int, jobs: int) -> BagOfWords:
        words = min(self.settings.words, max(rows // _MIN_ROWS_PER_WORD, 2), rows)
        return BagOfWords(words, sizes=self._sizes, random_state=seed, n_jobs=jobs)

    def _channels(self, histograms: np.ndarray) -> list[np.ndarray]:
        parts = column_parts(self.encoder.part_sizes_, histograms.shape[1])
        return [histograms[:, part].copy() for part in parts]

    def fit(self, data: TrainingSet, runtime: Runtime) -> np.ndarray:
        histograms = self._fit_and_encode(data, runtime)
        count = len(histograms)
        exponent, scales = np.zeros((count, count)), []
        with Threads(runtime.jobs) as pool:
            for channel in self._channels(histograms):
                distances = -np.vstack(
                    list(pool.map(partial(additive_chi2_kernel, Y=channel), row_blocks(channel, 64)))
                )
                scales.append(distances.sum(dtype=float) / (count * (count - 1)) * len(self._sizes) or 1.0)
                exponent -= distances / scales[-1]
        gram = np.exp(exponent)
        machines = fit_machines(gram, data.targets, self.settings.c, runtime.jobs)
        support = machines.coefficients.any(axis=0)
        self.scales, self.support = np.array(scales), histograms[support]
        self.coefficients, self.intercepts = machines.coefficients[:, support], machines.intercepts
        return held_out_decisions(gram, data.targets, data.held_out, self.settings.c, runtime.jobs)

    def decide(self, vector: np.ndarray) -> np.ndarray:
        pairs = zip(self._channels(vector[None]), self._channels(self.support), strict=True)
        similarities = np.array([additive_chi2_kernel(one, support)[0] for one, support in pairs])
        return self.coefficients @ np.exp((1 / self.scales) @ similarities) + self.intercepts

    def arrays(self) -> dict[str, np.ndarray]:
        return self.encoder.arrays() | {f"svm.{name}": getattr(self, name) for name in _LEARNED}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        self.encoder = self._new_encoder(self.settings.sample_size, seed=0, jobs=1).restore(arrays)
        self.scales, self.support, self.coefficients, self.intercepts = (arrays[f"svm.{name}"] for name in _LEARNED)
        return self


_LEARNED = ("scales", "support", "coefficients", "intercepts")
