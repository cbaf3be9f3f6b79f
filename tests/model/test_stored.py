"""Training on the stored output of DenseTrack and DenseTrackStab."""

import numpy as np
import pytest

import kinetrace
from kinetrace import InputError, KinetraceError, TrackerSettings, VideoSettings
from support import SMALL, store


@pytest.fixture(scope="module")
def stored(clips, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    for video in clips.glob("*/*"):
        store(video, folder / video.parent.name / (video.stem + (".txt.gz" if "0" in video.name else ".txt")))
    return folder


@pytest.fixture(scope="module")
def trained(stored):
    return kinetrace.train(stored, config=SMALL, jobs=1)


def test_the_model_predicts_videos_as_the_original_would(trained, new_clips, tmp_path):
    assert trained.recipe.analysis.video == VideoSettings()
    assert trained.recipe.analysis.tracker == TrackerSettings(preset="original")
    video = new_clips / "squat/person0_squat.mp4"
    from_video, from_text = trained.predict(video), trained.predict(store(video, tmp_path / "a.txt"))
    assert from_video.label == "squat"
    assert from_video.scores == pytest.approx(from_text.scores, abs=1e-3)


def test_plain_dense_trajectories_are_recognised(clips, trained, tmp_path):
    for video in clips.glob("[jw]*/person[01]*"):
        path = store(video, tmp_path / video.parent.name / f"{video.stem}.txt", camera="fixed")
    assert kinetrace.train(tmp_path, config=SMALL, jobs=1).recipe.analysis.tracker.camera == "fixed"
    with pytest.raises(InputError, match="output of DenseTrack, and the model is for that of DenseTrackStab"):
        trained.predict(path)


def test_what_would_mix_unlike_features_is_refused(stored, model):
    with pytest.raises(InputError, match="suit only a model that was trained on such files"):
        model.predict(stored / "wave/person1_wave.txt")
    with pytest.raises(KinetraceError, match="size, fps and crop cannot be set"):
        kinetrace.train(stored, size=100)


def test_a_preset_that_is_given_is_kept(stored):
    assert kinetrace.train(stored, config=SMALL, preset="fast", jobs=1).recipe.analysis.tracker.preset == "fast"


def test_the_other_verbs(stored, trained, tmp_path):
    path = stored / "wave/person1_wave.txt"
    count = len(path.read_text().splitlines())
    assert kinetrace.evaluate(stored, config=SMALL, jobs=1).accuracy > 0.8
    assert kinetrace.info(path) == {"kind": "trajectories", "trajectories": count, "last_frame": 35, "camera": "moving"}
    assert kinetrace.info(stored, jobs=1)["unreadable"] == []
    assert kinetrace.extract(path, tmp_path, "fisher", model=trained)[0].trajectories == count
    with np.load(kinetrace.extract(path, tmp_path)[0].output) as arrays:
        assert (arrays["hof"].shape, arrays["points"].shape) == ((count, 108), (count, 0, 2))
