"""The predictions of slow folds, kept in the cache so that an interrupted evaluation resumes."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from kinetrace.execution.cache import Cache
from kinetrace.features.examples import Examples
from kinetrace.model.model import Prediction
from kinetrace.model.model_file import prefixed, under
from kinetrace.model.recipe import Recipe
from kinetrace.timelines.scores import Scores
from kinetrace.video.regions import Box, Viewport

WORTH_SAVING_SECONDS = 60


@cache
def _code_digest() -> str:
    """A result depends on all of the code, so any change to it is a new key."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


class SavedFold(NamedTuple):
    """What a fold's model said of the test clips and recordings, and how long it took to train."""

    predictions: list[Prediction]
    scores: dict[Viewport, Scores]
    seconds: float


def fold_key(recipe: Recipe, sides: Sequence[Examples], *more: object) -> str:
    clips = [
        [(e.selection.fingerprint, e.selection.count, e.labels, e.group, e.segment) for e in s.clips] for s in sides
    ]
    recordings = [str(e.viewport) for e in sides[1].clips if e.territory]
    scorings = dict.fromkeys(e.territory.scoring for e in sides[0].clips if e.territory)
    scored = [(each.known.tolist(), [spans.tolist() for spans in each.bouts.values()]) for each in scorings]
    return hashlib.sha256(ascii((_code_digest(), recipe, clips, recordings, scored, more)).encode()).hexdigest()[:40]


def save_fold(store: Cache, key: str, fold: SavedFold) -> None:
    if fold.seconds < WORTH_SAVING_SECONDS:
        return
    said = [asdict(prediction) | {"path": None} for prediction in fold.predictions]
    recordings, arrays = [(str(path), box) for path, box in fold.scores], dict[str, np.ndarray]()
    for number, scores in enumerate(fold.scores.values()):
        arrays |= prefixed(str(number), scores.arrays())
    facts = np.frombuffer(json.dumps([fold.seconds, said, recordings]).encode(), np.uint8)
    store.write(key, [safetensors.numpy.save(arrays | {"facts": facts})])


def load_fold(store: Cache, key: str, paths: Sequence[Path]) -> SavedFold | None:
    """`paths` are those of the test clips."""
    if (saved := store.load(key)) is None:
        return None
    arrays = safetensors.numpy.load(saved)
    seconds, said, recordings = json.loads(arrays["facts"].tobytes())
    scores = {
        Viewport(Path(path), box and Box(*box)): Scores.from_arrays(under(str(number), arrays))
        for number, (path, box) in enumerate(recordings)
    }
    predictions = [
        Prediction(**p | {"path": path, "labels": tuple(p["labels"])}) for p, path in zip(said, paths, strict=True)
    ]
    return SavedFold(predictions, scores, seconds)
