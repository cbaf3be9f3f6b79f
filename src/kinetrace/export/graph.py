"""A model as one PyTorch module, from a clip's frames to its probabilities. Each step has its twin in prediction."""

import warnings
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from kinetrace.channels.backbone import Backbone as BackboneChannel
from kinetrace.channels.base import Channel
from kinetrace.channels.hallucinated import Hallucinated
from kinetrace.model.kernel_head import KernelHead
from kinetrace.model.model import Model
from kinetrace.model.network_head import NetworkHead
from kinetrace.networks.backbone import Backbone
from kinetrace.networks.settings import BackboneSettings
from kinetrace.video import motion_maps
from kinetrace.video.framing import VideoSettings
from kinetrace.video.resizing import HALF, box_overlaps
from kinetrace.video.squares import CROP_SHARE

_OPSET = 18


def to_onnx(model: Model, backbone: Backbone) -> Any:
    """The ONNX model, for any number and size of frames."""
    example = torch.zeros(150, 90, 140, 3, dtype=torch.uint8)
    any_size = dict.fromkeys(range(3), torch.export.Dim.DYNAMIC)
    with warnings.catch_warnings(action="ignore"):  # PyTorch warns of its own internals
        program = torch.onnx.export(
            WholeNetwork(model, backbone).eval(),
            (example,),
            input_names=["frames"],
            output_names=["probabilities"],
            dynamic_shapes=(any_size,),
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program
    return program.model_proto


class WholeNetwork(nn.Module):
    def __init__(self, model: Model, backbone: Backbone) -> None:
        super().__init__()
        self._model, self._backbone, head = model, backbone, model.head
        learned = [each.network for each in head.channels.values() if isinstance(each, Hallucinated)]
        self.parts = nn.ModuleList(
            [backbone.network, *learned, *([head.network] if isinstance(head, NetworkHead) else [])]
        )

    def forward(self, frames: Tensor) -> Tensor:
        """From uint8 RGB (time, height, width, 3), a frame for each step."""
        analysis, head, calibration = self._model.recipe.for_prediction, self._model.head, self._model.calibration
        assert analysis.backbone
        clip = _Clip(_region(frames, analysis.video), analysis.backbone, self._backbone)
        if isinstance(head, NetworkHead):
            decisions = head.network(clip.features["sequence"].mT[..., None], {}).mean(dim=0)
        else:
            assert isinstance(head, KernelHead)
            vectors = [_vector(channel, clip) for channel in head.channels.values()]
            decisions = _constant(head.intercepts)
            for term in head.terms.values():
                decisions = decisions + _constant(term.kernel.arrays["weights"]) @ vectors[term.channel][term.columns]
        logits = _constant(calibration.slopes) * decisions + _constant(calibration.offsets)
        return logits.sigmoid() if calibration.multi_label else logits.softmax(dim=0)


class _Clip:
    def __init__(self, frames: Tensor, settings: BackboneSettings, backbone: Backbone) -> None:
        self._frames, self._settings, self._backbone = frames, settings, backbone
        self.features = self._backbone_features()

    def _backbone_features(self) -> dict[str, Tensor]:
        picks, side = _windows(self._frames.shape[0], self._settings), self._settings.side
        assert side
        chosen, height, width = self._frames[picks.flatten()], *self._frames.shape[1:3]
        if self._settings.crop == "none":
            squares = _resized(chosen, _weights(height, side), _weights(width, side))
        else:
            shorter, new = torch.sym_min(height, width), round(side / CROP_SHARE)
            sizes = ((old, (2 * old * new + shorter) // (2 * shorter)) for old in (height, width))
            squares = _resized(
                chosen, *(_weights(old, size)[(size - side) // 2 + torch.arange(side)] for old, size in sizes)
            )
        return self._backbone.features(squares.reshape(-1, picks.shape[1], side, side, 3))

    def maps(self) -> Tensor:
        """With the blank slices that lie before and after."""
        (time, height, width, _), side, steps = self._frames.shape, motion_maps.SIDE, motion_maps.STEPS
        picks = torch.arange(torch.sym_max((time - 1) // steps, 1) * steps + 1).clip(max=time - 1)
        small = _resized(self._frames[picks], _weights(height, side), _weights(width, side))
        return functional.pad(motion_maps.motion_maps(small, torch.stack), (0, 0, 0, 0, 0, 0, 1, 2))


def _vector(channel: Channel, clip: _Clip) -> Tensor:
    if isinstance(channel, Hallucinated):
        return channel.joined(channel.network([clip.maps()]), torch.cat)
    arrays, features = {name: _constant(array) for name, array in channel.arrays().items()}, clip.features
    if isinstance(channel, BackboneChannel):
        return functional.normalize(features["sequence"].mean(dim=(0, 1)) - arrays["mean"], dim=0)
    inputs = torch.cat([(features["change"] + 1e-3).log(), features["moving"]], dim=1)  # of `LinearStreams`
    return functional.normalize(inputs.mean(dim=0) @ arrays["weights"] + arrays["offset"], dim=0)


def _windows(time: int, settings: BackboneSettings) -> Tensor:
    """(windows, frames): the numbers of the frames that `sliding_windows` or `whole_clip` takes."""
    assert settings.frames
    order, steps = torch.arange(settings.frames), torch.full((), time)
    if not settings.window:
        strides = 2 ** torch.arange(24)
        stride = strides[(steps > 4 * settings.frames * strides).sum(dim=0, keepdim=True)]
        kept = (steps + stride - 1) // stride
        return torch.where(kept > settings.frames, order * kept // settings.frames * stride, order % kept)[None]
    count = (torch.sym_max(time - settings.window, 0) + settings.hop // 2) // settings.hop + 1
    span = steps.clip(max=settings.window)
    return torch.minimum(torch.arange(count) * settings.hop, steps - span)[:, None] + order * span // settings.frames


def _region(frames: Tensor, video: VideoSettings) -> Tensor:
    if not (video.crop and video.crop_frame):
        return frames
    (x, y, width, height), (meant_width, meant_height) = video.crop, video.crop_frame
    for axis, start, length, meant in ((1, y, height, meant_height), (2, x, width, meant_width)):
        size = frames.shape[axis]
        frames = frames.index_select(
            axis, start * size // meant + torch.arange(torch.sym_max(length * size // meant, 1))
        )
    return frames


def _weights(old: int, new: int) -> Tensor:
    overlaps = box_overlaps(torch.arange(new), torch.arange(old), torch.sym_max(old, new)).float()
    return overlaps / overlaps.sum(dim=1, keepdim=True)


def _resized(frames: Tensor, down: Tensor, across: Tensor) -> Tensor:
    """As `resized`, but left as floats."""
    rows = (down @ frames.flatten(2).float()).unflatten(2, (-1, 3))
    return ((rows.mT @ across.T).mT + HALF).floor()


def _constant(array: Any) -> Tensor:
    return torch.tensor(array, dtype=torch.float32)
