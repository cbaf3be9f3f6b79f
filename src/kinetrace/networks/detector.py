"""A person detector: DETR (Carion et al., ECCV 2020), from the Hugging Face hub."""

import re

import cv2
import numpy as np
import torch
import transformers
from safetensors.torch import load_file

from kinetrace.errors import KinetraceError
from kinetrace.networks.backbone import checksum_of
from kinetrace.networks.devices import turn_on
from kinetrace.networks.snapshots import WEIGHTS, snapshot

_PERSON = 1  # in COCO's numbering
_MIN_SCORE = 0.8
_SIDE = 480
_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

# The published ResNet is timm's, which needs torchvision. These give its layers transformers' own names.
_RENAMES = (
    (r"model\.conv1\.", "model.embedder.embedder.convolution."),
    (r"model\.bn1\.", "model.embedder.embedder.normalization."),
    (r"model\.layer(\d)\.(\d+)\.", lambda m: f"model.encoder.stages.{int(m[1]) - 1}.layers.{m[2]}."),
    (r"\.conv(\d)\.", lambda m: f".layer.{int(m[1]) - 1}.convolution."),
    (r"\.bn(\d)\.", lambda m: f".layer.{int(m[1]) - 1}.normalization."),
    (r"\.downsample\.0\.", ".shortcut.convolution."),
    (r"\.downsample\.1\.", ".shortcut.normalization."),
)


class Detector:
    def __init__(self, source: str, revision: str | None, device: torch.device) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            folder, self.revision = snapshot(source, revision)
            state = load_file(folder / WEIGHTS)
            resnet = transformers.ResNetConfig(out_features=["stage4"])
            config = transformers.DetrConfig(backbone_config=resnet, num_labels=91)
            network, report = transformers.DetrForObjectDetection.from_pretrained(
                None, config=config, state_dict={_renamed(k): v for k, v in state.items()}, output_loading_info=True
            )
        except Exception as error:  # transformers, the hub's client and safetensors each raise their own
            raise KinetraceError(
                f"cannot load the detector {source!r} ({str(error).splitlines()[0].rstrip('.')}). Download "
                "https://huggingface.co/facebook/detr-resnet-50, and give its folder as detector in [people]."
            ) from None
        if report["missing_keys"]:
            raise KinetraceError(f"the detector {source!r} is not DETR with a ResNet-50")
        self.checksum, self._device = checksum_of(network), device
        self._network = network.eval().to(device)

    def people(self, rgb: np.ndarray) -> np.ndarray:
        """Boxes (n, 4): left, top, right and bottom, as shares of the frame's width and height."""
        scale = min(_SIDE / min(rgb.shape[:2]), 2 * _SIDE / max(rgb.shape[:2]))
        pixels = (cv2.resize(rgb, None, fx=scale, fy=scale) / 255 - _MEAN) / _STD
        with turn_on(self._device), torch.inference_mode():
            found = self._network(pixel_values=torch.tensor(pixels).float().permute(2, 0, 1)[None].to(self._device))
            boxes = found.pred_boxes[0, found.logits[0].softmax(dim=1)[:, _PERSON] > _MIN_SCORE].cpu().numpy()
        return np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])


def _renamed(key: str) -> str:
    for pattern, replacement in _RENAMES if "backbone" in key else ():
        key = re.sub(pattern, replacement, key)
    return key
