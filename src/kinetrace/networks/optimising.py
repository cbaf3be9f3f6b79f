"""Training the network: Equation 8 and Figure 4 of Wang, Koniusz and Huynh, ICCV 2019."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kinetrace.execution.cache import Cache
from kinetrace.execution.runtime import Progress
from kinetrace.networks.checkpoints import resumable_epochs
from kinetrace.networks.settings import NetworkSettings
from kinetrace.networks.streams import Network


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


def optimise(
    network: Network,
    examples: Examples,
    settings: NetworkSettings,
    seed: int,
    cache: Cache,
    progress: Progress,
    after_epoch: Callable[[int], None],
) -> None:
    """Alternate a step on the streams' squared errors with a step of everything on the class loss."""
    device = next(network.parameters()).device
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    tensors = (examples.inputs, examples.labels, *examples.sketched.values())
    epochs, left = resumable_epochs(
        settings.epochs, network, optimiser, cache, settings=(settings, seed), examples=tensors
    )
    network.train()
    views, count = examples.inputs.shape[:2]
    for epoch in progress(epochs, "Training", left):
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
        after_epoch(epoch + 1)
    network.eval()


def _step(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()  # Adam leaves alone the parameters that then get no gradient
    loss.backward()
    optimiser.step()
