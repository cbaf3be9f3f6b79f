"""A check of a data set before training."""

from collections import Counter
from pathlib import Path
from typing import Any

from kinetrace.analysis.measuring import Measured, measure_stored, measure_video
from kinetrace.datasets.benchmarks import Holdings
from kinetrace.datasets.clips import Dataset
from kinetrace.datasets.folds import given_folds
from kinetrace.datasets.segments import place_segments
from kinetrace.errors import InputError
from kinetrace.features.analysis import Analysis
from kinetrace.features.workers import for_each_video
from kinetrace.runtime import Runtime
from kinetrace.trajectories.text_input import is_stored


def dataset_facts(found: Dataset | Holdings, background: bool, runtime: Runtime) -> dict[str, Any]:
    listed, present = (found.listed, found.present) if isinstance(found, Holdings) else (found, found)
    paths = list(present.by_video())
    results = dict(zip(paths, for_each_video(_measure, paths, runtime, "Reading"), strict=True))
    readable = {path: result for path, result in results.items() if isinstance(result, Measured)}
    placed, bad_rows = place_segments(present, {p: m.clock for p, m in readable.items()}, background=background)
    facts = _label_facts(listed) | (_benchmark_facts(found) if isinstance(found, Holdings) else {})
    problems = _label_problems(placed if listed.segmented and not listed.benchmark else listed)
    if readable:
        videos = [measured.video for measured in readable.values()]
        analysis = Analysis().settled_by(videos)
        facts |= {
            "seconds": round(sum(m.clock.duration for m in readable.values() if m.video.fps), 1),
            "commonest_sizes": dict(Counter(f"{v.width}×{v.height}" for v in videos).most_common(5)),
            "commonest_rates": dict(Counter(f"{v.fps:.0f} fps" for v in videos if v.fps).most_common(5)),
            "analysis_size": analysis.video.size,
            "analysis_fps": analysis.video.fps,
        }
        problems += [problem for measured in readable.values() for problem in measured.problems(analysis)]
    unreadable = [result for result in results.values() if isinstance(result, InputError)]
    return facts | {"problems": problems, "unreadable": list(map(str, unreadable + bad_rows))}


def _measure(path: Path, threads: int) -> Measured | dict[str, Any]:
    return measure_stored(path) if is_stored(path) else measure_video(path, threads)


def _label_facts(data: Dataset) -> dict[str, Any]:
    return {
        "kind": "data set",
        "clips": len(data),
        "videos": len(data.by_video()),
        "classes": dict(sorted(data.class_sizes.items())),
        "multi_label": data.multi_label,
        "groups": len({clip.group for clip in data.clips} - {None}),
        "folds": len(given_folds(data) if data.benchmark else {clip.fold for clip in data.clips} - {None}),
    }


def _benchmark_facts(holdings: Holdings) -> dict[str, Any]:
    sides = Counter(role for clip in holdings.listed.clips for role in clip.roles)
    names = [fold.name for fold in given_folds(holdings.listed)]
    return {
        "benchmark": holdings.listed.benchmark,
        "splits": {name: {side: sides[name, side] for side in ("train", "test")} for name in names},
        "shortfalls": holdings.shortfalls,
        "missing": list(map(str, holdings.missing)),
    }


def _label_problems(data: Dataset) -> list[str]:
    problems = ["there are fewer than two classes"] if len(data.classes) < 2 else []
    problems += [f"class {name!r} has only one clip" for name, size in data.class_sizes.items() if size < 2]
    try:
        if data.clips:
            given_folds(data)
    except InputError as error:
        problems.append(error.cause)
    return problems
