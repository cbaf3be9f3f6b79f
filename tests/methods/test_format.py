"""Models that an earlier release wrote still say what they said then. Both learned from synthetic clips."""

import json
from pathlib import Path

import numpy as np
import pytest

import kinetrace
from kinetrace.datasets.synthetic import render

FOLDER = Path(__file__).with_name("format1")


@pytest.mark.parametrize("method", ["fisher", "bow"])
def test_a_model_of_format_1(method):
    model = kinetrace.load(FOLDER / f"{method}.safetensors")
    for action, scores in json.loads((FOLDER / "expected.json").read_text())[method].items():
        prediction = model.predict(render(action, np.random.default_rng(7), frames=36), jobs=1)
        assert prediction.scores == pytest.approx(scores, abs=0.03)  # CPUs and OpenCV versions round differently
