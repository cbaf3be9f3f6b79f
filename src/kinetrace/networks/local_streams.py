"""The default streams: one small network that says, for each place, what a trajectory there would be.

Wang, Koniusz and Huynh (ICCV 2019) regress a clip's whole vector, and so have one example a clip. Here every trajectory
is one. The answers are then pooled into a Fisher vector and a bag of words, as trajectories would have been.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from kinetrace.execution.runtime import Progress
from kinetrace.networks.loading import single_threaded_networks
from kinetrace.video.motion_maps import CHANNELS, MIRROR_SIGNS, UNIT

_NARROW, _WIDE = 32, 128
_BATCH = 256
_PASSES = 10
_MOST_PASSES, _USUAL_EXAMPLES = 40, 600_000  # a small sample is passed over more often
_LEARNING_RATE = 3e-3
_DESCRIPTOR_WEIGHT = 4.0  # against the cross-entropies
_SURE_LOGIT = 2.0  # examples are mostly trajectories, and places mostly not


class Answers(NamedTuple):
    """For each place: how likely a trajectory is; and its word, its Gaussian and its descriptor, as far as is known."""

    presence: Tensor
    words: Tensor
    posteriors: Tensor
    descriptors: Tensor


class LocalStreams(nn.Module):
    """It sees 4 slices of 7×7 cells around a place.

    Parameters
    ----------
    words
        The size of the vocabulary.
    weights, means, deviations
        The mixture that Fisher vectors are under.
    """

    weights: Tensor
    means: Tensor
    deviations: Tensor

    def __init__(self, words: int, weights: np.ndarray, means: np.ndarray, deviations: np.ndarray) -> None:
        super().__init__()
        self.words, self._widths = words, [1, words, *means.shape]
        self.first, self.second = nn.Linear(CHANNELS * 9, _NARROW), nn.Linear(4 * 9 * _NARROW, _WIDE)
        self.third, self.last = nn.Linear(_WIDE, _WIDE), nn.Linear(_WIDE, sum(self._widths))
        for name, array in (("weights", weights), ("means", means), ("deviations", deviations)):
            self.register_buffer(name, torch.tensor(array, dtype=torch.float32))

    @classmethod
    def seeded(cls, seed: int, words: int, *mixture: np.ndarray) -> Self:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return cls(words, *mixture).requires_grad_(False)

    def _narrow(self, slices: Tensor, padding: int) -> Tensor:
        """From (n, CHANNELS, height, width) to (n, half the height, half the width, _NARROW)."""
        slices = (slices.float() / UNIT).contiguous(memory_format=torch.channels_last)
        filters = self.first.weight.view(_NARROW, CHANNELS, 3, 3)
        return functional.conv2d(slices, filters, self.first.bias, stride=2, padding=padding).relu().permute(0, 2, 3, 1)

    def _outputs(self, surroundings: Tensor) -> Answers:
        """With logits in place of probabilities."""
        hidden = self.second(surroundings).relu()
        presence, *others = self.last(hidden + self.third(hidden).relu()).split(self._widths, dim=1)
        return Answers(presence[:, 0], *others)

    def at_patches(self, patches: Tensor) -> Answers:
        """Logits, from (n, 4, CHANNELS, 7, 7)."""
        return self._outputs(self._narrow(patches.flatten(0, 1), padding=0).reshape(len(patches), -1))

    def everywhere(self, slices: Tensor) -> Answers:
        """At every second cell, for each four slices in a row."""
        narrow = self._narrow(slices, padding=3)
        count, side = narrow.shape[0] - 3, narrow.shape[1] - 2
        around = [narrow[t : t + count, y : y + side, x : x + side] for t, y, x in np.ndindex(4, 3, 3)]
        presence, words, posteriors, descriptors = self._outputs(torch.cat(around, dim=3).flatten(0, 2))
        return Answers((presence - _SURE_LOGIT).sigmoid(), words.softmax(dim=1), posteriors.softmax(dim=1), descriptors)

    def sums(self, answers: Answers) -> dict[str, Tensor]:
        """The bag of words, and Equations 2 and 3 of the paper. Those of several stretches can be added."""
        presence, words, posteriors, descriptors = answers
        shares = (posteriors * presence[:, None]).T
        counts, values, squares = shares.sum(dim=1, keepdim=True), shares @ descriptors, shares @ descriptors.square()
        offsets, roots = values - counts * self.means, self.weights.sqrt()[:, None]
        second = (squares - self.means * (values + offsets)) / self.deviations.square() - counts
        return {
            "bow": presence @ words,
            "fv1": (offsets / self.deviations / roots).flatten(),
            "fv2": (second / roots).flatten(),
        }

    def forward(self, stretches: Iterable[Tensor]) -> list[dict[str, Tensor]]:
        """Each stream's vector of a video, then of its mirror image. Stretches overlap by three slices."""
        signs, totals = torch.tensor(MIRROR_SIGNS, dtype=torch.float32)[:, None, None], [dict[str, Tensor](), {}]
        for slices in stretches:
            for total, side in zip(totals, (slices, slices.float().flip(3) * signs), strict=True):
                for name, values in self.sums(self.everywhere(side)).items():
                    total[name] = total[name] + values if name in total else values
        return list(map(normalised, totals))

    def hallucinate(self, stretches: Iterable[np.ndarray]) -> list[dict[str, np.ndarray]]:
        """`forward`, with arrays."""
        with single_threaded_networks():
            return [{name: each.numpy() for name, each in side.items()} for side in self(map(torch.tensor, stretches))]

    def exact(self, truth: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        """The vectors of real trajectories. The arrays are those of `learn`."""
        presence, words, posteriors, descriptors = map(torch.tensor, truth)
        answers = Answers(presence, functional.one_hot(words, self.words).float(), posteriors, descriptors)
        return {name: each.numpy() for name, each in normalised(self.sums(answers)).items()}

    def learn(
        self, patches: np.ndarray, truth: Sequence[np.ndarray], streams: Collection[str], seed: int, progress: Progress
    ) -> None:
        """`truth` is the `Answers`, with words as numbers. Where no trajectory is, only that is learned."""
        inputs, wanted = torch.from_numpy(patches), Answers(*map(torch.from_numpy, truth))
        random = np.random.default_rng(seed)
        steps = max(_PASSES * len(inputs), min(_MOST_PASSES * len(inputs), _USUAL_EXAMPLES)) // _BATCH + 20
        optimiser = torch.optim.AdamW(self.requires_grad_().parameters(), weight_decay=0.05, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, total_steps=steps, pct_start=0.1)
        for _ in progress(range(steps), "Learning the streams", steps):
            rows = random.integers(len(inputs), size=_BATCH)
            got, present = self.at_patches(inputs[rows]), wanted.presence[rows]
            errors = torch.zeros(_BATCH)
            if "bow" in streams:
                errors = errors + functional.cross_entropy(got.words, wanted.words[rows], reduction="none")
            if "fv1" in streams or "fv2" in streams:
                errors = errors + functional.cross_entropy(got.posteriors, wanted.posteriors[rows], reduction="none")
                errors = errors + _DESCRIPTOR_WEIGHT * (got.descriptors - wanted.descriptors[rows]).square().mean(dim=1)
            loss = functional.binary_cross_entropy_with_logits(got.presence, present) + (present * errors).mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
        self.requires_grad_(False).zero_grad()

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: tensor.numpy() for name, tensor in self.state_dict().items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        words = len(arrays["last.bias"]) - 1 - sum(arrays["means"].shape)
        network = cls.seeded(0, words, arrays["weights"], arrays["means"], arrays["deviations"])
        network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        return network


def normalised(sums: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Signed square roots, at unit length."""
    return {name: functional.normalize(values.sign() * values.abs().sqrt(), dim=0) for name, values in sums.items()}
