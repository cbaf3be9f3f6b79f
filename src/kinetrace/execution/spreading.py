"""Spreading one job over many videos: the one seam to local processes and to a cluster."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from kinetrace.errors import InputError, KinetraceError
from kinetrace.execution.cluster import run_on_cluster
from kinetrace.execution.processes import Lost, Task, run_tasks
from kinetrace.execution.runtime import Runtime
from kinetrace.execution.threads import Threads

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def for_each_video(
    job: Callable[[_Item, int], _Result],
    items: Sequence[_Item],
    runtime: Runtime,
    description: str,
    *,
    path_of: Callable[[Any], Path] = Path,
) -> Iterator[_Result | InputError]:
    """``job(item, threads)`` for each item, in order. A video that cannot be used gives its error.

    Videos get a process each, which shields the others from their decoder. Cores that are left over
    become threads within a video.
    """

    def on_headway(number: int, frames: int) -> None:
        if runtime.on_headway:
            runtime.on_headway(path_of(items[number]), frames)

    if not items:
        return
    if runtime.cluster:
        results = run_on_cluster(job, map(pickle.dumps, items), runtime)
    else:
        processes, folder, pickled = min(runtime.jobs, len(items)), str(Path.cwd()), pickle.dumps(job)
        tasks = [Task(folder, pickled, pickle.dumps(item), runtime.jobs // processes) for item in items]
        results = run_tasks(tasks, processes, runtime.stall_seconds, on_headway)
    for result, item in zip(runtime.progress(results, description, len(items)), items, strict=True):
        yield InputError(path_of(item), result.cause) if isinstance(result, Lost) else result


def for_each_clip(encode: Callable[[_Item], _Result], items: Iterable[_Item], runtime: Runtime) -> Iterator[_Result]:
    """``encode(item)`` for work on features, in order: on threads, which share a codebook, or on the cluster."""
    if not runtime.cluster:
        with Threads(runtime.jobs) as pool:
            yield from pool.map(encode, items)
        return
    for result in run_on_cluster(lambda item, _: [encode(item)], map(pickle.dumps, items), runtime):
        if not isinstance(result, list):
            raise KinetraceError(f"the cluster could not encode a clip: {getattr(result, 'path', '')} {result.cause}")
        yield result[0]
