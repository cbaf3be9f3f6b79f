"""Hallucinated trajectory features, sized for little data: linear streams that learn from every window.

Wang, Koniusz and Huynh (ICCV 2019) train their streams on one target a clip, with thousands of
clips. With hundreds that overfits. Here every window is an example, targets are cut down to their
strongest directions, and the streams are ridge regressions whose strength is chosen on held-out clips.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy.linalg import solve
from sklearn.utils.extmath import randomized_svd

from kinetrace.channels.base import Channel, Encoded, FittingCost, Needs, TrainingSet, unit
from kinetrace.channels.stream_errors import StreamErrors
from kinetrace.channels.targets import Targets, TargetSettings
from kinetrace.encoding import CountSketch, PowerNormalizer
from kinetrace.encoding.blocks import column_parts
from kinetrace.execution.runtime import Runtime
from kinetrace.execution.spreading import for_each_clip
from kinetrace.features.analysis import Analysis
from kinetrace.features.selection import Selection

_SKETCH = 4096
_DIRECTIONS = 64
_PENALTIES = (0.1, 1.0, 10.0)


def window_targets(settings: TargetSettings, data: TrainingSet, runtime: Runtime) -> dict[str, np.ndarray]:
    """For each stream, a row for every window of the labelled, then the unlabelled and then the watched clips."""
    clips, seed = [*data.selections, *data.unlabelled], data.seed
    targets = Targets(settings, clips[0].recording.tracker, PowerNormalizer()).fit(clips, data.seed, runtime)

    def sketched(clip: Selection) -> dict[str, np.ndarray]:
        windows = list(targets.of(clip))
        rows = {name: np.array([window[name] for window in windows]) for name in settings.streams}
        sketch = CountSketch(_SKETCH, random_state=seed)  # the seed makes it the same for every clip
        return {name: r if r.shape[1] <= _SKETCH else sketch.fit_transform(r) for name, r in rows.items()}

    every = [*clips, *data.watched]
    found = list(runtime.progress(for_each_clip(sketched, every, runtime), "Targets", len(every)))
    count = sum(len(clip.windows.spans) for clip in clips)
    return {name: _denoised(np.concatenate([f[name] for f in found]), count, data.seed) for name in found[0]}


def _denoised(rows: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The leading principal components of the first `count` rows. Most of a short window's vector is sampling noise."""
    rows -= rows[:count].mean(axis=0)
    left, strengths, right = randomized_svd(rows[:count], min(_DIRECTIONS, count, rows.shape[1]), random_state=seed)
    return np.vstack([left * strengths, rows[count:] @ right.T]) / max(np.linalg.norm(strengths) / count**0.5, 1e-12)


def _inputs(clip: Selection) -> np.ndarray:
    windows = clip.windows
    return np.hstack([np.log(windows.change.astype(np.float32) + 1e-3), windows.moving], dtype=np.float32)


@dataclass(frozen=True)
class _Streams:
    """All the streams as one affine map."""

    weights: np.ndarray
    offset: np.ndarray

    @classmethod
    def fit(cls, inputs: np.ndarray, targets: np.ndarray, penalties: Sequence[float]) -> list[Self]:
        """A ridge regression for each penalty, on inputs that are standardised to unit total variance."""
        mean, spread = inputs.mean(axis=0), (inputs.std(axis=0) + 1e-3) * inputs.shape[1] ** 0.5
        x, y = (inputs - mean) / spread, targets - targets.mean(axis=0)
        dual = len(x) < x.shape[1]  # solve in whichever space is smaller
        square, right = (x @ x.T, y) if dual else (x.T @ x, x.T @ y)
        solutions = [
            solve(square + np.eye(len(square), dtype=np.float32) * p, right, assume_a="pos") for p in penalties
        ]
        maps = [(x.T @ solution if dual else solution) / spread[:, None] for solution in solutions]
        return [cls(weights, -mean @ weights) for weights in maps]

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self.weights + self.offset


class Hallucinated(Channel):
    """The streams' output, averaged over a clip's windows, at unit length."""

    sections: ClassVar = {"targets": TargetSettings}
    needs = Needs.BACKBONE
    training_needs = Needs.TRAJECTORIES
    learns_from_unlabelled = True
    fitting_cost = FittingCost(7.5, 3e-5, 2e-5)

    def __init__(self, analysis: Analysis, targets: TargetSettings) -> None:
        super().__init__(analysis)
        self._settings = targets

    def fit(self, data: TrainingSet, runtime: Runtime) -> Encoded:
        targets = window_targets(self._settings, data, runtime)
        count = sum(len(clip.windows.spans) for clip in (*data.selections, *data.unlabelled))
        encoded, errors = self.fit_streams(np.hstack(list(targets.values()))[:count], data), []
        if data.watched:
            inputs = np.concatenate([_inputs(clip) for clip in (*data.selections, *data.unlabelled, *data.watched)])
            outputs = self._streams(inputs)
            parts = column_parts([rows.shape[1] for rows in targets.values()], outputs.shape[1])
            for (name, wanted), part in zip(targets.items(), parts, strict=True):
                found = outputs[:, part]
                stages = {"untrained": np.zeros_like(found), "solved": found}
                errors += [StreamErrors.of(name, stage, said, wanted, count) for stage, said in stages.items()]
        return replace(encoded, stream_errors=errors)

    def fit_streams(self, targets: np.ndarray, data: TrainingSet) -> Encoded:
        by_clip = [_inputs(clip) for clip in (*data.selections, *data.unlabelled)]
        inputs, owners = np.concatenate(by_clip), np.repeat(np.arange(len(by_clip)), [len(rows) for rows in by_clip])
        means = np.array([rows.mean(axis=0) for rows in by_clip[: len(data.selections)]])
        errors, candidates = np.zeros(len(_PENALTIES)), []
        for fold in data.held_out:
            held, unseen = (np.isin(owners, np.flatnonzero(mask)) for mask in (fold.test, ~fold.train))
            fitted = _Streams.fit(inputs[~unseen], targets[~unseen], _PENALTIES)
            errors += [np.square(streams(inputs[held]) - targets[held]).sum() for streams in fitted]
            candidates.append([unit(streams(means)) for streams in fitted])
        best = int(errors.argmin())
        (self._streams,) = _Streams.fit(inputs, targets, _PENALTIES[best : best + 1])
        return Encoded(unit(self._streams(means)), [fold[best] for fold in candidates])

    def encode(self, selection: Selection) -> np.ndarray:
        return unit(self._streams(_inputs(selection).mean(axis=0)))

    def arrays(self) -> dict[str, np.ndarray]:
        return {"weights": self._streams.weights, "offset": self._streams.offset}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        self._streams = _Streams(arrays["weights"], arrays["offset"])
        return self
