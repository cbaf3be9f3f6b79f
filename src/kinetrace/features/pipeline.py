"""From many videos to their features: people, trajectories, motion maps and a backbone, as the analysis asks."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kinetrace.errors import InputError, KinetraceError
from kinetrace.execution.cache import Cache
from kinetrace.execution.runtime import Runtime
from kinetrace.execution.spreading import for_each_video
from kinetrace.execution.threads import Threads
from kinetrace.features.analysis import Analysis
from kinetrace.features.cached_rows import NotCachedError
from kinetrace.features.keys import ContentKey, is_quick
from kinetrace.features.map_table import SLICE, MapTable, maps_of_file, maps_of_frames
from kinetrace.features.people import PeopleSettings, find_people, load_detector
from kinetrace.features.selection import Recording, Selection
from kinetrace.features.summary import Summary
from kinetrace.features.track_table import TrackTable, table_of_frames, tables_of_file
from kinetrace.features.window_features import WindowExtractor
from kinetrace.features.window_table import WindowTable
from kinetrace.networks.loading import load_backbone, single_threaded_networks
from kinetrace.networks.settings import BackboneSettings
from kinetrace.trajectories.text_input import is_stored
from kinetrace.video.framing import VideoSettings
from kinetrace.video.reading import Reader
from kinetrace.video.regions import Box, Viewport

if TYPE_CHECKING:
    from kinetrace.networks.backbone import Backbone

_log = logging.getLogger("kinetrace")

_MOST_NAMED = 3  # videos that have the same problem
_WINDOWS_HELD_BYTES = 250_000_000


@dataclass(frozen=True)
class _Clip:
    """A video with what has been found so far of each of its regions."""

    path: Path
    regions: tuple[Box | None, ...]
    boxes: list[np.ndarray] | None = None
    maps: tuple[MapTable, ...] = ()
    recordings: tuple[Recording, ...] = ()


_Stage = Callable[[_Clip, int], _Clip]
"""Takes a number of threads. Some can be given none, and then only look their result up."""

_Clips = Iterable[_Clip | InputError]


def stream_features(
    wanted: Sequence[Path | Viewport], analysis: Analysis, runtime: Runtime
) -> Iterator[Selection | InputError]:
    """The features of each video or region, or why it has none, in order. The cache is kept near its limit.

    Regions of a video that follow each other are tracked from one decoding.
    """
    cache, analysis, videos = runtime.feature_cache, replace(analysis, source_fps=runtime.source_fps), _grouped(wanted)
    clips: _Clips = videos
    if analysis.people:
        clips = _with_people(videos, analysis.people, runtime)
    elif not (analysis.track or analysis.maps):
        clips = _decodable(videos, runtime)
    if analysis.track:
        clips = _trimming(
            _in_processes(partial(_track, analysis=analysis, cache=cache), clips, runtime, "Tracking"), cache
        )
    if analysis.maps:
        clips = _trimming(_in_processes(partial(_map, analysis=analysis, cache=cache), clips, runtime, "Maps"), cache)
    if analysis.backbone:
        clips = _trimming(_with_backbone(clips, analysis, runtime), cache)
    for clip, video in zip(_telling_problems(clips), videos, strict=True):
        if isinstance(clip, InputError):
            yield from [clip] * len(video.regions)
        else:
            yield from (Selection(replace(each, maps=maps)) for each, maps in zip_longest(clip.recordings, clip.maps))


def _grouped(wanted: Sequence[Path | Viewport]) -> list[_Clip]:
    viewports = [each if isinstance(each, Viewport) else Viewport(each) for each in wanted]
    return [_Clip(path, tuple(each.box for each in own)) for path, own in groupby(viewports, lambda each: each.path)]


def _telling_problems(clips: _Clips) -> _Clips:
    counts, sizes = Counter[str](), dict[object, tuple[int, int]]()
    for clip in clips:
        if isinstance(clip, _Clip):
            origin, problems = clip.recordings[0].summary.origin, clip.recordings[0].summary.problems
            if any(clip.regions) and origin and (usual := sizes.setdefault(clip.regions, origin.size)) != origin.size:
                problems += ("it is {}×{}, but has the same regions as a video of {}×{}".format(*origin.size, *usual),)
            counts.update(problems)
            for problem in problems:
                if counts[problem] <= _MOST_NAMED:
                    _log.warning("%s: %s", clip.path, problem)
        yield clip
    for problem, count in counts.items():
        if count > _MOST_NAMED:
            _log.warning("and the same for %d more videos: %s", count - _MOST_NAMED, problem)


def features_of(path: Path | Viewport, analysis: Analysis, runtime: Runtime) -> Selection:
    (features,) = stream_features([path], analysis, runtime)
    if isinstance(features, InputError):
        raise features
    return features


def features_in_memory(frames: Iterable[np.ndarray], analysis: Analysis, runtime: Runtime) -> Selection:
    if analysis.people:
        raise KinetraceError("a model that looks for people needs a file, not frames in memory")
    analysis = replace(analysis, source_fps=runtime.source_fps)
    if analysis.backbone is None:
        tracks, video = table_of_frames(frames, runtime.jobs, analysis=analysis)
        return Selection(Recording(summary=video, tracker=analysis.tracker, tracks=tracks))
    frames = list(frames) if analysis.track or analysis.maps else frames  # they are then read twice
    maps = maps_of_frames(frames, analysis) if analysis.maps else None
    table = table_of_frames(frames, runtime.jobs, analysis=analysis)[0] if analysis.track else None
    windows = window_extractor(analysis, runtime).of_frames(frames, runtime.jobs)
    return Selection(replace(_with_windows(table, [windows], analysis), maps=maps))


def stream_people(
    paths: Sequence[Path], settings: PeopleSettings, runtime: Runtime
) -> list[list[np.ndarray] | InputError]:
    """Each video's boxes, frame by frame."""
    found = _with_people([_Clip(path, (None,)) for path in paths], settings, runtime)
    return [clip if isinstance(clip, InputError) else clip.boxes or [] for clip in found]


