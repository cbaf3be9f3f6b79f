"""Finding an annotation file's videos by name, since its paths may be another computer's."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from operator import eq
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from kinetrace.errors import InputError
from kinetrace.text import some_of
from kinetrace.video.finding import VIDEO_SUFFIXES, visible_entries

_SUFFIXES = VIDEO_SUFFIXES | {".tif", ".tiff"}
_ADDED = re.compile(r"^([0-9a-f]{8}-|v_)")  # by Label Studio's upload, and by ActivityNet

_Index = dict[str, list[Path]]


class Videos:
    """Looks `among` some videos, or anywhere `under` a folder, or else beside the file and one folder further down."""

    def __init__(self, under: Path | None = None, among: Sequence[Path] | None = None) -> None:
        if under and not os.path.exists(under):  # noqa: PTH110
            raise InputError(under, "no such file or folder")
        self._under, self._among = (None, among or [under]) if under and under.is_file() else (under, among)
        self._indices, self._listings = dict[Path | None, _Index](), dict[Path, _Index]()
        self._found, self._doubts = dict[tuple[Path, str], Path](), dict[Path, str]()
        self._claims, self._spelled = defaultdict[Path, dict[tuple[str, ...], bool]](dict), dict[str, Path]()

    def find(self, folder: Path, name: str) -> Path:
        """The video that a file in some folder names. If it is missing or in `doubt`, where it would be.

        It is always a local path: "http://host/a.mp4" names a folder "http:".
        """
        if (folder, name) not in self._found:
            path = self._search(folder, name)
            self._found[folder, name] = self._spelled.setdefault(os.path.realpath(path), path)
        return self._found[folder, name]

    def namesake(self, file: Path) -> Path:
        """The only video that was given; or that of "a.csv" or "a_labels.csv", which is "a"."""
        if (file, "") not in self._found:
            given, stem = set(self._among or ()), file.stem
            while _loose(stem) not in self._index(file.parent) and (word := re.search(r"[ _.-][^\W\d_]+$", stem)):
                stem = stem[: word.start()]
            stem = stem if _loose(stem) in self._index(file.parent) else file.stem.removesuffix("_labels")
            self._found[file, ""] = given.pop() if len(given) == 1 else self.find(file.parent, stem)
        return self._found[file, ""]

    def doubt(self, video: Path) -> str | None:
        """Why rows that were given this video cannot be used. Ask once all have been found."""
        names = self._claims.get(video, {})
        longest = max(names, key=len, default=())
        if not all(names.values()) and any(longest[-len(parts) :] != parts for parts in names):
            return f"{some_of(['/'.join(parts) for parts in names])} seem to be different videos, but all match {video}"
        return self._doubts.get(video)

    @property
    def _is_given(self) -> bool:
        return bool(self._under) or self._among is not None

    def _search(self, folder: Path, name: str) -> Path:
        parts = _parts(name)
        beside = self._walked(folder, name)
        for path in (*([self._walked(self._under, name)] if self._under else []), beside):
            if os.path.isfile(path) or (os.path.isdir(path) and not self._named(folder, parts)):  # noqa: PTH112, PTH113
                self._claims[path][_folded_parts(path.resolve())] = True
                return path
        matches = self._named(folder, parts)
        if parts[1:] and not self._is_given and not re.match(r"[/\\]|\w+:|\.\.", name):
            # A path within the study is this computer's own, so a namesake in another of its folders is another video.
            home = beside.parent if os.path.isdir(beside.parent) else folder  # noqa: PTH112
            matches = [path for path in matches if path.parent == home]
        shared = {path: _shared_folders(parts, _folded_parts(path)) for path in matches}
        best = [path for path in matches if shared[path] == max(shared.values())]
        if len(best) > 1:
            self._doubts[beside] = f"{name} matches several videos: {some_of(best)}"
        if len(best) != 1:
            return beside
        self._claims[best[0]].setdefault((*parts[:-1], _folded(best[0].name)), False)
        return best[0]

    def _named(self, folder: Path, parts: tuple[str, ...]) -> list[Path]:
        """By the whole name; or but for its ending; or also but for what tools do to a name."""
        index, name = self._index(folder), parts[-1] if parts else ""
        stem = PurePosixPath(name).stem
        alike = index.get(_loose(name), []) + (index.get(_loose(stem), []) if stem != name else [])
        exact = [path for path in alike if _folded(path.name) == name]
        matches = (
            exact
            or [p for p in alike if _folded(p.stem) == name]
            or [p for p in alike if _folded(p.stem) == stem]
            or alike
        )
        return [path for path in matches if not path.is_dir()] or exact

    def _index(self, folder: Path | None) -> _Index:
        key = None if self._is_given else folder
        if key not in self._indices:
            root = self._under or folder
            paths: Iterable[Path] = self._among or (_below(root, 50 if self._under else 2, set()) if root else ())
            self._indices[key] = index = _Index()
            for path in dict.fromkeys(paths):
                index.setdefault(_loose(path.name if path.is_dir() else path.stem), []).append(path)
        return self._indices[key]

    def _walked(self, folder: Path, name: str) -> Path:
        """The path as it is, though typed on Windows: with backslashes, in another case or Unicode form."""
        if os.path.exists(folder / name):  # noqa: PTH110
            return folder / name
        path = folder
        for part in Path(name.replace("\\", "/")).parts:
            alike = [] if os.path.exists(path / part) else self._listing(path).get(_folded(part), [])  # noqa: PTH110
            path = alike[0] if len(alike) == 1 else path / part
        return path

    def _listing(self, folder: Path) -> _Index:
        if folder not in self._listings:
            self._listings[folder] = {}
            with suppress(OSError):
                for entry in folder.iterdir():
                    self._listings[folder].setdefault(_folded(entry.name), []).append(entry)
        return self._listings[folder]


def may_name(name: str, video: Path) -> bool:
    """Whether the folders in a name, if it has any, are those in which a video lies.

    Examples
    --------
    >>> [may_name(name, Path("/lab/mouse2/cam.mp4")) for name in ("cam", "Mouse2/cam.mp4", "mouse1/cam.mp4")]
    [True, True, False]
    """
    parts = _parts(name)
    return _shared_folders(parts, _folded_parts(video.absolute())) >= len(parts) - 1


def _below(folder: Path, depth: int, seen: set[Path]) -> Iterator[Path]:
    """Videos, and folders, which may be of frames."""
    with suppress(InputError, OSError):
        for path in visible_entries(folder):
            if path.suffix.lower() in _SUFFIXES or path.is_dir():
                yield path
            if path.is_dir() and depth > 1 and path.resolve() not in seen:
                seen.add(path.resolve())
                yield from _below(path, depth - 1, seen)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _parts(name: str) -> tuple[str, ...]:
    return tuple(part for part in re.split(r"[\\/]", _folded(name)) if part not in ("", ".", ".."))


def _folded_parts(path: Path) -> tuple[str, ...]:
    return _parts(str(path))


def _shared_folders(parts: tuple[str, ...], others: tuple[str, ...]) -> int:
    return len(list(takewhile(bool, map(eq, parts[-2::-1], others[-2::-1]))))


def _loose(stem: str) -> str:
    """As Label Studio stores a name."""
    return re.sub(r"[^-\w.]", "", _ADDED.sub("", _folded(unquote(stem))).replace(" ", "_")) or stem
