"""The files that `extract` writes: their names, and whose they are."""

import hashlib
import os
import zipfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from kinetrace.execution.npz import Arrays, write_npz
from kinetrace.features.inputs import Input


@dataclass(frozen=True)
class Extracted:
    """A video, the file that was written for it, and how many trajectories it has if it was tracked."""

    path: Path
    output: Path
    trajectories: int | None


@dataclass(frozen=True)
class Output:
    """Where a video's features go. `origin` begins the file's zip comment, by which a later run knows it."""

    video: Path
    name: Path
    file: Path
    origin: bytes

    def write(
        self, batches: Iterable[Arrays], *, empty: Arrays | None = None, stamp: str = ""
    ) -> tuple[Path, Counter[str]]:
        """The file that was written, and its arrays' lengths. Another run may have taken the name in the meantime."""
        claim = cache(self._claim)
        rows = write_npz(self.file, batches, empty=empty, comment=self.origin + stamp.encode(), claim=claim)
        return claim(), rows

    def _claim(self) -> Path:
        """Only one process can create a file. It holds the name with an empty archive, until the rename."""
        try:
            with zipfile.ZipFile(self.file, "x") as archive:
                archive.comment = self.origin
        except FileExistsError:
            if not comment_of(self.file).startswith(self.origin):
                return _tagged(self.file.with_name(f"{self.name.name}.npz"), self.origin)
        return self.file


def _tagged(file: Path, origin: bytes) -> Path:
    return file.with_name(f"{file.stem}-{origin[:8].decode()}.npz")


def name_outputs(inputs: list[Input], folder: Path, features: str) -> list[Output]:
    """Name a file after its video, with a tag if another video has the name, in this run or an earlier one."""
    outputs: dict[bytes, Output] = {}
    taken = set()
    for video, name in inputs:
        origin = hashlib.sha256(os.fsencode(f"{features} {video.resolve()}")).hexdigest()[:16].encode()
        stem = name.name if video.is_dir() else name.stem
        file = folder / name.parent / f"{stem}.npz"
        tagged = _tagged(file, origin)
        clash = not comment_of(file).startswith(origin) if file.exists() else str(file).casefold() in taken
        if clash or tagged.exists():
            file = tagged
        taken.add(str(file).casefold())
        outputs.setdefault(origin, Output(video, name.with_name(stem), file, origin))
    return list(outputs.values())


def comment_of(file: Path) -> bytes:
    try:
        with zipfile.ZipFile(file) as archive:
            return archive.comment
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return b""
