"""Options whose text has a form of its own."""

import re
from collections.abc import Sequence
from typing import Any

from kinetrace.errors import KinetraceError


def parse_box(option: str, text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"\s*[(\[]?\d{1,9}([\s,;]+\d{1,9}){3}[)\]]?\s*", text):
        raise KinetraceError(f"{option} takes X,Y,W,H in whole pixels, such as 100,50,640,480, not {text!r}")
    return tuple(map(int, re.findall(r"\d+", text)))


def parse_regions(given: Sequence[str] | None) -> dict[str, tuple[int, ...]]:
    """One without a name gets its number."""
    regions: dict[str, tuple[int, ...]] = {}
    for number, text in enumerate(given or (), 1):
        name, _, box = text.rpartition("=")
        if (name := name.strip() or str(number)).casefold() in map(str.casefold, regions):
            raise KinetraceError(f"two regions have the name {name!r}")
        regions[name] = parse_box("--region NAME=", box)
    return regions


def parse_time(name: str, text: str | None) -> float | None:
    from kinetrace.data.times import parse_seconds

    try:
        return None if text is None else parse_seconds(text, None)
    except ValueError as error:
        raise KinetraceError(f"--{name} {text!r} {error}") from None


def parse_limits(**given: Sequence[str] | None) -> dict[str, Any]:
    """Those of bouts, each by class."""
    return {name: _by_class(name.replace("_", "-"), texts or ()) for name, texts in given.items()}


def _by_class(name: str, given: Sequence[str]) -> dict[str | None, float]:
    values: dict[str | None, float] = {}
    for text in given:
        label, _, number = text.rpartition("=")
        try:
            values[label.strip() or None] = float(number.strip().removesuffix("s").replace(",", "."))
        except ValueError:
            raise KinetraceError(f"--{name} takes a number, or a class and one as in wave=0.8, not {text!r}") from None
    return values
