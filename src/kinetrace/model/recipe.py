"""Everything that decides what is trained."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Self

from kinetrace.channels.base import Needs
from kinetrace.checks import check_choice, check_range, suggestion
from kinetrace.errors import KinetraceError
from kinetrace.features.analysis import Analysis
from kinetrace.features.people import PeopleSettings
from kinetrace.model.head import Head
from kinetrace.model.methods import DEFAULT_METHOD, FORMER_METHODS, METHODS, Method
from kinetrace.networks.settings import BackboneSettings
from kinetrace.settings import Settings
from kinetrace.trajectories.settings import TrackerSettings
from kinetrace.video.framing import VideoSettings

_ANALYSIS: dict[str, type[Settings]] = {
    "video": VideoSettings,
    "tracker": TrackerSettings,
    "people": PeopleSettings,
    "backbone": BackboneSettings,
}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """
    Attributes
    ----------
    analysis
        How training clips are analysed.
    settings
        The tables of the method's channels or head, by name.
    former
        Whether the method is one of the `FORMER_METHODS`.
    """

    method: str
    seed: int
    analysis: Analysis
    settings: Mapping[str, Any]
    former: bool = field(default=False, repr=False)
    tracker_given: frozenset[str] = field(default=frozenset(), compare=False, repr=False)

    @classmethod
    def from_table(cls, table: Mapping[str, Any], *, former: bool = False) -> Self:
        """Read the layout of a config file, which is also the layout in a model file."""
        sections = _all_sections()
        table = _known(table, ["method", "seed", *sections], "")
        name, seed = table.get("method", DEFAULT_METHOD), table.get("seed", 0)
        check_choice("method", name, METHODS)
        check_range("seed", seed, 0, 2**32 - 1)
        method, made = _preset(name, table, former), {}
        for section, kind in sections.items():
            given = _known(table.get(section, {}), [each.name for each in fields(kind)], f" in [{section}]")
            made[section] = kind(**{**method.defaults.get(section, {}), **given})
        if "method" not in table:
            _refuse_networks(table)
        recipe = cls(
            method=name,
            seed=seed,
            analysis=_analysis(method, made, people_given="people" in table),
            settings={section: made[section] for section in method.sections},
            former=former,
            tracker_given=frozenset(table.get("tracker", ())),
        )
        recipe.new_head()  # refuses settings that are each valid but do not fit each other
        return recipe

    @property
    def preset(self) -> Method:
        return _preset(self.method, self.settings, self.former)

    @property
    def for_prediction(self) -> Analysis:
        """What prediction computes: nothing that is hallucinated, and no augmented view."""
        analysis = replace(self.analysis, track=Needs.TRAJECTORIES in self.preset.needs, views=0)
        if not analysis.track and analysis.backbone and analysis.backbone.crop != "person":
            analysis = replace(analysis, people=None)
        if analysis.backbone and analysis.flow_is_target:
            return replace(analysis, backbone=replace(analysis.backbone, flow=False))
        return analysis

    @property
    def for_timelines(self) -> Analysis:
        """Every method tracks the video for those, to know how much moves."""
        return replace(self.for_prediction, track=True)

    def table(self) -> dict[str, Any]:
        sections = {name: getattr(self.analysis, name) for name in _ANALYSIS} | dict(self.settings)
        tables = {name: asdict(settings) for name, settings in sections.items() if settings}
        return {"method": self.method, "seed": self.seed, **tables}

    def toml(self) -> str:
        """The text of a config file that gives this recipe. What training may choose stays open, unless it was set."""
        table, usual = self.table(), asdict(TrackerSettings())
        for name in {"camera", "length"} - self.tracker_given:
            if table["tracker"][name] == usual[name]:
                del table["tracker"][name]

        def lines(settings: Mapping[str, Any]) -> str:
            plain = {key: value for key, value in settings.items() if not isinstance(value, Mapping | None)}
            return "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in plain.items())

        sections = {name: lines(each) for name, each in table.items() if isinstance(each, Mapping)}
        return lines(table) + "".join(f"\n[{name}]\n{text}" for name, text in sections.items() if text)

    def new_head(self) -> Head:
        return self.preset.new_head(self.for_prediction, self.settings)


def _preset(name: str, sections: Mapping[str, Any], former: bool) -> Method:
    method = (FORMER_METHODS if former else METHODS)[name]
    return method.with_network() if "network" in sections else method


def _all_sections() -> dict[str, type[Settings]]:
    forms = [form for method in METHODS.values() for form in (method, method.with_network())]
    return _ANALYSIS | {name: kind for form in forms for name, kind in form.sections.items()}


def _analysis(method: Method, made: Mapping[str, Any], *, people_given: bool) -> Analysis:
    reuses = "targets" in method.sections and made["targets"].reuse
    needs = method.needs if reuses else method.training_needs
    track, backbone = Needs.TRAJECTORIES in needs, made["backbone"] if Needs.BACKBONE in needs else None
    has_off = "targets" in method.sections and "off" in made["targets"].streams
    if has_off and not (backbone and backbone.flow):
        raise KinetraceError('the stream "off" needs flow = true in [backbone]')
    finds_people = (backbone and backbone.crop == "person") or (track and people_given)
    return Analysis(
        video=made["video"],
        tracker=made["tracker"],
        track=track,
        budget=made["auto"].budget if "auto" in method.sections else None,
        positions=Needs.POSITIONS in needs,
        maps=Needs.MAPS in needs,
        backbone=backbone,
        views=made["network"].views if "network" in method.sections else 0,
        flow_is_target=has_off and Needs.TRAJECTORIES not in method.needs,
        people=made["people"] if finds_people else None,
    )


def _refuse_networks(table: Mapping[str, Any]) -> None:
    """A config that sets up a network but names no method was surely meant for another than the default."""
    if {"backbone", "targets", "network"} & set(table):
        raise KinetraceError("the default method uses no backbone; choose method backbone, hallucinate or fusion")
    if "dtd" in table:
        raise KinetraceError("the default method has no network; choose method dtd")


def _known(table: Any, names: list[str], place: str) -> Mapping[str, Any]:
    if not isinstance(table, Mapping):
        raise KinetraceError(f"expected a table of settings{place}, not {table!r}")
    for name in table:
        if name not in names:
            raise KinetraceError(f"unknown setting {name!r}{place}; {suggestion(name, names)}")
    return table
