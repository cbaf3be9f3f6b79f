"""Settings that were given and have no effect, so that the user can be told."""

from collections.abc import Mapping
from typing import Any

from kinetrace.channels.base import Needs
from kinetrace.model.recipe import Recipe


def unused_settings(
    recipe: Recipe, table: Mapping[str, Any], *, run_options: Mapping[str, Any], learns: bool = True
) -> dict[str, str]:
    """Each such setting of a config's `table`, or option of the run, with the reason."""
    given = [f"{section}.{key}" for section, keys in table.items() if isinstance(keys, Mapping) for key in keys]
    given += [section for section, keys in table.items() if keys == {}]
    given += [name for name in ("weights", "device") if run_options.get(name)]
    reasons, unused = _reasons(recipe, table), {}
    if not learns:
        learned = set(table) - {"video", "tracker", "people", "backbone", "texture"}
        reasons |= dict.fromkeys(learned, "nothing is learned here")
    for name in given:
        if reason := reasons.get(name.partition(".")[0]) or reasons.get(name):
            unused[name] = reason
    return unused


def _reasons(recipe: Recipe, table: Mapping[str, Any]) -> dict[str, str]:
    """By section, or by section and key."""
    analysis, used = recipe.analysis, recipe.table()
    not_by_method = f"method {recipe.method} does not use that"
    reasons = {section: not_by_method for section in table if section not in used}

    def because(reason: str, *names: str) -> None:
        reasons.update(dict.fromkeys(names, reason))

    if not analysis.track:
        because(f"method {recipe.method} learns without trajectories", "tracker", "video.size")
    if analysis.tracker.subtract_background and table.get("tracker", {}).get("camera") == "moving":
        because("subtracting the background needs a fixed camera, and overrides it", "tracker.camera")
    if used.get("dtd", {}).get("join") == "alone":
        because('with join = "alone" there are no Fisher vectors', *(f"fisher.{k}" for k in used["fisher"] if k != "c"))
    if "fisher" in used and "bow" in used and used["bow"]["c"] != used["fisher"]["c"]:
        because("the SVMs take their penalty from [fisher]", "bow.c")
    for section in ("fisher", "network"):
        if used.get(section, {}).get("power") == "none":
            because('power is "none"', f"{section}.power_strength")
    streams = set(used.get("targets", {}).get("streams", ()))
    if streams and "bow" not in streams:
        because("no stream is a bag of words", "targets.words")
    if streams and not {"fv1", "fv2"} & streams:
        because("no stream is a Fisher vector", "targets.gaussians")
    if used.get("targets", {}).get("reuse"):
        because("the streams are reused", "targets.gaussians", "targets.words", "targets.sample_size")
    if analysis.people and analysis.people.source == "file":
        because("people's boxes come from files", "people.detector", "people.revision", "people.every")
    if analysis.backbone is None:
        because(f"method {recipe.method} has no backbone", "weights")
        if Needs.PYTORCH not in recipe.preset.needs and not analysis.people:
            because(f"method {recipe.method} has no network", "device")
        return reasons
    if analysis.backbone.window == 0:
        because("window = 0 takes each clip whole", "backbone.hop")
    if analysis.backbone.crop != "person":
        because('crop is not "person"', "backbone.person_height")
    return reasons
