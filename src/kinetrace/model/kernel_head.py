"""One-against-rest SVMs on any number of channels, as a weighted sum of their kernels."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from kinetrace.channels.base import Channel, Encoded, TrainingSet, unit
from kinetrace.channels.kernels import Kernel
from kinetrace.channels.vectors import Vectors, columns_of, products
from kinetrace.execution.runtime import Runtime
from kinetrace.features.selection import Selection
from kinetrace.features.thinning import spread_over
from kinetrace.model.calibration import Calibration
from kinetrace.model.head import Attribution, Head
from kinetrace.model.linear_svm import fit_linear_machines
from kinetrace.model.model_file import prefixed, under
from kinetrace.model.svm import fairly_tested, fit_machines, held_out_decisions
from kinetrace.settings import Settings

_PENALTY = 100.0
_MOST_EXACT, _MOST_WEIGHED = 3000, 2000  # clips in a kernel matrix
_SHARES = (0.25, 0.5, 0.75, 0.9)
"""The weights that are tried for each further term, against all those before it."""


class Term(NamedTuple):
    """A part of a channel's vector, with the kernel that compares it. `channel` is that one's index."""

    channel: int
    columns: slice
    kernel: Kernel


class Trial(NamedTuple):
    """Some shares, the decisions that they gave on held-out clips, and the calibrated log-loss of those."""

    loss: float
    shares: np.ndarray
    decisions: np.ndarray


class KernelHead(Head):
    """If `weighed`, each kernel is scaled to unit variance and weighed on held-out clips. If not, they are just added.

    Attributes
    ----------
    sections
        As in `Channel`.
    chooses_camera, chooses_size
        Whether training may try a fixed camera, or a smaller analysis size, where the user named none.
    terms
        By name. Most channels are one term.
    shares
        The weight of each term.
    intercepts
        One for each class.
    """

    sections: ClassVar[Mapping[str, type[Settings]]] = {}
    chooses_camera: ClassVar[bool] = False
    chooses_size: ClassVar[bool] = False

    def __init__(self, channels: Mapping[str, Channel], *, weighed: bool, penalty: float | None = None) -> None:
        super().__init__(channels)
        self._weighed = weighed
        self._penalty = penalty or _PENALTY

    def _new_terms(self) -> dict[str, Term]:
        return {
            part: Term(index, columns, channel.new_kernel())
            for index, (name, channel) in enumerate(self.channels.items())
            for part, columns in channel.parts(name).items()
        }

    def fit(self, data: TrainingSet, runtime: Runtime) -> np.ndarray:
        encoded = [channel.fit(data, runtime) for channel in self.channels.values()]
        self.stream_errors = [errors for each in encoded for errors in each.stream_errors]
        return self.refit(encoded, data, runtime)

    def refit(self, encoded: Sequence[Encoded], data: TrainingSet, runtime: Runtime) -> np.ndarray:
        """`fit` without the channels, from each one's vectors."""
        self.terms = self._new_terms()
        if len(data.targets) > _MOST_EXACT:
            return self._refit_on_many(encoded, data, runtime)
        grams, factors, decisions = self._choose_shares(encoded, data, runtime.jobs)
        machines = fit_machines(_mixed(self.shares, grams), data.targets, self._penalty, runtime.jobs)
        self.intercepts = machines.intercepts
        for term, each, factor in zip(self.terms.values(), self._by_term(encoded), factors, strict=True):
            term.kernel.keep(each, factor * machines.coefficients)
        return decisions

    def _refit_on_many(self, encoded: Sequence[Encoded], data: TrainingSet, runtime: Runtime) -> np.ndarray:
        """The shares are chosen on some clips. The machines then learn from all, with no kernel matrix."""
        rows, decisions = (
            spread_over([each.tobytes() for each in data.targets], _MOST_WEIGHED),
            np.full(data.targets.shape, np.nan),
        )
        some = [each.at(rows) for each in encoded]
        factors, decisions[rows] = self._choose_shares(some, data.at(rows), runtime.jobs)[1:]
        each = zip(self.terms.values(), self._by_term(encoded), self._by_term(some), strict=True)
        parts, keepers = zip(*(t.kernel.linearised(own, few[:], runtime.jobs) for t, own, few in each), strict=True)
        # A channel that learned from labels has no fair vectors for a fold, so the few clips' decisions must do.
        folds = [] if any(each.held_out for each in encoded) else data.held_out
        del some, each
        seen = np.transpose([np.ones(len(data.targets), np.bool_), *(fold.train for fold in folds)])
        signs = (seen[..., None] * np.where(data.targets, 1, -1)[:, None]).astype(np.int8).reshape(len(seen), -1)
        weights, intercepts = fit_linear_machines(parts, factors, signs, self._penalty, runtime.jobs, runtime.progress)
        classes = data.targets.shape[1]
        self.intercepts = intercepts[:classes]
        for keep, own in zip(keepers, weights, strict=True):
            keep(own[:classes].copy())
        found = sum(map(products, parts, weights), intercepts).reshape(len(seen), -1, classes)
        for number, fold in enumerate(folds, 1):
            fair = fairly_tested(fold, data.targets)
            decisions[fair] = found[fair, number]
        return decisions

    def _by_term(self, encoded: Sequence[Encoded]) -> list[Vectors]:
        return [columns_of(encoded[term.channel].vectors, term.columns) for term in self.terms.values()]

    def _choose_shares(
        self, encoded: Sequence[Encoded], data: TrainingSet, jobs: int
    ) -> tuple[Sequence[np.ndarray], list[float], np.ndarray]:
        """Returns each term's scaled Gram matrix, the factor of its plain kernel, and the held-out decisions."""
        each = zip(self.terms.values(), self._by_term(encoded), strict=True)
        grams, scales = zip(*(self._gram(term.kernel, vectors, jobs) for term, vectors in each), strict=True)
        _, self.shares, decisions = self._weigh(self._fair_grams(encoded, grams, data, jobs), data, jobs)
        return grams, (self.shares * scales).tolist(), decisions

    def _gram(self, kernel: Kernel, vectors: Vectors, jobs: int) -> tuple[np.ndarray, float]:
        """The Gram matrix and its scale."""
        gram = kernel.gram(vectors, jobs)
        scale = 1 / max(gram.diagonal().mean() - gram.mean(), 1e-6) if self._weighed else 1.0
        gram *= scale
        return gram, scale

    def _fair_grams(
        self, encoded: Sequence[Encoded], grams: Sequence[np.ndarray], data: TrainingSet, jobs: int
    ) -> list[Sequence[np.ndarray]]:
        """For each fold, the terms' Gram matrices as they would be had its labels not been seen."""
        by_term = []
        for term, gram in zip(self._new_terms().values(), grams, strict=True):
            if (held_out := encoded[term.channel].held_out) is None:
                by_term.append([gram] * len(data.held_out))
            else:
                by_term.append([self._gram(term.kernel, fair[:, term.columns], jobs)[0] for fair in held_out])
        return list(zip(*by_term, strict=False))

    def _weigh(self, by_fold: Sequence[Sequence[np.ndarray]], data: TrainingSet, jobs: int) -> Trial:
        """Add one term after another."""

        def tried(shares: np.ndarray) -> Trial:
            decisions, last, mixed = np.full(data.targets.shape, np.nan), None, np.empty(0)
            for fold, grams in zip(data.held_out, by_fold, strict=False):
                if (same := list(map(id, grams))) != last:
                    last, mixed = same, _mixed(shares, grams)
                decisions[fold.test] = held_out_decisions(mixed, data.targets, [fold], self._penalty, jobs)[fold.test]
            calibration = Calibration.fit(decisions, data.targets, multi_label=data.multi_label)
            return Trial(calibration.loss(decisions, data.targets), shares, decisions)

        if not self._weighed:
            return tried(np.ones(len(self.terms)))
        first, *others = np.eye(len(self.terms))
        so_far = tried(first)
        for name, term in zip(list(self.terms)[1:], others, strict=True):
            so_far = self._add_term(name, so_far, term, tried)
        return so_far

    def _add_term(self, name: str, so_far: Trial, term: np.ndarray, tried: Callable[[np.ndarray], Trial]) -> Trial:
        """At the share that gives the least loss."""
        mixes = [tried((1 - share) * so_far.shares + share * term) for share in _SHARES]
        return min(so_far, *mixes, key=lambda trial: trial.loss)

    def _vectors(self, selection: Selection) -> list[np.ndarray]:
        return [channel.encode(selection) for channel in self.channels.values()]

    def decide(self, selection: Selection) -> np.ndarray:
        return self.decisions(self._vectors(selection))

    def decide_windows(self, video: Selection, spans: np.ndarray) -> Iterator[np.ndarray]:
        return map(
            self.decisions, zip(*(each.encode_windows(video, spans) for each in self.channels.values()), strict=True)
        )

    def decisions(self, vectors: Sequence[np.ndarray]) -> np.ndarray:
        """From a vector for each channel."""
        return sum(t.kernel.evidence(vectors[t.channel][t.columns]) for t in self.terms.values()) + self.intercepts

    def embed(self, selection: Selection) -> np.ndarray:
        return self._embedded(dict(enumerate(self._vectors(selection))))

    def embed_cells(self, video: Selection, spans: np.ndarray) -> Iterator[np.ndarray]:
        channels = dict(enumerate(self.channels.values()))
        channels = {index: each for index, each in channels.items() if each.describes_cells} or channels
        for vectors in zip(*(each.encode_cells(video, spans) for each in channels.values()), strict=True):
            yield self._embedded(dict(zip(channels, vectors, strict=True)))

    def _embedded(self, vectors: Mapping[int, np.ndarray]) -> np.ndarray:
        """From the vectors of some channels, by their indices."""
        parts = [
            unit(term.kernel.embedded(vectors[term.channel][term.columns])) * max(float(share), 1e-6) ** 0.5
            for term, share in zip(self.terms.values(), self.shares, strict=True)
            if term.channel in vectors
        ]
        return unit(np.concatenate(parts)).astype(np.float32)

    def class_directions(self) -> np.ndarray | None:
        weights = [term.kernel.arrays.get("weights") for term in self.terms.values()]
        linear = [
            unit(each) * share**0.5 for each, share in zip(weights, self.shares, strict=False) if each is not None
        ]
        return np.hstack(linear) if len(linear) == len(weights) else None

    def attribute(self, selection: Selection, index: int) -> Attribution:
        shares = []
        for number, channel in enumerate(self.channels.values()):
            direction = np.zeros(len(vector := channel.encode(selection)), np.float32)
            for term in self.terms.values():
                if term.channel == number:
                    direction[term.columns] = term.kernel.direction(vector[term.columns], index)
            shares.append(channel.shares(selection, direction))
        return Attribution(np.sum(shares, axis=0), float(self.intercepts[index]))

    def choices(self) -> dict[str, Any]:
        if not self._weighed or len(self.terms) == 1:
            return {}
        return {"weights": dict(zip(self.terms, self.shares.round(2).tolist(), strict=True))}

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {"head.shares": self.shares, "head.intercepts": self.intercepts}
        for name, channel in self.channels.items():
            arrays |= prefixed(f"channels.{name}", channel.arrays())
        for name, term in self.terms.items():
            arrays |= prefixed(f"head.{name}", term.kernel.arrays)
        return arrays

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        for name, channel in self.channels.items():
            channel.restore(under(f"channels.{name}", arrays))
        self.shares, self.intercepts, self.terms = arrays["head.shares"], arrays["head.intercepts"], self._new_terms()
        for name, term in self.terms.items():
            term.kernel.arrays = under(f"head.{name}", arrays)
        return self


def _mixed(shares: np.ndarray, grams: Sequence[np.ndarray]) -> np.ndarray:
    """A single one is not copied, since it may be most of the memory."""
    if len(grams) == 1:
        return grams[0]
    mixed = np.zeros_like(grams[0])
    for share, gram in zip(shares, grams, strict=True):
        mixed += share * gram
    return mixed
