"""The facts and the arrays of earlier formats, in today's terms."""

from collections.abc import Mapping
from typing import Any

import numpy as np

# Where format 1 kept each channel, and how much of that name is still part of an array's.
_CHANNELS = {
    "pca.": "channels.fisher.pca.",
    "gmm.": "channels.fisher.gmm.",
    "words.": "channels.words.words.",
    "dtd.": "channels.texture.",
    "backbone.": "channels.backbone.",
    "streams.": "channels.hallucinated.",
    "svm.intercepts": "head.intercepts",
    "svm.": "head.words.",
}
_ORDER = ("backbone", "fisher", "texture", "hallucinated")  # in which `head.weights.N` were numbered


def facts_from_format_1(facts: Mapping[str, Any]) -> dict[str, Any]:
    recipe = dict(facts["recipe"])
    recipe["tracker"] = recipe["tracker"] | {"verify": False}  # it learned from all that was tracked
    if "backbone" in recipe:
        recipe["backbone"] = recipe["backbone"] | {"scaler": "ffmpeg"}
    return {**facts, "recipe": recipe, "former_method": True}


def from_format_1(old: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The arrays of the paper's network have kept their names."""
    arrays = dict(old)
    if "layout.shape" in arrays:
        return arrays
    if "svm.weights" in arrays:  # stillness was weighed apart, and is now the last value of a vector
        mixtures = sum(name.startswith("gmm.") and name.endswith(".means") for name in arrays)
        weights, stillness = arrays.pop("svm.weights"), arrays.pop("svm.stillness")
        arrays["head.weights.0"] = np.c_[weights, stillness / mixtures**0.5].astype(np.float32)
    arrays = {_renamed(name): array for name, array in arrays.items()}
    present = [channel for channel in _ORDER if any(name.startswith(f"channels.{channel}.") for name in arrays)]
    for number, channel in enumerate(present):
        arrays[f"head.{channel}.weights"] = arrays.pop(f"head.weights.{number}")
    return {"head.shares": np.ones(1)} | arrays


def _renamed(name: str) -> str:
    return next((new + name.removeprefix(old) for old, new in _CHANNELS.items() if name.startswith(old)), name)
