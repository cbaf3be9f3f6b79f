"""What the readers of public benchmarks share."""

import glob
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from kinetrace.data.clips import Clip
from kinetrace.errors import InputError
from kinetrace.execution.files import read_text
from kinetrace.video.finding import clip_name, find_videos

Metric = Literal["accuracy", "mean_class_accuracy", "mean_average_precision"]

_MAX_BYTES = 100_000_000


class Download:
    """A benchmark's folder. Videos and annotation files are found by name, at any depth."""

    def __init__(self, root: Path, annotations: Path | None) -> None:
        for folder in (root, annotations or root):
            if not folder.is_dir():
                raise InputError(folder, "a benchmark needs a folder" if folder.exists() else "no such file or folder")
        self.root, self._annotations = root, annotations or root

    @cached_property
    def videos(self) -> list[Path]:
        return list(find_videos(self.root))

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], Path]:
        return {
            (folder, _plain(clip_name(path))): path
            for path in reversed(self.videos)
            for folder in ("", path.parent.name.casefold())
        }

    def video(self, usual: str) -> Path:
        """The video that usually lies at a relative path, with any ending; or that path, if it is missing."""
        path = Path(usual)
        anywhere = self._by_name.get(("", _plain(path.stem)), self.root / path)
        return self._by_name.get((path.parent.name.casefold(), _plain(path.stem)), anywhere)

    def files(self, pattern: str) -> list[Path]:
        """Annotation files, one of each name."""
        names = glob.glob(f"**/{pattern}", root_dir=self._annotations, recursive=True)  # noqa: PTH207 (it follows links)
        found = {Path(name).name: self._annotations / name for name in sorted(names)}
        if not found:
            raise InputError(
                self._annotations, f"holds no {pattern}; put it there, or give its folder as --annotations"
            )
        return list(found.values())


def _plain(name: str) -> str:
    return name.casefold().removesuffix("_uncomp")


def text_of(file: Path) -> str:
    return read_text(file, max_bytes=_MAX_BYTES)


def parsed_lines(file: Path, pattern: str) -> Iterator[re.Match[str]]:
    """Every line that is not blank must match."""
    for number, line in enumerate(text_of(file).splitlines(), 1):
        if match := re.fullmatch(pattern, line.strip()):
            yield match
        elif line.strip():
            raise InputError(file, f"line {number} is not as in the published file: {line[:80]!r}")


@dataclass(frozen=True)
class Benchmark:
    """
    Attributes
    ----------
    read
        Lists every clip of the protocol, whether or not its video is there.
    metric
        Its figure is the mean of this over the splits.
    clips, classes, splits
        How many the whole benchmark has, or each of its sets. A download may have a few more clips.
    """

    read: Callable[[Download], list[Clip]]
    metric: Metric
    clips: int
    classes: int
    splits: int


def leaving_out(own: str, tested: list[str]) -> tuple[tuple[str, str], ...]:
    """The roles of a clip of group `own`, when each of some groups is left out in turn."""
    return tuple((name, "test" if name == own else "train") for name in tested)
