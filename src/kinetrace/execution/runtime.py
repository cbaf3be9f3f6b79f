"""Where and how a job runs. Only `source_fps` changes a result, but for a GPU's rounding."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeAlias, TypedDict

from platformdirs import user_cache_path

from kinetrace.checks import check_choice, check_range, checked_source_fps
from kinetrace.errors import KinetraceError
from kinetrace.execution.cache import Cache
from kinetrace.execution.threads import job_count

PathLike: TypeAlias = str | os.PathLike[str]

Progress: TypeAlias = Callable[[Iterable[Any], str, int], Iterable[Any]]
"""Takes items, a description and their number, and passes the items through, as `tqdm.tqdm` does."""

DEFAULT_CACHE_GB = 20.0
DEFAULT_STALL_SECONDS = 120.0


class RunOptions(TypedDict, total=False):
    """Keyword arguments that say how to run. Every function that reads videos takes them.

    Attributes
    ----------
    jobs
        Cores to use. By default, all that this process may.
    cache
        Folder of cached features: by default ``KINETRACE_CACHE``, or the user's cache folder.
    cache_limit_gb
        Its largest size: by default ``KINETRACE_CACHE_LIMIT_GB``, or 20.
    progress
        Shows progress. By default none is shown.
    device
        Where networks run: "cpu", "cuda", "mps", or by default "auto" for a GPU if there is one.
    weights
        Where the backbone's weights are, if they are not to be downloaded.
    cluster
        The address of a Dask scheduler, whose workers then extract and encode.
    source_fps
        The rate of any source that states none: frames in memory or in a folder, a stack, or a raw stream.

    Examples
    --------
    >>> kinetrace.load("model.safetensors").predict("new.mp4", jobs=1, cache="my-cache").label
    'wave'
    """

    jobs: int | None
    cache: PathLike | None
    cache_limit_gb: float | None
    progress: Progress | None
    device: str | None
    weights: PathLike | None
    cluster: str | None
    source_fps: float | None


@dataclass(frozen=True, kw_only=True)
class Runtime:
    """`on_headway` is told twice a second how many frames of a video a local worker has read."""

    jobs: int
    cache: Path
    cache_limit_bytes: int
    progress: Progress
    device: str
    weights: Path | None
    cluster: str | None
    source_fps: float | None
    stall_seconds: float
    on_headway: Callable[[Path, int], None] | None = None

    @property
    def feature_cache(self) -> Cache:
        return Cache(self.cache / "features", self.cache_limit_bytes)

    def alone(self) -> Self:
        """On one core of whichever machine it is sent to, and without progress."""
        return replace(self, jobs=1, cluster=None, progress=_no_progress, on_headway=None)

    def options(self) -> RunOptions:
        """Those from which `of` makes it again."""
        return RunOptions(
            jobs=self.jobs,
            cache=self.cache,
            cache_limit_gb=self.cache_limit_bytes / 1e9,
            progress=self.progress,
            device=None if self.device == "auto" else self.device,
            weights=self.weights,
            cluster=self.cluster,
            source_fps=self.source_fps,
        )

    @classmethod
    def of(
        cls,
        *,
        jobs: int | None = None,
        cache: PathLike | None = None,
        cache_limit_gb: float | None = None,
        progress: Progress | None = None,
        device: str | None = None,
        weights: PathLike | None = None,
        cluster: str | None = None,
        source_fps: float | None = None,
    ) -> Self:
        """Fill in the defaults of the `RunOptions`."""
        if cache_limit_gb is None:
            cache_limit_gb = _number("KINETRACE_CACHE_LIMIT_GB", DEFAULT_CACHE_GB)
        stall_seconds = _number("KINETRACE_STALL_SECONDS", DEFAULT_STALL_SECONDS)
        check_range("KINETRACE_STALL_SECONDS", stall_seconds, 1.0, 1e9)
        check_range("the cache's limit in GB", cache_limit_gb, 0.0, 1e6)
        check_choice("device", device or "auto", ("auto", "cpu", "cuda", "mps"))
        folder = cache or os.environ.get("KINETRACE_CACHE") or user_cache_path("kinetrace")
        return cls(
            jobs=job_count(jobs),
            cache=Path(folder).expanduser().absolute(),
            cache_limit_bytes=int(cache_limit_gb * 1e9),
            progress=progress or _no_progress,
            device=device or "auto",
            weights=None if weights is None else Path(weights).expanduser(),
            cluster=cluster or None,
            source_fps=checked_source_fps(source_fps),
            stall_seconds=stall_seconds,
        )


def _number(variable: str, default: float) -> float:
    typed = os.environ.get(variable) or default
    try:
        return float(typed)
    except ValueError:
        raise KinetraceError(f"{variable} must be a number, not {typed!r}") from None


def _no_progress(items: Iterable[Any], description: str, total: int) -> Iterable[Any]:
    return items
