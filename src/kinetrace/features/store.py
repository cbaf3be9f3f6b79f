"""The features of many clips."""

import logging
import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from kinetrace.errors import InputError
from kinetrace.features.analysis import Analysis
from kinetrace.features.cache import Cache
from kinetrace.features.clip_features import ClipFeatures, features_of_file
from kinetrace.features.sources import StoredInfo, probe_source
from kinetrace.features.workers import for_each_video
from kinetrace.runtime import Runtime
from kinetrace.threads import Threads
from kinetrace.trajectories.settings import TrackerSettings
from kinetrace.video.decoding import VideoInfo

_SAMPLED_SHARE = 0.2

_log = logging.getLogger("kinetrace")


def stream_features(paths: Sequence[Path], analysis: Analysis, runtime: Runtime) -> Iterator[ClipFeatures | InputError]:
    """Each video's features, or why it has none, in order. The cache is kept near its limit."""
    cache = Cache(runtime.cache / "features", runtime.cache_limit_bytes)
    job = partial(features_of_file, analysis=analysis, cache=cache)
    untrimmed = 0
    for result in for_each_video(job, paths, runtime, "Tracking"):
        yield result
        if isinstance(result, ClipFeatures):
            untrimmed += result.count * analysis.tracker.width
        if untrimmed > cache.limit_bytes / 20:
            cache.trim()
            untrimmed = 0
    cache.trim()


class FeatureStore:
    """Serves the clips of one job. Each is read once, and each failure is reported once.

    Attributes
    ----------
    failures
        The videos that could not be used.
    """

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.failures: dict[Path, InputError] = {}
        self._probed: dict[Path, VideoInfo | StoredInfo] = {}
        self._features: dict[Analysis, dict[Path, ClipFeatures]] = {}

    def fail(self, path: Path, error: InputError) -> None:
        if self.failures.setdefault(path, error) is error:
            _log.error("%s", error)

    def probe(self, paths: Sequence[Path], tracker: TrackerSettings) -> list[VideoInfo | StoredInfo]:
        """What the readable ones among `paths` are like."""
        new = [path for path in paths if path not in self._probed and path not in self.failures]
        if new:
            with Threads(self.runtime.jobs) as pool:
                results = self.runtime.progress(pool.map(partial(_try_probe, tracker), new), "Opening", len(new))
                for path, result in zip(new, results, strict=True):
                    if isinstance(result, InputError):
                        self.fail(path, result)
                    else:
                        self._probed[path] = result
                        if isinstance(result, VideoInfo) and result.gaps:
                            _log.warning("%s: %s", path, result.gaps)
        return [self._probed[path] for path in paths if path not in self.failures]

    def features(self, paths: Sequence[Path], analysis: Analysis) -> dict[Path, ClipFeatures]:
        """The features of the readable ones among `paths`."""
        known = self._features.setdefault(analysis, {})
        new = [path for path in paths if path not in known and path not in self.failures]
        if new:
            for path, result in zip(new, stream_features(new, analysis, self.runtime), strict=True):
                if isinstance(result, InputError):
                    self.fail(path, result)
                else:
                    known[path] = result
        return {path: known[path] for path in paths if path in known}


def _try_probe(tracker: TrackerSettings, path: Path) -> VideoInfo | StoredInfo | InputError:
    try:
        return probe_source(path, tracker)
    except InputError as error:
        return error


def sample_descriptors(clips: Sequence[ClipFeatures], size: int, seed: int, runtime: Runtime) -> np.ndarray:
    """At most `size` descriptors. Clips give equal numbers as far as they can, so none rules the codebook.

    No clip gives more than a fifth of its own, the share that Shi et al. use. The Fisher vectors of
    the very rows that a mixture was fitted on sum to zero, so training clips of one class would
    point away from each other, unlike any new clip.
    """
    counts = np.array([clip.count for clip in clips])
    quotas, left = np.zeros_like(counts), size
    for done, i in enumerate(counts.argsort(kind="stable")):
        quotas[i] = min(math.ceil(counts[i] * _SAMPLED_SHARE), left // (len(counts) - done))
        left -= quotas[i]

    def draw(i: int) -> np.ndarray:
        return clips[i].rows(np.sort(np.random.default_rng([seed, i]).choice(counts[i], quotas[i], replace=False)))

    with Threads(runtime.jobs) as pool:
        return np.concatenate(list(pool.map(draw, range(len(clips)))))
