"""What a model said about each video, kept in the cache, so that a study of any size goes on where it stopped."""

import hashlib
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import safetensors.numpy

import kinetrace
from kinetrace.errors import InputError
from kinetrace.execution.cache import Cache
from kinetrace.features.keys import ContentKey, changed_since, is_quick
from kinetrace.features.summary import Summary
from kinetrace.model.model import Model
from kinetrace.timelines.scores import Scores
from kinetrace.trajectories.settings import VERSION
from kinetrace.video.regions import Viewport

_RENEWING_SECONDS = 30


class Judged(NamedTuple):
    summary: Summary
    scores: Scores


class SavedScores:
    """They are far smaller than features, and outlast those. `settings` are all else on which they depend."""

    def __init__(self, model: Model, settings: Sequence[object], cache: Cache) -> None:
        self._cache, self._begun = cache, time.time()
        self._settings = [
            "scores",
            kinetrace.__version__,
            VERSION,
            hashlib.sha256(model.to_bytes()).hexdigest(),
            *settings,
        ]
        self._used, self._renewed_at = list[str](), time.monotonic()

    def key_of(self, viewport: Viewport) -> ContentKey | None:
        """None for a video that would have to be read for it. A worker does that when it tracks the video."""
        path, settings = viewport.path, [*self._settings, viewport.box]
        try:
            return ContentKey(path, settings, self._cache) if is_quick(path, self._cache) else None
        except InputError:
            return None

    def has(self, key: ContentKey | None) -> bool:
        if key is None or not self._cache.holds(key.hex):
            return False
        self._used += key.entries
        return True

    def load(self, key: ContentKey) -> Judged | None:
        if not (content := self._cache.load(key.hex)):
            return None
        arrays = safetensors.numpy.load(content)
        return Judged(Summary.of(arrays), Scores.from_arrays(arrays))

    def keep(self, viewport: Viewport, judged: Judged) -> None:
        """Earlier ones are renewed, or the features of later videos would evict them."""
        key = self.key_of(viewport)
        if key is None or changed_since(viewport.path, self._begun):
            return
        arrays = judged.summary.arrays() | judged.scores.arrays()
        self._cache.write(key.hex, [safetensors.numpy.save({n: np.ascontiguousarray(a) for n, a in arrays.items()})])
        self._used += key.entries
        if time.monotonic() - self._renewed_at > _RENEWING_SECONDS:
            self._cache.renew(self._used)
            self._renewed_at = time.monotonic()
