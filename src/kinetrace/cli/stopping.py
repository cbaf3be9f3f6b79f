"""For the commands whose usual end is Ctrl-C."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from kinetrace.execution.files import remove_drafts


@contextmanager
def stopping() -> Iterator[threading.Event]:
    """A first Ctrl-C or SIGTERM sets the event, for an orderly end. A second one does not wait for that."""
    stop, usual = threading.Event(), {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def ask_to_stop(*_: object) -> None:
        restore()
        threading.Thread(target=stop.set).start()  # the code that was interrupted may hold its lock

    for number, handler in usual.items():
        signal.signal(number, handler if handler == signal.SIG_IGN else ask_to_stop)
    try:
        yield stop
    finally:
        restore()
    if stop.is_set():  # all is written, and a thread that has stalled or is still at work is not worth waiting for
        (timer := threading.Timer(1, _leave)).daemon = True
        timer.start()


def _leave() -> None:
    remove_drafts()
    os._exit(0)
