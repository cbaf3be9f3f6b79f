"""The base of every table of settings. A setting is declared once, as a field, and msgspec checks it by its type."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, TypeAlias, cast, get_type_hints

import msgspec
from msgspec import inspect

from kinetrace.checks import suggestion
from kinetrace.errors import KinetraceError

Text: TypeAlias = Annotated[str, msgspec.Meta(min_length=1)]


def between(low: float, high: float) -> msgspec.Meta:
    """For ``Annotated[int, between(1, 10)]``. Both ends are allowed."""
    return msgspec.Meta(ge=low, le=high)


def entries(fewest: int, most: int | None = None) -> msgspec.Meta:
    """For a tuple's length."""
    return msgspec.Meta(min_length=fewest, max_length=most)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Checks each field, and turns lists into tuples. A subclass checks how its fields go together."""

    def __post_init__(self) -> None:
        for name, kind in _types(cast(type, type(self))).items():
            value = _plain(getattr(self, name))
            try:
                self._set(name, msgspec.convert(value, kind))
            except msgspec.ValidationError:
                raise KinetraceError(_complaint(name, value, inspect.type_info(kind))) from None

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)


@cache
def _types(kind: type) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


def _plain(value: Any) -> Any:
    """NumPy's numbers, such as a parameter grid gives, as Python's."""
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value.tolist() if hasattr(value, "tolist") else value


def _complaint(name: str, value: Any, kind: inspect.Type) -> str:
    """Give the bad value and the allowed ones. msgspec's own message has neither."""
    if isinstance(kind, inspect.UnionType):  # with None
        kind = kind.types[0]
    if isinstance(kind, inspect.LiteralType):
        return f"{name} cannot be {value!r}; {suggestion(str(value), map(str, kind.values))}"
    if isinstance(kind, inspect.VarTupleType) and isinstance(item := kind.item_type, inspect.LiteralType):
        if isinstance(value, list) and (wrong := [each for each in value if each not in item.values]):
            return f"{name} cannot hold {wrong[0]!r}; {suggestion(str(wrong[0]), map(str, item.values))}"
        return f"{name} must be a list of names, not {value!r}"
    return f"{name} must be {_allowed(kind)}, not {value!r}"


def _allowed(kind: inspect.Type) -> str:
    match kind:
        case inspect.IntType(ge=low, le=high):
            return f"a whole number from {low:,} to {high:,}"
        case inspect.FloatType(ge=low, le=high):
            return f"a number from {low:,.10g} to {high:,.10g}"
        case inspect.VarTupleType(item_type=inspect.IntType(ge=low, le=high), min_length=count):
            return f"{count} whole numbers from {low:,} to {high:,}"
        case inspect.BoolType():
            return "true or false"
    return "text"
