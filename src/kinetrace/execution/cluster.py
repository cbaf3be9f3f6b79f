"""Tasks on Dask distributed. A Dask worker hands each to a process of its own, just as a local run does."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from kinetrace import __version__
from kinetrace.errors import KinetraceError
from kinetrace.execution.files import check_writable, scratch_folder
from kinetrace.execution.processes import Lost, Task, run_tasks
from kinetrace.execution.runtime import Runtime
from kinetrace.execution.threads import in_order

_log = logging.getLogger("kinetrace")

_AHEAD = 2000
_CONNECT_SECONDS = 15
_PATIENCE_SECONDS = 5


def run_on_cluster(job: object, items: Iterable[bytes], runtime: Runtime) -> Iterator[Any]:
    """What `run_tasks` gives. The scheduler gives the tasks of a worker that dies to another."""
    if not find_spec("distributed"):
        raise KinetraceError('a cluster needs the cluster extra: in a clone of kinetrace, run pip install ".[cluster]"')
    import cloudpickle

    check_writable((cache := runtime.feature_cache.folder) / "entry")
    with _connected(str(runtime.cluster)) as client, scratch_folder(cache) as token:  # a worker must see it
        # As a task's result the job travels once to each worker, and unlike scattered data it survives their loss.
        shared = client.submit(bytes, cloudpickle.dumps(job), pure=False)

        def submit(item: bytes) -> Any:
            task = Task(str(Path.cwd()), b"", item, 1)
            return client.submit(_on_worker, task, shared, token, __version__, runtime.stall_seconds, pure=False)

        yield from (_result(future, client) for future in in_order(submit, items, _AHEAD))


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    from concurrent.futures import CancelledError

    from distributed import Client
    from distributed.comm import CommClosedError

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise KinetraceError(f"cannot reach a Dask scheduler at {address} ({error})") from None
    log = logging.getLogger("distributed.client")
    level = log.level
    log.setLevel(logging.CRITICAL)  # it would add a traceback to the error below
    try:
        yield client
    except (CancelledError, CommClosedError):
        raise KinetraceError(f"lost the scheduler at {address}; what was done is kept, so run this again") from None
    finally:
        client.close()
        log.setLevel(level)


def _result(future: Any, client: Any) -> Any:
    from distributed import KilledWorker

    noted = False
    while True:
        try:
            return future.result(timeout=_PATIENCE_SECONDS)
        except KilledWorker:
            return Lost("every worker that was given it died")
        except TimeoutError:
            if not noted and (noted := not client.nthreads()):
                _log.warning("the scheduler has no workers; waiting for one")


def _on_worker(task: Task, job: bytes, token: Path, version: str, stall_seconds: float) -> Any:
    if version != __version__:
        raise KinetraceError(f"a worker has kinetrace {__version__}, and this machine {version}; install the same")
    if not (token.exists() and Path(task.folder).is_dir()):
        unseen = task.folder if token.exists() else f"the cache, {token.parents[1]}"
        raise KinetraceError(f"a worker cannot see {unseen}; a cluster needs it on a shared disk, at the same path")
    (result,) = run_tasks([replace(task, job=job)], 1, stall_seconds)
    return result
