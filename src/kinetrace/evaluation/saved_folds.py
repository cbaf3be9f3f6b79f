"""The predictions of slow folds, kept in the cache so that an interrupted evaluation resumes."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path

from kinetrace.evaluation.results import Trial
from kinetrace.execution.cache import Cache
from kinetrace.features.examples import Examples
from kinetrace.model.model import Prediction
from kinetrace.model.recipe import Recipe

WORTH_SAVING_SECONDS = 60


@cache
def _code_digest() -> str:
    """A result depends on all of the code, so any change to it is a new key."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def fold_key(recipe: Recipe, sides: Sequence[Examples], *more: object) -> str:
    clips = [
        [(e.selection.fingerprint, e.selection.count, e.labels, e.group, e.segment) for e in s.clips] for s in sides
    ]
    return hashlib.sha256(ascii((_code_digest(), recipe, clips, more)).encode()).hexdigest()[:40]


def save_fold(store: Cache, key: str, trials: Sequence[Trial], seconds: float) -> None:
    if seconds >= WORTH_SAVING_SECONDS:
        said = [asdict(trial.prediction) | {"path": None} for trial in trials]
        store.write(key, [json.dumps([seconds, said]).encode()])


def load_fold(store: Cache, key: str, paths: Sequence[Path]) -> tuple[list[Prediction], float] | None:
    """The predictions, and how long the training took."""
    if (saved := store.load(key)) is None:
        return None
    seconds, said = json.loads(saved)
    return [
        Prediction(**p | {"path": path, "labels": tuple(p["labels"])}) for p, path in zip(said, paths, strict=True)
    ], seconds
