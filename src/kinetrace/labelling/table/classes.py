"""The classes in the order of their keys, which must stay the same from one day to the next."""

from collections.abc import Iterable
from pathlib import Path

from kinetrace.data.clips import SCORED, class_named, tidy
from kinetrace.errors import KinetraceError
from kinetrace.execution.files import read_text, replacing

MAX_CLASSES = 200

_LONGEST_NAME = 200


class Classes:
    """They lie in a file, a line for each."""

    def __init__(self, path: Path) -> None:
        self._path, self.names = path, list[str]()
        self.include(read_text(path, max_bytes=1_000_000).splitlines() if path.exists() else ())

    def include(self, labels: Iterable[str]) -> None:
        """The classes of some labels, as those spell them."""
        for label in filter(None, map(tidy, dict.fromkeys(labels))):
            if known := class_named(label, self.names):
                self.names[self.names.index(known)] = label
            elif label.casefold() != SCORED:
                self.names.append(label)
            if len(self.names) > MAX_CLASSES:
                raise KinetraceError(f"there are more classes than the limit of {MAX_CLASSES}")

    def checked(self, typed: str, *, in_place_of: str | None = None) -> str:
        """A name for a new class."""
        name = tidy(typed.replace("\0", ""))
        if not name or len(name) > _LONGEST_NAME:
            raise KinetraceError(f"a class needs a name of 1 to {_LONGEST_NAME} characters")
        if taken := class_named(name, [SCORED, *(each for each in self.names if each != in_place_of)]):
            raise KinetraceError(f"the name “{taken}” is taken")
        if len(self.names) >= MAX_CLASSES and not in_place_of:
            raise KinetraceError(f"there cannot be more than {MAX_CLASSES} classes")
        return name

    def save(self, names: Iterable[str]) -> None:
        names = list(dict.fromkeys(names))
        with replacing(self._path) as file:
            file.write("".join(f"{name}\n" for name in names).encode(errors="replace"))
        self.names = names
