"""The deep methods exactly as in Wang, Koniusz and Huynh (ICCV 2019), for recipes that have a [network]."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, Self, cast

import numpy as np

from kinetrace.encoding import PowerNormalizer
from kinetrace.encoding.normalisation import Power
from kinetrace.features.clip_features import ClipFeatures
from kinetrace.features.window_features import WindowFeatures
from kinetrace.methods.attribution import Attribution
from kinetrace.methods.base import Method, Tracking, TrainingSet
from kinetrace.methods.stream_errors import StreamErrors
from kinetrace.methods.targets import Targets
from kinetrace.networks.loading import require_deep_extra
from kinetrace.runtime import Runtime
from kinetrace.threads import Threads

if TYPE_CHECKING:
    from kinetrace.methods.recipe import Recipe

_WATCHED = 200  # clips of each side


class PaperNetwork(Method):
    """Each window is an example with its clip's labels, and a clip's logits are its windows' mean."""

    sections: ClassVar[tuple[str, ...]] = ("backbone", "targets", "network")
    tracks: ClassVar[Tracking] = "in training"

    def __init__(self, recipe: "Recipe") -> None:
        super().__init__(recipe)
        require_deep_extra()
        from kinetrace.networks.learner import Learner

        assert recipe.network
        self._learner = Learner(recipe.network, exact=self.tracks == "always")
        power = PowerNormalizer(cast(Power, recipe.network.power), strength=recipe.network.power_strength)
        self._targets = Targets(recipe.targets, self.tracker, power)

    def _inputs(self, windows: WindowFeatures) -> np.ndarray:
        """(windows, channels, time, networks): 1024×7×2 in the paper, or 1024×7×1 if flow is hallucinated."""
        backbone = self.recipe.for_prediction.backbone
        sequences = [windows.sequence]
        if windows.flow is not None and backbone and backbone.flow:
            sequences.append(windows.flow)
        return np.stack(sequences, axis=-1).transpose(0, 2, 1, 3)

    def _wanted(self, clip: ClipFeatures) -> dict[str, np.ndarray]:
        """The sketched targets of a clip's windows."""
        if self.tracks == "never":
            return {}
        windows = list(self._targets.of(clip))
        return self._learner.sketch({name: np.array([window[name] for window in windows]) for name in windows[0]})

    def fit(self, data: TrainingSet, runtime: Runtime) -> np.ndarray:
        """Training is slow, so only one fold is held out for calibration."""
        clips, sizes = [*data.clips, *data.unlabelled], {}
        if self.tracks != "never":
            first = next(self._targets.fit(clips, data.seed, runtime).of(clips[0]))
            sizes = {name: len(vector) for name, vector in first.items()}
        shape, classes = self._inputs(clips[0].backbone_windows).shape[1:], data.targets.shape[1]
        self._learner.build(shape, sizes, classes, data.seed)
        with Threads(runtime.jobs) as pool:
            wanted = list(runtime.progress(pool.map(self._wanted, clips), "Targets", len(clips)))
        labels = np.vstack([data.targets, np.full((len(data.unlabelled), classes), np.nan)])

        def learn(chosen: Sequence[int], after_epoch: Callable[[int], None] = lambda epoch: None) -> None:
            self._learner.build(shape, sizes, classes, data.seed)
            self._learner.fit(
                np.concatenate([[self._inputs(view) for view in clips[i].windows] for i in chosen], axis=1),
                {key: np.concatenate([wanted[i][key] for i in chosen]) for key in wanted[0]},
                labels[chosen].repeat([len(clips[i].backbone_windows.spans) for i in chosen], axis=0),
                multi_label=data.multi_label,
                cache=runtime.feature_cache,
                runtime=runtime,
                after_epoch=after_epoch,
            )

        decisions = np.full(data.targets.shape, np.nan)
        for fold in data.held_out[:1]:
            learn([i for i in range(len(clips)) if i >= len(fold.train) or fold.train[i]])
            decisions[fold.test] = [self.decide(clips[i]) for i in np.flatnonzero(fold.test)]
        learn(range(len(clips)), self._watcher(clips[:: len(clips) // _WATCHED + 1], data.watched[:_WATCHED]))
        return decisions

    def _watcher(self, trained: Sequence[ClipFeatures], tested: Sequence[ClipFeatures]) -> Callable[[int], None]:
        """What notes the streams' errors after the epochs that the paper shows, and after the last."""
        if not tested:
            return lambda epoch: None
        inputs = [self._inputs(clip.backbone_windows) for clip in (*trained, *tested)]
        wanted, rows = list(map(self._wanted, (*trained, *tested))), sum(map(len, inputs[: len(trained)]))

        def note(epoch: int) -> None:
            if self.recipe.network and epoch in (1, 5, 15, 25, self.recipe.network.epochs):
                for key, found in self._learner.hallucinated(np.concatenate(inputs)).items():
                    if key.endswith("_0"):  # the first sketch stands for the others
                        exact = np.concatenate([each[key] for each in wanted])
                        self.stream_errors.append(StreamErrors.of(key[:-2], f"epoch {epoch}", found, exact, rows))

        return note

    def attribute(self, clip: ClipFeatures, index: int) -> Attribution:
        directions, intercept = self._learner.linear_form(self._inputs(clip.backbone_windows), index)
        return Attribution(self._targets.shares(clip, directions) if directions else np.empty(0), intercept)

    def decide(self, clip: ClipFeatures) -> np.ndarray:
        exact = self._wanted(clip) if self.tracks == "always" else {}
        return self._learner.logits(self._inputs(clip.backbone_windows), exact).mean(axis=0)

    def arrays(self) -> dict[str, np.ndarray]:
        return self._learner.arrays() | (self._targets.arrays() if self.tracks == "always" else {})

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        self._learner.restore(arrays)
        if self.tracks == "always":
            self._targets.restore(arrays)
        return self


class HafOnly(PaperNetwork):
    sections = ("backbone", "network")
    tracks = "never"


class ExactFeatures(PaperNetwork):
    tracks = "always"
