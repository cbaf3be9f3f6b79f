"""Method `bow`: a bag of words for each descriptor, under SVMs with a multi-channel χ² kernel.

H. Wang, A. Kläser, C. Schmid and C.-L. Liu, "Action recognition by dense trajectories", CVPR 2011.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.metrics.pairwise import additive_chi2_kernel

from kinetrace.checks import check_range
from kinetrace.encoding import BagOfWords
from kinetrace.encoding.blocks import column_parts, row_blocks
from kinetrace.methods.codebook import CodebookMethod, CodebookSettings
from kinetrace.methods.vectors import Vectors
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


def vocabulary_size(wanted: int, rows: int) -> int:
    return min(wanted, max(rows // _MIN_ROWS_PER_WORD, 2), rows)


class Bow(CodebookMethod):
    """The kernel is exp(-mean of χ²/A over the descriptors), A being a descriptor's mean χ² in training."""

    sections = ("bow",)

    @property
    def settings(self) -> BowSettings:
        return self.recipe.bow

    def _new_encoder(self, rows: int, seed: int, jobs: int) -> BagOfWords:
        words = vocabulary_size(self.settings.words, rows)
        return BagOfWords(words, sizes=self._sizes, random_state=seed, n_jobs=jobs)

    def _channels(self, histograms: np.ndarray) -> list[np.ndarray]:
        parts = column_parts(self.encoder.part_sizes_, histograms.shape[1])
        return [histograms[:, part].copy() for part in parts]

    def _fit_kernel(self, vectors: Vectors, jobs: int) -> np.ndarray:
        count = len(vectors)
        exponent, rates = np.zeros((count, count)), []
        with Threads(jobs) as pool:
            for channel in self._channels(vectors[:]):
                rows = pool.map(partial(additive_chi2_kernel, Y=channel), row_blocks(channel, 64))
                distances = -np.vstack(list(rows))
                mean = distances.sum(dtype=float) / (count * (count - 1))
                rates.append(1 / (len(self._sizes) * mean or 1))
                exponent -= rates[-1] * distances
        self.learned["rates"] = np.array(rates)
        return np.exp(exponent)

    def _condense(self, vectors: Vectors, coefficients: np.ndarray) -> None:
        used = coefficients.any(axis=0)
        self.learned |= {"support": vectors[:][used], "coefficients": np.ascontiguousarray(coefficients[:, used])}

    def _evidence(self, vector: np.ndarray) -> np.ndarray:
        pairs = zip(self._channels(vector[None]), self._channels(self.learned["support"]), strict=True)
        distances = -np.array([additive_chi2_kernel(one, support)[0] for one, support in pairs])
        return self.learned["coefficients"] @ np.exp(-self.learned["rates"] @ distances)

    def _direction(self, index: int, vector: np.ndarray) -> np.ndarray:
        """Between histograms h and s, χ² is Σh + Σs - 4 Σ hs / (h + s), so a kernel's exponent is a sum over words.

        What the kernel gains over having no word in common is divided as that sum is. The rest, which
        nearly cancels over the support vectors, falls on all words alike.
        """
        support, rates = self.learned["support"], np.repeat(self.learned["rates"], self.encoder.part_sizes_)
        slopes = 4 * rates * support / np.maximum(support + vector, 1e-12)
        common, floors = slopes @ vector, np.exp(-(support + vector) @ rates)
        gains = floors * np.divide(np.expm1(common), common, out=np.ones_like(common), where=common > 0)
        coefficients = self.learned["coefficients"][index]
        return (coefficients * gains) @ slopes + coefficients @ floors / max(vector.sum(), 1e-12)
