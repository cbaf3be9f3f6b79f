"""From many videos to their features: people, then trajectories, then a backbone, as the analysis asks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from kinetrace.cache import Cache
from kinetrace.errors import InputError, KinetraceError
from kinetrace.features.analysis import Analysis
from kinetrace.features.clip_features import ClipFeatures
from kinetrace.features.people import find_people, load_detector
from kinetrace.features.summary import Summary
from kinetrace.features.track_table import TrackTable, table_of_file, table_of_frames
from kinetrace.features.window_features import WindowExtractor, WindowFeatures
from kinetrace.features.workers import attempt, for_each_video
from kinetrace.networks.loading import load_backbone, single_threaded_networks
from kinetrace.runtime import Runtime
from kinetrace.threads import Threads


@dataclass(frozen=True)
class _Clip:
    """A video with what has been found so far."""

    path: Path
    boxes: list[np.ndarray] | None = None
    features: ClipFeatures | None = None


_Stage = Callable[[_Clip, int], _Clip]
_Clips = Iterable[_Clip | InputError]


def feature_cache(runtime: Runtime) -> Cache:
    return Cache(runtime.cache / "features", runtime.cache_limit_bytes)


def stream_features(paths: Sequence[Path], analysis: Analysis, runtime: Runtime) -> Iterator[ClipFeatures | InputError]:
    """Each video's features, or why it has none, in order. The cache is kept near its limit."""
    cache = feature_cache(runtime)
    clips: _Clips = map(_Clip, paths)
    if analysis.people:
        found = stream_people(paths, analysis, runtime)
        clips = [b if isinstance(b, InputError) else _Clip(path, b) for path, b in zip(paths, found, strict=True)]
    if analysis.track:
        stage = partial(_track, analysis=analysis, cache=cache)
        clips = _trimming(for_each_video(partial(_advance, stage), list(clips), runtime, "Tracking"), cache)
    if analysis.backbone:
        clips = _trimming(_with_backbone(list(clips), analysis, runtime), cache)
    for clip in clips:
        result = clip if isinstance(clip, InputError) else clip.features
        assert result is not None
        yield result


def features_of(path: Path, analysis: Analysis, runtime: Runtime) -> ClipFeatures:
    (features,) = stream_features([path], analysis, runtime)
    if isinstance(features, InputError):
        raise features
    return features


def features_in_memory(frames: Iterable[np.ndarray], analysis: Analysis, runtime: Runtime) -> ClipFeatures:
    if analysis.people:
        raise KinetraceError("a model that looks for people needs a file, not frames in memory")
    if analysis.backbone is None:
        tracks, video = table_of_frames(frames, runtime.jobs, analysis=analysis)
        return ClipFeatures(video=video, tracker=analysis.tracker, tracks=tracks)
    frames = list(frames) if analysis.track else frames  # they are then read twice
    table = table_of_frames(frames, runtime.jobs, analysis=analysis)[0] if analysis.track else None
    with _extractor(analysis, runtime) as extractor:
        return _with_windows(table, [extractor.features(frames, runtime.jobs)], analysis)


def stream_people(paths: Sequence[Path], analysis: Analysis, runtime: Runtime) -> list[list[np.ndarray] | InputError]:
    """Each video's boxes, frame by frame."""
    settings = analysis.people
    assert settings

    def stage(clip: _Clip, threads: int) -> _Clip:
        return replace(clip, boxes=find_people(clip.path, settings, feature_cache(runtime), runtime.device))

    with single_threaded_networks() if settings.source == "detector" else nullcontext():
        if settings.source == "detector":
            load_detector(settings.detector, runtime.device)  # once, before the threads start
        found = _on_threads(stage, list(map(_Clip, paths)), runtime, "Finding people")
        return [clip if isinstance(clip, InputError) else clip.boxes or [] for clip in found]


def _track(clip: _Clip, threads: int, *, analysis: Analysis, cache: Cache) -> _Clip:
    tracks, video = table_of_file(clip.path, threads, analysis=analysis, cache=cache, boxes=clip.boxes)
    return replace(clip, features=ClipFeatures(video=video, tracker=analysis.tracker, tracks=tracks))


def _with_windows(
    tracks: TrackTable | None, views: Sequence[tuple[WindowFeatures, Summary]], analysis: Analysis
) -> ClipFeatures:
    """The summary is the backbone's, so that it is the same whether or not a clip is tracked."""
    return ClipFeatures(video=views[0][1], tracker=analysis.tracker, tracks=tracks, windows=tuple(v for v, _ in views))


def _with_backbone(clips: Sequence[_Clip | InputError], analysis: Analysis, runtime: Runtime) -> _Clips:
    with _extractor(analysis, runtime) as shared:

        def stage(clip: _Clip, threads: int) -> _Clip:
            extractor = replace(shared, boxes=clip.boxes if shared.settings.crop == "person" else None)
            views = [extractor.features(clip.path, threads)]
            if analysis.flow_is_target:
                extractor = replace(extractor, settings=replace(shared.settings, flow=False))
            views += [extractor.features(clip.path, threads, view + 1) for view in range(analysis.views)]
            return replace(
                clip, features=_with_windows(clip.features.tracks if clip.features else None, views, analysis)
            )

        yield from _on_threads(stage, clips, runtime, "Backbone")


@contextmanager
def _extractor(analysis: Analysis, runtime: Runtime) -> Iterator[WindowExtractor]:
    assert analysis.backbone
    backbone, settings = load_backbone(analysis.backbone, runtime)
    with single_threaded_networks():
        yield WindowExtractor(backbone, settings, analysis.video, feature_cache(runtime), analysis.grid)


def _on_threads(stage: _Stage, clips: Sequence[_Clip | InputError], runtime: Runtime, description: str) -> _Clips:
    """Threads share one copy of a network, where processes would each need their own."""
    at_once = max(min(runtime.jobs, len(clips)), 1)
    with Threads(at_once) as pool:
        results = pool.map(lambda clip: _advance(stage, clip, runtime.jobs // at_once), clips)
        yield from runtime.progress(results, description, len(clips))


def _advance(stage: _Stage, clip: _Clip | InputError, threads: int) -> _Clip | InputError:
    return clip if isinstance(clip, InputError) else attempt(stage, clip, threads)


def _trimming(clips: _Clips, cache: Cache) -> _Clips:
    untrimmed = 0
    for clip in clips:
        yield clip
        if isinstance(clip, _Clip) and (found := clip.features):
            untrimmed += found.count * found.tracker.width + sum(2 * view.sequence.nbytes for view in found.windows)
        if untrimmed > cache.limit_bytes / 20:
            cache.trim()
            untrimmed = 0
    cache.trim()
