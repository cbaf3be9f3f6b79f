"""The trainable network, with NumPy arrays in and out."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch

from kinetrace.execution.cache import Cache
from kinetrace.execution.runtime import Runtime
from kinetrace.networks.devices import choose_device, turn_on
from kinetrace.networks.loading import single_threaded_networks
from kinetrace.networks.optimising import Examples, optimise
from kinetrace.networks.settings import NetworkSettings
from kinetrace.networks.streams import Network


def _tensors(arrays: Mapping[str, np.ndarray]) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}


class Learner:
    """It trains on the runtime's device, and otherwise stays on the CPU, where it is quick enough."""

    def __init__(self, settings: NetworkSettings, *, exact: bool) -> None:
        self._settings, self._exact = settings, exact

    def build(self, shape: Sequence[int], target_sizes: Mapping[str, int], classes: int, seed: int) -> None:
        """Start afresh. The same seed gives the same weights and sketches."""
        self._seed, (channels, steps, networks) = seed, shape
        self._layout = {"layout.shape": [*shape, classes]} | {
            f"layout.target.{k}": [v] for k, v in target_sizes.items()
        }
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            sizes = dict(sorted(target_sizes.items()))
            self.network = Network(
                (channels, steps, networks), sizes, classes, self._settings, exact=self._exact
            ).eval()

    def sketch(self, targets: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {key: value.numpy() for key, value in self.network.sketched(_tensors(targets)).items()}

    def fit(
        self,
        inputs: np.ndarray,
        sketched: Mapping[str, np.ndarray],
        labels: np.ndarray,
        *,
        multi_label: bool,
        cache: Cache,
        runtime: Runtime,
        after_epoch: Callable[[int], None] = lambda epoch: None,
    ) -> None:
        """The arrays are those of `Examples`."""
        examples = Examples(torch.from_numpy(inputs), _tensors(sketched), torch.tensor(labels).float(), multi_label)
        device = choose_device(runtime.device)
        with single_threaded_networks(), turn_on(device):
            self.network.to(device)
            optimise(self.network, examples, self._settings, self._seed, cache, runtime.progress, after_epoch)
            self.network.cpu()

    def logits(self, inputs: np.ndarray, sketched: Mapping[str, np.ndarray]) -> np.ndarray:
        with single_threaded_networks(), torch.inference_mode():
            return self.network(torch.tensor(inputs).float(), _tensors(sketched)).numpy().astype(float)

    def hallucinated(self, inputs: np.ndarray) -> dict[str, np.ndarray]:
        with torch.inference_mode():
            x = torch.tensor(inputs).to(next(self.network.parameters()))
            return {key: value.cpu().numpy() for key, value in self.network.hallucinate(x).items()}

    def linear_form(self, inputs: np.ndarray, index: int) -> tuple[dict[str, np.ndarray], float]:
        """PredNet is linear. These are one class's weights for the values of each exact target, and its intercept."""
        sizes = {key.removeprefix("layout.target."): v[0] for key, v in self._layout.items() if "target" in key}
        targets = {name: torch.zeros(1, size, requires_grad=True) for name, size in sizes.items() if self._exact}
        with single_threaded_networks():
            blank = torch.zeros(1, self.network.joined_size)
            intercept = self.network.prednet(blank)[0, index].item()
            if not targets:
                return {}, intercept
            logit = self.network(torch.tensor(inputs[:1]).float(), self.network.sketched(targets))[0, index]
            weights = torch.autograd.grad(logit, list(targets.values()))
        return {name: row[0].numpy() for name, row in zip(targets, weights, strict=True)}, intercept

    def arrays(self) -> dict[str, np.ndarray]:
        state = {f"network.{name}": tensor.numpy() for name, tensor in self.network.state_dict().items()}
        return state | {name: np.array(values) for name, values in self._layout.items()}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        def under(prefix: str) -> dict[str, np.ndarray]:
            return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

        *shape, classes = arrays["layout.shape"].tolist()
        self.build(shape, {name: int(size[0]) for name, size in under("layout.target.").items()}, classes, seed=0)
        self.network.load_state_dict(_tensors(under("network.")))
