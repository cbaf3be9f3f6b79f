"""What every method must do."""

import shutil

import cv2
import numpy as np
import pytest

import kinetrace
from footage import shaken
from kinetrace.methods.recipe import METHODS
from support import CLASSES, SMALL, rgb_frames, texture, write_table, write_video


@pytest.fixture(scope="module", params=METHODS)
def method(request):
    return request.param


@pytest.fixture(scope="module")
def trained(method, clips):
    return kinetrace.train(clips, method, config=SMALL, jobs=1)


def still_clip(path, seed):
    return write_video(path, shaken([texture(120, 160, seed)] * 30, pixels=0.5, seed=seed))


def test_new_clips_are_recognised(trained, new_clips):
    predictions = list(trained.predict_many([new_clips], jobs=1))
    assert [p.label for p in predictions] == [p.path.parent.name for p in predictions]
    for prediction in predictions:
        assert tuple(prediction.scores) == CLASSES
        assert sum(prediction.scores.values()) == pytest.approx(1)
        assert 0.4 < prediction.scores[prediction.label] < 0.999


def test_a_saved_model_says_the_same(trained, new_clips, tmp_path):
    trained.save(tmp_path / "model.safetensors")
    loaded, video = kinetrace.load(tmp_path / "model.safetensors"), new_clips / "wave/person0_wave.mp4"
    assert loaded.recipe == trained.recipe
    assert loaded.predict(video) == trained.predict(video)


def test_jobs_and_cache_do_not_change_the_model(method, trained, clips, tmp_path):
    def saved(model):
        model.save(tmp_path / "model")
        return (tmp_path / "model").read_bytes()

    assert saved(kinetrace.train(clips, method, config=SMALL, jobs=2, cache=tmp_path / "cold")) == saved(trained)
    assert saved(
        kinetrace.train(clips, method, config=SMALL, jobs=2, cache=tmp_path / "cold", cache_limit_gb=0)
    ) == saved(trained)
    assert not list((tmp_path / "cold").rglob("*.features"))
    assert saved(kinetrace.train(clips, method, config=SMALL, jobs=1, seed=1)) != saved(trained)


@pytest.mark.parametrize("action", CLASSES)
def test_a_phone_copy_gets_the_clips_label(trained, new_clips, tmp_path, action):
    frames = rgb_frames(new_clips / action / f"person1_{action}.mp4")
    sideways = [np.rot90(cv2.resize(frames[n * 25 // 60], (640, 480))) for n in range(len(frames) * 60 // 25)]
    assert trained.predict(write_video(tmp_path / "phone.mp4", sideways, fps=60, display=(-90, False))).label == action


def test_frames_in_memory(trained, new_clips):
    video = new_clips / "jump/person0_jump.mp4"
    assert trained.predict(iter(rgb_frames(video))).scores == pytest.approx(trained.predict(video).scores, abs=0.05)


def test_nothing_gets_no_label(trained, new_clips, tmp_path):
    short = trained.predict(rgb_frames(new_clips / "jump/person0_jump.mp4")[:15])
    assert (short.label, short.scores) == (None, {})
    assert short.reason == "too short: a clip must last 0.64 s, and have at least 8 frames"
    slides = rgb_frames(new_clips / "jump/person0_jump.mp4")[:20:10]
    assert trained.predict(write_video(tmp_path / "slides.mp4", slides, fps=1)).reason == short.reason
    still = trained.predict(still_clip(tmp_path / "still.mp4", 0))
    assert still.label is None
    assert "no motion" in still.reason


def test_resting_can_be_learned(method, clips, new_clips, tmp_path, caplog):
    shutil.copytree(clips, tmp_path / "clips")
    for seed in range(4):
        still_clip(tmp_path / f"clips/resting/{seed}.mp4", seed)
    model = kinetrace.train(tmp_path / "clips", method, config=SMALL, jobs=1)
    assert "class 'resting' has almost no trajectories" in caplog.text
    assert model.predict(still_clip(tmp_path / "new.mp4", 9)).label == "resting"
    assert model.predict([texture(120, 160)] * 16).label == "resting"
    assert model.predict([texture(120, 160)] * 15).label is None
    assert model.predict(new_clips / "wave/person0_wave.mp4").label == "wave"


def test_several_labels_a_clip(method, clips, new_clips, tmp_path):
    rows = [(path, path.parent.name) for path in sorted(clips.glob("*/*"))]
    table = write_table(tmp_path / "t.csv", "path,label", rows + [(p, "legs") for p, name in rows if name != "wave"])
    kinetrace.train(table, method, config=SMALL, jobs=1).save(tmp_path / "model")
    model = kinetrace.load(tmp_path / "model")
    assert model.predict(new_clips / "jump/person0_jump.mp4").labels == ("jump", "legs")
    assert model.predict(new_clips / "wave/person1_wave.mp4").labels == ("wave",)
