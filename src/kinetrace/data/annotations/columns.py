"""What the columns of a table mean, by the names that people give them."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from kinetrace.checks import suggestion
from kinetrace.data.clips import tidy

TEXT_ROLES = ("path", "label", "group", "fold", "split")
PLACE_ROLES = ("region", "x", "y", "w", "h")
TIME_ROLES = ("start", "end", "duration", "start_frame", "end_frame", "frame", "time")

VIDEO_COLUMNS = {f"kinetrace {name}": name for name in ("group", "fold", "split")}
"""The columns that ELAN's properties and BORIS's independent variables keep for a whole video, by their names there."""

_START = "start|begin|beginning|onset|from|in"
_END = "end|stop|offset|finish|to|until|out"

# The names of each role, the clearest first.
_NAMES = {
    "path": (
        "path",
        "(video|file|media file) ?path",
        "video|video ?(file|name|file ?name)|(media )?file ?(name|list)?",
        "video id|recording|movie|clip",
    ),
    "label": (
        "label",
        "(behaviou?r|action|activity|class)( ?(label|name))?",
        "event|annotation|(behaviou?r|action|event) type",
        "type|category|state",
    ),
    "group": ("group",),
    "fold": ("fold",),
    "split": ("split",),
    "start": ("start", f"(t ?|time |(temporal )?segment )?({_START})|t ?min|t0"),
    "end": ("end", f"(t ?|time |(temporal )?segment )?({_END})|t ?max|t1"),
    "duration": ("duration", "dur|length"),
    "start_frame": (f"({_START}|first) ?frames?|frame ?({_START})",),
    "end_frame": (f"({_END}|last) ?frames?|frame ?({_END})",),
    "frame": ("frame", "frame ?(number|no|nr|num|index|idx|id)"),
    "time": ("time|timestamp",),
}
_UNITS = {"s|secs?|seconds": 1.0, "ms|msec|milliseconds": 0.001, "min|minutes": 60.0}
_OF_TIME = re.compile(rf"(.+?)(?: ?time)?(?: ?time ?code| tc)?(?:(?: in)? ({'|'.join(_UNITS)})|(?: h+)? m+ ss.*)?")


def key_of(name: str) -> str:
    """A column's name without case or stray spaces."""
    return tidy(name).casefold()


@lru_cache(maxsize=4096)
def meaning_of(name: str) -> tuple[str, int, float | None] | None:
    """The role that a name suggests, how far it is from the clearest name, and any unit in seconds.

    Examples
    --------
    >>> meaning_of("Behaviour"), meaning_of("stopTime (ms)"), meaning_of("weight")
    (('label', 1, None), ('end', 1, 0.001), None)
    """
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:100]).casefold()))
    if not (timed := _OF_TIME.fullmatch(words)):
        return None
    unit = next((seconds for names, seconds in _UNITS.items() if re.fullmatch(names, timed[2] or "")), None)
    for text, roles in ((words, _NAMES), (timed[1], ("start", "end", "duration", "time"))):
        for role in roles:
            for rank, pattern in enumerate(_NAMES[role]):
                if re.fullmatch(pattern, text):
                    return role, rank, unit if text != words else None
    return None


class Header:
    """A row of names, and which of its columns has each role. `given` has the user's own name for some.

    Attributes
    ----------
    keys
        The name of each column. One that is recognised as text, such as "Behaviour", has that of its role.
    roles
        The index of each role's column.
    problem
        Why the table cannot be read under it.
    """

    def __init__(self, names: Sequence[str], given: Mapping[str, str]) -> None:
        self.names, self.keys, self.problem = list(names), list(map(key_of, names)), ""
        named = {role: [key_of(part) for part in name.split("+")] for role, name in given.items()}
        taken = {part for parts in named.values() for part in parts} - set(TEXT_ROLES)
        found: dict[str, list[tuple[int, int]]] = {}
        for index, name in enumerate(names):
            if self.keys[index] not in taken and (meaning := meaning_of(name)):
                found.setdefault(meaning[0], []).append((meaning[1], index))
        self.roles = {role: min(own)[1] for role, own in found.items()}
        for role, parts in named.items():
            if indices := [self.keys.index(part) for part in parts if part in self.keys]:
                self.roles[role] = self.roles.get(role, indices[0]) if role in parts else indices[0]
            elif role not in parts:
                self.roles.pop(role, None)
                self.problem = f"has no column {parts[0]!r}; {suggestion(parts[0], filter(None, self.keys))}"
        self._drop_lone_times(given)
        for role, index in self.roles.items():
            if role not in given:
                self._check_clear(role, found[role])
            if role in TEXT_ROLES and self.keys[index] not in taken:
                self.keys[index] = role

    def named(self, role: str) -> int | None:
        """The first column whose name suggests a role, whether or not it has that."""
        return next((i for i, name in enumerate(self.names) if (found := meaning_of(name)) and found[0] == role), None)

    def unit(self, role: str) -> float | None:
        """In seconds, if the name of a time's column gives one."""
        meaning = meaning_of(self.names[self.roles[role]])
        return meaning[2] if meaning else None

    def _drop_lone_times(self, given: Mapping[str, str]) -> None:
        """Words such as "from" and "length" are times only beside their other half. Seconds go before frames."""
        roles = self.roles
        is_sure = any(role in given or (role in roles and self.keys[roles[role]] == role) for role in ("start", "end"))
        in_frames = {"start_frame", "end_frame"} <= roles.keys()
        if in_frames and given.keys() & {"start_frame", "end_frame"}:
            kept = {"start_frame", "end_frame"}
        elif "start" in roles and "end" not in roles and "duration" in roles:
            kept = {"start", "duration"}
        elif {"start", "end"} <= roles.keys() or (is_sure and not in_frames):
            kept = {"start", "end"}
        elif in_frames:
            kept = {"start_frame", "end_frame"}
        else:
            kept = {"frame"} if "frame" in roles else {"time"}
        self.roles = {role: index for role, index in roles.items() if role in TEXT_ROLES or role in kept}

    def _check_clear(self, role: str, candidates: list[tuple[int, int]]) -> None:
        first, *others = (self.keys[index] for rank, index in candidates if rank == min(candidates)[0])
        if first in others:
            self.problem = f"there are two columns named {first!r}"
        elif others and role != "time":
            self.problem = f"its {role} may be in {first!r} or {others[0]!r}; say which, as in --column {role}=NAME"
