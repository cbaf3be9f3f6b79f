"""Checks of arguments. Their messages give the bad value and the allowed ones."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from numbers import Integral, Real
from pathlib import Path
from typing import Any, get_args

from kinetrace.errors import KinetraceError


def check_range(name: str, value: Any, low: float, high: float) -> None:
    """Require ``low <= value <= high``, and a whole number if `low` is an int."""
    whole = isinstance(low, int)
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= high):
        kind = "a whole number" if whole else "a number"
        raise KinetraceError(f"{name} must be {kind} from {low:,.10g} to {high:,.10g}, not {value!r}")


def checked_source_fps(fps: float | None) -> float | None:
    if fps is None:
        return None
    check_range("source_fps", fps, 0.001, 100_000.0)
    return float(fps)


def check_choice(name: str, value: Any, allowed: Any) -> None:
    """Require one of `allowed`, which is a collection of names or a `Literal` type."""
    names = list(get_args(allowed) or allowed)
    if value not in names:
        raise KinetraceError(f"{name} cannot be {value!r}; {suggestion(str(value), names)}")


def check_suffix(path: Path, allowed: Sequence[str]) -> str:
    """Require a file name that says which of some formats to write, and return its ending."""
    if (suffix := path.suffix.lower()) not in allowed:
        raise KinetraceError(f"{path}: the name must end in {' or '.join(allowed)}")
    return suffix


def suggestion(typed: str, names: Iterable[str]) -> str:
    """The nearest valid name, or else all of them."""
    names = list(names)
    nearest = get_close_matches(typed.lower(), names, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"
