"""Nothing that is tested is also learned from."""

import cv2
import numpy as np
import pytest

import kinetrace
from kinetrace import InputError
from kinetrace.data.synthetic import render
from kinetrace.evaluation import cross_validation
from kinetrace.model import fitting
from support import SMALL, rgb_frames, write_recording, write_table, write_video

HEADER = "path,label,start,end"
SCRIPT = [("jump", 2), (None, 2), ("wave", 2), (None, 2)]


def copy_of(video, path, *, skip=0):
    return write_video(path, [cv2.resize(frame, (176, 132)) for frame in rgb_frames(video)[skip:]], codec="mpeg4")


@pytest.fixture
def calibrations(monkeypatch):
    """For each training, its data and its calibration folds."""
    seen, folds = [], fitting.calibration_folds
    monkeypatch.setattr(fitting, "calibration_folds", lambda d, *a: seen.append((d, folds(d, *a))) or seen[-1][1])
    return seen


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    return [write_recording(folder / f"{seed}.mp4", SCRIPT * 2, seed=seed) for seed in range(3)]


@pytest.fixture(scope="module")
def trained(recordings):
    table = write_table(recordings[0][0][0].with_name("t.csv"), HEADER, recordings[0] + recordings[1])
    return kinetrace.train(table, config=SMALL, jobs=1)


def test_copies_stay_together_in_evaluation_and_calibration(tmp_path, calibrations):
    """The labels mean nothing, so only a leak could tell them."""
    for number in range(16):
        frames = list(render("jump", np.random.default_rng(number), frames=36))
        video = write_video(tmp_path / "ab"[number % 2] / f"{number}.mp4", frames)
        copy_of(video, video.with_suffix(".avi"), skip=number % 4)
    result = kinetrace.evaluate(tmp_path, config=SMALL)
    assert len(result.duplicates) == 16
    assert len({(trial.clip.path.stem, trial.fold) for trial in result.trials}) == 16
    assert result.accuracy < 0.7
    assert len(calibrations) == 5
    for data, folds in calibrations:
        names = np.array([path.stem for path in data.paths])
        assert folds
        assert all(set(names[fold.test]).isdisjoint(names[fold.train]) for fold in folds)


def test_a_saved_model_knows_copies_of_its_clips(model_file, clips, new_clips, tmp_path):
    copy = copy_of(clips / "jump/person0_jump.mp4", tmp_path / "copy.avi", skip=3)
    rows = [(copy, "jump"), *((video, video.parent.name) for video in new_clips.glob("*/*"))]
    result = kinetrace.evaluate(write_table(tmp_path / "t.csv", "path,label", rows), model=model_file)
    assert (result.clips, [error.path for error in result.failed]) == (6, [str(copy)])


def test_a_trimmed_copy_of_a_recording_is_avoided_at_the_right_times(recordings, tmp_path, calibrations):
    video = recordings[0][0][0]
    copy = copy_of(video, tmp_path / "copy.avi", skip=200)  # its first jump is the original's second
    rows = [(*row, "train") for row in recordings[0] + recordings[1]] + [(copy, "jump", 0, 2, "test")]
    kinetrace.evaluate(write_table(tmp_path / "t.csv", f"{HEADER},split", rows), config=SMALL, background=False)
    assert [clip.span[0] for clip in calibrations[0][0].clips] == [0, 4, 12, 0, 4, 8, 12]


def test_the_gap_between_folds_is_as_wide_as_features_reach(tmp_path, monkeypatch, calibrations):
    rows = write_recording(tmp_path / "fast.mp4", [("jump", 1), ("wave", 1)] * 8)
    video = write_video(tmp_path / "a.mp4", rgb_frames(tmp_path / "fast.mp4"), fps=3)
    rows = [(video, rows[int(at * 3 / 25)][1], at, at + 1) for at in range(3, 129, 3)]
    trainings, fit = [], cross_validation.fit
    monkeypatch.setattr(cross_validation, "fit", lambda data, *a, **k: trainings.append(data) or fit(data, *a, **k))
    result = kinetrace.evaluate(write_table(tmp_path / "t.csv", HEADER, rows), config=SMALL, background=False)

    def distance(ours, theirs):
        return min(abs(a.span[0] - b.span[0]) for a in ours for b in theirs)

    # A segment takes the trajectories whose middles lie within 2.5 s of its own, and each of those lasts 5 s.
    for fold, training in zip(result.folds, trainings, strict=True):
        assert distance([trial.clip for trial in result.trials if trial.fold == fold.name], training.clips) == 12
    assert min(distance(d.where(f.test).clips, d.where(f.train).clips) for d, fs in calibrations for f in fs) == 12


def test_a_test_row_does_not_decide_the_kind_of_model(recordings, tmp_path):
    rows = [(*row, "test" if row[2] >= 12 else "train") for each in recordings for row in each]
    plain = kinetrace.train(write_table(tmp_path / "t.csv", f"{HEADER},split", rows), config=SMALL)
    table = write_table(tmp_path / "t.csv", f"{HEADER},split", [*rows, (rows[0][0], "jump", 12, 14, "test")])
    model = kinetrace.train(table, config=SMALL)
    assert (model.multi_label, model.classes) == (False, ("background", "jump", "wave"))
    assert model.to_bytes() == plain.to_bytes()
    for result in (kinetrace.evaluate(table, config=SMALL), kinetrace.evaluate(table, model=model)):
        assert not result.multi_label
        assert all(trial.right == (len(trial.clip.labels) == 1) for trial in result.trials)


def test_a_timeline_says_how_much_of_its_truth_was_trained_on(trained, recordings, tmp_path, caplog):
    def share(video):
        truth = write_table(tmp_path / "t.csv", "label,start,end", [row[1:] for row in recordings[0]])
        return kinetrace.timeline(trained, video, truth=truth, jobs=1).agreement.trained_share

    assert share(recordings[2][0][0]) == 0
    assert "trained on" not in caplog.text
    assert share(recordings[0][0][0]) > 0.9
    assert "of this video, so its agreement with the table is too good" in caplog.text
    assert share(copy_of(recordings[0][0][0], tmp_path / "copy.avi")) > 0.9


def test_separate_recordings_are_grouped_and_an_unknown_class_costs_only_itself(trained, recordings, tmp_path):
    video = recordings[2][0][0]
    table = write_table(tmp_path / "t.csv", HEADER, [*recordings[2][:3], (video, "sneeze", 12, 14)])
    result = kinetrace.evaluate(table, model=trained)
    assert (result.grouped, result.per_class["jump"].recall, result.per_class["wave"].clips) == (True, 1, 1)
    assert not [trial for trial in result.trials if trial.clip.span[0] < 14 and trial.clip.span[1] > 12]
    assert [error.cause.partition(",")[0] for error in result.failed] == ["the model has no class 'sneeze'"]
    with pytest.raises(InputError, match="the model has none of its classes"):
        kinetrace.evaluate(write_table(table, HEADER, [(video, "sneeze", 12, 14)]), model=trained)
