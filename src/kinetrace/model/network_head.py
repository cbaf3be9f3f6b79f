"""The network of Wang, Koniusz and Huynh (ICCV 2019) as a head of its own, for recipes that have a [network]."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from kinetrace.channels.base import FittingCost, Needs, TrainingSet, unit
from kinetrace.channels.stream_errors import StreamErrors
from kinetrace.channels.targets import Targets, TargetSettings
from kinetrace.errors import KinetraceError
from kinetrace.execution.runtime import Runtime
from kinetrace.execution.threads import Threads
from kinetrace.features.analysis import Analysis
from kinetrace.features.selection import Selection
from kinetrace.features.window_table import WindowFeatures
from kinetrace.model.head import Attribution, Head
from kinetrace.networks.loading import require_deep_extra
from kinetrace.networks.settings import BackboneSettings, NetworkSettings
from kinetrace.settings import Settings

if TYPE_CHECKING:
    from kinetrace.networks.learner import Learner
    from kinetrace.networks.streams import Network

_WATCHED = 200  # clips of each side


class NetworkHead(Head):
    """Each window is an example with its clip's labels, and a clip's logits are its windows' mean.

    Its class attributes are those of a `Channel`.
    """

    sections: ClassVar[Mapping[str, type[Settings]]] = {"targets": TargetSettings, "network": NetworkSettings}
    needs: ClassVar[Needs] = Needs.BACKBONE
    training_needs: ClassVar[Needs] = Needs.NOTHING
    learns_from_unlabelled: ClassVar[bool] = False
    fitting_cost: ClassVar[FittingCost] = FittingCost(8.0, 3e-5, 2e-5)
    rescales: ClassVar[bool] = False

    def __init__(self, analysis: Analysis, network: NetworkSettings, targets: TargetSettings | None = None) -> None:
        super().__init__({})
        assert analysis.backbone
        self._exact, self._has_streams = Needs.TRAJECTORIES in self.needs, targets is not None
        _check_together(analysis.backbone, network, targets, hallucinates=self._has_streams and not self._exact)
        self._settings, self._has_flow = network, analysis.backbone.flow
        power = (network.power, network.power_strength)
        self._targets = Targets(targets or TargetSettings(), analysis.tracker, *power, rescaled=self.rescales)

    @cached_property
    def _learner(self) -> "Learner":
        require_deep_extra()
        from kinetrace.networks.learner import Learner

        return Learner(self._settings, exact=self._exact)

    @property
    def network(self) -> "Network":
        return self._learner.network

    def _inputs(self, windows: WindowFeatures) -> np.ndarray:
        """(windows, channels, time, networks): 1024×7×2 in the paper, or 1024×7×1 if flow is hallucinated."""
        sequences = [windows.sequence]
        if windows.flow is not None and self._has_flow:
            sequences.append(windows.flow)
        return np.stack(sequences, axis=-1).transpose(0, 2, 1, 3)

    def _wanted(self, selection: Selection) -> dict[str, np.ndarray]:
        """The sketched targets of a clip's windows."""
        if not self._has_streams:
            return {}
        windows = list(self._targets.of(selection))
        return self._learner.sketch({name: np.array([window[name] for window in windows]) for name in windows[0]})

    def fit(self, data: TrainingSet, runtime: Runtime) -> np.ndarray:
        """Training is slow, so only one fold is held out for calibration."""
        clips, sizes = [*data.selections, *data.unlabelled], {}
        if self._has_streams:
            first = next(self._targets.fit(clips, data.seed, runtime).of(clips[0]))
            sizes = {name: len(vector) for name, vector in first.items()}
        shape, classes = self._inputs(clips[0].windows).shape[1:], data.targets.shape[1]
        self._learner.build(shape, sizes, classes, data.seed)
        with Threads(runtime.jobs) as pool:
            wanted = list(runtime.progress(pool.map(self._wanted, clips), "Targets", len(clips)))
        labels = np.vstack([data.targets, np.full((len(data.unlabelled), classes), np.nan)])

        def learn(chosen: Sequence[int], after_epoch: Callable[[int], None] = lambda epoch: None) -> None:
            self._learner.build(shape, sizes, classes, data.seed)
            self._learner.fit(
                np.concatenate([[self._inputs(view) for view in clips[i].views] for i in chosen], axis=1),
                {key: np.concatenate([wanted[i][key] for i in chosen]) for key in wanted[0]},
                labels[chosen].repeat([len(clips[i].window_spans) for i in chosen], axis=0),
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

    def _watcher(self, trained: Sequence[Selection], tested: Sequence[Selection]) -> Callable[[int], None]:
        """What notes the streams' errors after the epochs that the paper shows, and after the last."""
        if not tested:
            return lambda epoch: None
        inputs = [self._inputs(selection.windows) for selection in (*trained, *tested)]
        wanted, rows = list(map(self._wanted, (*trained, *tested))), sum(map(len, inputs[: len(trained)]))

        def note(epoch: int) -> None:
            if epoch in (1, 5, 15, 25, self._settings.epochs):
                for key, found in self._learner.hallucinated(np.concatenate(inputs)).items():
                    if key.endswith("_0"):  # the first sketch stands for the others
                        exact = np.concatenate([each[key] for each in wanted])
                        self.stream_errors.append(StreamErrors.of(key[:-2], f"epoch {epoch}", found, exact, rows))

        return note

    def attribute(self, selection: Selection, index: int) -> Attribution:
        directions, intercept = self._learner.linear_form(self._inputs(selection.windows), index)
        return Attribution(self._targets.shares(selection, directions) if directions else np.empty(0), intercept)

    def decide(self, selection: Selection) -> np.ndarray:
        exact = self._wanted(selection) if self._exact else {}
        return self._learner.logits(self._inputs(selection.windows), exact).mean(axis=0)

    def embed(self, selection: Selection) -> np.ndarray:
        """The backbone's features, averaged over time."""
        return unit(self._inputs(selection.windows).mean(axis=(0, 2), dtype=np.float32).ravel())

    def arrays(self) -> dict[str, np.ndarray]:
        return self._learner.arrays() | (self._targets.arrays() if self._exact else {})

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        self._learner.restore(arrays)
        if self._exact:
            self._targets.restore(arrays)
        return self


class HafNetwork(NetworkHead):
    sections: ClassVar = {"network": NetworkSettings}


class HallucinatingNetwork(NetworkHead):
    training_needs = Needs.TRAJECTORIES
    learns_from_unlabelled = True


class ExactNetwork(NetworkHead):
    needs = Needs.BACKBONE | Needs.TRAJECTORIES


class FormerExactNetwork(ExactNetwork):
    """That of format 1."""

    rescales = True


def _check_together(
    backbone: BackboneSettings, network: NetworkSettings, targets: TargetSettings | None, *, hallucinates: bool
) -> None:
    if network.multitask and not hallucinates:
        raise KinetraceError("multitask is a form of method hallucinate, and of no other")
    if targets and targets.reuse:
        raise KinetraceError("only the default streams can be reused, not those of a [network]")
    if absent := set(network.conv) - {"haf", *(targets.streams if targets else ())}:
        raise KinetraceError(f"conv names the stream {min(absent)!r}, which is not among the targets")
    if network.conv and backbone.name == "i3d" and (backbone.frames or 0) < 57:
        raise KinetraceError("a convolutional stream needs 7 time steps; set frames = 64 in [backbone]")
