"""From a verb's arguments to a recipe: a TOML file, and single options over it."""

import logging
import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from kinetrace.checks import suggestion
from kinetrace.errors import InputError, KinetraceError
from kinetrace.execution.files import read_text
from kinetrace.execution.runtime import PathLike, RunOptions, Runtime
from kinetrace.model.methods import DEFAULT_METHOD, METHODS
from kinetrace.model.recipe import Recipe
from kinetrace.model.unused import unused_settings

_log = logging.getLogger("kinetrace")

Config: TypeAlias = PathLike | Mapping[str, Any]
"""A TOML file, or its content."""


class Options(RunOptions, total=False):
    """Keyword arguments of `train`, `evaluate`, `compare` and `extract`: the `RunOptions`, and single settings.

    The settings override those of a config.

    Attributes
    ----------
    seed
        Seeds every random choice. By default 0.
    size, fps
        The shorter side and the rate at which videos are analysed. By default training chooses them.
    crop
        Analyse only this (x, y, width, height), in pixels.
    camera
        "moving" removes the camera's motion, and "fixed" does not.
    subtract_background
        For a fixed camera: track only what differs from the background.
    preset
        "fast" (the default), or "original" for the features of the 2013 programs.
    backbone
        "i3d", or a Hugging Face model, for the methods that have one.
    streams
        A model of "hallucinate", whose streams are taken in place of learning new ones.
    overrides
        Any settings of a config, each written as "section.key=value".

    Examples
    --------
    >>> kinetrace.train("clips/", size=96, overrides=["fisher.gaussians=8"]).recipe.analysis.video.size
    96
    """

    seed: int | None
    size: int | None
    fps: float | None
    crop: tuple[int, int, int, int] | None
    camera: str | None
    subtract_background: bool | None
    preset: str | None
    backbone: str | None
    streams: PathLike | None
    overrides: Sequence[str] | None


# Where each option lies in a config file.
_PLACES = {
    "size": ("video", "size"),
    "fps": ("video", "fps"),
    "crop": ("video", "crop"),
    "camera": ("tracker", "camera"),
    "subtract_background": ("tracker", "subtract_background"),
    "preset": ("tracker", "preset"),
    "backbone": ("backbone", "name"),
    "streams": ("targets", "reuse"),
}


def split_options(method: str | None, config: Config | None, options: Options) -> tuple[Recipe, RunOptions]:
    """The recipe that a verb's arguments ask for, and the remaining options. Settings with no effect get a note."""
    recipe, rest, unused = read_options(method, config, options)
    note_unused(unused)
    return recipe, rest


def note_unused(unused: Mapping[str, str]) -> None:
    for reason in dict.fromkeys(unused.values()):
        names = [name for name in unused if unused[name] == reason]
        _log.warning("%s %s no effect: %s", ", ".join(names), "has" if len(names) == 1 else "have", reason)


def runtime_for(trained: Recipe, options: RunOptions) -> Runtime:
    """How to run a trained model. Options with no effect get a note."""
    note_unused(unused_settings(trained, {}, run_options=options))
    return Runtime.of(**options)


def read_options(
    method: str | None, config: Config | None, options: Options, *, learns: bool = True
) -> tuple[Recipe, RunOptions, dict[str, str]]:
    """The same without the notes. The settings that have no effect come last, with their reasons.

    Unless the verb `learns`, those of codebooks and networks have none.
    """
    if not isinstance(method, str | None):
        raise KinetraceError("method must be a name; give a list of classes as labels=")
    table = _plain(original := _read_config(config))
    rest: Any = {}
    overridden, set_singly = {}, [_override(table, override) for override in options.get("overrides") or ()]
    for name, value in {"method": method, **options}.items():
        if name in RunOptions.__annotations__:
            rest[name] = value
        elif name not in ("method", "seed", "overrides", *_PLACES):
            raise TypeError(f"unexpected keyword argument {name!r}; {suggestion(name, Options.__annotations__)}")
        elif value is not None and name != "overrides":
            section, key = _PLACES.get(name, (None, name))
            if isinstance(settings := table.setdefault(section, {}) if section else table, dict):
                if (section, key) in set_singly and settings[key] != (
                    list(value) if isinstance(value, tuple) else value
                ):
                    overridden[f"--set {'.'.join(filter(None, (section, key)))}"] = f"the option {name} overrides it"
                settings[key] = os.fspath(value) if isinstance(value, os.PathLike) else value
    chosen = METHODS.get(str(table.get("method", DEFAULT_METHOD)))
    if options.get("streams") and chosen and not chosen.learns_from_unlabelled:
        raise KinetraceError("only method hallucinate has streams to reuse; give --method hallucinate")
    try:
        recipe = Recipe.from_table(table)
    except KinetraceError as error:
        raise _blamed(error, config, original) from None
    if options.get("backbone") and recipe.analysis.backbone is None:
        raise KinetraceError(f"method {recipe.method} uses no backbone; choose backbone, hallucinate or fusion")
    return recipe, rest, overridden | unused_settings(recipe, table, run_options=rest, learns=learns)


def _override(table: dict[str, Any], text: str) -> tuple[str | None, str]:
    """Apply ``section.key=value``, and return its place. The value is TOML, but a word needs no quotes."""
    if not (match := re.fullmatch(r"\s*(?:(\w+)\.)?(\w+)\s*=\s*(.+?)\s*", text)):
        raise KinetraceError(f"a setting is written as section.key=value, such as fisher.gaussians=64, not {text!r}")
    section, key, typed = match.groups()
    try:
        value = tomllib.loads(f"value = {typed}")["value"]
    except tomllib.TOMLDecodeError:
        value = typed
    if isinstance(settings := table.setdefault(section, {}) if section else table, dict):
        settings[key] = value
    return section, key


def refuse_settings(**arguments: object) -> None:
    """Refuse arguments that a trained model has already fixed."""
    for name, value in arguments.items():
        if value is not None and name not in ("seed", *RunOptions.__annotations__):
            raise KinetraceError(f"a trained model keeps its own settings, so {name} cannot be given with one")


def _read_config(config: Config | None) -> Mapping[str, Any]:
    if config is None or isinstance(config, Mapping):
        return config or {}
    try:
        return tomllib.loads(read_text(Path(config), max_bytes=1_000_000))
    except tomllib.TOMLDecodeError as error:
        raise InputError(config, str(error)) from None


def _blamed(error: KinetraceError, config: Config | None, table: Mapping[str, Any]) -> KinetraceError:
    """The error with the config file's name, if the file has that fault by itself."""
    try:
        Recipe.from_table(table)
    except KinetraceError as own:
        if str(own) == str(error) and not (config is None or isinstance(config, Mapping)):
            return InputError(config, str(error))
    return error


def _plain(table: Mapping[str, Any]) -> dict[str, Any]:
    return {name: dict(value) if isinstance(value, Mapping) else value for name, value in table.items()}
