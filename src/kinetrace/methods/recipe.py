"""Everything that decides what is trained."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Self

from kinetrace.checks import check_choice, check_range, suggestion
from kinetrace.errors import KinetraceError
from kinetrace.features.analysis import Analysis
from kinetrace.features.people import PeopleSettings
from kinetrace.methods.backbone import BackboneOnly
from kinetrace.methods.base import Method
from kinetrace.methods.bow import Bow, BowSettings
from kinetrace.methods.dtd import Dtd
from kinetrace.methods.fisher import Fisher, FisherSettings
from kinetrace.methods.fusion import Fusion
from kinetrace.methods.hallucinate import Hallucinate
from kinetrace.methods.paper_network import ExactFeatures, HafOnly, PaperNetwork
from kinetrace.methods.targets import TargetSettings
from kinetrace.networks.settings import BackboneSettings, DtdSettings, NetworkSettings
from kinetrace.trajectories.settings import TrackerSettings
from kinetrace.trajectories.texture import TextureSettings
from kinetrace.video.framing import VideoSettings

METHODS: dict[str, type[Method]] = {
    "fisher": Fisher,
    "bow": Bow,
    "dtd": Dtd,
    "backbone": BackboneOnly,
    "hallucinate": Hallucinate,
    "fusion": Fusion,
}

# With a [network] section, these methods use the trainable network of Wang et al. in place of SVMs.
_NETWORK_METHODS: dict[str, type[Method]] = {"backbone": HafOnly, "hallucinate": PaperNetwork, "fusion": ExactFeatures}

_SECTIONS: dict[str, type] = {
    "video": VideoSettings,
    "tracker": TrackerSettings,
    "fisher": FisherSettings,
    "bow": BowSettings,
    "texture": TextureSettings,
    "dtd": DtdSettings,
    "people": PeopleSettings,
    "backbone": BackboneSettings,
    "targets": TargetSettings,
    "network": NetworkSettings,
}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A method, the seed, and the settings: `analysis` is how training clips are analysed."""

    method: str
    seed: int
    analysis: Analysis
    fisher: FisherSettings
    bow: BowSettings
    texture: TextureSettings
    dtd: DtdSettings
    targets: TargetSettings
    network: NetworkSettings | None
    tracker_given: frozenset[str] = field(default=frozenset(), compare=False, repr=False)

    @classmethod
    def from_table(cls, table: Mapping[str, Any]) -> Self:
        """Read the layout of a config file, which is also the layout in a model file."""
        table = _known(table, ["method", "seed", *_SECTIONS], "")
        method, seed = table.get("method", "fisher"), table.get("seed", 0)
        check_choice("method", method, METHODS)
        check_range("seed", seed, 0, 2**32 - 1)
        kind, made = _method_class(method, network="network" in table), {}
        for name, section in _SECTIONS.items():
            given = _known(table.get(name, {}), [each.name for each in fields(section)], f" in [{name}]")
            made[name] = section(**{**kind.defaults.get(name, {}), **given})
        used = {name: made[name] if name in kind.sections else None for name in made}
        if "method" not in table and {"backbone", "targets", "network"} & set(table):
            raise KinetraceError("the default method uses no backbone; choose method backbone, hallucinate or fusion")
        if "method" not in table and "dtd" in table:
            raise KinetraceError("the default method has no network; choose method dtd")
        if used["dtd"]:
            used["dtd"].descriptor_size(made["texture"].side)
        _check_together(method, used["backbone"], used["targets"], used["network"])
        track, crops = kind.tracks != "never", bool(used["backbone"] and used["backbone"].crop == "person")
        analysis = Analysis(
            video=made["video"],
            tracker=made["tracker"],
            track=track,
            positions=bool(used["texture"]),
            backbone=used["backbone"],
            views=used["network"].views if used["network"] else 0,
            flow_is_target=method == "hallucinate" and "off" in made["targets"].streams,
            people=made["people"] if crops or (track and "people" in table) else None,
        )
        return cls(
            method=method,
            seed=seed,
            analysis=analysis,
            fisher=used["fisher"] or FisherSettings(),
            bow=used["bow"] or BowSettings(),
            texture=used["texture"] or TextureSettings(),
            dtd=used["dtd"] or DtdSettings(),
            targets=used["targets"] or TargetSettings(),
            network=used["network"],
            tracker_given=frozenset(table.get("tracker", ())),
        )

    @property
    def _kind(self) -> type[Method]:
        return _method_class(self.method, network=self.network is not None)

    @property
    def for_prediction(self) -> Analysis:
        """What prediction computes: nothing that is hallucinated, and no augmented view."""
        analysis = replace(self.analysis, track=self._kind.tracks == "always", views=0)
        if not analysis.track and analysis.backbone and analysis.backbone.crop != "person":
            analysis = replace(analysis, people=None)
        if analysis.backbone and analysis.flow_is_target:
            return replace(analysis, backbone=replace(analysis.backbone, flow=False))
        return analysis

    def table(self) -> dict[str, Any]:
        settings = vars(self) | vars(self.analysis)
        names = ("video", "tracker", *(["people"] if self.analysis.people else []), *self._kind.sections)
        sections = {name: asdict(settings[name]) for name in names}
        return {"method": self.method, "seed": self.seed, **sections}

    def toml(self) -> str:
        """The text of a config file that gives this recipe."""

        def lines(settings: Mapping[str, Any]) -> str:
            plain = {key: value for key, value in settings.items() if not isinstance(value, Mapping | None)}
            return "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in plain.items())

        sections = {name: lines(each) for name, each in self.table().items() if isinstance(each, Mapping)}
        return lines(self.table()) + "".join(f"\n[{name}]\n{text}" for name, text in sections.items() if text)

    def new_method(self) -> Method:
        return self._kind(self)


def _check_together(
    method: str, backbone: BackboneSettings | None, targets: TargetSettings | None, network: NetworkSettings | None
) -> None:
    """Refuse, before any work, settings that are each valid but do not fit each other."""
    streams = targets.streams if targets else ()
    if "off" in streams and not (backbone and backbone.flow):
        raise KinetraceError('the stream "off" needs flow = true in [backbone]')
    if network is None or backbone is None:
        return
    if network.multitask and method != "hallucinate":
        raise KinetraceError(f"multitask is a form of method hallucinate, not of {method}")
    if absent := set(network.conv) - {"haf", *streams}:
        raise KinetraceError(f"conv names the stream {min(absent)!r}, which is not among the targets")
    if network.conv and backbone.name == "i3d" and (backbone.frames or 0) < 57:
        raise KinetraceError("a convolutional stream needs 7 time steps; set frames = 64 in [backbone]")


def _method_class(method: str, *, network: bool) -> type[Method]:
    return _NETWORK_METHODS[method] if network and method in _NETWORK_METHODS else METHODS[method]


def _known(table: Any, names: list[str], place: str) -> Mapping[str, Any]:
    if not isinstance(table, Mapping):
        raise KinetraceError(f"expected a table of settings{place}, not {table!r}")
    for name in table:
        if name not in names:
            raise KinetraceError(f"unknown setting {name!r}{place}; {suggestion(name, names)}")
    return table
