"""Cache keys from a video's content. A large video is read for that only once while it stays as it is."""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from kinetrace.errors import InputError
from kinetrace.execution.cache import Cache
from kinetrace.video.finding import frame_files

_SMALL_BYTES = 4_000_000  # hashed in about the time that it takes to store a digest
_SETTLED_SECONDS = 3  # a file's clock may tick so seldom, and a change within one tick would not show


class _State(NamedTuple):
    """What the file system says of a video: a digest of it all, and its size and its last change."""

    key: str
    size: int
    changed: float


class ContentKey:
    """The key of what is computed from a file, or a folder of frames, under some JSON-like settings."""

    def __init__(self, path: Path, settings: object, cache: Cache) -> None:
        self._path, self._state = path, _state_of(path)
        is_large = self._state.size > _SMALL_BYTES
        self._digest = is_large and cache.load(self._state.key)
        if not self._digest:
            is_settled = time.time() - self._state.changed > _SETTLED_SECONDS
            self._digest = _digest_of(path)
            if is_large and is_settled and _state_of(path) == self._state:
                cache.write(self._state.key, [self._digest])
        self.hex = hashlib.sha256(json.dumps(settings, default=float).encode() + self._digest).hexdigest()[:40]

    @property
    def entries(self) -> list[str]:
        """The cache's entries by which it is found: its own, and any of the video's digest."""
        return [self.hex, self._state.key]

    def check(self) -> None:
        """Refuse a file that has changed since. Call it after reading the file, and before keeping any result."""
        if _state_of(self._path) != self._state and _digest_of(self._path) != self._digest:
            raise InputError(self._path, "it changed while it was in use; run this again when it is complete")


def is_quick(path: Path, cache: Cache) -> bool:
    """Whether a video's key can be had without reading much of it."""
    state = _state_of(path)
    return state.size <= _SMALL_BYTES or cache.holds(state.key)


def changed_since(path: Path, moment: float) -> bool:
    """Or so shortly before that its clock cannot tell."""
    return _state_of(path).changed > moment - _SETTLED_SECONDS


def _state_of(path: Path) -> _State:
    with _parts(path) as parts:
        found = [(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(Path.stat, parts)]
        key = hashlib.sha256(ascii([str(path.resolve()), found]).encode()).hexdigest()[:40]
    return _State(key, sum(each[1] for each in found), max((max(each[2:]) for each in found), default=0) / 1e9)


def _digest_of(path: Path) -> bytes:
    digest = hashlib.sha256()
    with _parts(path) as parts:
        for part in parts:
            with part.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.digest()


@contextmanager
def _parts(path: Path) -> Iterator[list[Path]]:
    """What is not a file is refused, with its cause, when it is opened as a video."""
    try:
        yield [part for part in (frame_files(path) if path.is_dir() else [path]) if part.is_file()]
    except OSError as error:
        raise InputError(path, f"cannot be read ({error.strerror})") from None
