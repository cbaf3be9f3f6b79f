"""The text of ``--help``, and of mistakes in a command. Typer's own shows Python's types, and quotes passwords."""

import inspect
import re
from typing import Any

from typer.core import TyperCommand, TyperGroup

from kinetrace.errors import KinetraceError

_ADDRESS = re.compile(r"\s*(rt[sm]ps?|https?)://", re.IGNORECASE)
_STAND_IN = "ADDRESS"


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """An address is kept from the parser, and from every parameter but a `source`."""
        addresses = list(filter(_ADDRESS.match, args))
        rest = super().parse_args(ctx, [_STAND_IN if each in addresses else each for each in args])
        if addresses and (addresses[1:] or ctx.params.get("source") != _STAND_IN):
            raise KinetraceError("an address can only be watched, as in: kinetrace watch MODEL ADDRESS")
        if addresses:
            ctx.params["source"] = addresses[0]
        return rest

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = [each for each in self.params if each.param_type_name == "argument"]
        return ["[OPTIONS]", *(_typed(each) if each.required else f"[{_typed(each)}]" for each in arguments)]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _write(self, ctx, formatter, {"Arguments": []})


class Group(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        commands = [(name, command.help or "") for name, command in self.commands.items()]
        _write(self, ctx, formatter, {"Commands": commands})


def _write(command: Any, ctx: Any, formatter: Any, sections: dict[str, list[tuple[str, str]]]) -> None:
    command.format_usage(ctx, formatter)
    formatter.write_paragraph()
    formatter.write_text(inspect.cleandoc(command.help))
    sections["Options"] = []
    for each in command.get_params(ctx):
        panel = getattr(each, "rich_help_panel", None)
        title = panel if isinstance(panel, str) else f"{each.param_type_name.title()}s"
        sections.setdefault(title, []).append((_typed(each), _meaning(each)))
    for title, rows in sections.items():
        if rows:
            with formatter.section(title):
                formatter.write_dl(rows)


def _typed(parameter: Any) -> str:
    """A parameter as a user types it."""
    if parameter.param_type_name == "argument":
        return str(parameter.metavar or parameter.name.upper())
    flags = ", ".join([*sorted(parameter.opts, key=len), *parameter.secondary_opts])
    return f"{flags} {parameter.metavar or ''}".strip()


def _meaning(parameter: Any) -> str:
    text = parameter.help or ""
    if parameter.param_type_name == "argument" or not parameter.metavar:
        return text
    if parameter.required:
        return f"{text} Required."
    return text if parameter.default is None else f"{text.removesuffix('.')} (default {parameter.default})."
