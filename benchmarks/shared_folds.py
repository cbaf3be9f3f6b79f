"""One fold on which many heads are tried, with each channel fitted and its test clips encoded only once."""

from typing import NamedTuple

from kinetrace.channels.base import Channel, Encoded, TrainingSet
from kinetrace.model.calibration import Calibration
from kinetrace.model.fitting import calibration_folds
from kinetrace.model.kernel_head import KernelHead


class Fitted(NamedTuple):
    channel: Channel
    encoded: Encoded
    tests: list


class SharedFold:
    def __init__(self, examples, test, recipe, runtime):
        usable, self._runtime = examples.where(~test).long_enough(), runtime
        self.training = TrainingSet(
            selections=usable.selections,
            targets=usable.targets(examples.classes),
            held_out=calibration_folds(usable, recipe),
            seed=recipe.seed,
        )
        self.tests, self._truth = examples.where(test).selections, examples.targets(examples.classes)[test]

    def fitted(self, channel):
        encoded = channel.fit(self.training, self._runtime)
        return Fitted(channel, encoded, list(map(channel.encode, self.tests)))

    def right(self, channels, *, weighed=True):
        """Whether each test clip is right. As in `evaluate`, one that is too short is wrong."""
        head = KernelHead({str(n): each.channel for n, each in enumerate(channels)}, weighed=weighed)
        decisions = head.refit([each.encoded for each in channels], self.training, self._runtime)
        calibration = Calibration.fit(decisions, self.training.targets, multi_label=False)
        vectors = zip(*(each.tests for each in channels), strict=True)
        guesses = [calibration.probabilities(head.decisions(each)).argmax() for each in vectors]
        return [bool(t[g]) and not s.too_short for t, g, s in zip(self._truth, guesses, self.tests, strict=True)]
