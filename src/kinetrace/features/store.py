"""The features of one job's clips."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from kinetrace.data.clips import Dataset
from kinetrace.data.segments import place_segments
from kinetrace.errors import InputError, KinetraceError
from kinetrace.execution.runtime import Runtime
from kinetrace.execution.spreading import for_each_video
from kinetrace.features.analysis import Analysis
from kinetrace.features.examples import Example, Examples
from kinetrace.features.pipeline import stream_features
from kinetrace.features.selection import Selection
from kinetrace.features.sources import StoredInfo, probe_source
from kinetrace.features.yields import Stretch, yields_of
from kinetrace.trajectories.settings import TrackerSettings
from kinetrace.video.probing import VideoInfo
from kinetrace.video.regions import Viewport
from kinetrace.video.steadiness import stands_still

_log = logging.getLogger("kinetrace")


class FeatureStore:
    """Serves the clips of one job. Each video is read once, and each failure is reported once.

    Attributes
    ----------
    failures
        The videos, and the rows of a table, that could not be used.
    """

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.failures: dict[object, InputError] = {}
        self._probed: dict[Path, VideoInfo | StoredInfo] = {}
        self._steady: dict[Path, bool] = {}
        self._yields: dict[Analysis, dict[Stretch, np.ndarray | None]] = {}
        self._features: dict[Analysis, dict[Viewport, Selection]] = {}

    def fail(self, what: object, error: InputError) -> None:
        if what not in self.failures:
            self.failures[what] = error
            _log.error("%s", error)

    def _new(self, paths: Iterable[Path], known: Iterable[Path]) -> list[Path]:
        done = {*known, *self.failures}
        return [path for path in dict.fromkeys(paths) if path not in done]

    def probe(self, paths: Sequence[Path], tracker: TrackerSettings) -> list[VideoInfo | StoredInfo]:
        """What the readable ones among `paths` are like."""
        if new := self._new(paths, self._probed):
            job = partial(probe_source, tracker=tracker, source_fps=self.runtime.source_fps)
            results = for_each_video(job, new, self.runtime, "Opening")
            for path, result in zip(new, results, strict=True):
                if isinstance(result, InputError):
                    self.fail(path, result)
                else:
                    self._probed[path] = result
        return [self._probed[path] for path in dict.fromkeys(paths) if path not in self.failures]

    def cameras_stand_still(self, paths: Sequence[Path]) -> bool:
        """A video that cannot be read has no say. It is named when it is tracked."""
        if new := self._new(paths, self._steady):
            job = partial(stands_still, source_fps=self.runtime.source_fps)
            results = for_each_video(job, new, self.runtime, "Looking at the camera")
            self._steady |= {path: result is not False for path, result in zip(new, results, strict=True)}
        return all(self._steady.get(path, True) for path in paths)

    def yields(
        self, stretches: Sequence[Stretch], analysis: Analysis, sizes: Sequence[int]
    ) -> dict[Stretch, np.ndarray]:
        """What `yields_of` gives. A video that cannot be read is left out here, and named when it is tracked."""
        known, by_video = self._yields.setdefault(analysis, {}), dict[Viewport, list[Stretch]]()
        for stretch in dict.fromkeys(stretches):
            if stretch not in known:
                by_video.setdefault(stretch.viewport, []).append(stretch)
        analysis, new = replace(analysis, source_fps=self.runtime.source_fps), list(by_video.values())
        job = partial(yields_of, analysis=analysis, sizes=sizes, cache=self.runtime.feature_cache)
        results = for_each_video(job, new, self.runtime, "Choosing a size", path_of=lambda own: own[0].viewport.path)
        for own, result in zip(new, results, strict=True):
            known |= dict.fromkeys(own) if isinstance(result, InputError) else dict(zip(own, result, strict=True))
        return {stretch: rates for stretch in stretches if (rates := known[stretch]) is not None}

    def features(self, viewports: Iterable[Viewport], analysis: Analysis) -> dict[Viewport, Selection]:
        """The features of the readable ones among some videos and regions."""
        known, by_video, viewports = (
            self._features.setdefault(analysis, {}),
            dict[Path, list[Viewport]](),
            list(viewports),
        )
        for each in dict.fromkeys(viewports):
            if each not in known and each.path not in self.failures:
                by_video.setdefault(each.path, []).append(each)
        if new := list(chain(*by_video.values())):
            for each, result in zip(new, stream_features(new, analysis, self.runtime), strict=True):
                if isinstance(result, InputError):
                    self.fail(each.path, result)
                else:
                    known[each] = result
        return {each: known[each] for each in viewports if each in known}

    def examples(self, data: Dataset, analysis: Analysis) -> Examples:
        """The readable clips of data that was `placed`, with their features under some analysis."""
        videos = self.features(data.viewports, analysis)
        examples = (Example.of(clip, videos[clip.viewport]) for clip in data.clips if clip.viewport in videos)
        return Examples(tuple(examples), data.source, data.benchmark)

    def placed(
        self, data: Dataset, analysis: Analysis, *, background: bool, multi_label: bool | None = None
    ) -> Examples:
        """The readable clips, with their segments as `place_segments` makes them."""
        if data.segmented and analysis.backbone and not analysis.backbone.window:
            raise KinetraceError("window = 0 in [backbone] takes a video whole; segments need a length, such as 64")
        clocks = {each.path: clip.summary.clock for each, clip in self.features(data.viewports, analysis).items()}
        listed, (data, errors) = data, place_segments(data, clocks, background=background, multi_label=multi_label)
        several = [clip for clip in data.without_split("test").clips if len(clip.labels) > 1]
        if several and multi_label is None and not listed.multi_label:
            where = f"{several[0].place} overlaps another row ({several[0]}: {', '.join(several[0].labels)})"
            _log.warning("%s: %s, so this is multi-label data", data.source, where)
        for error in errors:
            self.fail(str(error), error)
        return self.examples(data, analysis)
