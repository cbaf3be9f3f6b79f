"""The interface of a backbone."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from kinetrace.errors import KinetraceError
from kinetrace.networks.devices import turn_on


def checksum_of(network: nn.Module, *more: Tensor) -> str:
    """A digest of the weights that does not depend on the names or the order of the layers."""
    tensors = [tensor for tensor in (*network.state_dict().values(), *more) if tensor.is_floating_point()]
    digests = (hashlib.sha256(tensor.contiguous().numpy().data).digest() for tensor in tensors)
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()


class Backbone(ABC):
    """A frozen, pretrained network that describes windows of video. Threads may share one.

    Attributes
    ----------
    frames, side
        The input that it was trained on.
    checksum
        Of its weights, and after a "+" of its flow network's.
    revision
        The commit that it was loaded from, if it came from the Hugging Face hub.
    """

    frames: int
    side: int
    revision: str | None = None

    def __init__(self, network: nn.Module, device: torch.device, *constants: Tensor) -> None:
        self.checksum, self.device = checksum_of(network, *constants), device
        self.network: Any = network.eval().requires_grad_(False).to(device)

    @property
    def batch_size(self) -> int:
        """Windows to embed at once."""
        return 1 if self.device.type == "cpu" else 8

    @abstractmethod
    def check_input(self, frames: int, side: int) -> None:
        """Refuse a window that the network cannot take."""

    @abstractmethod
    def _forward(self, video: Tensor) -> tuple[Tensor, Sequence[Tensor]]:
        """From (batch, time, 3, side, side) in [0, 1] to the last layer's (batch, time, channels), and
        some earlier layers' (batch, time, places, channels)."""

    def embed(self, pixels: np.ndarray) -> dict[str, np.ndarray]:
        """Features of uint8 windows (batch, time, side, side, 3), with a row for each window.

        "sequence" is the last layer, pooled over space. By then little is left of small motion, so two
        more come from earlier layers: "change" is how much each channel changes from frame to frame,
        and "moving" is each channel's mean over the places that change.
        """
        with self._running():
            features = self.features(torch.from_numpy(pixels).to(self.device))
            return {name: tensor.float().cpu().numpy() for name, tensor in features.items()}

    def features(self, pixels: Tensor) -> dict[str, Tensor]:
        """`embed`, with tensors."""
        sequence, layers = self._forward(pixels.permute(0, 1, 4, 2, 3) / 255)
        change, moving = (torch.cat(parts, dim=1) for parts in zip(*map(_motion_summary, layers), strict=True))
        return {"sequence": sequence, "change": change, "moving": moving}

    def embed_flow(self, flow: np.ndarray) -> np.ndarray:
        """The "sequence" of the flow network, from flow in pixels (batch, time, side, side, 2)."""
        raise KinetraceError("this backbone has no flow network")

    @contextmanager
    def _running(self) -> Iterator[None]:
        half = torch.autocast("cuda", torch.float16) if self.device.type == "cuda" else nullcontext()
        with turn_on(self.device), torch.inference_mode(), half:
            yield


def _motion_summary(layer: Tensor) -> tuple[Tensor, Tensor]:
    change = layer.diff(dim=1).abs().float()
    weights = change.square().mean(dim=3, keepdim=True) + 1e-12
    return change.mean(dim=(1, 2)), (weights * layer[:, 1:]).sum(dim=(1, 2)) / weights.sum(dim=(1, 2))
