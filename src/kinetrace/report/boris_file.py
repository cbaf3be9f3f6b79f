"""Labels as a BORIS project, in its format 7.0, with an observation for each video."""

import json
import logging
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from kinetrace.data.annotations.columns import VIDEO_COLUMNS
from kinetrace.execution.files import replacing
from kinetrace.execution.overwriting import SEAL, check_replaceable, sealed
from kinetrace.report.scored_video import ScoredVideo, distinct_names, note_lost

_log = logging.getLogger("kinetrace")

_DATE = "2000-01-01T00:00:00"  # BORIS needs one, and the same labels should give the same file
_PLAYERS = [str(number) for number in range(1, 9)]


def write_boris(videos: Sequence[ScoredVideo], output: Path, classes: Sequence[str] = ()) -> list[Path]:
    """The ethogram has the `classes` too, whether or not they occur."""
    check_replaceable(output, "project for BORIS")
    note_lost(videos, output, ["subject", "modifiers", "comment"])
    bouts = [bout for video in videos for bout in video.bouts()]
    labels = sorted({*classes, *(cells["label"] for _, _, cells in bouts)})
    points = {cells["label"] for _, _, cells in bouts} - {cells["label"] for start, end, cells in bouts if start < end}
    modifiers = defaultdict[str, set[str]](set)
    for _, _, cells in bouts:
        modifiers[cells["label"]].add(cells.get("modifiers", ""))
    subjects = sorted({cells["subject"] for _, _, cells in bouts if "subject" in cells})
    variables = [name for name, column in VIDEO_COLUMNS.items() if any(video.shared(column) for video in videos)]
    observations = [_observation(video, output, points, variables) for video in videos]
    project = {
        "time_format": "hh:mm:ss",
        "project_date": _DATE,
        "project_name": output.stem,
        "project_description": "",
        "project_format_version": "7.0",
        "subjects_conf": _numbered([{"key": "", "name": name, "description": ""} for name in subjects]),
        "behaviors_conf": _numbered([_behaviour(name, name in points, modifiers[name]) for name in labels]),
        "observations": dict(zip(distinct_names(videos), observations, strict=True)),
        "behavioral_categories": [],
        "behavioral_categories_config": {},
        "independent_variables": _numbered(
            [
                {"label": n, "description": "", "type": "text", "default value": "", "possible values": ""}
                for n in variables
            ]
        ),
        "coding_map": {},
        "behaviors_coding_map": [],
        "converters": {},
        "written_by": SEAL,
    }
    with replacing(output) as file:
        file.write(sealed(json.dumps(project).encode()))  # in ASCII, since BORIS reads it in the system's encoding
    return [output]


def _numbered(items: Sequence[Any]) -> dict[str, Any]:
    return {str(number): item for number, item in enumerate(items)}


def _behaviour(name: str, is_point: bool, modifiers: Collection[str]) -> dict[str, Any]:
    chosen = [each.split("|") for each in modifiers if each]
    sets = [sorted({own[n] for own in chosen if n < len(own)}) for n in range(max(map(len, chosen), default=0))]
    return {
        "type": "Point event" if is_point else "State event",
        "key": "",
        "code": name,
        "description": "",
        "color": "",
        "category": "",
        "modifiers": _numbered([{"name": f"set {n}", "type": 0, "values": own} for n, own in enumerate(sets, 1)]),
        "excluded": "",
        "coding map": "",
    }


def _observation(video: ScoredVideo, output: Path, points: Collection[str], variables: Sequence[str]) -> dict[str, Any]:
    """BORIS measures a video whose length is not given when it opens the observation."""
    name = video.name_from(output.parent)
    seconds = video.seconds and round(video.start_seconds + video.seconds, 3)
    facts = {"length": seconds, "fps": video.fps, "hasVideo": True, "hasAudio": False}
    return {
        "file": {player: [name] if player == "1" else [] for player in _PLAYERS},
        "type": "MEDIA",
        "date": _DATE,
        "description": "",
        "time offset": 0.0,
        "events": _events(video, output, points),
        "observation time interval": [0, 0],
        "independent_variables": {each: video.shared(VIDEO_COLUMNS[each]) or "" for each in variables},
        "visualize_spectrogram": False,
        "visualize_waveform": False,
        "close_behaviors_between_videos": False,
        "media_info": {key: {name: fact} if fact is not None else {} for key, fact in facts.items()}
        | {"offset": {"1": 0.0}},
    }


def _events(video: ScoredVideo, output: Path, points: Collection[str]) -> list[list[Any]]:
    """A state is turned on and off in turn, so its bouts must not overlap."""
    events, stops = list[list[Any]](), dict[tuple[str, ...], list[Any]]()
    for start, end, cells in video.bouts():
        key = (cells.get("subject", ""), cells["label"], cells.get("modifiers", ""))
        if key in stops and stops[key][0] > start / 1000:
            stops[key][0] = max(stops[key][0], end / 1000)
            _log.warning("%s: bouts of %s that overlap are joined, as BORIS needs", output, cells["label"])
            continue
        events.append([start / 1000, *key, cells.get("comment", "")])
        if cells["label"] not in points:
            stops[key] = [end / 1000, *key, ""]
            events.append(stops[key])
    return sorted(events, key=lambda event: event[0])
