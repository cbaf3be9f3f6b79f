"""What method auto decides for itself, and what it refuses."""

import json

import cv2
import numpy as np
import pytest

import kinetrace
from kinetrace.model.calibration import Calibration
from kinetrace.model.familiarity import _low_end
from support import CLASSES, frames_of, moving_square, store, texture, write_video

ONE = {"jobs": 1}


def trained_on(videos, **options):
    """From a list of frame lists for each class."""
    labels = [name for name, each in videos.items() for _ in each]
    return kinetrace.train([video for each in videos.values() for video in each], labels=labels, **ONE, **options)


def sliding(seed, sign=1):
    random = np.random.default_rng(seed)
    frames = moving_square(24, step=(random.uniform(1.5, 3), 0), start=(15, random.integers(20, 60)))
    return [frame[:, ::sign] for frame in frames]


@pytest.fixture(scope="module")
def auto(tmp_path_factory):
    path = tmp_path_factory.mktemp("auto") / "model.safetensors"
    trained_on({name: [frames_of(name, [7, n]) for n in range(8)] for name in CLASSES}, source_fps=25).save(path)
    return path


def test_left_and_right_are_told_apart_unless_the_user_says_that_they_are_alike():
    videos = {"right": [sliding(n) for n in range(6)], "left": [sliding(n, -1) for n in range(6, 12)]}
    model = trained_on(videos)
    assert model.choices["mirror"] is False
    assert [model.predict(sliding(n, sign), **ONE).label for n in (20, 21) for sign in (1, -1)] == ["right", "left"] * 2
    assert trained_on(videos, overrides=["auto.mirror=true"]).choices["weights"]["direction"] == 0


def test_what_was_only_seen_going_right_is_known_going_left():
    model = trained_on({"slide": [sliding(n) for n in range(6)], "jump": [frames_of("jump", n) for n in range(6)]})
    assert model.predict(sliding(20, -1), always_label=True, **ONE).scores["slide"] > 0.7


def test_order_in_time():
    def joined(first, second, seed):
        return frames_of(first, [seed, 0]) + frames_of(second, [seed, 1])

    orders = [("jump", "wave"), ("wave", "jump")]
    model = trained_on({order[0]: [joined(*order, seed) for seed in range(10, 20)] for order in orders})
    said = [
        model.predict(joined(*order, seed), always_label=True, **ONE).label for seed in range(5, 9) for order in orders
    ]
    assert said == ["jump", "wave"] * 4


def test_a_fixed_camera_is_chosen_for_subjects_that_fill_the_frame(caplog):
    def panning(seed, axis):
        scene = texture(200, 240, seed)
        return [np.roll(scene, 2 * t, axis=axis)[40:160, 40:200] for t in range(22)]

    videos = {"across": [panning(n, 1) for n in range(4)], "down": [panning(n, 0) for n in range(4, 8)]}
    model = trained_on(videos)
    assert model.choices["camera"] == "fixed"
    assert "almost no trajectories" not in caplog.text
    assert [model.predict(panning(9, axis), **ONE).label for axis in (1, 0)] == ["across", "down"]
    with pytest.raises(kinetrace.KinetraceError, match="no motion was found"):
        trained_on(videos, camera="moving")


def swirling():
    scene = texture(120, 160)
    inside = cv2.circle(np.zeros_like(scene), (80, 60), 35, 1, -1) > 0
    turns = (cv2.getRotationMatrix2D((80, 60), 4 * t, 1) for t in range(36))
    return [np.where(inside, cv2.warpAffine(scene, turn, (160, 120)), scene) for turn in turns]


def test_strange_motion_gets_no_label_and_a_reason(auto, run, tmp_path):
    model = kinetrace.load(auto)
    known = [model.predict(frames_of(name, [8, n]), **ONE).label for name in CLASSES for n in range(4)]
    assert known == [name for name in CLASSES for _ in range(4)]
    write_video(tmp_path / "swirl.mp4", swirling())
    status, out, _ = run("predict", auto, "swirl.mp4", "--json")
    said = json.loads(out)
    assert (status, said["label"], said["scores"]) == (0, None, {})
    assert said["reason"].startswith("its motion is unlike the training clips")
    assert json.loads(run("predict", auto, "swirl.mp4", "--json", "--always-label")[1])["label"] in CLASSES
    with pytest.raises(kinetrace.InputError, match="no label to explain: its motion is unlike"):
        kinetrace.explain(model, "swirl.mp4", **ONE)
    assert kinetrace.explain(model, "swirl.mp4", label="jump", **ONE).label == "jump"


def test_a_timeline_leaves_strange_motion_out(auto, tmp_path, caplog):
    strange = [np.dstack([frame] * 3) for frame in swirling()] * 3
    video = write_video(tmp_path / "long.mp4", frames_of("jump", 9) * 2 + strange[:1] * 75 + strange)
    found = kinetrace.timeline(auto, video, min_score=0, **ONE).intervals
    assert (found[0].label, found[-1].end < 5) == ("jump", True)
    assert "no label where the motion is unlike the training clips" in caplog.text
    assert kinetrace.timeline(auto, video, min_score=0, always_label=True, **ONE).intervals[-1].end > 8


