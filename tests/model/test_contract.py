"""What every method must do.

Stick figures are far from what a backbone has learned, so for those methods each class also has a tint.
"""

import shutil

import cv2
import numpy as np
import pytest

import kinetrace
import support
from footage import shaken
from kinetrace.channels.base import Needs
from kinetrace.model.methods import METHODS
from support import CLASSES, SMALL, TINTS, rgb_frames, texture, write_table, write_video


@pytest.fixture(scope="module", params=METHODS)
def method(request):
    return request.param


@pytest.fixture(scope="module")
def run(method, request):
    """How to run the method: on one core, and with I3D's weights if it has a backbone."""
    needs_weights = Needs.BACKBONE in METHODS[method].needs
    return {"jobs": 1, "weights": request.getfixturevalue("i3d_weights") if needs_weights else None}


@pytest.fixture(scope="module")
def tinted(method):
    return Needs.BACKBONE in METHODS[method].needs


@pytest.fixture(scope="module")
def clips(tinted, tmp_path_factory):
    return support.write_clips(tmp_path_factory.mktemp("clips"), per_class=5, seed=0, tinted=tinted)


@pytest.fixture(scope="module")
def new_clips(tinted, tmp_path_factory):
    return support.write_clips(tmp_path_factory.mktemp("new_clips"), per_class=2, seed=1, tinted=tinted)


def write_recording(path, script, tinted, seed=0):
    rows = support.write_recording(path, script, seed=seed)
    if tinted:
        tints = [TINTS.get(action, (1, 1, 1)) for action, seconds in script for _ in range(25 * seconds)]
        write_video(
            path, [(frame * tint).astype(np.uint8) for frame, tint in zip(rgb_frames(path), tints, strict=True)]
        )
    return rows


@pytest.fixture(scope="module")
def trained(method, clips, run):
    return kinetrace.train(clips, method, config=SMALL, **run)


@pytest.fixture
def tracking(method):
    if Needs.TRAJECTORIES not in METHODS[method].needs:
        pytest.skip("it predicts without trajectories, so it cannot know that a clip has none")


def still_clip(path, seed):
    return write_video(path, shaken([texture(120, 160, seed)] * 30, pixels=0.5, seed=seed))


def test_new_clips_are_recognised(trained, new_clips, run):
    predictions = list(trained.predict_many([new_clips], **run))
    assert [p.label for p in predictions] == [name for name in CLASSES for _ in range(2)]
    for prediction in predictions:
        assert tuple(prediction.scores) == CLASSES
        assert sum(prediction.scores.values()) == pytest.approx(1)
        assert prediction.scores[prediction.label] == max(prediction.scores.values()) < 0.999


def test_a_saved_model_says_the_same(trained, new_clips, run, tmp_path):
    trained.save(tmp_path / "model.safetensors")
    loaded, video = kinetrace.load(tmp_path / "model.safetensors"), new_clips / "wave/person0_wave.mp4"
    assert loaded.recipe == trained.recipe
    assert loaded.predict(video, **run) == trained.predict(video, **run)


def test_jobs_and_cache_do_not_change_the_model(method, trained, clips, run, tmp_path):
    def saved(model):
        model.save(tmp_path / "model")
        return (tmp_path / "model").read_bytes()

    cold = run | {"jobs": 2, "cache": tmp_path / "cold", "cache_limit_gb": 0}
    assert saved(kinetrace.train(clips, method, config=SMALL, **cold)) == saved(trained)
    assert not list((tmp_path / "cold").rglob("*.features"))
    assert saved(kinetrace.train(clips, method, config=SMALL, seed=1, **run)) != saved(trained)


