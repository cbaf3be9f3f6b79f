"""What hallucination learns to imitate: Fisher vectors and bags of words of each window's trajectories."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import tee
from typing import Annotated, Self, get_args

import numpy as np

from kinetrace.channels.attribution import shares_of_mean, through_normalisation
from kinetrace.channels.fisher import mixture_size
from kinetrace.channels.words import vocabulary_size
from kinetrace.codebooks.base import Codebook
from kinetrace.codebooks.blocks import column_parts
from kinetrace.codebooks.fisher import FisherCodebook
from kinetrace.codebooks.normalising import Power, powered, unit_parts
from kinetrace.codebooks.reduction import Reduction
from kinetrace.codebooks.windows import window_means
from kinetrace.codebooks.words import Vocabularies
from kinetrace.execution.runtime import Runtime
from kinetrace.features.sampling import sample_descriptors
from kinetrace.features.selection import Selection
from kinetrace.networks.settings import Stream
from kinetrace.settings import Settings, Text, between, entries
from kinetrace.trajectories.settings import TrackerSettings

_REACH = np.array([-0.25, 0.75])


@dataclass(frozen=True, kw_only=True)
class TargetSettings(Settings):
    """
    Attributes
    ----------
    streams
        The targets: a bag of words, the first- and second-order halves of a joint Fisher vector,
        and "off", the features of I3D's flow network.
    gaussians, words
        Sizes of the two codebooks.
    sample_size
        Most trajectories that they are fitted on, and that the default streams learn from.
    reuse
        A model whose streams are taken as they are.
    """

    streams: Annotated[tuple[Stream, ...], entries(1)] = ("bow", "fv1", "fv2")
    gaussians: Annotated[int, between(1, 4096)] = 64
    words: Annotated[int, between(2, 100_000)] = 256
    sample_size: Annotated[int, between(100, 10_000_000)] = 50_000
    reuse: Text | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("streams", tuple(name for name in get_args(Stream) if name in self.streams))


class Targets:
    """The codebooks, and the vectors that they give for a clip's windows: L2-normalised, and then power-normalised.

    If `rescaled`, they are then brought to length 1 again, as models of format 1 expect.
    """

    def __init__(
        self,
        settings: TargetSettings,
        tracker: TrackerSettings,
        power: Power,
        strength: float | None,
        *,
        rescaled: bool = False,
    ) -> None:
        self._rescaled, self._strength = rescaled, strength
        self._settings, self._sizes, self._power = settings, list(tracker.sizes.values()), power

    @property
    def _has_fisher(self) -> bool:
        return bool({"fv1", "fv2"} & set(self._settings.streams))

    def fit(self, clips: Sequence[Selection], seed: int, runtime: Runtime) -> Self:
        from kinetrace.encoding import BagOfWords, FisherVector

        settings, self._codebooks = self._settings, dict[str, Codebook]()
        if settings.streams == ("off",):
            return self
        for _ in runtime.progress([None], "Fitting the codebooks", 1):
            sample = sample_descriptors(clips, settings.sample_size, seed, runtime)
            if "bow" in settings.streams:
                words = BagOfWords(vocabulary_size(settings.words, len(sample)), random_state=seed, n_jobs=runtime.jobs)
                self._codebooks["bow"] = words.fit(self._flattened(sample)).codebook_
            if self._has_fisher:
                gaussians = mixture_size(settings.gaussians, len(sample))
                fisher = FisherVector(gaussians, sizes=self._sizes, joint=True, random_state=seed, n_jobs=runtime.jobs)
                self._codebooks["fv"] = fisher.fit(sample).codebook_
        return self

    def _flattened(self, sample: np.ndarray) -> np.ndarray:
        """Onto the half of each descriptor's dimensions that PCA keeps. Words that lie there ignore the other half."""
        from kinetrace.encoding.pca import pcas_by_part

        parts = column_parts(self._sizes, sample.shape[1])
        each = zip(pcas_by_part(sample, parts, keep=0.5), parts, strict=True)
        return np.hstack([pca.project(sample[:, part]) @ pca.components_ + pca.mean_ for pca, part in each])

    def of(self, clip: Selection) -> Iterator[dict[str, np.ndarray]]:
        """For each window, a vector for each stream. A trajectory belongs to the windows that hold its middle."""
        windows = clip.windows
        spans = windows.spans + _REACH
        pooled = {
            name: window_means(codebook, batches, spans)
            for (name, codebook), batches in zip(
                self._codebooks.items(), tee(clip.timed_batches(), len(self._codebooks)), strict=True
            )
        }
        for row in range(len(spans)):
            vectors = {name: next(stream) for name, stream in pooled.items()}
            if "fv" in vectors:
                vectors["fv1"], vectors["fv2"] = np.split(vectors["fv"], 2)
            if windows.flow is not None:
                vectors["off"] = windows.flow[row].ravel().astype(np.float32)
            yield {name: self.normalised(vectors[name]) for name in self._settings.streams}

    def shares(self, clip: Selection, directions: Mapping[str, np.ndarray]) -> np.ndarray:
        """Each trajectory's part of the mean, over windows, of the streams' inner products with `directions`."""
        shares, spans = np.zeros(clip.count), (clip.window_spans + _REACH).clip(*clip.span)
        for start, stop in spans:
            window, first = clip.between(start, stop), clip.between(clip.span[0], start).count
            for kind, codebook in self._codebooks.items():
                names = ("fv1", "fv2") if kind == "fv" else (kind,)
                parts = zip(names, np.split(codebook.mean(window.batches()), len(names)), strict=True)
                raw = [
                    through_normalisation(directions.get(n, np.zeros(len(v))), v, self.normalised(v)) for n, v in parts
                ]
                shares[first : first + window.count] += shares_of_mean(codebook, window.batches(), np.concatenate(raw))
        return shares / len(spans)

    def normalised(self, vector: np.ndarray) -> np.ndarray:
        rows = powered(unit_parts(vector[None]), self._power, self._strength)
        return (unit_parts(rows) if self._rescaled else rows)[0]

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: array for codebook in self._codebooks.values() for name, array in codebook.arrays().items()}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        self._codebooks = {}
        if "bow" in self._settings.streams:
            self._codebooks["bow"] = Vocabularies.from_arrays(arrays, Reduction([sum(self._sizes)]))
        if self._has_fisher:
            self._codebooks["fv"] = FisherCodebook.from_arrays(arrays, self._sizes, joint=True)
        return self