def test_refusing_can_be_turned_off():
    videos = {name: [frames_of(name, [7, n]) for n in range(8)] for name in CLASSES}
    model = trained_on(videos, source_fps=25, overrides=["auto.refuse=false"])
    assert model.predict(swirling(), **ONE).label in CLASSES


def test_a_few_clips_are_no_ground_for_refusing(clips):
    assert [each.reason for each in kinetrace.evaluate(clips, folds=3, **ONE).predictions] == [None] * 15


@pytest.mark.parametrize("count", [30, 300])
def test_the_low_end_keeps_about_its_share_of_new_values(count):
    """From few values it is up to twice as many. The least of 30 would lose three times as many."""
    draws = -np.random.default_rng(0).exponential(size=(2000, count))
    assert np.mean([np.exp(_low_end(values, 0.01)) for values in draws]) == pytest.approx(0.015, abs=0.01)


def test_a_rare_class_is_not_drowned():
    """Its held-out clips score well above the others, and yet far below zero."""
    random, rare = np.random.default_rng(0), np.arange(43) < 3
    decisions = np.where(rare, -0.5, -1.0) + random.normal(0, 0.08, 43)
    calibration = Calibration.fit(np.c_[decisions, -decisions], np.c_[rare, ~rare], multi_label=False)
    assert (calibration.probabilities(np.array([[-0.5, 0.5], [-0.9, 0.9]]))[:, 0] > 0.5).tolist() == [True, False]


def test_three_punches_among_forty_three_clips(real_data):
    folder = real_data / "ut-interaction-1"
    others = [path for name in ("handshake", "hug", "kick", "point") for path in sorted(folder.glob(f"{name}/*"))]
    videos = sorted(folder.glob("punch/*"))[:3] + others
    result = kinetrace.evaluate(videos, labels=["punch"] * 3 + ["other"] * 40, folds=3)
    assert result.per_class["punch"].recall > 0.6
    assert result.per_class["other"].recall > 0.9


def test_clips_that_are_all_too_short_get_shorter_trajectories(run, tmp_path):
    for name, step in {"across": (2.5, 0), "down": (0, 2.5)}.items():
        for n in range(5):
            write_video(tmp_path / f"clips/{name}/{n}.mp4", moving_square(10, step=step, start=(15 + 9 * n, 9 + 5 * n)))
    status, out, _ = run("train", "clips", "-o", "model")
    assert (status, "trajectories of 6 steps" in out) == (0, True)
    stubs = {name: [*tmp_path.glob(f"clips/{name}/*"), moving_square(2)] for name in ("across", "down")}
    assert trained_on(stubs).training_clips == 10
    assert kinetrace.load("model").predict(moving_square(10, step=(0, 2.2), start=(70, 20)), **ONE).label == "down"
    assert not [problem for problem in kinetrace.info("clips", **ONE)["problems"] if "too short" in problem]
    assert "too short" in run("train", "clips", "-o", "model", "--set", "tracker.length=15")[2]


def test_a_blank_video_never_gets_a_moving_class():
    model = trained_on({name: [frames_of(name, n)[:10] for n in range(6)] for name in ("jump", "wave")})
    assert model.predict(np.zeros((10, 120, 160), np.uint8), **ONE).label in (None, *model.still_classes)


def test_train_and_info_say_what_was_chosen(clips, run):
    out = run("train", clips, "-o", "model", "--set", "fisher.gaussians=4")[1]
    facts = json.loads(run("info", "model", "--json")[1])
    weights = facts["chosen"]["weights"]
    assert (facts["method"], facts["fisher"]["gaussians"], facts["chosen"]["camera"]) == ("auto", 4, "moving")
    assert (list(weights), sum(weights.values())) == (["fisher", "direction", "words"], pytest.approx(1, abs=0.02))
    assert f"  weights: fisher {weights['fisher']:.2f}, direction" in out
    assert "  mirror: " in out
    assert "  camera: may move" in out
    assert run("extract", clips / "wave", "-o", "out", "--features", "fisher", "--model", "model")[0] == 0
    with np.load("out/person0_wave.npz") as arrays:
        assert arrays["vector"].shape == (2 * 2 * 4 * (48 + 54 + 48 + 48 + 4 * 5),)


def test_a_model_of_stored_trajectories_judges_videos(clips, new_clips, tmp_path):
    for video in clips.glob("*/person[0-3]*"):
        store(video, tmp_path / video.parent.name / f"{video.stem}.txt")
    model = kinetrace.train(tmp_path, **ONE)
    assert [each.label for each in model.predict_many(new_clips, **ONE)] == [name for name in CLASSES for _ in range(2)]
