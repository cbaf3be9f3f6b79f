"""Spreading one job over many videos. This is the only place that starts processes."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from joblib import Parallel, delayed

from kinetrace.errors import InputError
from kinetrace.runtime import Runtime
from kinetrace.threads import single_threaded_libraries

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def for_each_video(
    job: Callable[[_Item, int], _Result], items: Sequence[_Item], runtime: Runtime, description: str
) -> Iterator[_Result | InputError]:
    """``job(item, threads)`` for each item, in order. A video that cannot be used gives its error.

    Videos get a process each. Cores that are left over become threads within a video.
    """
    processes = max(min(runtime.jobs, len(items)), 1)
    tasks = (delayed(_in_worker)(job, item, runtime.jobs // processes) for item in items)
    results = Parallel(processes, backend="loky", return_as="generator", batch_size=1, max_nbytes=None)(tasks)
    return iter(runtime.progress(results, description, len(items)))


def attempt(job: Callable[..., _Result], *arguments: object) -> _Result | InputError:
    """``job(*arguments)``, or the error of the file that it could not use."""
    try:
        return job(*arguments)
    except InputError as error:
        return error


def _in_worker(job: Callable[[_Item, int], _Result], item: _Item, threads: int) -> _Result | InputError:
    with single_threaded_libraries():
        return attempt(job, item, threads)
