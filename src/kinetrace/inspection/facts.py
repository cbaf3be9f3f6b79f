"""What a video, a data set or a model holds, and what is wrong with it."""

import re
from pathlib import Path
from typing import Any, Unpack

from kinetrace.data.annotations.entries import AnnotationFile
from kinetrace.data.annotations.reading import is_annotation_file
from kinetrace.data.reading import read_data
from kinetrace.execution.runtime import PathLike, RunOptions, Runtime
from kinetrace.features.analysis import Analysis
from kinetrace.inspection.data_check import dataset_facts
from kinetrace.inspection.measuring import measure_stored, measure_video
from kinetrace.trajectories.text_input import is_stored
from kinetrace.video.finding import is_frame_folder


def info(
    path: PathLike | AnnotationFile,
    *,
    group_by: str | None = None,
    background: bool = True,
    benchmark: str | None = None,
    annotations: PathLike | None = None,
    split: str | None = None,
    **options: Unpack[RunOptions],
) -> dict[str, Any]:
    """Say what a video, a data set or a model holds, and what is wrong with it.

    Videos are decoded to their end, so their lengths are true and damage is found.

    Parameters
    ----------
    path
        A video, a file of stored trajectories, a folder of classes, a table or another annotation file, or a model.
    group_by, background, benchmark, annotations, split
        For a data set, as in `evaluate`.
    **options
        The `RunOptions`.

    Returns
    -------
    dict
        Plain data, whose "kind" is "video", "trajectories", "data set" or "model".

    Raises
    ------
    InputError
        If the file cannot be read.

    Examples
    --------
    >>> facts = kinetrace.info("new.mp4")
    >>> facts["kind"], facts["frames"], facts["problems"]
    ('video', 36, [])
    """
    given, path, runtime = path, Path(AnnotationFile.of(path).path), Runtime.of(**options)
    is_labels = isinstance(given, AnnotationFile) or _is_labels(path)
    if is_stored(path) and not is_labels:
        return measure_stored(path)
    if benchmark or is_labels or (path.is_dir() and not is_frame_folder(path)):
        data = read_data(given, group_by=group_by, benchmark=benchmark, annotations=annotations, split=split)
        return dataset_facts(data, background, runtime)
    if _is_model(path):
        return _model_facts(path)
    measured = measure_video(path, runtime.jobs, runtime.source_fps)
    video, turn, clock = measured.video, measured.video.orientation, measured.summary.clock
    return {
        "kind": "video",
        "codec": video.codec,
        "width": video.width,
        "height": video.height,
        "pixel_aspect": round(video.pixel_aspect, 4),
        "turned_upright": turn.transpose or turn.flip_x or turn.flip_y,
        "frames": measured.frames,
        "fps": video.fps and round(video.fps, 3),
        "seconds": clock and round(clock.duration, 3),
        "problems": measured.problems(Analysis().settled_by([video])) + measured.repairs(),
    }


def _is_labels(path: Path) -> bool:
    """A ".txt" may be a table, or stored trajectories, which have no words."""
    if path.suffix.lower() != ".txt" or not path.is_file():
        return is_annotation_file(path) or path.suffix.lower() == ".xml"
    with path.open("rb") as file:
        return bool(re.search(rb"[A-Za-z]{4}", file.read(10_000).replace(b"\0", b"")))


def _is_model(path: Path) -> bool:
    if path.suffix.lower() == ".safetensors":
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(10)[7:] == b'\0{"'


def _model_facts(path: Path) -> dict[str, Any]:
    from kinetrace.model.model import load  # scikit-learn takes a second to import

    model = load(path)
    return {
        "kind": "model",
        "classes": list(model.classes),
        "multi_label": model.multi_label,
        "still_classes": list(model.still_classes),
        "training_clips": model.training_clips,
        **({"training_seconds": model.training_seconds} if model.training_seconds else {}),
        **({"chosen": model.choices} if model.choices else {}),
        **model.recipe.table(),
    }
