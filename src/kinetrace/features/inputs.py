"""The videos that a list of files and folders stands for."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from kinetrace.errors import InputError
from kinetrace.execution.runtime import PathLike
from kinetrace.trajectories.text_input import TEXT_SUFFIXES
from kinetrace.video.finding import find_videos


class Input(NamedTuple):
    """A video, and its path from the folder in which it was searched for."""

    path: Path
    name: Path


def expand(paths: PathLike | Iterable[PathLike]) -> tuple[list[Input], list[InputError]]:
    """Search the folders among `paths` for videos, or failing that for stored trajectories.

    A file is taken as given, whatever its name.
    """
    inputs, errors = [], []
    for given in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        try:
            videos = [given]
            if given.is_dir():
                videos = list(find_videos(given)) or list(find_videos(given, TEXT_SUFFIXES))
        except InputError as error:
            errors.append(error)
            continue
        if not videos:
            errors.append(InputError(given, "the folder holds no videos"))
        inputs += [Input(v, Path(v.absolute().name) if v == given else v.relative_to(given)) for v in videos]
    return inputs, errors
