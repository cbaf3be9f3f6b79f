"""Driving a lazy pipeline from outside: by a camera, or in step with others that share its input."""

import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class _AbandonedError(BaseException):
    """Unwinds a pipeline whose input will never be complete."""


class Pushed(Generic[_Item, _Result]):
    """A pipeline on a thread of its own. It runs only between `give` and `take`, so its results never depend on timing.

    Examples
    --------
    >>> from itertools import pairwise
    >>> pairs = Pushed(pairwise)
    >>> pairs.push("a"), pairs.push("bc"), pairs.finish()
    ([], [('a', 'b'), ('b', 'c')], [])
    """

    def __init__(self, pipeline: Callable[[Iterator[_Item]], Iterable[_Result]]) -> None:
        self._given, self._made = SimpleQueue[Any](), SimpleQueue[Any]()
        self._thread = threading.Thread(target=_run, args=(pipeline, self._given, self._made), daemon=True)
        self._thread.start()
        self._abandon = weakref.finalize(self, self._given.put, _AbandonedError())

    def give(self, items: Sequence[_Item] | None) -> None:
        """None ends the input."""
        self._given.put(items)

    def take(self) -> list[_Result]:
        """Wait until it wants more. Returns what it has made since the last time, or raises what it did."""
        if isinstance(made := self._made.get(), BaseException):
            raise made
        return made

    def push(self, items: Sequence[_Item]) -> list[_Result]:
        self.give(items)
        return self.take()

    def finish(self) -> list[_Result]:
        self.give(None)
        return self.take()

    def close(self) -> None:
        """Stop it where it is, unless it has finished."""
        self._abandon()
        self._thread.join()


def _run(pipeline: Callable[[Iterator[Any]], Iterable[Any]], given: SimpleQueue[Any], made: SimpleQueue[Any]) -> None:
    results: list[Any] = []

    def received() -> Sequence[Any] | None:
        if isinstance(items := given.get(), _AbandonedError):
            raise items
        return items

    def inputs(items: Sequence[Any] | None) -> Iterator[Any]:
        while items is not None:
            yield from items
            made.put(results.copy())
            results.clear()
            items = received()

    try:
        source = inputs(received())
        for result in pipeline(source):
            results.append(result)  # they are handed out meanwhile
        for _ in source:  # a pipeline may end before its input does
            pass
        made.put(results)
    except _AbandonedError:
        pass
    except BaseException as error:
        while True:
            made.put(error)
            if isinstance(given.get(), _AbandonedError):
                return
