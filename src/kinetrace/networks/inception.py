"""Inception I3D.

J. Carreira and A. Zisserman, "Quo vadis, action recognition? A new model and the Kinetics dataset",
CVPR 2017. Layers are named as in the published PyTorch weights.
"""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

Triple = tuple[int, int, int]

# Channels of the branches: 1×1×1; the two steps of each 3×3×3 branch; after the pool.
_MIXED = {
    "3b": (64, 96, 128, 16, 32, 32),
    "3c": (128, 128, 192, 32, 96, 64),
    "4b": (192, 96, 208, 16, 48, 64),
    "4c": (160, 112, 224, 24, 64, 64),
    "4d": (128, 128, 256, 24, 64, 64),
    "4e": (112, 144, 288, 32, 64, 64),
    "4f": (256, 160, 320, 32, 128, 128),
    "5b": (256, 160, 320, 32, 128, 128),
    "5c": (384, 192, 384, 48, 128, 128),
}
_POOL_BEFORE: dict[str, tuple[Triple, Triple]] = {
    "Conv3d_2b_1x1": ((1, 3, 3), (1, 2, 2)),
    "Mixed_3b": ((1, 3, 3), (1, 2, 2)),
    "Mixed_4b": ((3, 3, 3), (2, 2, 2)),
    "Mixed_5b": ((2, 2, 2), (2, 2, 2)),
}


def _pad_same(x: Tensor, kernel: Triple, stride: Triple) -> Tensor:
    """TensorFlow's "SAME": an odd pixel goes at the end. Pools follow a ReLU, so zeros suit them too."""
    padding: list[int] = []
    for size, k, s in zip(x.shape[2:], kernel, stride, strict=True):
        extra = max(k - (size % s or s), 0)
        padding = [extra // 2, extra - extra // 2, *padding]
    return functional.pad(x, padding) if any(padding) else x


def _max_pool(x: Tensor, kernel: Triple, stride: Triple) -> Tensor:
    x = _pad_same(x, kernel, stride)
    for axis, k, s in zip((2, 3, 4), kernel, stride, strict=True):  # one axis at a time is several times quicker
        views = x.unfold(axis, k, s).unbind(-1)
        x = views[0]
        for view in views[1:]:
            x = torch.maximum(x, view)
    return x


class _Unit(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> None:
        super().__init__()
        self._shape = (kernel, kernel, kernel), (stride, stride, stride)
        self.conv3d = nn.Conv3d(inputs, outputs, kernel, stride, bias=False)
        self.bn = nn.BatchNorm3d(outputs, eps=1e-3)

    def forward(self, x: Tensor) -> Tensor:
        return self.bn(self.conv3d(_pad_same(x, *self._shape))).relu_()


class _Mixed(nn.Module):
    def __init__(self, inputs: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.b0 = _Unit(inputs, widths[0])
        self.b1a, self.b1b = _Unit(inputs, widths[1]), _Unit(widths[1], widths[2], 3)
        self.b2a, self.b2b = _Unit(inputs, widths[3]), _Unit(widths[3], widths[4], 3)
        self.b3b = _Unit(inputs, widths[5])

    def forward(self, x: Tensor) -> Tensor:
        pooled = _max_pool(x, (3, 3, 3), (1, 1, 1))
        return torch.cat([self.b0(x), self.b1b(self.b1a(x)), self.b2b(self.b2a(x)), self.b3b(pooled)], dim=1)


class Inception(nn.Module):
    """The network up to its last pool, for 3 channels of colour or 2 of flow in [-1, 1]."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.Conv3d_1a_7x7 = _Unit(channels, 64, 7, 2)
        self.Conv3d_2b_1x1 = _Unit(64, 64)
        self.Conv3d_2c_3x3 = _Unit(64, 192, 3)
        inputs = 192
        for name, widths in _MIXED.items():
            self.add_module(f"Mixed_{name}", _Mixed(inputs, widths))
            inputs = widths[0] + widths[2] + widths[4] + widths[5]

    def layers(self, x: Tensor) -> Iterator[tuple[str, Tensor]]:
        """The output of each block, for input of shape (batch, channels, time, height, width)."""
        for name, block in self.named_children():
            x = block(_max_pool(x, *_POOL_BEFORE[name]) if name in _POOL_BEFORE else x)
            yield name, x


def last_pool(x: Tensor) -> Tensor:
    """Average over space and over pairs in time, to (batch, time, 1024). 64 frames give 7 steps."""
    steps = x.mean(dim=(3, 4)).mT
    return (steps[:, :-1] + steps[:, 1:]) / 2
