"""The `label` verb: from its arguments to a page that is being served."""

import logging
import os
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Unpack

import uvicorn

from kinetrace.checks import check_range
from kinetrace.data.annotations.entries import AnnotationFile
from kinetrace.data.annotations.reading import is_annotation_file
from kinetrace.errors import InputError, KinetraceError
from kinetrace.execution.files import check_writable
from kinetrace.execution.runtime import Runtime
from kinetrace.execution.threads import single_threaded_libraries
from kinetrace.features.inputs import expand
from kinetrace.labelling.background import Notices
from kinetrace.labelling.guard import HOST
from kinetrace.labelling.learning.settling import analysing_as
from kinetrace.labelling.recordings import listed
from kinetrace.labelling.server import application
from kinetrace.labelling.study import Study
from kinetrace.labelling.table.importing import read_labels, take_in
from kinetrace.labelling.table.label_file import LabelFile
from kinetrace.model.model import load
from kinetrace.model.options import Options, refuse_settings, split_options
from kinetrace.text import some_of
from kinetrace.video.regions import Regions, checked_regions

_log = logging.getLogger("kinetrace")

_LOOK_SECONDS = 1.0  # between two at the table


class Addresses(NamedTuple):
    """The page's, and one that leads to it once."""

    page: str
    ticket: str


def open_study(
    paths: Sequence[Path],
    output: Path,
    notices: Notices,
    *,
    reading: AnnotationFile | None = None,
    model: Path | None = None,
    regions: Regions | None = None,
    **options: Unpack[Options],
) -> Study:
    """`paths` are videos, folders of them, and annotation files, which are read as `reading` says."""
    if output.suffix.lower() != ".csv":
        raise KinetraceError(f"{output}: labels are kept in a .csv table; give other annotations among the videos")
    check_writable(output)
    recipe, run_options = split_options(None, None, options)
    runtime, saved = Runtime.of(**run_options), load(model) if model else None
    if saved:
        refuse_settings(**options)
        recipe = analysing_as(saved.recipe)
    files = list(filter(is_annotation_file, paths))
    if reading and not files:
        raise KinetraceError("--videos, --column, --where and --frame-rate are for an annotation file among the paths")
    found, errors = expand([path for path in paths if path not in files])
    errors += [InputError(each.path, "no such file or folder") for each in found if not each.path.exists()]
    if errors:
        raise errors[0]
    videos = [each.path for each in found]
    labels = [read_labels(replace(reading or AnnotationFile(f), path=f), videos, runtime.source_fps) for f in files]
    named = list(dict.fromkeys(entry.video for _, entries in labels for entry in entries))
    if not (videos := videos or [path for path in named if path.exists()]):
        names = some_of([path.name for path in named]) or "it names none"
        raise InputError(files[0], f"none of its videos is found ({names}); give them too, or --videos")
    opened = set(map(os.path.realpath, videos))
    if others := [path for path in named if os.path.realpath(path) not in opened]:
        advice = "give those too" if all(path.exists() for path in others) else "give those too, or --videos"
        _log.warning("there are labels for videos that are not open; %s: %s", advice, some_of(others))
    table = LabelFile(output, videos, runtime.source_fps)
    for annotations, entries in labels:
        if not (output.exists() and output.samefile(annotations.source)):
            take_in(table, annotations, entries)
    videos = list(dict.fromkeys(map(table.names.path, videos)))
    return Study(table, listed(videos, checked_regions(regions), table.rows, output), recipe, saved, runtime, notices)


@contextmanager
def serving(study: Study, port: int = 0) -> Iterator[Addresses]:
    """By default on a port that is free."""
    check_range("port", port, 0, 65535)
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise KinetraceError(f"port {port} cannot be used ({os.strerror(error.errno or 0)}); give another") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a small frame would wait for the next
    app, stop = application(study), threading.Event()
    config = uvicorn.Config(
        app, ws="wsproto", ws_ping_interval=None, ws_per_message_deflate=False, lifespan="off", log_config=None,
        log_level="error", proxy_headers=False, server_header=False, timeout_graceful_shutdown=1,
    )  # fmt: skip
    server = uvicorn.Server(config)
    listening = threading.Thread(target=server.run, args=([listener],), daemon=True)

    def watch_table() -> None:
        while not stop.wait(_LOOK_SECONDS):
            study.labels.refresh()

    with listener, single_threaded_libraries():
        listening.start()
        threading.Thread(target=watch_table, daemon=True).start()
        root = f"http://{HOST}:{listener.getsockname()[1]}/"
        try:
            study.start()
            yield Addresses(f"{root}?token={app.token}", f"{root}?ticket={app.ticket}")
        finally:
            stop.set()
            server.should_exit = True
            listening.join()
