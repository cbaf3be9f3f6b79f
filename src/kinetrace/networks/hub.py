"""Backbones from the Hugging Face hub, or from a folder in its layout."""

import inspect
import json
from collections.abc import Sequence
from typing import Any

import torch
import transformers
from torch import Tensor

from kinetrace.errors import KinetraceError
from kinetrace.networks.backbone import Backbone
from kinetrace.networks.snapshots import snapshot

_DEPTHS = (1 / 12, 1 / 4, 1 / 2, 3 / 4)
_PREPROCESSING = "preprocessor_config.json"


class HubBackbone(Backbone):
    """X-CLIP's video encoder, whose frames attend to each other, or an image encoder run on each frame."""

    def __init__(self, source: str, revision: str | None, device: torch.device) -> None:
        network, preprocessing, self.revision = _load(source, revision)
        mean, std = (torch.tensor(preprocessing[name]).float()[:, None, None] for name in ("image_mean", "image_std"))
        super().__init__(network, device, mean, std)
        self._mean, self._std = mean.to(device), std.to(device)
        self._mixes_frames = hasattr(network.config, "num_frames")
        self._interpolates = "interpolate_pos_encoding" in inspect.signature(network.forward).parameters
        self.frames = getattr(network.config, "num_frames", 8)
        size = preprocessing.get("crop_size") or getattr(network.config, "image_size", 224)
        self.side = size["height"] if isinstance(size, dict) else size

    def check_input(self, frames: int, side: int) -> None:
        if side < (patch := getattr(self.network.config, "patch_size", 1)):
            raise KinetraceError(f"this backbone takes frames of side {patch} or more, not {side}")
        if self._mixes_frames and frames != self.frames:
            raise KinetraceError(f"this backbone takes {self.frames} frames a window, not {frames}")

    def _forward(self, video: Tensor) -> tuple[Tensor, Sequence[Tensor]]:
        pixels = ((video - self._mean) / self._std).flatten(0, 1)
        side = video.shape[-1]
        options = {"interpolate_pos_encoding": True} if self._interpolates and side != self.side else {}
        try:
            output = self.network(pixel_values=pixels, output_hidden_states=True, **options)
        except (RuntimeError, ValueError) as error:  # transformers has no way to ask
            if side == self.side:
                raise
            raise KinetraceError(f"this backbone fails at side {side}; give --set backbone.side={self.side}") from error
        hidden = output.hidden_states
        layers = [hidden[round(depth * (len(hidden) - 1))] for depth in _DEPTHS]
        layers = [layer.flatten(2).mT if layer.ndim == 4 else layer for layer in layers]  # a convolutional network's
        pooled = getattr(output, "pooler_output", None)
        pooled = output.last_hidden_state[:, 0] if pooled is None else pooled.flatten(1)
        return pooled.unflatten(0, video.shape[:2]), [layer.unflatten(0, video.shape[:2]) for layer in layers]


def _load(source: str, revision: str | None) -> tuple[Any, dict[str, Any], str | None]:
    """The vision network, its preprocessing and its commit. No code and no pickle of the model's own is ever run."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        folder, commit = snapshot(source, revision, _PREPROCESSING)
        _check_plain(json.loads((folder / "config.json").read_bytes()))
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        network, report = transformers.AutoModel.from_pretrained(
            folder,
            local_files_only=True,
            trust_remote_code=False,
            use_safetensors=True,
            weights_only=True,
            dtype=torch.float32,
            output_loading_info=True,
        )
        preprocessing = json.loads((folder / _PREPROCESSING).read_bytes())
    except Exception as error:  # transformers, the hub's client and safetensors each raise their own
        raise KinetraceError(
            f"cannot load the backbone {source!r} ({str(error).splitlines()[0].rstrip('.')}). "
            "Download it from https://huggingface.co, with safetensors weights, and give its folder as --weights."
        ) from None
    network, missing = getattr(network, "vision_model", network), set(report["missing_keys"])
    if missing and all(key.startswith("pooler.") for key in missing):  # a classifier's checkpoint has none
        network.pooler, missing = None, set()
    if missing:
        raise KinetraceError(f"the backbone {source!r} has no weights for {min(missing)}, which would be left random")
    if network.main_input_name != "pixel_values" or "image_mean" not in preprocessing:
        raise KinetraceError(f"the backbone {source!r} is not an image encoder or X-CLIP")
    if hasattr(network.config, "num_frames") and config.model_type != "xclip":
        raise KinetraceError(f"of the hub's video models only X-CLIP can be a backbone, not {config.model_type}")
    return network, preprocessing, commit


def _check_plain(config: dict[str, Any]) -> None:
    """Refuse the settings by which a model can have transformers fetch kernels, or load other files or libraries."""
    for key, value in config.items():
        fetches = "implementation" in key and value not in (None, "eager", "sdpa")
        if fetches or key in ("quantization_config", "transformers_weights", "configuration_files"):
            raise ValueError(f"its config sets {key}, which could run code")
        if isinstance(value, dict):
            _check_plain(value)
