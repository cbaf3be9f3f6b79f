"""The network of the Deep Trajectory Descriptor: Sections 3.3 and 5.1 of Shi, Zeng, Huang and Wang, ICME 2015."""

import math
from collections.abc import Mapping
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from kinetrace.execution.cache import Cache
from kinetrace.networks.checkpoints import resumable_epochs
from kinetrace.networks.settings import DtdSettings

_LRN_SIZE, _LRN_K, _LRN_ALPHA, _LRN_BETA = 3, 2.0, 5e-5, 0.75
_DROPOUT = 0.5
_PATH_STEPS = 32


class ResponseNorm(nn.Module):
    """Equation 5. PyTorch's own layer gives the same values, several times slower on a CPU."""

    def forward(self, x: Tensor) -> Tensor:
        squares = functional.pad(x.square(), (0, 0, 0, 0, 1, 1))
        sums = squares[:, :-2] + squares[:, 1:-1] + squares[:, 2:]
        return x * torch.exp(-_LRN_BETA * torch.log(_LRN_K + _LRN_ALPHA / _LRN_SIZE * sums))


class DtdNetwork(nn.Module):
    """Four convolutions, with a pool after the first three and a normalisation after the first two pools."""

    def __init__(self, canvases: int, side: int, classes: int, settings: DtdSettings, seed: int) -> None:
        super().__init__()
        self.settings = settings
        layers: list[nn.Module] = []
        for i, (channels, size) in enumerate(zip(settings.channels, settings.kernels, strict=True)):
            layers.append(nn.Conv2d(settings.channels[i - 1] if i else canvases, channels, size))
            layers += [nn.MaxPool2d(settings.pools[i]), nn.ReLU()] if i < 3 else [nn.ReLU()]  # the two commute
            layers += [ResponseNorm()] if i < 2 else []
        self.convolutions = nn.Sequential(*layers, nn.Flatten())
        self.linear = nn.Linear(settings.descriptor_size(side), classes)
        random = torch.Generator().manual_seed(seed)  # networks are made on several threads at once
        for name, parameter in self.named_parameters():
            if name.endswith("bias"):
                nn.init.zeros_(parameter)
            else:
                nn.init.kaiming_normal_(parameter, generator=random)
        self.linear.weight.data *= 0.1

    def prepared(self, textures: np.ndarray) -> np.ndarray:
        """Canvases (..., S, side, side) as the first layer takes them. Speeds have a long tail, hence the log."""
        return functional.max_pool2d(torch.as_tensor(textures), self.settings.shrink).log1p().half().numpy()

    def describe(self, prepared: np.ndarray) -> np.ndarray:
        """The descriptor of one clip: the values of the fourth convolution."""
        with torch.inference_mode():
            return self.convolutions(torch.from_numpy(prepared)[None].float())[0].numpy()

    def credit(self, textures: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """Each pixel's integrated gradient of ``direction @ descriptor``, along the way from blank canvases."""
        shrink = [self.settings.shrink] * 2
        pooled, places = functional.max_pool2d(torch.tensor(textures), shrink, return_indices=True)
        prepared, gradient = pooled.log1p(), torch.zeros_like(pooled)
        for share in (np.arange(_PATH_STEPS) + 0.5) / _PATH_STEPS:
            x = (share * prepared).requires_grad_()
            gradient += torch.autograd.grad(self.convolutions(x[None])[0] @ torch.tensor(direction).float(), x)[0]
        credit = prepared * gradient / _PATH_STEPS
        return functional.max_unpool2d(credit, places, shrink, output_size=list(textures.shape[1:])).numpy()

    def learn(
        self,
        prepared: np.ndarray,
        targets: np.ndarray,
        *,
        multi_label: bool,
        seed: int,
        device: torch.device,
        cache: Cache,
    ) -> Self:
        """Train on `prepared` canvases, by AdamW with a rate that warms up and then falls along a cosine."""
        settings, inputs, labels = self.settings, torch.from_numpy(prepared), torch.tensor(targets).float()
        self.to(device)
        optimiser = torch.optim.AdamW(self.parameters(), weight_decay=settings.weight_decay)
        loss = functional.binary_cross_entropy_with_logits if multi_label else functional.cross_entropy
        count = settings.epochs_for(len(inputs))
        epochs, _ = resumable_epochs(
            count, self, optimiser, cache, settings=(settings, seed), examples=(inputs, labels)
        )
        for epoch in epochs:
            random = np.random.default_rng([seed, epoch])
            batches = np.array_split(random.permutation(len(inputs)), math.ceil(len(inputs) / settings.batch_size))
            for number, rows in enumerate(batches):
                done = (epoch + (number + 0.5) / len(batches)) / count
                optimiser.param_groups[0]["lr"] = (
                    settings.learning_rate * min(10 * done, 1) * (1 + math.cos(math.pi * done)) / 2
                )
                x = inputs[rows].to(device).float()
                x = _augmented(x, random) if settings.augment else x
                descriptors = self.convolutions(x.contiguous(memory_format=torch.channels_last))
                kept = torch.from_numpy(random.random(descriptors.shape) >= _DROPOUT).to(device)
                optimiser.zero_grad()
                loss(self.linear(descriptors * kept / (1 - _DROPOUT)), labels[rows].to(device)).backward()
                optimiser.step()
        return self.cpu()

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: tensor.numpy() for name, tensor in self.state_dict().items()}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        self.load_state_dict({name: torch.tensor(arrays[name]) for name in self.state_dict()})
        return self


def _augmented(x: Tensor, random: np.random.Generator) -> Tensor:
    """Mirrored half of the time; a little stretched, turned and shifted; and faster or slower."""
    count = len(x)
    maps = np.eye(2, 3) + random.uniform(-1, 1, (count, 2, 3)) * [[0.2, 0.1, 0.15], [0.1, 0.2, 0.15]]
    maps[:, 0] *= random.choice([-1, 1], (count, 1))
    grid = functional.affine_grid(torch.tensor(maps).to(x), list(x.shape), align_corners=False)
    gains = torch.tensor(random.uniform(0.75, 1.25, (count, 1, 1, 1))).to(x)
    return gains * functional.grid_sample(x, grid, mode="nearest", align_corners=False)
