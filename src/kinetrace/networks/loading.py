"""Finding the backbone that some settings name. This module does not need PyTorch until then."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from kinetrace.errors import KinetraceError
from kinetrace.execution.runtime import Runtime
from kinetrace.execution.threads import SharedLimit
from kinetrace.networks.settings import BackboneSettings

if TYPE_CHECKING:
    from kinetrace.networks.backbone import Backbone


def require_deep_extra() -> None:
    if not all(map(find_spec, ("torch", "transformers"))):
        raise KinetraceError('networks need the deep extra: in a clone of kinetrace, run pip install ".[deep]"')


def _limit_torch() -> Callable[[], None] | None:
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)  # even if it seems to be, since part of the setting is each thread's own
    return None if before == 1 else partial(torch.set_num_threads, before)


_TORCH = SharedLimit(_limit_torch)


@contextmanager
def single_threaded_networks() -> Iterator[None]:
    """As `single_threaded_libraries`, for PyTorch."""
    require_deep_extra()
    with _TORCH.held():
        yield


def load_backbone(settings: BackboneSettings, runtime: Runtime) -> tuple["Backbone", BackboneSettings]:
    """The network, and the settings with everything that it decides filled in."""
    require_deep_extra()
    if Path(settings.name).is_dir() and settings.name != "i3d":
        settings = replace(settings, name=str(Path(settings.name).resolve()))
    backbone = _load(
        settings.name, settings.revision, settings.flow, runtime.weights, runtime.cache / "weights", runtime.device
    )
    # A model whose flow is hallucinated predicts without the flow network, so only the first part is then compared.
    found, wanted = backbone.checksum.split("+"), (settings.checksum or "").split("+")
    if settings.checksum and found != wanted[: len(found)]:
        raise KinetraceError(f"the weights found for {settings.name} are not those that the model was trained with")
    frames, side = settings.frames or backbone.frames, settings.side or backbone.side
    backbone.check_input(frames, side)
    revision = backbone.revision or settings.revision
    return backbone, replace(settings, frames=frames, side=side, checksum=backbone.checksum, revision=revision)


@lru_cache(maxsize=2)
def _load(
    name: str, revision: str | None, flow: bool, weights: Path | None, downloads: Path, device: str
) -> "Backbone":
    from kinetrace.networks.devices import choose_device

    if name == "i3d":
        from kinetrace.networks.i3d import I3D

        return I3D(weights, downloads, choose_device(device), flow=flow)
    from kinetrace.networks.hub import HubBackbone

    return HubBackbone(str(weights or name), revision, choose_device(device))
