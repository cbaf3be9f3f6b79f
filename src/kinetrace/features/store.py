"""The features of one job's clips."""

import logging
from collections.abc import Sequence
from pathlib import Path

from kinetrace.errors import InputError
from kinetrace.features.analysis import Analysis
from kinetrace.features.clip_features import ClipFeatures
from kinetrace.features.pipeline import stream_features
from kinetrace.features.sources import StoredInfo, probe_source
from kinetrace.features.workers import attempt
from kinetrace.runtime import Runtime
from kinetrace.threads import Threads
from kinetrace.trajectories.settings import TrackerSettings
from kinetrace.video.decoding import VideoInfo

_log = logging.getLogger("kinetrace")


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
                probed = pool.map(lambda path: attempt(probe_source, path, tracker), new)
                results = self.runtime.progress(probed, "Opening", len(new))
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
