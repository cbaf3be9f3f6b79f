"""How long FFmpeg has been busy with one call, so that a hang can be told from slow work."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

_Item = TypeVar("_Item")

_began: dict[int, float] = {}


@contextmanager
def calling() -> Iterator[None]:
    _began[threading.get_ident()] = time.monotonic()
    try:
        yield
    finally:
        del _began[threading.get_ident()]


def each_call(items: Iterable[_Item]) -> Iterator[_Item]:
    """Getting each item counts as one call."""
    items = iter(items)
    while True:
        with calling():
            try:
                item = next(items)
            except StopIteration:
                return
        yield item


def longest_call() -> float:
    now = time.monotonic()
    return now - min(_began.copy().values(), default=now)
