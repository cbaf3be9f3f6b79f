"""Everything that decides what is trained: from defaults, a TOML file, and single options."""

import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Self, TypeAlias

from kinetrace.checks import check_choice, check_range, suggestion
from kinetrace.errors import InputError, KinetraceError
from kinetrace.features.analysis import Analysis
from kinetrace.files import read_text
from kinetrace.methods.base import Method
from kinetrace.methods.bow import Bow
from kinetrace.methods.fisher import Fisher
from kinetrace.runtime import PathLike, RunOptions
from kinetrace.trajectories.settings import TrackerSettings
from kinetrace.video.framing import VideoSettings

METHODS: dict[str, type[Method]] = {"fisher": Fisher, "bow": Bow}

Config: TypeAlias = PathLike | Mapping[str, Any]
"""A TOML file, or its content."""


class Options(RunOptions, total=False):
    """Keyword arguments of `train`, `evaluate` and `extract`. They override the config's settings."""

    seed: int | None
    size: int | None
    fps: float | None
    crop: tuple[int, int, int, int] | None
    camera: str | None
    preset: str | None


_SECTION_OF = {"size": "video", "fps": "video", "crop": "video", "camera": "tracker", "preset": "tracker"}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A method, its settings, how videos are analysed for it, and the seed."""

    method: str
    settings: Any
    analysis: Analysis
    seed: int
    tracker_given: frozenset[str] = field(default=frozenset(), compare=False, repr=False)

    @classmethod
    def from_table(cls, table: Mapping[str, Any]) -> Self:
        """Read the layout of a config file, which is also the layout in a model file."""
        sections = {"video": VideoSettings, "tracker": TrackerSettings} | {n: m.Settings for n, m in METHODS.items()}
        table = _known(table, ["method", "seed", *sections], "")
        method, seed = table.get("method", "fisher"), table.get("seed", 0)
        check_choice("method", method, METHODS)
        check_range("seed", seed, 0, 2**32 - 1)
        made = {
            name: kind(**_known(table.get(name, {}), [each.name for each in fields(kind)], f" in [{name}]"))
            for name, kind in sections.items()
        }
        analysis, given = Analysis(made["video"], made["tracker"]), frozenset(table.get("tracker", ()))
        return cls(method=method, settings=made[method], analysis=analysis, seed=seed, tracker_given=given)

    def table(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "seed": self.seed,
            **asdict(self.analysis),
            self.method: asdict(self.settings),
        }

    def new_method(self) -> Method:
        return METHODS[self.method](self.settings, self.analysis.tracker)


def split_options(method: str | None, config: Config | None, options: Options) -> tuple[Recipe, RunOptions]:
    """The recipe that a verb's arguments ask for, and the remaining options."""
    table = _read_config(config)
    rest: Any = {}
    for name, value in {"method": method, **options}.items():
        if name not in ("method", "seed", *_SECTION_OF):
            if name not in RunOptions.__annotations__:
                raise TypeError(f"unexpected keyword argument {name!r}; {suggestion(name, Options.__annotations__)}")
            rest[name] = value
        elif value is not None:
            (table.setdefault(_SECTION_OF[name], {}) if name in _SECTION_OF else table)[name] = value
    return Recipe.from_table(table), rest


def refuse_settings(**arguments: object) -> None:
    """Refuse arguments that a trained model has already fixed."""
    for name, value in arguments.items():
        if value is not None and name not in ("seed", *RunOptions.__annotations__):
            raise KinetraceError(f"a trained model keeps its own settings, so {name} cannot be given with one")


def _read_config(config: Config | None) -> dict[str, Any]:
    if config is None or isinstance(config, Mapping):
        Recipe.from_table(config or {})
        return _plain(config or {})
    text = read_text(Path(config), max_bytes=1_000_000)
    try:
        table = tomllib.loads(text)
        Recipe.from_table(table)
    except (tomllib.TOMLDecodeError, KinetraceError) as error:
        raise InputError(config, str(error)) from None
    return _plain(table)


def _plain(table: Mapping[str, Any]) -> dict[str, Any]:
    return {name: dict(value) if isinstance(value, Mapping) else value for name, value in table.items()}


def _known(table: Any, names: list[str], place: str) -> Mapping[str, Any]:
    if not isinstance(table, Mapping):
        raise KinetraceError(f"expected a table of settings{place}, not {table!r}")
    for name in table:
        if name not in names:
            raise KinetraceError(f"unknown setting {name!r}{place}; {suggestion(name, names)}")
    return table
