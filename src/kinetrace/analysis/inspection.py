"""What a video, a data set or a model holds, and what is wrong with it."""

from collections import Counter
from pathlib import Path
from typing import Any, Unpack

from kinetrace.datasets.folds import given_folds
from kinetrace.datasets.reading import read_dataset
from kinetrace.errors import InputError
from kinetrace.features.analysis import Analysis
from kinetrace.features.workers import for_each_video
from kinetrace.runtime import PathLike, RunOptions, Runtime
from kinetrace.trajectories.text_input import camera_of, is_stored, read_trajectories
from kinetrace.video.decoding import VideoInfo, pictures, probe
from kinetrace.video.finding import is_frame_folder
from kinetrace.video.pacing import most_steps

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")


def info(path: PathLike, **options: Unpack[RunOptions]) -> dict[str, Any]:
    """Facts about a file or folder, as plain data. Their "kind" is "video", "trajectories", "data set" or "model".

    Videos are decoded to their end, so their lengths are true and damage is found.
    """
    path, runtime = Path(path), Runtime.of(**options)
    if is_stored(path) and not _is_table(path):
        return _stored_facts(path)
    if path.suffix.lower() in _TABLE_SUFFIXES or (path.is_dir() and not is_frame_folder(path)):
        return _dataset_facts(path, runtime)
    if _is_model(path):
        return _model_facts(path)
    video, frames, seconds = _measure(path, runtime.jobs)
    turn = video.orientation
    return {
        "kind": "video",
        "codec": video.codec,
        "width": video.width,
        "height": video.height,
        "pixel_aspect": round(video.pixel_aspect, 4),
        "turned_upright": turn.transpose or turn.flip_x or turn.flip_y,
        "frames": frames,
        "fps": video.fps and round(video.fps, 3),
        "seconds": seconds and round(seconds, 3),
        "problems": _problems(video, frames, seconds, Analysis().settled_by([video])),
    }


def _is_table(path: Path) -> bool:
    """A ".txt" may be either; stored trajectories have no header."""
    if path.suffix.lower() not in _TABLE_SUFFIXES or not path.is_file():
        return False
    with path.open("rb") as file:
        return b"label" in file.read(100_000).lower()


def _stored_facts(path: Path) -> dict[str, Any]:
    count, last_frame, camera = 0, None, None
    for batch in read_trajectories(path):
        count, last_frame, camera = count + len(batch), int(batch.header[-1, 0]), camera or camera_of(batch)
    return {"kind": "trajectories", "trajectories": count, "last_frame": last_frame, "camera": camera}


def _is_model(path: Path) -> bool:
    if path.suffix.lower() == ".safetensors":
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(10)[7:] == b'\0{"'


def _measure(path: Path, threads: int) -> tuple[VideoInfo, int, float | None]:
    video = probe(path)
    for picture in pictures(video, threads=threads):
        frames, start = picture.number + 1, picture.seconds
    return video, frames, None if start is None or video.fps is None else start + 1 / video.fps


def _measure_clip(path: Path, threads: int) -> tuple[VideoInfo, int, float | None] | dict[str, Any]:
    return _stored_facts(path) if is_stored(path) else _measure(path, threads)


def _problems(video: VideoInfo, frames: int, seconds: float | None, analysis: Analysis) -> list[str]:
    steps: float = frames - 1
    if seconds and video.fps and analysis.video.fps:
        steps = min((seconds - 1 / video.fps) * analysis.video.fps, most_steps(frames))
    problems = [video.gaps] if video.gaps else []
    problems += [analysis.too_short] if round(steps) < analysis.tracker.length else []
    return [f"{video.path}: {problem}" for problem in problems]


def _dataset_facts(path: Path, runtime: Runtime) -> dict[str, Any]:
    data = read_dataset(path)
    results = list(for_each_video(_measure_clip, data.paths, runtime, "Reading"))
    readable = [result for result in results if isinstance(result, tuple)]
    facts: dict[str, Any] = {
        "kind": "data set",
        "clips": len(data),
        "classes": dict(sorted(data.class_sizes.items())),
        "multi_label": data.multi_label,
        "groups": len({clip.group for clip in data.clips} - {None}),
        "folds": len({clip.fold for clip in data.clips} - {None}),
    }
    problems = ["there is only one class"] if len(data.classes) < 2 else []
    problems += [f"class {name!r} has only one clip" for name, size in data.class_sizes.items() if size < 2]
    try:
        given_folds(data)
    except InputError as error:
        problems.append(error.cause)
    if readable:
        videos = [video for video, _, _ in readable]
        analysis = Analysis().settled_by(videos)
        facts |= {
            "seconds": round(sum(seconds or 0 for _, _, seconds in readable), 1),
            "commonest_sizes": dict(Counter(f"{v.width}×{v.height}" for v in videos).most_common(5)),
            "commonest_rates": dict(Counter(f"{v.fps:.0f} fps" for v in videos if v.fps).most_common(5)),
            "analysis_size": analysis.video.size,
            "analysis_fps": analysis.video.fps,
        }
        problems += [problem for measured in readable for problem in _problems(*measured, analysis)]
    return facts | {
        "problems": problems,
        "unreadable": [str(r) for r in results if isinstance(r, InputError)],
    }


def _model_facts(path: Path) -> dict[str, Any]:
    from kinetrace.methods.model import load  # scikit-learn takes a second to import

    model = load(path)
    return {
        "kind": "model",
        "classes": list(model.classes),
        "multi_label": model.multi_label,
        "still_classes": list(model.still_classes),
        "training_clips": model.training_clips,
        **model.recipe.table(),
    }
