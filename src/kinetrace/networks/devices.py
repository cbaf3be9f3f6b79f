"""Where networks run."""

import threading
from contextlib import AbstractContextManager, nullcontext

import torch

from kinetrace.errors import KinetraceError

_MPS_TURN = threading.RLock()


def choose_device(name: str) -> torch.device:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(each for each, present in available.items() if present)
    if not available[name]:
        raise KinetraceError(f"PyTorch finds no {name} device on this machine")
    return torch.device(name)


def turn_on(device: torch.device) -> AbstractContextManager[object]:
    """Hold this around all work on a device, copies included. PyTorch's MPS backend is not safe for several threads."""
    return _MPS_TURN if device.type == "mps" else nullcontext()
