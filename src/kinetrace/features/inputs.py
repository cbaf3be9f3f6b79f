"""The videos that a list of files and folders stands for."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from kinetrace.errors import InputError
from kinetrace.runtime import PathLike
from kinetrace.video.finding import find_videos


class Input(NamedTuple):
    """A video, and its path from the folder in which it was searched for."""

    path: Path
    name: Path


def expand(paths: PathLike | Iterable[PathLike]) -> tuple[list[Input], list[InputError]]:
    """Search the folders among `paths`. A file is taken as given, whatever its name."""
    inputs, errors = [], []
    for given in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        try:
            videos = list(find_videos(given)) if os.path.isdir(given) else [given]  # noqa: PTH112
        except InputError as error:
            errors.append(error)
            continue
        if not videos:
            errors.append(InputError(given, "the folder holds no videos"))
        inputs += [Input(v, Path(v.absolute().name) if v == given else v.relative_to(given)) for v in videos]
    return inputs, errors
