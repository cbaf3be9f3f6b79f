"""Hallucinated Fisher vectors and bags of words, from streams that are sized for little data."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from kinetrace.channels.base import Channel, Encoded, FittingCost, Needs, TrainingSet
from kinetrace.channels.folded import DIRECTION
from kinetrace.channels.local_targets import (
    Codebooks,
    Sample,
    described,
    draw_sample,
    drawn_records,
    maps_around,
    stretches_of,
)
from kinetrace.channels.stream_errors import StreamErrors
from kinetrace.channels.targets import TargetSettings
from kinetrace.errors import KinetraceError
from kinetrace.execution.runtime import Runtime
from kinetrace.features.analysis import Analysis
from kinetrace.features.folding import MOST_DRAWN
from kinetrace.features.selection import Selection
from kinetrace.networks.loading import require_deep_extra, single_threaded_networks

if TYPE_CHECKING:
    from kinetrace.networks.local_streams import LocalStreams

_WATCHED = 50  # clips of each side


def _network_type() -> type["LocalStreams"]:
    require_deep_extra()
    from kinetrace.networks.local_streams import LocalStreams

    return LocalStreams


class Hallucinated(Channel):
    """The sum of a selection's vectors and its mirror image's, and then their difference. No label is used."""

    sections: ClassVar = {"targets": TargetSettings}
    needs = Needs.MAPS | Needs.PYTORCH
    training_needs = Needs.TRAJECTORIES
    learns_from_unlabelled = True
    fitting_cost = FittingCost(5.0, 3e-4, 1e-5)

    network: "LocalStreams"

    def __init__(self, analysis: Analysis, targets: TargetSettings) -> None:
        super().__init__(analysis)
        if "off" in targets.streams:
            raise KinetraceError('the stream "off" is part of the paper\'s network; add a [network] section')
        self._settings = targets

    def fit(self, data: TrainingSet, runtime: Runtime) -> Encoded:
        errors = []
        if data.streams:
            self.restore(data.streams)
        else:
            sample = self._sample(data, runtime)
            for _ in runtime.progress([None], "Fitting the codebooks", 1):
                books = Codebooks().fit(sample, self._settings, data.seed, runtime.jobs)
            codes = books.codes(sample.rows, empty=len(sample.patches) - len(sample.rows))
            self._begin(books, data.seed)
            errors += self._errors("untrained", books, data)
            with single_threaded_networks():
                self.network.learn(sample.patches, codes, self._settings.streams, data.seed, runtime.progress)
            errors += self._errors("trained", books, data)
        return Encoded(self.encode_all(data.selections, runtime), stream_errors=errors)

    def _sample(self, data: TrainingSet, runtime: Runtime) -> Sample:
        return draw_sample([*data.selections, *data.unlabelled], self._settings.sample_size, data.seed, runtime)

    def _begin(self, books: Codebooks, seed: int) -> None:
        """With streams that have learned nothing."""
        mixture = books.mixture.weights_, books.mixture.means_, np.sqrt(books.mixture.variances_)
        self.network = _network_type().seeded(seed, books.vocabulary.n_clusters, *mixture)

    def _sides(self, selection: Selection) -> list[dict[str, np.ndarray]]:
        return self.network.hallucinate(maps_around(selection, each) for each in stretches_of(selection))

    def encode(self, selection: Selection) -> np.ndarray:
        return self.joined(self._sides(selection))

    def joined(self, sides: Sequence[Mapping[str, Any]], concatenate: Callable[..., Any] = np.concatenate) -> Any:
        """From what the network gives, in NumPy or PyTorch."""
        plain, mirrored = (concatenate([side[name] for name in self._settings.streams]) for side in sides)
        return concatenate([plain + mirrored, plain - mirrored]) / 2

    def parts(self, name: str) -> dict[str, slice]:
        streams = self._settings.streams
        words = self.network.words if "bow" in streams else 0
        both = words + self.network.means.numel() * len(set(streams) - {"bow"})
        parts = {"fisher": slice(words, both), "words": slice(0, words)}
        first, *rest = ((part, at) for part, at in parts.items() if at.start < at.stop)
        return dict([first, (DIRECTION, slice(both, None)), *rest])

    def _errors(self, stage: str, books: Codebooks, data: TrainingSet) -> list[StreamErrors]:
        moving = ([clip for clip in side if clip.count] for side in (data.selections, data.watched))
        trained, tested = (side[:: len(side) // _WATCHED + 1] for side in moving)
        if not (trained and tested):
            return []
        random, found, wanted = np.random.default_rng(data.seed), [], []
        for clip in (*trained, *tested):
            found.append(self._sides(clip)[0])
            wanted.append(self.network.exact(books.codes(described(clip, *drawn_records(clip, MOST_DRAWN, random)))))
        errors = []
        for name in self._settings.streams:
            got, exact = (np.array([vectors[name] for vectors in side]) for side in (found, wanted))
            errors.append(StreamErrors.of(name, stage, got, exact, len(trained)))
        return errors

    def arrays(self) -> dict[str, np.ndarray]:
        return self.network.arrays()

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        self.network = _network_type().from_arrays(arrays)
        return self
