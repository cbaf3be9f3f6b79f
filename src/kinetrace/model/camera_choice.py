"""When it is worth tracking the training clips again as from a fixed camera."""

from dataclasses import replace

from kinetrace.data.clips import is_background
from kinetrace.features.examples import Examples
from kinetrace.model.class_checks import resting_classes
from kinetrace.model.recipe import Recipe
from kinetrace.trajectories.text_input import is_stored


def doubts_camera(data: Examples, recipe: Recipe) -> bool:
    """Whether removing the camera's motion has left two classes still, which then cannot be told apart.

    It takes slow motion with it, and that of a subject that fills the frame. Otherwise it costs nothing on a fixed
    camera, since it is estimated frame by frame. Recordings are too long to be tracked twice unasked.
    """
    is_open = recipe.preset.head.chooses_camera and "camera" not in recipe.tracker_given
    if not is_open or recipe.analysis.tracker.camera == "fixed" or data.segmented or any(map(is_stored, data.paths)):
        return False
    classes = data.classes
    resting = resting_classes(data.selections, data.targets(classes))
    return sum(rests and not is_background(name) for name, rests in zip(classes, resting, strict=True)) >= 2


def with_fixed_camera(recipe: Recipe) -> Recipe:
    tracker = replace(recipe.analysis.tracker, camera="fixed")
    return replace(recipe, analysis=replace(recipe.analysis, tracker=tracker))
