"""Streams that an earlier model of `hallucinate` learned, taken over as they are."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kinetrace.channels.hallucinated import Hallucinated
from kinetrace.errors import InputError
from kinetrace.features.footage import Footage, overlapping
from kinetrace.features.selection import Selection
from kinetrace.model.model import load
from kinetrace.model.recipe import Recipe
from kinetrace.model.seen import Seen
from kinetrace.video.regions import Viewport


@dataclass(frozen=True, eq=False)
class ReusedStreams:
    """Their file, their arrays, and the footage that their model learned from."""

    path: Path
    arrays: Mapping[str, np.ndarray]
    seen: Seen

    def check_unseen(self, videos: Mapping[Viewport, Selection]) -> None:
        whole = [Footage(each.fingerprint, 0, np.inf) for each in videos.values()]
        for path, is_seen in zip(
            videos, overlapping(*self.seen.beside(whole, (each.summary for each in videos.values()))), strict=True
        ):
            if is_seen:
                raise InputError(self.path, f"its streams learned from {path}, so they cannot be tested on that")


def reused_streams(recipe: Recipe) -> ReusedStreams | None:
    targets = recipe.settings.get("targets")
    if targets is None or targets.reuse is None:
        return None
    model = load(path := Path(targets.reuse))
    if not isinstance(channel := model.head.channels.get("hallucinated"), Hallucinated):
        raise InputError(path, "has no streams to reuse; train it with --method hallucinate, and no [network]")
    if lacking := set(targets.streams) - set(model.recipe.settings["targets"].streams):
        raise InputError(path, f"has no stream {min(lacking)!r}; leave that out of targets.streams")
    if (crop := model.recipe.analysis.video.crop) != recipe.analysis.video.crop:
        own = f"the crop {','.join(map(str, crop))}" if crop else "no crop"
        raise InputError(path, f"has {own}, and so must this model, or no test could avoid what its streams saw")
    return ReusedStreams(path, channel.arrays(), model.seen)
