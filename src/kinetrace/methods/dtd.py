"""Method `dtd`: the Deep Trajectory Descriptor with Fisher vectors (Shi, Zeng, Huang and Wang, ICME 2015)."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar, Self, cast

import numpy as np

from kinetrace.features.clip_features import ClipFeatures
from kinetrace.methods.base import TrainingSet
from kinetrace.methods.fisher import Fisher, FisherPart
from kinetrace.methods.kernel_sum import KernelSum, Part, unit
from kinetrace.networks.loading import require_deep_extra, single_threaded_networks
from kinetrace.runtime import Runtime
from kinetrace.threads import Threads

if TYPE_CHECKING:
    from kinetrace.methods.recipe import Recipe
    from kinetrace.networks.dtd import DtdNetwork


class DescriptorPart(Part):
    """The network's fourth convolution, at unit length.

    A network describes its own training clips far better than new ones. So for each fold that is
    held out there is one more network, which has not seen it.
    """

    def __init__(self, recipe: "Recipe") -> None:
        require_deep_extra()
        self._recipe = recipe

    def _new_network(self, classes: int, seed: int) -> "DtdNetwork":
        from kinetrace.networks.dtd import DtdNetwork

        texture = self._recipe.texture
        return DtdNetwork(texture.canvases, texture.side, classes, self._recipe.dtd, seed)

    def _input(self, clip: ClipFeatures) -> np.ndarray:
        return self._network.prepared(clip.textures(self._recipe.texture)[0])

    def fit(self, data: TrainingSet, runtime: Runtime) -> Self:
        from kinetrace.networks.devices import choose_device, turn_on

        device, cache, classes = choose_device(runtime.device), runtime.feature_cache, data.targets.shape[1]
        self._network = self._new_network(classes, data.seed)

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

        subsets = [np.ones(len(data.clips), np.bool_), *(fold.train for fold in data.held_out)]
        with single_threaded_networks(), Threads(runtime.jobs) as pool:
            inputs = np.stack(list(runtime.progress(pool.map(self._input, data.clips), "Drawing", len(data.clips))))
            trained = runtime.progress(pool.map(learn, subsets), "Training networks", len(subsets))
            (self._network, self.vectors), *others = trained
        self._held_out = [vectors for _, vectors in others]
        return self

    def held_out_vectors(self, fold: int) -> np.ndarray:
        return self._held_out[fold]

    def describe(self, clip: ClipFeatures) -> np.ndarray:
        """The descriptor as the network gives it."""
        with single_threaded_networks():
            return self._network.describe(self._input(clip))

    def encode(self, clip: ClipFeatures) -> np.ndarray:
        return unit(self.describe(clip))

    def shares(self, clip: ClipFeatures, weights: np.ndarray) -> np.ndarray:
        """A pixel's credit goes to the trajectory that it shows. What blank canvases would score is left over."""
        canvases, owners = clip.textures(self._recipe.texture)
        with single_threaded_networks():
            credit = self._network.credit(
                canvases, weights / max(np.linalg.norm(self.describe(clip)), np.float32(1e-12))
            )
        return np.bincount(owners[owners >= 0], credit[owners >= 0], clip.count)

    def arrays(self) -> dict[str, np.ndarray]:
        return self._network.arrays()

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        self._network = self._new_network(len(arrays["head.intercepts"]), seed=0).restore(arrays)
        return self


class Dtd(KernelSum):
    sections = ("fisher", "texture", "dtd")
    defaults: ClassVar = {"fisher": {"descriptors": ("hog", "hof", "mbh")}}

    @property
    def weighs(self) -> bool:
        return self.recipe.dtd.join == "weighed"

    @property
    def descriptor(self) -> DescriptorPart:
        return cast(DescriptorPart, self.parts[-1])

    def new_parts(self) -> list[Part]:
        fisher = [] if self.recipe.dtd.join == "alone" else [FisherPart(Fisher(self.recipe))]
        return [*fisher, DescriptorPart(self.recipe)]

    def fit(self, data: TrainingSet, runtime: Runtime) -> np.ndarray:
        """With no weight to choose, held-out clips serve only calibration, and one fold is enough."""
        return super().fit(data if self.weighs else replace(data, held_out=data.held_out[:1]), runtime)
