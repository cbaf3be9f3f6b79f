"""Training the network: Equation 8 and Figure 4 of Wang, Koniusz and Huynh, ICCV 2019."""

import hashlib
import io
import time
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kinetrace.cache import Cache
from kinetrace.networks.settings import NetworkSettings
from kinetrace.networks.streams import Network
from kinetrace.runtime import Progress

_SECONDS_BETWEEN_SAVES = 300


@dataclass(frozen=True)
class Examples:
    """Windows to learn from.

    Attributes
    ----------
    inputs
        (views, windows, channels, time, networks). Each epoch draws one view of each window.
    sketched
        What each stream should give for each window.
    labels
        (windows, classes). A row of NaN is unlabelled, and trains only the streams.
    """

    inputs: Tensor
    sketched: Mapping[str, Tensor]
    labels: Tensor
    multi_label: bool

    def digest(self) -> bytes:
        digest = hashlib.sha256()
        for tensor in (self.inputs, self.labels, *self.sketched.values()):
            digest.update(tensor.contiguous().numpy().data)
        return digest.digest()


def optimise(
    network: Network, examples: Examples, settings: NetworkSettings, seed: int, cache: Cache, progress: Progress
) -> None:
    """Alternate a step on the streams' squared errors with a step of everything on the class loss.

    The state is cached every few minutes, so a run that was interrupted resumes, to the same result.
    """
    device = next(network.parameters()).device
    optimiser = torch.optim.Adam(network.parameters())
    identity = repr((settings, seed, network, device.type, torch.__version__)).encode() + examples.digest()
    key, done = hashlib.sha256(identity).hexdigest()[:40], 0
    with cache.read(key) as entry:
        if entry:
            state = torch.load(io.BytesIO(entry[0].read(entry[1])), map_location=device, weights_only=True)
            network.load_state_dict(state["network"])
            optimiser.load_state_dict(state["optimiser"])
            done = state["epochs"]

    def save(epochs: int) -> None:
        saved = io.BytesIO()
        torch.save({"network": network.state_dict(), "optimiser": optimiser.state_dict(), "epochs": epochs}, saved)
        cache.write(key, [saved.getvalue()])

    saved_at, resumable = time.monotonic(), done > 0
    network.train()
    views, count = examples.inputs.shape[:2]
    for epoch in progress(range(done, settings.epochs), "Training", settings.epochs - done):
        optimiser.param_groups[0]["lr"] = settings.learning_rate / 2 ** (epoch // settings.halve_every)
        random = np.random.default_rng([seed, epoch])
        for rows in np.array_split(random.permutation(count), max(count // settings.batch_size, 1)):
            x = examples.inputs[random.integers(views, size=len(rows)), rows].to(device).float()
            wanted = {name: target[rows].to(device) for name, target in examples.sketched.items()}
            if network.streams and settings.alpha:
                errors = [
                    (got - wanted[name]).square().sum(dim=1).mean() for name, got in network.hallucinate(x).items()
                ]
                _step(optimiser, settings.alpha * torch.stack(errors).mean())
            labels = examples.labels[rows].to(device)
            if (known := ~labels.isnan().any(dim=1)).sum() > 1:  # batch normalisation needs two
                logits = network(x[known], {name: target[known] for name, target in wanted.items()})
                loss = functional.binary_cross_entropy_with_logits if examples.multi_label else functional.cross_entropy
                _step(optimiser, loss(logits, labels[known]))
        if time.monotonic() - saved_at >= _SECONDS_BETWEEN_SAVES:
            save(epoch + 1)
            saved_at, resumable = time.monotonic(), True
    if resumable and done < settings.epochs:
        optimiser.state.clear()  # two thirds of the size
        save(settings.epochs)
    network.eval()


def _step(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()  # Adam leaves alone the parameters that then get no gradient
    loss.backward()
    optimiser.step()
