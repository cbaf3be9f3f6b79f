"""Training state in the cache, so that an interrupted run resumes, to the same result."""

import hashlib
import io
import time
from collections.abc import Iterable, Iterator

import torch
from torch import Tensor, nn

from kinetrace.execution.cache import Cache

_SECONDS_BETWEEN_SAVES = 300


def resumable_epochs(
    epochs: int,
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    cache: Cache,
    *,
    settings: object,
    examples: Iterable[Tensor],
) -> tuple[Iterator[int], int]:
    """The epochs that are left, and their number. Between two, the state is saved every few minutes.

    `settings` and `examples` must be everything else that decides the result.
    """
    device = next(network.parameters()).device
    digest = hashlib.sha256(repr((settings, network, device.type, torch.__version__)).encode())
    for tensor in examples:
        digest.update(tensor.contiguous().numpy().data)
    key, done = digest.hexdigest()[:40], 0
    if saved := cache.load(key):
        state = torch.load(io.BytesIO(saved), map_location=device, weights_only=True)
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        done = state["epochs"]

    def save(reached: int) -> None:
        file = io.BytesIO()
        torch.save({"network": network.state_dict(), "optimiser": optimiser.state_dict(), "epochs": reached}, file)
        cache.write(key, [file.getvalue()])

    def remaining() -> Iterator[int]:
        saved_at, resumable = time.monotonic(), done > 0
        for epoch in range(done, epochs):
            yield epoch
            if time.monotonic() - saved_at >= _SECONDS_BETWEEN_SAVES:
                save(epoch + 1)
                saved_at, resumable = time.monotonic(), True
        if resumable and done < epochs:
            optimiser.state.clear()  # two thirds of the size
            save(epochs)

    return remaining(), epochs - done
