"""What hallucination learns to imitate: Fisher vectors and bags of words of each window's trajectories."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import tee
from typing import Annotated, Self, get_args

import numpy as np

from kinetrace.channels.attribution import shares_of_mean, through_normalisation
from kinetrace.channels.fisher import mixture_size
from kinetrace.channels.words import vocabulary_size
from kinetrace.encoding import BagOfWords, FisherVector, L2Normalizer, PowerNormalizer
from kinetrace.encoding.blocks import column_parts
from kinetrace.encoding.pca import pcas_by_part
from kinetrace.encoding.pooling import pool_windows
from kinetrace.encoding.sets import SetEncoder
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
        self, settings: TargetSettings, tracker: TrackerSettings, power: PowerNormalizer, *, rescaled: bool = False
    ) -> None:
        self._rescaled = rescaled
        self._settings, self._sizes, self._power = settings, list(tracker.sizes.values()), power

    def _new_encoders(self, rows: int, seed: int, jobs: int) -> dict[str, SetEncoder]:
        settings, encoders = self._settings, dict[str, SetEncoder]()
        if "bow" in settings.streams:
            encoders["bow"] = BagOfWords(vocabulary_size(settings.words, rows), random_state=seed, n_jobs=jobs)
        if {"fv1", "fv2"} & set(settings.streams):
            gaussians = mixture_size(settings.gaussians, rows)
            encoders["fv"] = FisherVector(gaussians, sizes=self._sizes, joint=True, random_state=seed, n_jobs=jobs)
        return encoders

    def fit(self, clips: Sequence[Selection], seed: int, runtime: Runtime) -> Self:
        self._encoders = {}
        if self._settings.streams != ("off",):
            for _ in runtime.progress([None], "Fitting the codebooks", 1):
                sample = sample_descriptors(clips, self._settings.sample_size, seed, runtime)
                for name, encoder in self._new_encoders(len(sample), seed, runtime.jobs).items():
                    self._encoders[name] = encoder.fit(self._flattened(sample) if name == "bow" else sample)
        return self

    def _flattened(self, sample: np.ndarray) -> np.ndarray:
        """Onto the half of each descriptor's dimensions that PCA keeps. Words that lie there ignore the other half."""
        parts = column_parts(self._sizes, sample.shape[1])
        each = zip(pcas_by_part(sample, parts, keep=0.5), parts, strict=True)
        return np.hstack([pca.project(sample[:, part]) @ pca.components_ + pca.mean_ for pca, part in each])

    def of(self, clip: Selection) -> Iterator[dict[str, np.ndarray]]:
        """For each window, a vector for each stream. A trajectory belongs to the windows that hold its middle."""
        windows = clip.windows
        spans = windows.spans + _REACH
        pooled = {
            name: pool_windows(encoder, batches, spans)
            for (name, encoder), batches in zip(
                self._encoders.items(), tee(clip.timed_batches(), len(self._encoders)), strict=True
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
        shares, spans = np.zeros(clip.count), (clip.windows.spans + _REACH).clip(*clip.span)
        for start, stop in spans:
            window, first = clip.between(start, stop), clip.between(clip.span[0], start).count
            for kind, encoder in self._encoders.items():
                names = ("fv1", "fv2") if kind == "fv" else (kind,)
                parts = zip(names, np.split(encoder.transform([window.batches()])[0], len(names)), strict=True)
                raw = [
                    through_normalisation(directions.get(n, np.zeros(len(v))), v, self.normalised(v)) for n, v in parts
                ]
                shares[first : first + window.count] += shares_of_mean(encoder, window.batches(), np.concatenate(raw))
        return shares / len(spans)

    def normalised(self, vector: np.ndarray) -> np.ndarray:
        unit = L2Normalizer()
        powered = self._power.transform(unit.transform(vector[None]))
        return (unit.transform(powered) if self._rescaled else powered)[0]

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: array for encoder in self._encoders.values() for name, array in encoder.arrays().items()}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        self._encoders = {name: encoder.restore(arrays) for name, encoder in self._new_encoders(0, 0, 1).items()}
        return self
