"""Writing unquantised trajectories. They bypass the cache, but a file that is up to date is not written again."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np

from kinetrace.errors import InputError, KinetraceError
from kinetrace.execution.cache import Cache
from kinetrace.execution.npz import rows_in
from kinetrace.execution.runtime import Runtime
from kinetrace.execution.spreading import for_each_video
from kinetrace.export.naming import Extracted, Output, comment_of
from kinetrace.features.analysis import Analysis
from kinetrace.features.keys import ContentKey
from kinetrace.features.people import boxes_key
from kinetrace.features.pipeline import stream_people
from kinetrace.trajectories.extraction import Trajectories, stream_trajectories
from kinetrace.trajectories.settings import VERSION
from kinetrace.trajectories.text_input import is_stored, read_trajectories
from kinetrace.video.framing import VideoSettings

_People = Path | list[np.ndarray]


def export_trajectories(
    every: list[Output], mine: slice, analysis: Analysis, boxes: Path | None, runtime: Runtime
) -> Iterator[Extracted | InputError]:
    outputs = every[mine]
    people: list[_People | InputError | None] = [None] * len(outputs)
    if boxes is not None:
        people = [*_box_files(every, boxes)[mine]]
    elif analysis.people:
        people = [*stream_people([output.video for output in outputs], analysis.people, runtime)]
    yield from (found for found in people if isinstance(found, InputError))
    jobs = [(output, found) for output, found in zip(outputs, people, strict=True) if not isinstance(found, InputError)]
    yield from for_each_video(
        partial(_write, analysis=replace(analysis, source_fps=runtime.source_fps), cache=runtime.feature_cache),
        jobs,
        runtime,
        "Extracting",
        path_of=lambda job: job[0].video,
    )


def _box_files(outputs: list[Output], boxes: Path) -> list[Path]:
    """In a folder, a box file lies where its video does in the folder that was searched, or at the top."""
    if not boxes.is_dir():
        if len(outputs) > 1:
            raise KinetraceError(f"{boxes}: for several videos, boxes must be a folder that has NAME.bb for each")
        return [boxes] * len(outputs)
    if len({output.name for output in outputs}) < len(outputs):
        raise KinetraceError("some videos share a name, and so would share a box file; give the folder above them")
    namesakes, nested = Counter(o.name.name for o in outputs), [boxes / f"{o.name}.bb" for o in outputs]
    return [file if file.exists() or namesakes[file.stem] > 1 else boxes / file.name for file in nested]


def _write(job: tuple[Output, _People | None], threads: int, *, analysis: Analysis, cache: Cache) -> Extracted:
    (output, boxes), tracker, video = job, analysis.tracker, analysis.video
    shown = ContentKey(boxes, None, cache).hex if isinstance(boxes, Path) else boxes_key(boxes)
    key = ContentKey(output.video, [VERSION, analysis.source_fps, asdict(video), asdict(tracker), shown], cache)
    if (
        comment_of(output.file) == output.origin + key.hex.encode()
        and (count := rows_in(output.file, "header")) is not None
    ):
        return Extracted(output.video, output.file, count)
    if is_stored(output.video):
        if video != VideoSettings() or boxes or tracker.subtract_background:
            raise InputError(output.video, "is already computed, so no setting of the analysis can be applied")
        batches = read_trajectories(output.video, tracker=tracker)
    else:
        batches = stream_trajectories(
            output.video, tracker=tracker, video=video, source_fps=analysis.source_fps, boxes=boxes, jobs=threads
        )

    def checked() -> Iterator[dict[str, np.ndarray]]:
        yield from map(vars, batches)
        key.check()

    file, rows = output.write(checked(), empty=vars(Trajectories.empty(tracker)), stamp=key.hex)
    return Extracted(output.video, file, rows["header"])
