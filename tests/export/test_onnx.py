"""An exported network gives its model's probabilities, with nothing of kinetrace."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import kinetrace
from kinetrace import KinetraceError
from kinetrace.export import graph
from kinetrace.networks.settings import BackboneSettings
from kinetrace.video.resizing import resized
from kinetrace.video.windows import ColourFrame, at_each_step, sliding_windows, whole_clip
from support import frames_of, rgb_frames, write_clips, write_table

FORMAT_1 = Path(__file__).parents[1] / "model/format1"
TINY = {"name": str(FORMAT_1 / "tiny-backbone")}
TARGETS = {"gaussians": 8, "words": 30, "sample_size": 1000}

ALONE = """
import sys
sys.modules.update(dict.fromkeys(["kinetrace", "torch", "cv2", "av", "onnx"]))
import numpy, onnxruntime
print(*onnxruntime.InferenceSession(sys.argv[1]).run(None, {"frames": numpy.load(sys.argv[2])})[0])
"""


@pytest.fixture(scope="module")
def tinted(tmp_path_factory):
    return write_clips(tmp_path_factory.mktemp("tinted"), per_class=3, seed=0, tinted=True)


def check_agreement(model, file, clips, **options):
    session, found = onnxruntime.InferenceSession(file), []
    for frames in clips:
        found.append(session.run(None, {"frames": np.array(frames)})[0])
        assert found[-1] == pytest.approx(list(model.predict(frames, jobs=1, **options).scores.values()), abs=0.005)
    assert np.ptp(found, axis=0).max() > 0.05
    return session


def clips_of_many_shapes():
    jump, squat, wave = (frames_of(action, 7, tinted=True) for action in ("jump", "squat", "wave"))
    return [jump, squat[:16], [frame.repeat(2, axis=0).repeat(2, axis=1) for frame in wave * 3][:101]]


@pytest.mark.parametrize(
    "config",
    [
        {"method": "hallucinate", "backbone": TINY | {"side": 56}, "targets": TARGETS},
        {"method": "backbone", "backbone": TINY | {"crop": "centre", "hop": 7}, "video": {"crop": [10, 5, 141, 100]}},
        {
            "method": "hallucinate",
            "backbone": {"name": "i3d", "side": 32, "window": 0},
            "targets": TARGETS,
            "network": {
                "width": 16,
                "total_sketch": 24,
                "power": "axmin",
                "epochs": 40,
                "views": 0,
                "learning_rate": 0.001,
            },
        },
    ],
    ids=["hallucinate", "backbone", "the paper's network"],
)
def test_the_network_agrees_with_its_model(config, tinted, i3d_weights, tmp_path):
    weights = {"weights": i3d_weights} if "network" in config else {}
    model = kinetrace.train(tinted, config=config, timelines=False, jobs=1, **weights)
    kinetrace.export_onnx(model, tmp_path / "model.onnx", **weights)
    session = check_agreement(model, tmp_path / "model.onnx", clips_of_many_shapes(), **weights)
    facts = {key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()}
    crop = [facts.pop(key, None) for key in ("crop", "crop_frame")]
    assert crop == ([[10, 5, 141, 100], [160, 120]] if "video" in config else [None, None])
    assert facts == {"classes": ["jump", "squat", "wave"], "fps": 25, "multi_label": False, "min_frames": 16}
    assert session.get_inputs()[0].shape == ["time", "height", "width", 3]


def test_the_command_writes_a_file_that_stands_alone(tinted, run, tmp_path):
    videos = sorted(tinted.glob("*/*"))
    rows = [(path, label) for path in videos for label in (path.parent.name, "ü" if "wave" in path.name else "legs")]
    table, file = write_table(tmp_path / "t.csv", "path,label", rows), tmp_path / "model.onnx"
    model = kinetrace.train(table, "backbone", config={"backbone": TINY}, timelines=False, jobs=1)
    model.save(tmp_path / "model")
    file.write_bytes(b"\x08\x0a\x12\x07pytorch")
    status, _, error = run("export", tmp_path / "model", "-o", file)
    assert (status, "is not a network as kinetrace writes it" in error) == (2, True)
    file.write_bytes(b"\x08\x0a\x12\x09kinetrace")
    assert run("export", tmp_path / "model", "-o", file)[0] == 0
    content = file.read_bytes()
    assert content[2:13] == b"\x12\x09kinetrace"
    assert b".py" not in content
    shutil.copy(videos[-1], "new.mp4")
    (manual,) = re.findall(
        r"```py\n(.*?)```", (Path(__file__).parents[2] / "docs/deep.md").read_text("utf-8"), re.DOTALL
    )
    exec(manual, found := {})
    assert found["probabilities"] == pytest.approx(list(model.predict("new.mp4").scores.values()), abs=0.005)
    np.save(tmp_path / "frames.npy", rgb_frames(videos[-1]))
    said = subprocess.check_output([sys.executable, "-c", ALONE, file, tmp_path / "frames.npy"], text=True)
    assert list(map(float, said.split())) == pytest.approx(list(model.predict(videos[-1]).scores.values()), abs=0.005)


def test_a_model_of_format_1(tmp_path, caplog):
    model, weights = kinetrace.load(FORMAT_1 / "hallucinate.safetensors"), FORMAT_1 / "tiny-backbone"
    kinetrace.export_onnx(model, tmp_path / "model.onnx", weights=weights)
    side = model.recipe.analysis.backbone.side
    assert f"unless frames are given at {side}×{side}" in caplog.text
    clips = [[resized(frame, (side, side)) for frame in clip] for clip in clips_of_many_shapes()]
    check_agreement(model, tmp_path / "model.onnx", clips, weights=weights)


@pytest.mark.parametrize("name", ["fisher", "dtd", "fusion", "fusion-network"])
def test_a_model_that_tracks_is_refused(name, tmp_path):
    with pytest.raises(KinetraceError, match="cannot be exported: it tracks points to predict"):
        kinetrace.export_onnx(FORMAT_1 / f"{name}.safetensors", tmp_path / "model.onnx")
    assert not list(tmp_path.glob("*.onnx"))


@given(
    st.integers(1, 300),
    st.sampled_from([0, 1, 16, 64]),
    st.integers(1, 70),
    st.sampled_from([2, 8, 9]),
    st.floats(0.8, 3),
)
def test_windows_take_the_frames_that_prediction_takes(count, window, hop, frames, pace):
    shots = [ColourFrame(None, n, n, n * pace if window else n) for n in range(count)]
    sliding = sliding_windows(shots, length=window, hop=hop, frames=frames, on_steps=True)
    taken = [
        [each.shots[i].number for i in each.order] for each in (sliding if window else whole_clip(shots, frames=frames))
    ]
    given = np.array([shot.number for shot in at_each_step(shots)])
    assert given[graph._windows(len(given), BackboneSettings(window=window, hop=hop, frames=frames))].tolist() == taken


@given(st.tuples(*[st.integers(1, 90)] * 4), st.integers(0, 100))
def test_resizing_gives_the_same_grey_levels(sizes, seed):
    height, width, new_height, new_width = sizes
    frame = np.random.default_rng(seed).integers(256, size=(height, width, 3), dtype=np.uint8)
    found = graph._resized(
        torch.tensor(frame[None]), graph._weights(height, new_height), graph._weights(width, new_width)
    )
    errors = np.abs(found[0].numpy() - resized(frame, (new_width, new_height)))
    assert errors.max() <= 1
    assert errors.sum() <= 1 + errors.size / 1000
