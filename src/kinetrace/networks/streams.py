"""The trainable network of Wang, Koniusz and Huynh, ICCV 2019: Figures 1 to 3."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from kinetrace.codebooks.normalising import USUAL_STRENGTHS
from kinetrace.errors import KinetraceError
from kinetrace.networks.settings import NetworkSettings


def power_normalise(x: Tensor, kind: str, strength: float | None) -> Tensor:
    """`PowerNormalizer`, with gradients."""
    p = strength or USUAL_STRENGTHS[kind]
    if kind == "asinhe":
        return torch.asinh(p * x) / math.asinh(p)
    if kind == "sigme":
        return torch.tanh(p * functional.normalize(x) / 2)
    return _Clip.apply(p * functional.normalize(x)) if kind == "axmin" else x


class _Clip(torch.autograd.Function):
    """To ±1. A value beyond gets a gradient that would bring it back, or it could stay wrong for good."""

    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        context.save_for_backward(x)
        return x.clip(-1, 1)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        (x,) = context.saved_tensors
        return gradient * ((x.abs() <= 1) | (gradient * x > 0))


class Sketch(nn.Module):
    """A fixed count sketch."""

    buckets: Tensor
    signs: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.outputs = outputs
        self.register_buffer("buckets", torch.randint(outputs, (inputs,)))
        self.register_buffer("signs", torch.randint(2, (inputs,)) * 2.0 - 1)

    def forward(self, x: Tensor) -> Tensor:
        return x.new_zeros(x.shape[0], self.outputs).scatter_add(1, self.buckets.expand_as(x), x * self.signs)


class Stream(nn.Module):
    """An FC or Conv unit, for input (batch, channels, time, networks). At the paper's sizes:

    FC is 1024 filters over the whole extent, then a linear layer to 1000. Conv is 1016 filters of
    3×2, 1008 of 3×1 and 1000 of 3×1.
    """

    def __init__(self, shape: tuple[int, int, int], outputs: int, settings: NetworkSettings, *, conv: bool) -> None:
        super().__init__()
        channels, steps, networks = shape
        self._power, width = (settings.power, settings.power_strength), settings.width
        self.hidden_size = width * 128 // 125
        if not conv:
            self.body = nn.Sequential(nn.Flatten(), nn.Linear(math.prod(shape), self.hidden_size), nn.ReLU())
            self.last: nn.Module = nn.Linear(self.hidden_size, outputs)
            return
        if steps < 7:
            raise KinetraceError(f"a convolutional stream needs 7 time steps from the backbone, which gives {steps}")
        wide, narrow = width * 127 // 125, width * 126 // 125
        self.body = nn.Sequential(
            nn.Conv2d(channels, wide, (3, networks)), nn.ReLU(), nn.Conv2d(wide, narrow, (3, 1)), nn.ReLU()
        )
        self.last = nn.Sequential(nn.Conv2d(narrow, outputs, (3, 1)), nn.AdaptiveAvgPool2d(1), nn.Flatten())
        self.hidden_size = narrow * (steps - 4)

    def forward(self, x: Tensor) -> Tensor:
        return power_normalise(self.last(self.body(x)), *self._power)


class Network(nn.Module):
    """HAF and the hallucinating streams, concatenated and sketched, under PredNet.

    Parameters
    ----------
    shape
        (channels, time, networks) of the backbone's features.
    target_sizes
        The length of each target. With none, this is the "HAF only" baseline.
    exact
        The targets are given to `forward` too, in place of streams: the "exact" baseline.
    """

    def __init__(
        self,
        shape: tuple[int, int, int],
        target_sizes: Mapping[str, int],
        classes: int,
        settings: NetworkSettings,
        *,
        exact: bool,
    ) -> None:
        super().__init__()
        self.multitask, self.exact = settings.multitask, exact
        self.haf = Stream(shape, settings.width, settings, conv="haf" in settings.conv)
        self.sketches, self.streams, total = nn.ModuleDict(), nn.ModuleDict(), settings.width
        for name, size in target_sizes.items():
            # A target that is short enough needs no sketch, unless there are to be several of it.
            sketched = settings.sketch_targets and (size > settings.width or settings.sketches > 1)
            outputs = settings.width if sketched else size
            for key in (f"{name}_{copy}" for copy in range(settings.sketches if sketched else 1)):
                self.sketches[key] = Sketch(size, outputs) if sketched else nn.Identity()
                if self.multitask:
                    self.streams[key] = nn.Linear(self.haf.hidden_size, outputs)
                    continue
                total += outputs
                if not exact:
                    self.streams[key] = Stream(shape, outputs, settings, conv=name in settings.conv)
        self.joined_size, joined = total, min(settings.total_sketch or total, total)
        sketch = Sketch(total, joined) if joined < total else nn.Identity()
        self.prednet = nn.Sequential(sketch, nn.BatchNorm1d(joined), nn.Linear(joined, classes))

    def sketched(self, targets: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """What each stream should give."""
        return {key: sketch(targets[key.partition("_")[0]]) for key, sketch in self.sketches.items()}

    def hallucinate(self, x: Tensor) -> dict[str, Tensor]:
        shared = self.haf.body(x).flatten(1) if self.multitask else x
        return {key: stream(shared) for key, stream in self.streams.items()}

    def forward(self, x: Tensor, sketched: Mapping[str, Tensor]) -> Tensor:
        """The logits. Only the exact baseline looks at `sketched`."""
        parts = {} if self.multitask else sketched if self.exact else self.hallucinate(x)
        return self.prednet(torch.cat([*parts.values(), self.haf(x)], dim=1))
