"""Features of many videos, written to a folder with one ``.npz`` for each."""

import hashlib
import os
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np

from kinetrace.checks import check_choice
from kinetrace.errors import InputError, KinetraceError
from kinetrace.features.analysis import Analysis
from kinetrace.features.clip_features import ClipFeatures
from kinetrace.features.inputs import Input, expand
from kinetrace.features.pipeline import stream_features, stream_people
from kinetrace.features.workers import for_each_video
from kinetrace.files import check_writable, replacing
from kinetrace.methods.codebook import CodebookMethod
from kinetrace.methods.model import Model, load
from kinetrace.methods.recipe import Config, Options, refuse_settings, split_options
from kinetrace.runtime import PathLike, Runtime
from kinetrace.threads import Threads, single_threaded_libraries
from kinetrace.trajectories.extraction import stream_trajectories
from kinetrace.trajectories.npz import write_npz
from kinetrace.trajectories.text_input import is_stored, read_trajectories
from kinetrace.video.framing import VideoSettings

_FEATURES = ("trajectories", "fisher", "bow", "backbone")


@dataclass(frozen=True)
class Extracted:
    """A video, the file that was written for it, and how many trajectories it has if it was tracked."""

    path: Path
    output: Path
    trajectories: int | None


def extract(
    paths: PathLike | Iterable[PathLike],
    output: PathLike,
    features: str = "trajectories",
    *,
    config: Config | None = None,
    model: Model | PathLike | None = None,
    boxes: PathLike | None = None,
    **options: Unpack[Options],
) -> list[Extracted | InputError]:
    """Write each video's features as soon as they are known, and list the files and the failures.

    Parameters
    ----------
    paths
        Videos, and folders to search. A folder's layout is repeated under `output`.
    features
        "trajectories" gives the arrays of `Trajectories`. "fisher" and "bow" give one `vector` for a
        video, under the codebook of `model`. "backbone" gives `features` for each window, with its
        first and last `frames` and `seconds`.
    model
        A model, whose analysis settings are then used.
    boxes
        For trajectories: the box file of a single video, or a folder that has ``NAME.bb`` for each.
    config, **options
        As in `train`. Without `size` and `fps`, every frame is analysed as it is.
    """
    return list(extract_each(paths, output, features, config=config, model=model, boxes=boxes, **options))


def extract_each(
    paths: PathLike | Iterable[PathLike],
    output: PathLike,
    features: str,
    *,
    config: Config | None,
    model: Model | PathLike | None,
    boxes: PathLike | None,
    **options: Unpack[Options],
) -> Iterator[Extracted | InputError]:
    """`extract`, one video at a time."""
    check_choice("features", features, _FEATURES)
    recipe, run_options = split_options("backbone" if features == "backbone" else "fisher", config, options)
    runtime = Runtime.of(**run_options)
    if model is not None:
        refuse_settings(config=config, **options)
        model = model if isinstance(model, Model) else load(model)
        recipe = model.recipe
    if features == "backbone" and recipe.analysis.backbone is None:
        raise KinetraceError(f"a model of method {recipe.method} has no backbone")
    if features in ("fisher", "bow") and (model is None or recipe.method != features):
        raise KinetraceError(
            f"{features} features need a codebook: give a model that was trained with method {features}"
        )
    inputs, errors = expand(paths)
    if boxes is not None and features != "trajectories":
        raise KinetraceError(f"boxes serve trajectories only, not {features} features")
    if boxes is not None and len(inputs) > 1 and not Path(boxes).is_dir():
        raise KinetraceError(f"{boxes}: for several videos, boxes must be a folder that has NAME.bb for each")
    yield from errors
    check_writable(Path(output) / "features.npz")
    jobs = _name_outputs(inputs, Path(output), features)
    if features == "trajectories":
        namesakes = {name for name, count in Counter(job.name.name for job in jobs).items() if count > 1}
        if boxes is not None and len({job.name for job in jobs}) < len(jobs):
            raise KinetraceError("some videos share a name, and so would share a box file; give the folder above them")
        if recipe.analysis.people and boxes is None:
            found = stream_people([job.video for job in jobs], recipe.analysis, runtime)
            yield from (error for error in found if isinstance(error, InputError))
            jobs = [replace(j, people=b) for j, b in zip(jobs, found, strict=True) if not isinstance(b, InputError)]
        folder = None if boxes is None else Path(boxes)
        write = partial(_write_trajectories, analysis=recipe.analysis, boxes=folder, namesakes=namesakes)
        yield from for_each_video(write, jobs, runtime, "Extracting")
    elif model and isinstance(method := model.method, CodebookMethod):
        yield from _write_each(jobs, recipe.analysis, lambda clip: {"vector": method.encode(clip)}, runtime)
    else:
        yield from _write_each(jobs, replace(recipe.analysis, track=False, views=0), _window_arrays, runtime)


