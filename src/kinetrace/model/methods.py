"""The methods. Each is a preset: named channels, and the head over them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import Any

from kinetrace.channels.backbone import Backbone
from kinetrace.channels.base import Channel, FittingCost, Needs
from kinetrace.channels.fisher import Fisher
from kinetrace.channels.folded import FoldedFisher, FoldedWords
from kinetrace.channels.hallucinated import Hallucinated
from kinetrace.channels.linear_streams import LinearStreams
from kinetrace.channels.texture import Texture
from kinetrace.channels.words import Words
from kinetrace.features.analysis import Analysis
from kinetrace.model.auto_head import AutoHead
from kinetrace.model.head import Head
from kinetrace.model.hedging_head import HedgingHead
from kinetrace.model.kernel_head import KernelHead
from kinetrace.model.network_head import ExactNetwork, FormerExactNetwork, HafNetwork, HallucinatingNetwork, NetworkHead
from kinetrace.settings import Settings


@dataclass(frozen=True)
class Method:
    """
    Attributes
    ----------
    channels
        By the names that they have in a model file.
    weighed
        As in `KernelHead`.
    head
        The kind of head over the channels.
    network
        The head that takes the place of the channels in a recipe that has a [network].
    defaults
        Settings, by section, in which it differs from the other methods.
    """

    channels: Mapping[str, type[Channel]]
    weighed: bool = True
    head: type[KernelHead] = KernelHead
    network: type[NetworkHead] | None = None
    defaults: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    @property
    def _parts(self) -> list[type[Channel] | type[NetworkHead]]:
        return [*self.channels.values()] or [*filter(None, [self.network])]

    @property
    def sections(self) -> dict[str, type[Settings]]:
        """The tables of settings that are its own, and not the analysis'."""
        return {name: kind for part in self._parts for name, kind in part.sections.items()} | dict(self.head.sections)

    @property
    def needs(self) -> Needs:
        """To predict."""
        return reduce(or_, (part.needs for part in self._parts))

    @property
    def training_needs(self) -> Needs:
        return reduce(or_, (part.training_needs for part in self._parts), self.needs)

    @property
    def learns_from_unlabelled(self) -> bool:
        return any(part.learns_from_unlabelled for part in self._parts)

    @property
    def fitting_costs(self) -> list[FittingCost]:
        return [part.fitting_cost for part in self._parts]

    def with_network(self) -> "Method":
        """Its form for a recipe that has a [network], if it has one."""
        return Method({}, network=self.network) if self.network else self

    def new_head(self, analysis: Analysis, settings: Mapping[str, Settings]) -> Head:
        """`analysis` is that of prediction."""

        def made(kind: Any) -> Any:
            return kind(analysis, **{name: settings[name] for name in kind.sections})

        if not self.channels:
            return made(self.network)
        channels: dict[str, Channel] = {name: made(kind) for name, kind in self.channels.items()}
        joins = {channel.join for channel in channels.values()}
        penalty = next((channel.penalty for channel in channels.values() if channel.penalty), None)
        chosen = {name: channel for name, channel in channels.items() if channel.join == "alone"} or channels
        own = {name: settings[name] for name in self.head.sections}
        return self.head(chosen, weighed=self.weighed and joins == {"weighed"}, penalty=penalty, **own)


DEFAULT_METHOD = "auto"

_AUTO_DEFAULTS: dict[str, dict[str, Any]] = {
    "fisher": {"descriptors": ("hog", "hof", "mbhx", "mbhy"), "gaussians": 64, "sample_size": 40_000},
    "bow": {"words": 500, "keep": 0.25, "sample_size": 25_000},
}

METHODS = {
    "auto": Method({"fisher": FoldedFisher, "words": FoldedWords}, head=AutoHead, defaults=_AUTO_DEFAULTS),
    "fisher": Method({"fisher": Fisher}, weighed=False),
    "bow": Method({"words": Words}, weighed=False),
    "dtd": Method({"fisher": Fisher, "texture": Texture}, defaults={"fisher": {"descriptors": ("hog", "hof", "mbh")}}),
    "backbone": Method({"backbone": Backbone}, network=HafNetwork),
    "hallucinate": Method(
        {"hallucinated": Hallucinated, "backbone": Backbone},
        head=HedgingHead,
        network=HallucinatingNetwork,
        defaults={"backbone": {"window": 64, "hop": 64, "side": 128}},  # the streams see to motion
    ),
    "fusion": Method(
        {"fisher": FoldedFisher, "words": FoldedWords, "backbone": Backbone},
        head=AutoHead,
        network=ExactNetwork,
        defaults=_AUTO_DEFAULTS | {"auto": {"refuse": False}},
    ),
}

FORMER_METHODS = METHODS | {
    "hallucinate": Method({"backbone": Backbone, "hallucinated": LinearStreams}, network=HallucinatingNetwork),
    "fusion": Method({"backbone": Backbone, "fisher": Fisher}, network=FormerExactNetwork),
}
"""What the names mean in a model of format 1."""
