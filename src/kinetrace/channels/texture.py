"""The Deep Trajectory Descriptor of Shi, Zeng, Huang and Wang (ICME 2015): a network on trajectory texture images."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from kinetrace.channels.base import Channel, Encoded, FittingCost, Needs, TrainingSet, unit
from kinetrace.execution.runtime import Runtime
from kinetrace.execution.threads import Threads
from kinetrace.features.analysis import Analysis
from kinetrace.features.records import points_of, speeds_of
from kinetrace.features.selection import Selection
from kinetrace.networks.loading import require_deep_extra, single_threaded_networks
from kinetrace.networks.settings import DtdSettings
from kinetrace.trajectories.texture import Strokes, TextureSettings, draw_textures

if TYPE_CHECKING:
    from kinetrace.networks.dtd import DtdNetwork


def textures_of(selection: Selection, settings: TextureSettings) -> tuple[np.ndarray, np.ndarray]:
    """What `draw_textures` gives for a selection."""
    tracker, (start, stop) = selection.recording.tracker, selection.span
    first, last = max(start, tracker.length / 2), min(stop, selection.summary.steps - tracker.length / 2)
    strokes = (
        Strokes((records["middle"] - first) / max(last - first, 1), points_of(records), speeds_of(records, tracker))
        for records in selection.records()
    )
    return draw_textures(strokes, settings)


class Texture(Channel):
    """The network's fourth convolution, at unit length.

    A network describes its own training clips far better than new ones. So for each fold that is
    held out there is one more network, which has not seen it.
    """

    sections: ClassVar = {"texture": TextureSettings, "dtd": DtdSettings}
    needs = Needs.TRAJECTORIES | Needs.POSITIONS | Needs.PYTORCH
    describes_cells = False
    fitting_cost = FittingCost(39.5, 0.0, 2e-6)

    def __init__(self, analysis: Analysis, texture: TextureSettings, dtd: DtdSettings) -> None:
        super().__init__(analysis)
        dtd.descriptor_size(texture.side)  # refuses canvases that are too small
        self._texture, self._dtd, self.join = texture, dtd, dtd.join

    def _new_network(self, classes: int, seed: int) -> "DtdNetwork":
        require_deep_extra()
        from kinetrace.networks.dtd import DtdNetwork

        return DtdNetwork(self._texture.canvases, self._texture.side, classes, self._dtd, seed)

    def _input(self, selection: Selection) -> np.ndarray:
        return self._network.prepared(textures_of(selection, self._texture)[0])

    def fit(self, data: TrainingSet, runtime: Runtime) -> Encoded:
        self._network = self._new_network(classes := data.targets.shape[1], data.seed)
        from kinetrace.networks.devices import choose_device, turn_on

        device, cache, count = choose_device(runtime.device), runtime.feature_cache, len(data.selections)

        def learn(seen: np.ndarray) -> tuple["DtdNetwork", np.ndarray]:
            network = self._new_network(classes, data.seed)
            with turn_on(device):
                network.learn(
                    inputs[seen],
                    data.targets[seen],
                    multi_label=data.multi_label,
                    seed=data.seed,
                    device=device,
                    cache=cache,
                )
            return network, unit(np.array(list(map(network.describe, inputs))))

        folds = data.held_out if self.join == "weighed" else data.held_out[:1]  # one is enough for calibration
        subsets = [np.ones(count, np.bool_), *(fold.train for fold in folds)]
        with single_threaded_networks(), Threads(runtime.jobs) as pool:
            inputs = np.stack(list(runtime.progress(pool.map(self._input, data.selections), "Drawing", count)))
            trained = runtime.progress(pool.map(learn, subsets), "Training networks", len(subsets))
            (self._network, vectors), *others = trained
        return Encoded(vectors, [fair for _, fair in others])

    def features(self, selection: Selection) -> np.ndarray:
        """The descriptor as the network gives it."""
        with single_threaded_networks():
            return self._network.describe(self._input(selection))

    def encode(self, selection: Selection) -> np.ndarray:
        return unit(self.features(selection))

    def shares(self, selection: Selection, direction: np.ndarray) -> np.ndarray:
        """A pixel's credit goes to the trajectory that it shows. What blank canvases would score is left over."""
        canvases, owners = textures_of(selection, self._texture)
        length = max(np.linalg.norm(self.features(selection)), np.float32(1e-12))
        with single_threaded_networks():
            credit = self._network.credit(canvases, direction / length)
        return np.bincount(owners[owners >= 0], credit[owners >= 0], selection.count)

    def arrays(self) -> dict[str, np.ndarray]:
        return self._network.arrays()

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        self._network = self._new_network(len(arrays["linear.bias"]), seed=0).restore(arrays)
        return self