@pytest.mark.parametrize("action", CLASSES)
def test_a_phone_copy_gets_the_clips_label(trained, new_clips, run, tmp_path, action):
    frames = rgb_frames(video := new_clips / action / f"person1_{action}.mp4")
    sideways = [np.rot90(cv2.resize(frames[n * 25 // 60], (640, 480))) for n in range(len(frames) * 60 // 25)]
    copy = write_video(tmp_path / "phone.mp4", sideways, fps=60, display=(-90, False))
    assert trained.predict(copy, **run).label == trained.predict(video, **run).label == action


def test_a_timeline(tinted, trained, run, tmp_path):
    write_recording(tmp_path / "long.mp4", [("jump", 3), (None, 4), ("wave", 3)], tinted)
    found = kinetrace.timeline(trained, tmp_path / "long.mp4", min_score=0.34, **run)
    assert not [each for each in found.intervals if each.start < 6.2 and each.end > 3.8]
    assert [found.totals[name].seconds > 2 for name in CLASSES] == [True, False, True]


def test_a_stream_and_a_region(tinted, trained, run, tmp_path):
    write_recording(tmp_path / "a.mp4", [("jump", 3), ("wave", 3)], tinted)
    video = write_video(tmp_path / "b.mp4", [np.hstack([frame, 0 * frame]) for frame in rgb_frames(tmp_path / "a.mp4")])
    expected = kinetrace.timeline(trained, video, region=(0, 0, 160, 120), **run).intervals
    assert [each.label for each in expected] == ["jump", "wave"]
    for delay, leeway in ((600, 0), (4, 0.5)):
        events = kinetrace.watch(trained, video, regions={"left": (0, 0, 160, 120)}, delay=delay, **run)
        times = [(each.start, each.end) for each in events if each.end]
        np.testing.assert_allclose(times, [(each.start, each.end) for each in expected], atol=leeway)


def test_segments_with_overlapping_labels(method, tinted, run, tmp_path):
    rows = []
    for seed in range(3):
        rows += write_recording(
            tmp_path / f"{seed}.mp4", [("jump", 2), ("squat", 2), (None, 2), ("wave", 2)], tinted, seed
        )
        rows.append((rows[-1][0], "legs", 0, 4))
    table = write_table(tmp_path / "t.csv", "path,label,start,end", rows)
    result = kinetrace.evaluate(table, method, config=SMALL, **run)
    assert (result.multi_label, result.clips, len(result.folds)) == (True, 12, 3)
    assert result.mean_average_precision > 0.75  # constant scores reach 0.31, and random ones about 0.45


def test_an_explanation(method, trained, new_clips, run, tmp_path):
    found = kinetrace.explain(trained, new_clips / "squat/person0_squat.mp4", label="Squat", **run)
    assert len(found.shares) == len(found.points)
    assert (len(found.shares) > 100) == (Needs.TRAJECTORIES in METHODS[method].needs)
    assert len(found.times) == len(found.evidence) > 1
    if method in ("auto", "fisher", "bow"):
        assert found.shares.sum() == pytest.approx(found.decision - found.intercept, abs=1e-3)
    kinetrace.draw_explanation(found, tmp_path / "a.mp4")
    assert len(rgb_frames(tmp_path / "a.mp4")) == 36


def test_vectors_are_nearest_within_a_class(trained, new_clips, run):
    videos = sorted(new_clips.glob("*/*"))
    vectors = trained.transform(videos, **run)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-4)
    assert (vectors @ vectors.T - 2 * np.eye(6)).argmax(axis=1).tolist() == [1, 0, 3, 2, 5, 4]
    assert trained.transform(videos, width=7, **run).shape == (6, 7)


def test_frames_in_memory(trained, new_clips, run):
    video = new_clips / "jump/person0_jump.mp4"
    from_memory = trained.predict(iter(rgb_frames(video)), **run)
    assert from_memory.label == "jump"
    assert from_memory.scores == pytest.approx(trained.predict(video, **run).scores, abs=0.1)


def test_a_short_clip_gets_no_label(trained, new_clips, run, tmp_path):
    frames = rgb_frames(new_clips / "jump/person0_jump.mp4")
    short = trained.predict(frames[:15], **run)
    assert (short.label, short.scores) == (None, {})
    assert short.reason == "too short: a clip must last 0.64 s, and have at least 8 frames"
    assert trained.predict(write_video(tmp_path / "slides.mp4", frames[:20:10], fps=1), **run).reason == short.reason


def test_a_still_clip_gets_no_label_without_a_still_class(tracking, trained, run, tmp_path):
    still = trained.predict(still_clip(tmp_path / "still.mp4", 0), **run)
    assert still.label is None
    assert "no motion" in still.reason


def test_resting_can_be_learned(method, clips, new_clips, run, tmp_path, caplog):
    shutil.copytree(clips, tmp_path / "clips")
    for seed in range(4):
        still_clip(tmp_path / f"clips/resting/{seed}.mp4", seed)
    model = kinetrace.train(tmp_path / "clips", method, config=SMALL, **run)
    assert ("class 'resting' has almost no trajectories" in caplog.text) == model.recipe.analysis.track
    assert model.predict(still_clip(tmp_path / "new.mp4", 9), **run).label == "resting"
    idle = kinetrace.timeline(model, tmp_path / "new.mp4", min_score=0, **run).intervals
    assert [each.label for each in idle] == ["resting"]
    assert model.predict([texture(120, 160)] * 16, **run).label == "resting"
    assert model.predict([texture(120, 160)] * 15, **run).label is None
    assert model.predict(new_clips / "wave/person0_wave.mp4", **run).label == "wave"


def test_several_labels_a_clip(method, clips, new_clips, run, tmp_path):
    rows = [(path, path.parent.name) for path in sorted(clips.glob("*/*"))]
    table = write_table(tmp_path / "t.csv", "path,label", rows + [(p, "legs") for p, name in rows if name != "wave"])
    kinetrace.train(table, method, config=SMALL, **run).save(tmp_path / "model")
    model = kinetrace.load(tmp_path / "model")
    jump, wave = (model.predict(new_clips / name, **run) for name in ("jump/person0_jump.mp4", "wave/person1_wave.mp4"))
    assert jump.labels == tuple(name for name, score in jump.scores.items() if score > 0.5)
    assert (jump.labels, wave.labels) == (("jump", "legs"), ("wave",))
