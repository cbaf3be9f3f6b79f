"""When a method that chooses its camera takes it to be fixed.

Removing the camera's motion takes slow motion with it, and that of a subject that fills the frame.
"""

import math
from dataclasses import replace

from kinetrace.data.clips import Dataset, is_background
from kinetrace.features.examples import Examples
from kinetrace.features.store import FeatureStore
from kinetrace.model.class_checks import resting_classes
from kinetrace.model.recipe import Recipe
from kinetrace.trajectories.text_input import is_stored

_MOST_RECORDINGS = 20


def filmed_from_fixed_cameras(data: Dataset, recipe: Recipe, store: FeatureStore) -> bool:
    """Recordings are too long to be tracked twice, so some of them are looked at first."""
    if not _is_open(data, recipe) or not data.segmented or data.benchmark:
        return False
    paths = list(data.by_video())
    return store.cameras_stand_still(paths[:: math.ceil(len(paths) / _MOST_RECORDINGS)])


def doubts_camera(data: Examples, recipe: Recipe) -> bool:
    """Whether two classes of clips are left still, and so cannot be told apart. They are then tracked both ways."""
    if not _is_open(data, recipe) or data.segmented:
        return False
    classes = data.classes
    resting = resting_classes(data.selections, data.targets(classes))
    return sum(rests and not is_background(name) for name, rests in zip(classes, resting, strict=True)) >= 2


def _is_open(data: Dataset, recipe: Recipe) -> bool:
    is_given = "camera" in recipe.tracker_given or recipe.analysis.tracker.camera == "fixed"
    return recipe.preset.head.chooses_camera and not is_given and not any(map(is_stored, data.paths))


def with_fixed_camera(recipe: Recipe) -> Recipe:
    tracker = replace(recipe.analysis.tracker, camera="fixed")
    return replace(recipe, analysis=replace(recipe.analysis, tracker=tracker))
