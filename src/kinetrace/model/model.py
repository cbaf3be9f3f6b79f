"""A trained model, and what it says about videos."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any, Self, TypeVar, Unpack, cast

import numpy as np

from kinetrace.checks import check_range
from kinetrace.data.clips import is_background
from kinetrace.data.lists import listed_videos
from kinetrace.errors import InputError, KinetraceError
from kinetrace.execution.files import replacing
from kinetrace.execution.overwriting import check_replaceable
from kinetrace.execution.runtime import PathLike, RunOptions, Runtime
from kinetrace.execution.spreading import for_each_clip
from kinetrace.execution.threads import batches, single_threaded_libraries
from kinetrace.features.footage import Footage
from kinetrace.features.inputs import expand
from kinetrace.features.pipeline import features_in_memory, features_of, stream_features
from kinetrace.features.selection import Selection
from kinetrace.model.calibration import Calibration
from kinetrace.model.head import Head
from kinetrace.model.model_file import model_file_content, prefixed, read_model_file, under
from kinetrace.model.options import runtime_for
from kinetrace.model.recipe import Recipe
from kinetrace.model.reducing import reducer
from kinetrace.model.seen import Seen
from kinetrace.model.timeline_head import TimelineHead
from kinetrace.video.clock import Clock
from kinetrace.video.reading import Source
from kinetrace.video.regions import Box, Regions, Viewport, checked_regions, lone_region
from kinetrace.video.spooling import Spool

_log = logging.getLogger("kinetrace")

T = TypeVar("T")

_MOST_STEPS_A_FRAME = 4.0  # with more, a trajectory crosses too few frames to have the shape that was learned


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """What a model says about one clip.

    Attributes
    ----------
    path
        The video. None for frames in memory.
    label
        The most probable class, or None if the clip cannot be judged.
    labels
        From a multi-label model, the classes that are more likely than not. Otherwise just `label`.
    scores
        The probability of each class. Empty if the clip cannot be judged.
    reason
        Why it cannot be: it is too short, nothing moves, or its motion is unlike the training clips.
    region, area
        The name of the region that was judged, if one was, and its x, y, width and height.

    Examples
    --------
    >>> prediction = kinetrace.load("model.safetensors").predict(np.zeros((30, 120, 160), np.uint8))
    >>> prediction.label, prediction.reason
    (None, 'no motion was found, and the model knows no still class')
    """

    path: Path | None
    label: str | None = None
    labels: tuple[str, ...] = ()
    scores: dict[str, float] = field(default_factory=dict)
    reason: str | None = None
    region: str | None = None
    area: Box | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Model:
    """A recogniser. Get one from `kinetrace.train` or `kinetrace.load`.

    Attributes
    ----------
    recipe
        Every setting, with the analysis size and rate filled in.
    classes
        The class names, sorted.
    still_classes
        The classes whose training clips showed what no motion means. "background" stands for clips with no label.
    resting_classes
        Those of them that were mostly still. If there is none, stillness is background in a timeline.
    training_clips
        How many labelled clips it learned from.
    clip_seconds
        How long the typical one of them was, if that is known.
    head, calibration
        What turns a clip into decision values, and those into probabilities.
    training_seconds
        If it learned from recordings, how much of each class and of "background" that was.
    timeline_head
        What labels each moment of a recording. A model that has none slides `head` along it.
    from_regions
        Whether it learned from regions of its videos.
    steps_a_frame
        How far apart the frames of its slower training videos were, in steps.
    seen, groups
        Digests of the training videos, with the stretches that were used, and of their groups'
        names. By them a test can avoid what the model has seen.
    skipped
        The videos that training could not use. They are not saved.

    Examples
    --------
    >>> model = kinetrace.load("model.safetensors")
    >>> model.classes, model.training_clips
    (('jump', 'squat', 'wave'), 15)
    """

    recipe: Recipe
    classes: tuple[str, ...]
    still_classes: tuple[str, ...]
    resting_classes: tuple[str, ...]
    training_clips: int
    clip_seconds: float | None
    steps_a_frame: float = field(repr=False)
    seen: Seen = field(repr=False)
    groups: tuple[str, ...] = field(repr=False)
    head: Head = field(repr=False)
    calibration: Calibration = field(repr=False)
    timeline_head: TimelineHead | None = field(default=None, repr=False)
    training_seconds: dict[str, float] = field(default_factory=dict)
    from_regions: bool = False
    skipped: tuple[InputError, ...] = ()

    @property
    def actions(self) -> tuple[str, ...]:
        """The classes but background."""
        return tuple(name for name in self.classes if not is_background(name))

    @property
    def footage(self) -> tuple[Footage, ...]:
        """For each clip or stretch that it learned from, a digest of its video, and its start and end in seconds."""
        return tuple(self.seen.footage)

    @property
    def multi_label(self) -> bool:
        return self.calibration.multi_label

    @property
    def choices(self) -> dict[str, Any]:
        """What training chose: for method auto, "mirror", the "weights" of its channels, and "camera"."""
        camera = {"camera": self.recipe.analysis.tracker.camera} if self.recipe.preset.head.chooses_camera else {}
        return self.head.choices() | camera

    def predict(
        self,
        video: Source,
        *,
        region: Sequence[int] | None = None,
        always_label: bool = False,
        **options: Unpack[RunOptions],
    ) -> Prediction:
        """Judge one video.

        Parameters
        ----------
        video
            A file, a folder of frames, or uint8 frames, grey or RGB. Frames are at the rate `source_fps`, or by
            default at the model's.
        region
            Judge only this (x, y, width, height) in pixels, as if it had been filmed alone.
        always_label
            Give the nearest class even to motion that is unlike the training clips.
        **options
            The `RunOptions`.

        Returns
        -------
        Prediction
            A label and every class's probability, or the reason why there are none.

        Raises
        ------
        InputError
            If the video cannot be read.

        Examples
        --------
        >>> kinetrace.load("model.safetensors").predict("new.mp4").label
        'wave'
        """
        runtime, path = Runtime.of(**options), Path(video) if isinstance(video, str | os.PathLike) else None
        ((name, area),) = self.regions_to_judge(lone_region(region)).items()
        analysis = self.recipe.for_prediction.within(area)
        with single_threaded_libraries():
            if path:
                clip = features_of(path, analysis, runtime)
            else:
                clip = features_in_memory(cast(Iterable[np.ndarray], video), analysis, runtime)
            return replace(self.judge(clip, path, always_label=always_label), region=name, area=area)

    def predict_many(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        regions: Regions | None = None,
        always_label: bool = False,
        **options: Unpack[RunOptions],
    ) -> Iterator[Prediction | InputError]:
        """Judge many videos, on all cores.

        Parameters
        ----------
        paths
            Videos, and folders to search.
        regions
            Each one's name and (x, y, width, height). They are judged as in `predict`, from one decoding.
        always_label, **options
            As in `predict`.

        Returns
        -------
        Iterator
            A `Prediction` for each video and region, in order. One that cannot be read gives its `InputError`.

        Raises
        ------
        KinetraceError
            If an option is wrong.

        Examples
        --------
        >>> {each.label for each in kinetrace.load("model.safetensors").predict_many("clips/jump")}
        {'jump'}
        """
        found, errors = expand(paths)
        yield from errors
        named, judge = self.regions_to_judge(regions), partial(self.judge, always_label=always_label)
        viewports = [Viewport(video.path, box) for video in found for box in named.values()]
        results = self._for_each(judge, viewports, runtime_for(self.recipe, options))
        for result, (name, area) in zip(results, cycle(named.items())):
            yield result if isinstance(result, InputError) else replace(result, region=name, area=area)

    def regions_to_judge(self, regions: Regions | None) -> dict[str | None, Box | None]:
        """What `checked_regions` gives."""
        if self.from_regions and not regions:
            _log.warning("the model learned from regions, and judges a whole picture as it would one; see --region")
        return checked_regions(regions)

    def transform(
        self, videos: Iterable[Source], *, width: int | None = None, **options: Unpack[RunOptions]
    ) -> np.ndarray:
        """Describe videos by vectors, for searching, clustering, or a classifier of your own.

        Parameters
        ----------
        videos
            A list of files, folders of frames, or arrays of frames; a `Dataset`; or a DataFrame with a column "path".
        width
            Shorten each vector to this many values, keeping inner products on average. Its first values are then
            those that tell the model's classes apart. A vector does not depend on the other videos.
        **options
            The `RunOptions`.

        Returns
        -------
        numpy.ndarray
            A float32 row for each video: the model's channels side by side, under its weights, with length 1.

        Raises
        ------
        InputError
            If a video cannot be read, or is too short.

        Examples
        --------
        >>> kinetrace.load("model.safetensors").transform(["new.mp4", "long.mp4"], width=128).shape
        (2, 128)
        """
        if width is not None:
            check_range("width", width, 1, 10_000_000)

        def embed(clip: Selection, path: Path) -> np.ndarray | InputError:
            return InputError(path, reason) if (reason := self.cannot_judge(clip)) else self.head.embed(clip)

        rows, spool, shorten = [], Spool(), None
        viewports = list(map(Viewport, spool.paths(listed_videos(videos))))
        for vector in self._for_each(embed, viewports, runtime_for(self.recipe, options)):
            if isinstance(vector, InputError):
                raise vector
            if width:
                shorten = shorten or reducer(len(vector), width, self.head.class_directions())
            rows.append(shorten(vector) if shorten else vector)
        return np.array(rows, np.float32) if rows else np.empty((0, width or 0), np.float32)

    def _for_each(
        self, job: Callable[[Selection, Path], T], videos: Sequence[Viewport], runtime: Runtime
    ) -> Iterator[T | InputError]:
        def run(pair: tuple[Selection | InputError, Viewport]) -> T | InputError:
            features, (path, _) = pair
            return features if isinstance(features, InputError) else job(features, path)

        pairs = zip(stream_features(videos, self.recipe.for_prediction, runtime), videos, strict=True)
        if runtime.cluster:
            yield from for_each_clip(run, pairs, runtime)
            return
        for batch in batches(pairs, runtime.jobs):
            with single_threaded_libraries():  # not across a yield: the limit is the whole process's
                results = list(for_each_clip(run, batch, runtime))
            yield from results

    def judge_files(
        self, videos: Sequence[Path], *, always_label: bool, **options: Unpack[RunOptions]
    ) -> Iterator[Prediction | InputError]:
        """One result for each path, with no folder searched."""
        judge = partial(self.judge, always_label=always_label)
        return self._for_each(judge, list(map(Viewport, videos)), runtime_for(self.recipe, options))

    def cannot_judge(self, clip: Selection) -> str | None:
        """Why a video is of no use to this model, whatever it shows."""
        if clip.too_short:
            return self.recipe.for_prediction.too_short
        return self.too_few_frames(clip.summary.clock) if clip.summary.clock else None

    def too_few_frames(self, clock: Clock) -> str | None:
        most = 1.05 * max(_MOST_STEPS_A_FRAME, self.steps_a_frame)
        if (fps := self.recipe.analysis.video.fps) and clock.quickest_steps > most:
            own = fps / clock.quickest_steps
            return (
                f"too few frames: it has {own:.3g} a second, and a model of {fps:g} fps needs {fps / most:.2g}; "
                f"train one with --fps {own:.3g}"
            )
        return None

    def judge(self, clip: Selection, path: Path | None = None, *, always_label: bool = False) -> Prediction:
        """Judge a clip whose features were made with this model's analysis."""
        if reason := self.cannot_judge(clip):
            return Prediction(path=path, reason=reason)
        if clip.still and not clip.count and not self.still_classes:
            return Prediction(path=path, reason="no motion was found, and the model knows no still class")
        decisions, familiar = self.head.assess(clip)
        probabilities = self.calibration.probabilities(decisions)
        scores = dict(zip(self.classes, probabilities.tolist(), strict=True))
        best = self.classes[probabilities.argmax()]
        labels = tuple(name for name in self.classes if scores[name] > 0.5) if self.multi_label else (best,)
        if clip.still and not clip.count and labels and set(labels).isdisjoint(self.still_classes):
            return Prediction(path=path, reason=f"no motion was found, and the nearest class, {best!r}, is not still")
        claims_nothing = not labels or is_background(best) or (clip.still and best in self.still_classes)
        if not (familiar[probabilities.argmax()] or claims_nothing or always_label):
            return Prediction(
                path=path, reason=f"its motion is unlike the training clips of the nearest class, {best!r}"
            )
        return Prediction(path=path, label=best, labels=labels, scores=scores)

    def save(self, path: PathLike) -> None:
        """Write one safetensors file. It replaces only a model, and only once the new one is whole.

        Parameters
        ----------
        path
            The file. Its folder is made if need be.

        Raises
        ------
        KinetraceError
            If the file cannot be written, or exists and is not a model.

        Examples
        --------
        >>> kinetrace.load("model.safetensors").save("copy.safetensors")
        """
        check_replaceable(Path(path), "model")
        with replacing(Path(path)) as file:
            file.write(self.to_bytes())

    def to_bytes(self) -> bytes:
        """The content of its file."""
        facts = {
            "recipe": self.recipe.table(),
            "former_method": self.recipe.former,
            "classes": self.classes,
            "still_classes": self.still_classes,
            "resting_classes": self.resting_classes,
            "multi_label": self.multi_label,
            "training_clips": self.training_clips,
            "clip_seconds": self.clip_seconds,
            "training_seconds": self.training_seconds,
            "steps_a_frame": self.steps_a_frame,
            "groups": self.groups,
            "from_regions": self.from_regions,
        }
        calibration = {"calibration.slopes": self.calibration.slopes, "calibration.offsets": self.calibration.offsets}
        timeline = prefixed("timeline", self.timeline_head.arrays() if self.timeline_head else {})
        return model_file_content(facts, self.head.arrays() | calibration | timeline | self.seen.arrays())

    @classmethod
    def _from_file(cls, facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        recipe = Recipe.from_table(facts["recipe"], former=facts.get("former_method", False))
        timeline = under("timeline", arrays)
        return cls(
            recipe=recipe,
            classes=tuple(facts["classes"]),
            still_classes=tuple(facts["still_classes"]),
            resting_classes=tuple(facts.get("resting_classes", facts["still_classes"])),
            steps_a_frame=facts.get("steps_a_frame", 1.0),
            seen=Seen.from_arrays(arrays),
            clip_seconds=facts.get("clip_seconds"),
            training_clips=facts["training_clips"],
            groups=tuple(facts["groups"]),
            timeline_head=TimelineHead.from_arrays(timeline) if timeline else None,
            training_seconds=facts.get("training_seconds", {}),
            from_regions=facts.get("from_regions", False),
            head=recipe.new_head().restore(arrays),
            calibration=Calibration(arrays["calibration.slopes"], arrays["calibration.offsets"], facts["multi_label"]),
        )


def load(path: PathLike) -> Model:
    """Read a model that `Model.save` or ``kinetrace train`` wrote. The file holds no code.

    Parameters
    ----------
    path
        The model file.

    Returns
    -------
    Model
        As it was saved, by this release or an earlier one.

    Raises
    ------
    InputError
        If the file is missing, damaged, or from a newer release.

    Examples
    --------
    >>> kinetrace.load("model.safetensors").classes
    ('jump', 'squat', 'wave')
    """
    facts, arrays = read_model_file(Path(path))
    try:
        return Model._from_file(facts, arrays)
    except KinetraceError as error:
        raise InputError(path, f"cannot be used by this installation: {error}") from None
    except (LookupError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(path, f"the model is incomplete ({error})") from None


def as_model(model: Model | PathLike) -> Model:
    return model if isinstance(model, Model) else load(model)
