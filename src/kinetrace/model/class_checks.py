"""What is wrong or odd about the clips that are to be learned from."""

import logging
from collections.abc import Sequence

import numpy as np

from kinetrace.data.clips import Clip, Dataset, is_background
from kinetrace.errors import InputError
from kinetrace.features.examples import Examples
from kinetrace.features.selection import Selection
from kinetrace.text import some_of
from kinetrace.trajectories.text_input import is_stored

_log = logging.getLogger("kinetrace")


def check_classes(data: Dataset, *, at_least: int, purpose: str, listed: Dataset | None = None) -> None:
    """Refuse a single class, or a class that is too small. `data` may be the usable part of what was `listed`."""
    classes, sizes = sorted({*data.classes, *(listed.classes if listed else ())}), data.class_sizes
    if len(classes) < 2:
        found = f"only one class, {classes[0]!r}" if classes else "no clips to train on"
        raise InputError(data.source, f"has {found}; at least two classes are needed")
    name = min(classes, key=sizes.__getitem__)
    if (size := sizes[name]) < at_least:
        clips = f"{f'only {size}' if size else 'no'}{'' if listed is None else ' usable'} clip{'s' * (size > 1)}"
        raise InputError(data.source, f"class {name!r} has {clips}, and {purpose} needs at least {at_least}")


def report_oddities(data: Examples) -> None:
    """Name what a model would learn without complaint, but the user may not have meant."""
    data = data.long_enough()
    classes, clips = data.classes, data.selections
    if 0 < sum(map(is_stored, data.paths)) < len(data):
        _log.warning("some clips are stored trajectories, so the videos are analysed as those were")
    first: dict[object, Clip] = {}
    for clip in data.clips:
        if (other := first.setdefault((clip.selection.fingerprint, clip.segment), clip)).labels != clip.labels:
            _log.warning("%s and %s are identical, but have different labels", other, clip)
    targets, is_still = data.targets(classes), np.array([clip.still for clip in clips], np.bool_)
    has_states = data.segmented and is_still.mean() < 0.8  # in recordings, stillness is to be expected
    for name, members, still in zip(classes, targets.T, still_classes(clips, targets) if clips else (), strict=True):
        quiet = [str(clip) for clip in data.where(members & is_still).clips]
        if still and quiet and not is_background(name) and not has_states:
            _log.warning(
                "class %r has almost no trajectories in %d of its %d clips (%s), so it is learned as stillness. "
                "If its subject is small or slow, try --crop, a larger --size, a lower --fps or --camera fixed.",
                *(name, len(quiet), members.sum(), some_of(quiet)),
            )


def resting_classes(clips: Sequence[Selection], targets: np.ndarray) -> np.ndarray:
    """Classes that are mostly still."""
    return 2 * targets[[clip.still for clip in clips]].sum(axis=0) >= targets.sum(axis=0).clip(min=1)


def still_classes(clips: Sequence[Selection], targets: np.ndarray) -> np.ndarray:
    """The resting classes, and any that owns most of the still clips, unless those are a few strays."""
    still = targets[[clip.still for clip in clips]]
    counts, several = still.sum(axis=0), np.maximum(3, 0.03 * targets.sum(axis=0))
    return resting_classes(clips, targets) | ((counts >= several) & (counts > 2 / 3 * len(still)))