@dataclass(frozen=True)
class _Job:
    """`origin` is kept as the file's zip comment, so that a later run knows whose file it is."""

    video: Path
    name: Path
    output: Path
    origin: bytes
    people: list[np.ndarray] | None = None


def _name_outputs(inputs: list[Input], folder: Path, features: str) -> list[_Job]:
    """Name a file after its video, with a tag if another video has the name, in this run or an earlier one."""
    jobs: dict[bytes, _Job] = {}
    taken = set()
    for video, name in inputs:
        origin = hashlib.sha256(os.fsencode(f"{features} {video.resolve()}")).hexdigest()[:16].encode()
        stem = name.name if video.is_dir() else name.stem
        output = folder / name.parent / f"{stem}.npz"
        tagged = output.with_name(f"{stem}-{origin[:8].decode()}.npz")
        clash = _origin_of(output) != origin if output.exists() else str(output).casefold() in taken
        if clash or tagged.exists():
            output = tagged
        taken.add(str(output).casefold())
        jobs.setdefault(origin, _Job(video, name.with_name(stem), output, origin))
    return list(jobs.values())


def _origin_of(output: Path) -> bytes | None:
    try:
        with zipfile.ZipFile(output) as archive:
            return archive.comment
    except (OSError, zipfile.BadZipFile):
        return None


def _write_trajectories(
    job: _Job, threads: int, *, analysis: Analysis, boxes: Path | None, namesakes: set[str]
) -> Extracted:
    if boxes is not None and boxes.is_dir():
        nested = boxes / f"{job.name}.bb"
        boxes = nested if nested.exists() or job.name.name in namesakes else boxes / nested.name
    if is_stored(job.video):
        if analysis.video != VideoSettings() or boxes:
            raise InputError(job.video, "is already computed, so size, fps, crop and boxes cannot be applied")
        batches = read_trajectories(job.video, tracker=analysis.tracker)
    else:
        tracker, video = analysis.tracker, analysis.video
        batches = stream_trajectories(job.video, tracker=tracker, video=video, boxes=boxes or job.people, jobs=threads)
    return Extracted(job.video, job.output, write_npz(job.output, batches, analysis.tracker, comment=job.origin))


def _window_arrays(clip: ClipFeatures) -> dict[str, np.ndarray]:
    windows = clip.backbone_windows
    sequences = {"features": windows.sequence} | ({} if windows.flow is None else {"flow_features": windows.flow})
    pooled = {name: sequence.mean(axis=1, dtype=np.float32) for name, sequence in sequences.items()}
    return pooled | {"frames": windows.frames, "seconds": windows.seconds}


def _write_each(
    jobs: list[_Job], analysis: Analysis, arrays: Callable[[ClipFeatures], dict[str, np.ndarray]], runtime: Runtime
) -> Iterator[Extracted | InputError]:
    def write(pair: tuple[_Job, ClipFeatures | InputError]) -> Extracted | InputError:
        job, clip = pair
        if isinstance(clip, InputError):
            return clip
        if clip.too_short:
            return InputError(job.video, analysis.too_short)
        with replacing(job.output) as file, zipfile.ZipFile(file, "w") as archive:
            archive.comment = job.origin
            for name, array in arrays(clip).items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array)
        return Extracted(job.video, job.output, clip.count if analysis.track else None)

    with single_threaded_libraries(), Threads(runtime.jobs) as pool:
        clips = stream_features([job.video for job in jobs], analysis, runtime)
        yield from pool.map(write, zip(jobs, clips, strict=True))
