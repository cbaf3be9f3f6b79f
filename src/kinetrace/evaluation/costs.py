"""What methods cost on this machine, from a few seconds of a data set's video."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from kinetrace.data.clips import Dataset
from kinetrace.errors import InputError
from kinetrace.execution.files import scratch_folder
from kinetrace.execution.runtime import Runtime
from kinetrace.execution.spreading import for_each_video
from kinetrace.features.analysis import Analysis
from kinetrace.features.pipeline import features_of
from kinetrace.features.selection import Selection
from kinetrace.model.model import Model
from kinetrace.model.recipe import Recipe
from kinetrace.trajectories.text_input import is_stored
from kinetrace.video.decoding import count_frames
from kinetrace.video.excerpts import excerpts
from kinetrace.video.framing import Framing, VideoSettings
from kinetrace.video.probing import probe
from kinetrace.video.writing import write_mp4

_SAMPLES = 3
_SAMPLE_SECONDS = 2.0


class Costs:
    """Times are on one core, from a cold cache, for a second of video. They are None without a video to time."""

    def __init__(self, samples: Sequence[Path], video_seconds: float, runtime: Runtime) -> None:
        self._samples, self._video_seconds, self._runtime = samples, video_seconds, runtime
        self._timed: dict[Analysis, tuple[float, float]] = {}

    def _features(self, analysis: Analysis) -> list[Selection]:
        return [features_of(path, replace(analysis, people=None), self._runtime) for path in self._samples]

    def _rates(self, analysis: Analysis) -> tuple[float, float]:
        """Seconds of work, and trajectories."""
        if analysis not in self._timed:
            features_of(self._samples[0], replace(analysis, people=None), self._runtime)  # loads kernels and networks
            self._runtime.feature_cache.clear()
            start, clips = time.perf_counter(), self._features(analysis)
            seconds = _duration(clips)
            self._timed[analysis] = (time.perf_counter() - start) / seconds, sum(c.count for c in clips) / seconds
        return self._timed[analysis]

    @staticmethod
    def _stages(analysis: Analysis) -> set[Analysis]:
        tracking = {Analysis(analysis.video, analysis.tracker, budget=analysis.budget)} if analysis.track else set()
        return tracking | (
            {Analysis(analysis.video, track=False, maps=analysis.maps, backbone=analysis.backbone)}
            if analysis.backbone
            else set()
        )

    def estimate(self, recipes: Sequence[Recipe], folds: int, jobs: int) -> float | None:
        """Roughly how many seconds it takes to cross-validate all of `recipes`."""
        if not self._samples:
            return None
        rates = [self._rates(stage) for stage in set().union(*(self._stages(recipe.analysis) for recipe in recipes))]
        trajectories = max(count for _, count in rates) * self._video_seconds
        seconds = sum(work for work, _ in rates) * self._video_seconds
        for least, sampled, encoded in (cost for recipe in recipes for cost in recipe.preset.fitting_costs):
            seconds += folds * (least + sampled * min(trajectories / 5, 100_000) + encoded * trajectories)
        return seconds / jobs**0.8

    def prediction(self, model: Model) -> float | None:
        if not self._samples:
            return None
        features = sum(self._rates(stage)[0] for stage in self._stages(model.recipe.for_prediction))
        clips, start = self._features(model.recipe.for_prediction), time.perf_counter()
        for clip in clips:
            model.judge(clip)
        return features + (time.perf_counter() - start) / _duration(clips)


@contextmanager
def costs_of(data: Dataset, video: VideoSettings, runtime: Runtime) -> Iterator[Costs]:
    paths = [path for path in data.by_video() if not is_stored(path)]
    results = zip(
        paths,
        for_each_video(partial(_seconds, source_fps=runtime.source_fps), paths, runtime, "Measuring"),
        strict=True,
    )
    lengths = {path: seconds for path, seconds in results if not isinstance(seconds, InputError)}
    long_enough = [path for path, seconds in lengths.items() if seconds >= 1]
    with scratch_folder() as folder:
        if (weights := runtime.cache / "weights").is_dir():
            Path(folder, "weights").symlink_to(weights)
        samples: list[Path] = []
        for path in long_enough[:: max(len(long_enough) // _SAMPLES, 1)][:_SAMPLES]:
            start = min(max(lengths[path] - _SAMPLE_SECONDS, 0) / 2, 30)
            try:
                Framing(info := probe(path, runtime.source_fps), video)
                fps = min(info.fps or 30, 60)
                (shots,) = excerpts(path, [(start, start + _SAMPLE_SECONDS)], source_fps=runtime.source_fps)
            except InputError:  # cross-validation names it
                continue
            if len(shots) >= fps * _SAMPLE_SECONDS / 2:  # else it has a gap there
                samples.append(Path(folder, f"{len(samples)}.mp4"))
                write_mp4(samples[-1], (shot.rgb for shot in shots), fps=fps)
        alone = replace(runtime.alone(), cache=Path(folder), source_fps=None)
        yield Costs(samples, sum(lengths.values()), alone)


def _seconds(path: Path, threads: int, *, source_fps: float | None) -> float:
    video = probe(path, source_fps)
    return count_frames(video) / (video.fps or 30)


def _duration(clips: Sequence[Selection]) -> float:
    return sum(clip.summary.clock.duration for clip in clips if clip.summary.clock)
