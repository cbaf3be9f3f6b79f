"""The `watch` verb: the events of a camera, a stream or a file, as they happen."""

import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from kinetrace.data.synthetic import render
from kinetrace.errors import KinetraceError
from kinetrace.execution.runtime import PathLike, RunOptions
from kinetrace.live.address import Address
from kinetrace.live.clips import Clips
from kinetrace.live.events import Event
from kinetrace.live.feed import LiveFeed, Pause, Picture, file_feed
from kinetrace.live.stream import CARRIED_SECONDS, DEFAULT_DELAY_SECONDS, Stream
from kinetrace.model.model import Model, as_model
from kinetrace.text import clock_time
from kinetrace.timelines.intervals import ByClass, Limits
from kinetrace.video.regions import Regions


def watch(
    model: Model | PathLike,
    source: PathLike | int,
    *,
    delay: float = DEFAULT_DELAY_SECONDS,
    regions: Regions | None = None,
    min_score: ByClass = None,
    min_bout: ByClass = None,
    min_gap: ByClass = None,
    always_label: bool = False,
    whole_frame: bool = False,
    clips: PathLike | None = None,
    stop: threading.Event | None = None,
    **options: Unpack[RunOptions],
) -> Iterator[Event]:
    """Report each event as it starts and as it ends. It reconnects, sheds frames to keep up, and logs both.

    Parameters
    ----------
    model
        A `Model`, or its file.
    source
        A camera's number, an ``rtsp://``, ``http://`` or ``https://`` address, a file, or "-" for standard input.
    delay, regions, min_score, min_bout, min_gap, always_label, whole_frame
        As in `Stream`.
    clips
        A folder in which to save a short video of each event.
    stop
        Set it, from any thread, to end the open events and the iteration.
    **options
        The `RunOptions`.

    Returns
    -------
    Iterator
        Each `Event`, with times from the first frame. While the caller has one, no frame is judged.

    Raises
    ------
    KinetraceError
        If an option is wrong, or the source gives no first frame. Open events are ended before any error.

    Examples
    --------
    >>> [each.label for each in kinetrace.watch("model.safetensors", "long.mp4") if each.event == "start"]
    ['jump', 'wave']
    """
    address, model, stop = Address.of(source), as_model(model), stop or threading.Event()
    limits: dict[str, Any] = {"min_score": min_score, "min_bout": min_bout, "min_gap": min_gap}
    stream = Stream(
        model, delay=delay, regions=regions, always_label=always_label, whole_frame=whole_frame, **limits, **options
    )
    with ExitStack() as stack:
        keeper = None
        if clips is not None:
            late = delay + Limits.of(model.actions, min_bout=min_bout).min_bout.max(initial=0)
            keeper = stack.enter_context(closing(Clips(Path(clips), late, _stamper(address))))
        feed = stack.enter_context(closing(_feed(address, model, stop, options)))
        for event in _events(stream, feed, keeper, stop):
            yield keeper.with_clip(event) if keeper else event


def _feed(
    address: Address, model: Model, stop: threading.Event, options: RunOptions
) -> Generator[Picture | Pause, None, None]:
    if address.kind == "file":
        yield from file_feed(Path(address.target), options.get("source_fps"), model.recipe.analysis.video.fps)
    else:
        _warm_up(model, options)
        yield from LiveFeed(address, options.get("source_fps"), stop)


def _events(
    stream: Stream, feed: Iterable[Picture | Pause], keeper: Clips | None, stop: threading.Event
) -> Iterator[Event]:
    try:
        for item in feed:
            if isinstance(item, Pause):
                yield from stream.close() if item.seconds > CARRIED_SECONDS else stream.interrupt()
                if keeper:
                    keeper.flush()
            else:
                yield from stream.push_image(*item)
                if keeper:
                    keeper.see(item)
            if stop.is_set():
                break
    except KinetraceError:
        yield from stream.close()
        raise
    yield from stream.close()


def _warm_up(model: Model, options: RunOptions) -> None:
    """Load or compile the kernels, which takes up to half a minute, before any frame has to wait for that."""
    analysis = model.recipe.for_timelines
    frames = list(render("jump", np.random.default_rng(0), frames=3 * analysis.tracker.length))
    whole = (0, 0, *frames[0].shape[1::-1])
    stream = Stream(model, regions={"": whole}, always_label=True, **options)
    for number, frame in enumerate(frames):
        stream.push(frame, number / (analysis.video.fps or 1))
    stream.close()
    model.predict(frames, region=whole, **options | {"source_fps": None})


def _stamper(address: Address) -> Callable[[float], str]:
    """A live clip is named by the time of day, and a file's by its place in that."""
    if address.kind == "file":
        stem = Path(address.target).absolute().stem[:40].lstrip(".")
        return lambda seconds: f"{stem}_{clock_time(seconds).replace(':', '-')}"
    return lambda seconds: time.strftime("%Y-%m-%d_%H-%M-%S")