def _decodable(videos: Sequence[_Clip], runtime: Runtime) -> _Clips:
    """Networks run in this process, so a worker tries each new video first."""
    if runtime.cluster:
        return videos
    return _in_processes(partial(_decode, cache=runtime.feature_cache), videos, runtime, "Checking")


def _decode(clip: _Clip, threads: int, *, cache: Cache) -> _Clip:
    if not is_stored(clip.path) and not cache.holds((key := ContentKey(clip.path, "decodes", cache)).hex):
        if not threads:
            raise NotCachedError
        Reader(clip.path, VideoSettings()).clock()
        key.check()
        cache.write(key.hex, [])
    return clip


def _track(clip: _Clip, threads: int, *, analysis: Analysis, cache: Cache) -> _Clip:
    analyses = list(map(analysis.within, clip.regions))
    found = tables_of_file(clip.path, threads, analyses=analyses, cache=cache, boxes=clip.boxes)
    return replace(clip, recordings=tuple(Recording(summary=s, tracker=analysis.tracker, tracks=t) for t, s in found))


def _map(clip: _Clip, threads: int, *, analysis: Analysis, cache: Cache) -> _Clip:
    return replace(clip, maps=tuple(maps_of_file(clip.path, threads, analysis.within(r), cache) for r in clip.regions))


def _with_people(videos: Sequence[_Clip], settings: PeopleSettings, runtime: Runtime) -> _Clips:
    cache, device = runtime.feature_cache, runtime.device

    def stage(clip: _Clip, threads: int) -> _Clip:
        with single_threaded_networks() if settings.source == "detector" else nullcontext():
            return replace(clip, boxes=find_people(clip.path, settings, cache, device))

    if settings.source == "detector":
        load_detector(settings.detector, settings.revision, device)  # once, before the threads start
    return _with_network(stage, _decodable(videos, runtime), runtime, "Finding people")


