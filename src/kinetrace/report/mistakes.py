"""The most confident mistakes, each with a small clip."""

import io
from dataclasses import dataclass

from PIL import Image

from kinetrace.data.clips import Dataset
from kinetrace.errors import InputError
from kinetrace.evaluation.results import Evaluation, Trial
from kinetrace.video.excerpts import excerpts
from kinetrace.video.writing import encode_mp4

_MOST = 12
_SECONDS = 8.0


@dataclass(frozen=True)
class Mistake:
    """`video` is an MP4 of the clip's start, and `poster` a JPEG from its middle. Stored trajectories have neither."""

    trial: Trial
    confidence: float
    video: bytes = b""
    poster: bytes = b""


def worst_mistakes(evaluation: Evaluation) -> list[Mistake]:
    wrong = {trial.clip: trial for trial in evaluation.trials if not trial.right and trial.prediction.scores}
    worst = sorted(wrong.values(), key=lambda trial: -_confidence(trial, evaluation.multi_label))[:_MOST]
    videos = {}
    for (path, region), clips in Dataset(tuple(trial.clip for trial in worst)).by_viewport().items():
        spans = [(clip.span[0], min(max(clip.span[1], clip.span[0] + 0.5), clip.span[0] + _SECONDS)) for clip in clips]
        try:
            found = excerpts(
                path,
                spans,
                region=region,
                size=216,
                fps=15,
                source_fps=evaluation.analysis.source_fps or evaluation.analysis.video.fps,
            )
        except InputError:  # stored trajectories
            continue
        for clip, shots in zip(clips, found, strict=True):
            if shots:
                encode_mp4(file := io.BytesIO(), ((s.seconds - shots[0].seconds, s.rgb) for s in shots), quality=27)
                Image.fromarray(shots[len(shots) // 2].rgb).save(poster := io.BytesIO(), "JPEG")
                videos[clip] = file.getvalue(), poster.getvalue()
    return [Mistake(trial, _confidence(trial, evaluation.multi_label), *videos.get(trial.clip, ())) for trial in worst]


def _confidence(trial: Trial, multi_label: bool) -> float:
    """How sure the model was of what it got wrong."""
    scores = trial.prediction.scores
    if not multi_label:
        return max(scores.values())
    return max(1 - score if name in trial.clip.labels else score for name, score in scores.items())
