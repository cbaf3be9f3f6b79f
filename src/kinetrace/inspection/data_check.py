"""A check of a data set before training."""

import math
from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from kinetrace.data.benchmarks import Holdings
from kinetrace.data.clips import Dataset, is_background
from kinetrace.data.copies import find_copies
from kinetrace.data.folds import DEFAULT_FOLDS, given_folds
from kinetrace.data.rows import rows_in_seconds
from kinetrace.data.segments import doubted_stretches, doubts_text, place_segments
from kinetrace.data.spans import total
from kinetrace.errors import InputError
from kinetrace.execution.runtime import Runtime
from kinetrace.execution.spreading import for_each_video
from kinetrace.features.analysis import Analysis
from kinetrace.inspection.measuring import Measured, measure_stored, measure_video
from kinetrace.trajectories.text_input import is_stored
from kinetrace.video.clock import Clock
from kinetrace.video.framing import Framing, VideoSettings


def dataset_facts(found: Dataset | Holdings, background: bool, runtime: Runtime) -> dict[str, Any]:
    listed, present = (found.listed, found.present) if isinstance(found, Holdings) else (found, found)
    paths = list(present.by_video())
    results = dict(
        zip(
            paths,
            for_each_video(partial(_measure, source_fps=runtime.source_fps), paths, runtime, "Reading"),
            strict=True,
        )
    )
    readable = {path: result for path, result in results.items() if isinstance(result, Measured)}
    clocks = {path: measured.summary.clock for path, measured in readable.items()}
    placed, bad_rows = place_segments(present, clocks, background=background)
    facts = _label_facts(listed) | (_benchmark_facts(found) if isinstance(found, Holdings) else {})
    problems = _label_problems(placed if placed.clips and listed.segmented and not listed.benchmark else listed)
    facts["multi_label"] = listed.multi_label or placed.multi_label
    bad_rows += _boxes_outside(present, readable)
    if scorings := {clip.territory.scoring for clip in placed.clips if clip.territory}:
        facts["scored_seconds"] = round(math.fsum(total(each.known) for each in scorings), 1)
    if background and (doubted := doubted_stretches(placed)):
        problems.append(doubts_text(doubted, "will not be learned as background"))
    if readable:
        videos = [measured.video for measured in readable.values()]
        framed = [readable[path].video.cropped(box) for path, box in present.by_viewport() if path in readable]
        analysis = Analysis().settled_by(framed).fitted_to(framed)
        facts |= {
            "seconds": round(sum(clock.recorded_seconds for clock in clocks.values() if clock), 1),
            "clip_seconds": _lengths(present, clocks),
            "commonest_sizes": dict(Counter(f"{v.width}×{v.height}" for v in videos).most_common(5)),
            "commonest_rates": dict(Counter(f"{v.fps:.0f} fps" for v in videos if v.fps).most_common(5)),
            "analysis_size": analysis.video.size,
            "analysis_fps": analysis.video.fps,
        }
        problems += [problem for measured in readable.values() for problem in measured.problems(analysis)]
        copies, leaks = _copies(present, readable)
        facts, problems = facts | copies, problems + leaks
        problems += [repair for measured in readable.values() for repair in measured.repairs()]
    unreadable = [result for result in results.values() if isinstance(result, InputError)]
    return facts | {"problems": problems, "unreadable": list(map(str, [*listed.faults, *unreadable, *bad_rows]))}


def _boxes_outside(data: Dataset, readable: Mapping[Path, Measured]) -> list[InputError]:
    errors = []
    for (path, box), rows in data.by_viewport().items():
        try:
            if box and path in readable:
                Framing(readable[path].video, VideoSettings(crop=box))
        except InputError as error:
            errors.append(InputError(data.source, f"{rows[0].place}: in {path.name}, {error.cause}"))
    return errors


def _measure(path: Path, threads: int, *, source_fps: float | None) -> Measured | dict[str, Any]:
    return measure_stored(path) if is_stored(path) else measure_video(path, threads, source_fps)


def _lengths(data: Dataset, clocks: Mapping[Path, Clock | None]) -> dict[str, float]:
    timed = [(rows, clock) for (path, _), rows in data.by_viewport().items() if (clock := clocks.get(path))]
    good = (rows_in_seconds(rows, clock, data.source, join=not data.benchmark)[0] for rows, clock in timed)
    spans = [row.span for rows in good for row in rows if not row.marks_scored]
    figures = np.percentile(np.diff(spans), [0, 50, 100]).round(2).tolist() if spans else []
    return dict(zip(("shortest", "median", "longest"), figures, strict=False))


def _copies(data: Dataset, readable: Mapping[Path, Measured]) -> tuple[dict[str, Any], list[str]]:
    """Identical and nearly identical videos, and the problems that they cause."""
    same, rows = dict[str, list[Path]](), data.by_video()
    for path, measured in readable.items():
        same.setdefault(measured.summary.fingerprint, []).append(path)
    firsts = [paths[0] for paths in same.values()]
    near = [(firsts[i], firsts[j]) for i, j, _ in find_copies([readable[path].summary.signature for path in firsts])]

    def facts(path: Path, *names: str) -> set[object]:
        return {next(filter(None, (getattr(row, name) for name in names)), path) for row in rows[path]}

    problems = [
        f"{paths[0]} and {other} are identical, but have different labels"
        for paths in same.values()
        for other in paths[1:]
        if facts(paths[0], "labels") != facts(other, "labels")
    ]
    problems += [
        f"{one} and {other} show the same footage, but no group says so; evaluate allows for it"
        for one, other in near
        if len(facts(one, "roles", "split", "fold", "group") | facts(other, "roles", "split", "fold", "group")) > 1
    ]
    problems += [
        f"{one} and {other} show the same footage, but have different labels"
        for one, other in near
        if facts(one, "labels") != facts(other, "labels")
    ]
    duplicates = [list(map(str, paths)) for paths in same.values() if paths[1:]]
    return {"duplicates": duplicates, "near_duplicates": [list(map(str, pair)) for pair in near]}, problems


def _label_facts(data: Dataset) -> dict[str, Any]:
    return {
        "kind": "data set",
        **({"format": data.format} if data.format else {}),
        "clips": sum(not clip.marks_scored for clip in data.clips),
        "videos": len(data.by_video()),
        **({"regions": count} if (count := sum(bool(box) for _, box in data.by_viewport())) else {}),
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
    automatic = not (data.segmented or data.benchmark or any(clip.fold or clip.split for clip in data.clips))
    for name, size in data.class_sizes.items():
        if size < 2 and not (data.segmented and is_background(name)):
            problems.append(f"class {name!r} has only one clip")
        elif automatic and size < DEFAULT_FOLDS:
            problems.append(f"class {name!r} has {size} clips, too few for {DEFAULT_FOLDS} folds (see --folds)")
    if sizes := data.class_sizes.most_common():
        (largest, most), (smallest, fewest) = sizes[0], sizes[-1]
        if most > 10 * fewest:
            problems.append(f"the classes are unbalanced: {largest!r} has {most} clips, and {smallest!r} {fewest}")
    try:
        if data.clips:
            given_folds(data)
    except InputError as error:
        problems.append(error.cause)
    return problems