def _with_backbone(clips: _Clips, analysis: Analysis, runtime: Runtime) -> _Clips:
    quiet = runtime.alone()

    def of_region(clip: _Clip, threads: int, region: Box | None, tracked: Recording | None) -> Recording:
        shared = window_extractor(analysis.within(region), quiet)
        extractor = replace(shared, boxes=clip.boxes if shared.settings.crop == "person" else None)
        views = [extractor.of_file(clip.path, threads)]
        if analysis.flow_is_target:
            extractor = replace(extractor, settings=replace(shared.settings, flow=False))
        views += [extractor.of_file(clip.path, threads, view + 1) for view in range(analysis.views)]
        return _with_windows(tracked.tracks if tracked else None, views, analysis)

    def stage(clip: _Clip, threads: int) -> _Clip:
        regions = zip_longest(clip.regions, clip.recordings)
        return replace(clip, recordings=tuple(of_region(clip, threads, *each) for each in regions))

    assert analysis.backbone
    load_backbone(analysis.backbone, runtime)  # once, before the threads start
    room = _WINDOWS_HELD_BYTES  # what fits is safe from the cache's limit, for it is dear to compute again
    for clip in _with_network(stage, clips, runtime, "Backbone"):
        if isinstance(clip, _Clip):
            room -= sum(view.size_bytes for found in clip.recordings for view in found.views)
        if isinstance(clip, _Clip) and room >= 0:
            held = (replace(each, views=tuple(view.in_memory() for view in each.views)) for each in clip.recordings)
            yield replace(clip, recordings=tuple(held))
        else:
            yield clip


def _with_windows(
    tracks: TrackTable | None, views: Sequence[tuple[WindowTable, Summary]], analysis: Analysis
) -> Recording:
    """The summary is the backbone's, so that it is the same whether or not a clip is tracked."""
    return Recording(summary=views[0][1], tracker=analysis.tracker, tracks=tracks, views=tuple(v for v, _ in views))


def window_extractor(analysis: Analysis, runtime: Runtime) -> WindowExtractor:
    assert analysis.backbone
    backbone, settings = partial(_backbone, analysis.backbone, runtime), load_backbone(analysis.backbone, runtime)[1]
    return WindowExtractor(
        backbone, settings, analysis.video, runtime.feature_cache, analysis.source_fps, analysis.grid
    )


def _backbone(settings: BackboneSettings, runtime: Runtime) -> "Backbone":
    return load_backbone(settings, runtime)[0]


def _in_processes(stage: _Stage, clips: _Clips, runtime: Runtime, description: str) -> _Clips:
    """What is in the cache needs no process."""
    clips = list(clips)
    known = [_at_hand(stage, clip, runtime) for clip in clips]
    rest = [clip for clip, found in zip(clips, known, strict=True) if found is None and isinstance(clip, _Clip)]
    results = for_each_video(stage, rest, runtime, description, path_of=lambda clip: clip.path)
    yield from (found or next(results) for found in known)
    yield from results  # nothing is left, but this ends its progress


def _at_hand(stage: _Stage, clip: _Clip | InputError, runtime: Runtime) -> _Clip | InputError | None:
    """A cluster's workers look for themselves."""
    if isinstance(clip, InputError):
        return clip
    try:
        return stage(clip, 0) if not runtime.cluster and is_quick(clip.path, runtime.feature_cache) else None
    except NotCachedError:
        return None
    except InputError as error:
        return error


def _with_network(stage: _Stage, clips: _Clips, runtime: Runtime, description: str) -> _Clips:
    """On one machine, threads share a copy of the network, where processes would each need their own."""
    if runtime.cluster:
        yield from _in_processes(stage, clips, runtime, description)
        return
    clips = list(clips)
    at_once = max(min(runtime.jobs, len(clips)), 1)

    def advance(clip: _Clip | InputError) -> _Clip | InputError:
        try:
            return clip if isinstance(clip, InputError) else stage(clip, runtime.jobs // at_once)
        except InputError as error:
            return error

    with Threads(at_once) as pool:
        yield from runtime.progress(pool.map(advance, clips), description, len(clips))


def _trimming(clips: _Clips, cache: Cache) -> _Clips:
    untrimmed = 0
    for clip in clips:
        for found in clip.recordings if isinstance(clip, _Clip) else ():
            size = Selection(found).count * found.tracks.record.itemsize if found.tracks else 0
            if size > cache.limit_bytes / 2 and found.tracks and found.tracks.hold:
                found.tracks.hold()
            untrimmed += size + sum(view.size_bytes for view in found.views)
        if isinstance(clip, _Clip):
            untrimmed += sum(maps.count for maps in clip.maps) * SLICE.itemsize
        yield clip
        if untrimmed > cache.limit_bytes / 20:
            cache.trim()
            untrimmed = 0
    cache.trim()
