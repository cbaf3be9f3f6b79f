"""Cache keys from a video's content."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kinetrace.errors import InputError
from kinetrace.video.finding import frame_files


class ContentKey:
    """The key of what is computed from a file, or a folder of frames, under some JSON-like settings."""

    def __init__(self, path: Path, settings: object) -> None:
        self._path, self._settings = path, json.dumps(settings, default=float).encode()
        self._state = self._state_now()
        self.hex = self._hex_now()

    def check(self) -> None:
        """Refuse a file that has changed since. Call it after reading the file, and before keeping any result."""
        if self._state_now() != self._state and self._hex_now() != self.hex:
            raise InputError(self._path, "it changed while it was in use; run this again when it is complete")

    def _state_now(self) -> int:
        with self._parts() as parts:
            return hash(tuple((s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(Path.stat, parts)))

    def _hex_now(self) -> str:
        digest = hashlib.sha256(self._settings)
        with self._parts() as parts:
            for part in parts:
                with part.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()[:40]

    @contextmanager
    def _parts(self) -> Iterator[list[Path]]:
        """What is not a file is refused, with its cause, when it is opened as a video."""
        try:
            yield [
                part for part in (frame_files(self._path) if self._path.is_dir() else [self._path]) if part.is_file()
            ]
        except OSError as error:
            raise InputError(self._path, f"cannot be read ({error.strerror})") from None
