"""Models that an earlier release wrote still say what they said then. All learned from synthetic clips.

Those with a backbone use the tiny, random one beside them. Their classes differ in tint too, which it can see.
"""

import json
from pathlib import Path

import pytest

import kinetrace
from support import frames_of

FOLDER = Path(__file__).with_name("format1")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_model_of_format_1(name):
    model = kinetrace.load(FOLDER / f"{name}.safetensors")
    has_backbone = name.startswith(("backbone", "hallucinate", "fusion"))
    weights = FOLDER / "tiny-backbone" if has_backbone else None
    for action, scores in EXPECTED[name].items():
        prediction = model.predict(frames_of(action, 7, tinted=has_backbone), jobs=1, weights=weights)
        assert prediction.scores == pytest.approx(scores, abs=0.03)  # CPUs and OpenCV versions round differently


@pytest.mark.parametrize("name", ["hallucinate", "fusion", "fusion-network"])
def test_it_says_the_same_after_it_is_saved_again(name, tmp_path):
    (old := kinetrace.load(FOLDER / f"{name}.safetensors")).save(tmp_path / "again")
    frames, options = frames_of("wave", 7, tinted=True), {"jobs": 1, "weights": FOLDER / "tiny-backbone"}
    assert kinetrace.load(tmp_path / "again").predict(frames, **options) == old.predict(frames, **options)
