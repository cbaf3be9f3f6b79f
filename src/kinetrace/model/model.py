"""A trained model, and what it says about videos."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, Unpack

import numpy as np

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
from kinetrace.model.model_file import model_file_content, read_model_file
from kinetrace.model.options import runtime_for
from kinetrace.model.recipe import Recipe
from kinetrace.model.seen import Seen
from kinetrace.video.reading import Source

_MOST_STEPS_A_FRAME = 4.0  # with more, a trajectory crosses too few frames to have the shape that was learned


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """What a model says about one clip.

    Attributes
    ----------
    label
        The most probable class, or None if the clip cannot be judged.
    labels
        From a multi-label model, the classes that are more likely than not. Otherwise just `label`.
    scores
        The probability of each class. Empty if the clip cannot be judged.
    reason
        Why it cannot be.
    """

    path: Path | None
    label: str | None = None
    labels: tuple[str, ...] = ()
    scores: dict[str, float] = field(default_factory=dict)
    reason: str | None = None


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
        Those of them that were mostly still. Only they label a still stretch of a timeline.
    training_clips
        How many labelled clips it learned from.
    clip_seconds
        How long the typical one of them was, if that is known.
    steps_a_frame
        How far apart the frames of its slower training videos were, in steps.
    seen, groups
        Digests of the training videos, with the stretches that were used, and of their groups'
        names. By them a test can avoid what the model has seen.
    skipped
        The videos that training could not use. They are not saved.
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
    skipped: tuple[InputError, ...] = ()

    @property
    def footage(self) -> tuple[Footage, ...]:
        """For each training clip, a digest of its video, and its start and end in seconds."""
        return tuple(self.seen.footage)

    @property
    def multi_label(self) -> bool:
        return self.calibration.multi_label

    def predict(self, video: Source, **options: Unpack[RunOptions]) -> Prediction:
        """Judge one video, folder of frames, or iterable of uint8 frames.

        Frames are at the rate `source_fps`, or by default at the model's.
        """
        runtime = Runtime.of(**options)
        with single_threaded_libraries():
            if not isinstance(video, str | os.PathLike):
                return self.judge(features_in_memory(video, self.recipe.for_prediction, runtime))
            return self.judge(features_of(Path(video), self.recipe.for_prediction, runtime), Path(video))

    def predict_many(
        self, paths: PathLike | Iterable[PathLike], **options: Unpack[RunOptions]
    ) -> Iterator[Prediction | InputError]:
        """Judge many videos, searching folders. A video that cannot be read gives its error in its place."""
        runtime = runtime_for(self.recipe, options)
        found, errors = expand(paths)
        videos = [video.path for video in found]
        yield from errors

        def judge(pair: tuple[Path, Selection | InputError]) -> Prediction | InputError:
            path, features = pair
            return features if isinstance(features, InputError) else self.judge(features, path)

        pairs = zip(videos, stream_features(videos, self.recipe.for_prediction, runtime), strict=True)
        if runtime.cluster:
            yield from for_each_clip(judge, pairs, runtime)
            return
        for batch in batches(pairs, runtime.jobs):
            with single_threaded_libraries():  # not across a yield: the limit is the whole process's
                results = list(for_each_clip(judge, batch, runtime))
            yield from results

    def cannot_judge(self, clip: Selection) -> str | None:
        """Why a video is of no use to this model, whatever it shows."""
        analysis, clock = self.recipe.for_prediction, clip.summary.clock
        if clip.too_short:
            return analysis.too_short
        most = 1.05 * max(_MOST_STEPS_A_FRAME, self.steps_a_frame)
        if clock and (fps := analysis.video.fps) and clock.quickest_steps > most:
            own = fps / clock.quickest_steps
            return (
                f"too few frames: it has {own:.3g} a second, and a model of {fps:g} fps needs {fps / most:.2g}; "
                f"train one with --fps {own:.3g}"
            )
        return None

    def judge(self, clip: Selection, path: Path | None = None, decisions: np.ndarray | None = None) -> Prediction:
        """Judge a clip whose features were made with this model's analysis. Its `decisions` may be at hand."""
        if reason := self.cannot_judge(clip):
            return Prediction(path=path, reason=reason)
        if clip.still and not clip.count and not self.still_classes:
            return Prediction(path=path, reason="no motion was found, and the model knows no still class")
        decisions = self.head.decide(clip) if decisions is None else decisions
        probabilities = self.calibration.probabilities(decisions)
        scores = dict(zip(self.classes, probabilities.tolist(), strict=True))
        best = self.classes[probabilities.argmax()]
        labels = tuple(name for name in self.classes if scores[name] > 0.5) if self.multi_label else (best,)
        return Prediction(path=path, label=best, labels=labels, scores=scores)

    def save(self, path: PathLike) -> None:
        """Write one safetensors file. It replaces only a model, and only once the new one is whole."""
        check_replaceable(Path(path), "model")
        with replacing(Path(path)) as file:
            file.write(self.to_bytes())

    def to_bytes(self) -> bytes:
        """The content of its file."""
        facts = {
            "recipe": self.recipe.table(),
            "classes": self.classes,
            "still_classes": self.still_classes,
            "resting_classes": self.resting_classes,
            "multi_label": self.multi_label,
            "training_clips": self.training_clips,
            "clip_seconds": self.clip_seconds,
            "steps_a_frame": self.steps_a_frame,
            "groups": self.groups,
        }
        calibration = {"calibration.slopes": self.calibration.slopes, "calibration.offsets": self.calibration.offsets}
        return model_file_content(facts, self.head.arrays() | calibration | self.seen.arrays())

    @classmethod
    def _from_file(cls, facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        recipe = Recipe.from_table(facts["recipe"])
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
            head=recipe.new_head().restore(arrays),
            calibration=Calibration(arrays["calibration.slopes"], arrays["calibration.offsets"], facts["multi_label"]),
        )


def load(path: PathLike) -> Model:
    """Read a model that `Model.save` or ``kinetrace train`` wrote. The file holds no code."""
    facts, arrays = read_model_file(Path(path))
    try:
        return Model._from_file(facts, arrays)
    except KinetraceError as error:
        raise InputError(path, f"cannot be used by this installation: {error}") from None
    except (LookupError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(path, f"the model is incomplete ({error})") from None


def as_model(model: Model | PathLike) -> Model:
    return model if isinstance(model, Model) else load(model)
