"""Work on several threads whose result does not depend on their number."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from itertools import count, islice
from types import TracebackType
from typing import Self, TypeVar

import cv2
from threadpoolctl import ThreadpoolController

from kinetrace.checks import check_range

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Threads:
    """A pool whose `map` is lazy and keeps order. With a count of 1 no thread is started."""

    def __init__(self, count: int) -> None:
        self._ahead = count + 1
        self._pool = ThreadPoolExecutor(count) if count > 1 else None

    def map(self, function: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
        """Like `map`. It works only a few items ahead, so memory does not grow with the input."""
        if self._pool is None:
            yield from map(function, items)
            return
        pool = self._pool
        yield from (done.result() for done in in_order(lambda each: pool.submit(function, each), items, self._ahead))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)


def in_order(
    submit: Callable[[_Item], Future[_Result]], items: Iterable[_Item], ahead: int
) -> Iterator[Future[_Result]]:
    """Submit each item, and give the futures back as soon as they are done or more than `ahead` are waiting."""
    pending: deque[Future[_Result]] = deque()
    for each in items:
        pending.append(submit(each))
        while pending and (len(pending) > ahead or pending[0].done()):
            yield pending.popleft()
    while pending:
        yield pending.popleft()


def made_ahead(items: Iterator[_Item], size: int) -> Iterator[_Item]:
    """Another thread makes the items, in batches of this size, and keeps a few of those ready."""

    def take() -> list[_Item]:
        return list(islice(items, size))

    with ThreadPoolExecutor(1) as pool:
        for batch in in_order(lambda _: pool.submit(take), count(), 2):
            if not batch.result():
                return
            yield from batch.result()


def batches(items: Iterator[_Item], size: int) -> Iterator[list[_Item]]:
    while batch := list(islice(items, size)):
        yield batch


def job_count(jobs: int | None) -> int:
    """`jobs`, or for None the cores that this process may use."""
    if jobs is None:
        from joblib import cpu_count  # it knows of affinity and of container quotas

        return int(cpu_count())
    check_range("jobs", jobs, 1, 4096)
    return jobs


class SharedLimit:
    """A setting of the whole process, held while any block on any thread needs it, and then put back.

    `apply` makes the setting, and returns what undoes that, if anything. Never yield to a caller inside a block.
    """

    def __init__(self, apply: Callable[[], Callable[[], object] | None]) -> None:
        self._apply, self._lock, self._holders, self._undoing = apply, threading.Lock(), 0, ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if undo := self._apply():  # every time, since more libraries may have been loaded
                self._undoing.callback(undo)
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._undoing.close()


def _limit_opencv() -> Callable[[], None] | None:
    if (before := cv2.getNumThreads()) == 1:
        return None
    cv2.setNumThreads(1)
    return partial(cv2.setNumThreads, before)


@lru_cache(maxsize=1)
def _libraries(imported: int) -> ThreadpoolController:
    """Finding them takes as long as a small task does, so it is done again only when more modules were imported."""
    return ThreadpoolController()


_OPENCV = SharedLimit(_limit_opencv)
_BLAS = SharedLimit(lambda: _libraries(len(sys.modules)).limit(limits=1).restore_original_limits)


@contextmanager
def single_threaded_libraries() -> Iterator[None]:
    """Keep BLAS and OpenCV to the calling thread.

    kinetrace splits its work itself, into pieces of a fixed size. A library's own split would
    depend on the number of cores, and so would the rounding of its sums.
    """
    with _OPENCV.held(), _BLAS.held():
        yield


def opencv_on_one_thread(items: Iterator[_Item]) -> Iterator[_Item]:
    """Limit OpenCV while each item is made, but not while the caller has it."""
    while True:
        with _OPENCV.held():
            taken = list(islice(items, 1))
        if not taken:
            return
        yield taken[0]
