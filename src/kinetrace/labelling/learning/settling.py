"""The settings under which recordings are analysed while they are labelled."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from kinetrace.data.clips import BACKGROUND, Clip, Dataset, Segment
from kinetrace.features.store import FeatureStore
from kinetrace.model.fitting import choose_analysis
from kinetrace.model.recipe import Recipe
from kinetrace.video.regions import Viewport


def analysing_as(other: Recipe) -> Recipe:
    """The default method, with another recipe's size, rate and tracker, none of which training then chooses anew."""
    return Recipe.from_table({"video": asdict(other.analysis.video), "tracker": asdict(other.analysis.tracker)})


def settled(recipe: Recipe, viewports: Sequence[Viewport], source: Path, store: FeatureStore) -> Recipe:
    """With what was left open chosen from the videos. No label has a say, so a later run finds the same features."""
    clips = tuple(Clip(path, (BACKGROUND,), segment=Segment(0, 1), region=box) for path, box in viewports)
    return analysing_as(replace(recipe, analysis=choose_analysis(Dataset(clips, source), recipe, store)))
