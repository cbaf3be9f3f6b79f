"""Frames in memory as temporary files, which workers and the cache can read like any other."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from kinetrace.errors import KinetraceError
from kinetrace.video.reading import Source, checked_frames


class Spool:
    """Its files are lossless and state no rate. They last as long as it does."""

    def __init__(self) -> None:
        self._folder: Path | None = None

    def paths(self, videos: Iterable[Source]) -> list[Path]:
        """A file for each video. One that is a path already stays as it is."""
        return [Path(v) if isinstance(v, str | os.PathLike) else self._write(v, i) for i, v in enumerate(videos)]

    def _write(self, frames: Iterable[np.ndarray], index: int) -> Path:
        import tifffile

        if not isinstance(frames, Iterable):
            raise KinetraceError(f"video {index} is {frames!r}, which is neither a path nor frames")
        try:
            if self._folder is None:
                self._folder = Path(tempfile.mkdtemp(prefix="kinetrace-"))
                weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
            with tifffile.TiffWriter(path := self._folder / f"video-{index}.tif", bigtiff=True) as stack:
                for frame in checked_frames(frames):
                    stack.write(frame, photometric="rgb" if frame.ndim == 3 else "minisblack", metadata=None)
        except KinetraceError as error:
            raise KinetraceError(f"video {index}: {error}") from None
        except OSError as error:
            raise KinetraceError(f"video {index}: cannot be kept in {tempfile.gettempdir()} ({error})") from None
        return path
