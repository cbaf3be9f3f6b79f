"""Finding the backbone that some settings name. This module does not need PyTorch until then."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from kinetrace.errors import KinetraceError
from kinetrace.networks.settings import BackboneSettings
from kinetrace.runtime import Runtime

if TYPE_CHECKING:
    from kinetrace.networks.backbone import Backbone

_COUNTING = threading.Lock()
_found: list[int] = []


def require_deep_extra() -> None:
    if not all(map(find_spec, ("torch", "transformers"))):
        raise KinetraceError('networks need the deep extra: in a clone of kinetrace, run pip install ".[deep]"')


@contextmanager
def single_threaded_networks() -> Iterator[None]:
    """As `single_threaded_libraries`, for PyTorch."""
    require_deep_extra()
    import torch

    with _COUNTING:  # the count is shared, so the last block to end puts back what the first one found
        _found.append(_found[0] if _found else torch.get_num_threads())
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with _COUNTING:
            before = _found.pop()
            if not _found:
                torch.set_num_threads(before)


def load_backbone(settings: BackboneSettings, runtime: Runtime) -> tuple["Backbone", BackboneSettings]:
    """The network, and the settings with everything that it decides filled in."""
    require_deep_extra()
    if Path(settings.name).is_dir() and settings.name != "i3d":
        settings = replace(settings, name=str(Path(settings.name).resolve()))
    backbone = _load(settings.name, settings.flow, runtime.weights, runtime.cache / "weights", runtime.device)
    # A model whose flow is hallucinated predicts without the flow network, so only the first part is then compared.
    found, wanted = backbone.checksum.split("+"), (settings.checksum or "").split("+")
    if settings.checksum and found != wanted[: len(found)]:
        raise KinetraceError(f"the weights found for {settings.name} are not those that the model was trained with")
    frames, side = settings.frames or backbone.frames, settings.side or backbone.side
    backbone.check_input(frames, side)
    return backbone, replace(settings, frames=frames, side=side, checksum=backbone.checksum)


@lru_cache(maxsize=2)
def _load(name: str, flow: bool, weights: Path | None, downloads: Path, device: str) -> "Backbone":
    from kinetrace.networks.backbone import choose_device

    if name == "i3d":
        from kinetrace.networks.i3d import I3D

        return I3D(weights, downloads, choose_device(device), flow=flow)
    from kinetrace.networks.hub import HubBackbone

    return HubBackbone(str(weights or name), choose_device(device))
