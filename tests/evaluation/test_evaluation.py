import shutil

import numpy as np
import pytest

import kinetrace
from kinetrace import InputError, KinetraceError, Prediction
from kinetrace.channels import codebook
from kinetrace.evaluation import cross_validation
from kinetrace.evaluation.metrics import Outcomes, accuracy_interval
from support import SMALL, moving_square, rgb_frames, write_table, write_video


@pytest.fixture
def splits(monkeypatch):
    """For each fold, the fingerprints that its codebook saw and those that it was tested on."""
    seen, sample, judge = [], codebook.sample_descriptors, cross_validation.judge_clips

    def sampling(clips, *arguments):
        seen.append([{clip.fingerprint for clip in clips}])
        return sample(clips, *arguments)

    def judging(model, data, groups, fold, store):
        seen[-1].append({clip.fingerprint for clip in store.features(data.viewports, model.recipe.analysis).values()})
        return judge(model, data, groups, fold, store)

    monkeypatch.setattr(codebook, "sample_descriptors", sampling)
    monkeypatch.setattr(cross_validation, "judge_clips", judging)
    return seen


def test_cross_validation(clips, splits):
    result = kinetrace.evaluate(clips, config=SMALL, group_by=r"person\d", jobs=1)
    assert result.accuracy >= 0.9
    assert result.accuracy_interval[0] < result.accuracy <= result.accuracy_interval[1]
    assert (result.grouped, result.clips, result.majority_baseline) == (True, 15, pytest.approx(1 / 3))
    assert np.trace(result.confusion) == round(15 * result.accuracy)
    assert [(len(train), len(test), train & test) for train, test in splits] == [(12, 3, set())] * 5


@pytest.mark.parametrize("own_folds", [False, True])
def test_copies_never_straddle_a_split(clips, tmp_path, splits, own_folds):
    rows = [(path, path.parent.name, path.name[6]) for path in sorted(clips.glob("*/*"))]
    copy = tmp_path / "copy.mp4"
    copy.write_bytes(rows[0][0].read_bytes() + b"\0\0\0\x08free")  # other bytes, the same pictures
    header = "path,label,fold" if own_folds else "path,label,ignored"
    result = kinetrace.evaluate(
        write_table(tmp_path / "t.csv", header, [*rows, (copy, "jump", 3)]), config=SMALL, jobs=1
    )
    assert result.duplicates == [[str(rows[0][0]), str(copy)]]
    assert [train & test for train, test in splits] == [set()] * 5


def test_test_clips_do_not_choose_the_size_or_rate(clips, new_clips, tmp_path, monkeypatch):
    rows = [(path, path.parent.name, "train") for path in sorted(clips.glob("*/person[01]*"))]
    frames = np.repeat(rgb_frames(new_clips / "wave/person0_wave.mp4"), 2, axis=1).repeat(2, axis=2)
    rows += [(write_video(tmp_path / f"{n}.mp4", frames[n:], fps=15), "wave", "test") for n in range(7)]
    models, fit = [], cross_validation.fit
    monkeypatch.setattr(cross_validation, "fit", lambda *a, **k: models.append(fit(*a, **k)) or models[-1])
    result = kinetrace.evaluate(write_table(tmp_path / "t.csv", "path,label,split", rows), config=SMALL, jobs=1)
    assert [model.recipe.analysis.video for model in models] == [kinetrace.VideoSettings(size=120, fps=25)]
    assert result.clips == 7


def test_unjudged_clips_are_errors_and_unreadable_ones_are_listed(model, new_clips, tmp_path):
    shutil.copytree(new_clips, tmp_path / "clips")
    write_video(tmp_path / "clips/wave/short.mp4", moving_square(5))
    (tmp_path / "clips/wave/empty.mp4").touch()
    (tmp_path / "clips/wave").rename(tmp_path / "clips/Wave")
    result = kinetrace.evaluate(tmp_path / "clips", model=model, jobs=1)
    assert (result.accuracy, result.per_class["wave"].unjudged) == (6 / 7, 1)
    assert [error.cause for error in result.failed] == ["the file is empty"]


def test_a_model_is_not_tested_on_its_training_clips(model, clips, new_clips, tmp_path):
    with pytest.raises(InputError, match="was trained on all of these clips"):
        kinetrace.evaluate(clips, model=model, jobs=1)
    shutil.copytree(new_clips, tmp_path / "clips")
    shutil.copy(clips / "wave/person4_wave.mp4", tmp_path / "clips/wave/renamed.mp4")
    result = kinetrace.evaluate(tmp_path / "clips", model=model, jobs=1)
    assert result.clips == 6
    assert "renamed.mp4: the model was trained on this video" in str(result.failed[0])
    with pytest.raises(KinetraceError, match="size cannot be given"):
        kinetrace.evaluate(new_clips, model=model, size=200)


def test_a_model_is_not_tested_on_its_training_groups(clips, new_clips, tmp_path):
    rows = [(path, path.parent.name, path.name[:7]) for path in sorted(clips.glob("*/person[1-4]*"))]
    model = kinetrace.train(write_table(tmp_path / "t.csv", "path,label,group", rows), config=SMALL, jobs=1)
    result = kinetrace.evaluate(new_clips, model=model, group_by=r"person\d", jobs=1)
    assert (result.clips, result.grouped) == (3, True)
    assert "trained on its group, 'person1'" in result.failed[0].cause
    split = [(*row, "test" if n == 0 else "train") for n, row in enumerate(rows)]
    with pytest.raises(InputError, match="group 'person1' is in both split"):
        kinetrace.train(write_table(tmp_path / "t.csv", "path,label,group,split", split))


def test_classes_too_small_for_the_folds(clips, new_clips):
    with pytest.raises(InputError, match=r"has only 2 clips, and 5-fold .* needs at least 5"):
        kinetrace.evaluate(new_clips)
    with pytest.raises(InputError, match=r"class '\w+' is too small for the folds"):
        kinetrace.evaluate(clips, group_by=r"_(\w+)", jobs=1)


def test_figures_on_a_worked_example():
    def said(a):
        return Prediction(path=None, labels=("a" if a > 0.5 else "b",), scores={"a": a, "b": 1 - a})

    predictions = [said(0.9), said(0.4), Prediction(path=None, reason="too short"), said(0.45)]
    outcomes = Outcomes(predictions, np.eye(2, dtype=bool)[[0, 0, 0, 1]], ["a", "b"])
    a, b = outcomes.per_class().values()
    assert outcomes.right.tolist() == [True, False, False, True]
    assert (outcomes.confusion(), outcomes.majority_baseline()) == ([[1, 1], [0, 1]], 0.75)
    assert (a.precision, a.recall, a.unjudged, b.precision, b.recall) == (1, 1 / 3, 1, 0.5, 1)
    assert a.average_precision == pytest.approx((1 + 2 / 3 + 0) / 3)


def test_the_interval_widens_when_errors_come_in_groups():
    right = np.arange(100) >= 20
    alone, grouped = (
        np.diff(accuracy_interval(right, groups, 0))[0] for groups in (np.arange(100), np.arange(100) // 10)
    )
    assert grouped > 2 * alone
    assert accuracy_interval(np.ones(10, bool), np.arange(10), 0)[0] < 0.75


@pytest.mark.slow
@pytest.mark.parametrize(("name", "floor"), [("ut-interaction-1", 0.9), ("fights", 0.81)])
def test_accuracy_on_real_data(real_data, name, floor):
    assert kinetrace.evaluate(real_data / name / "labels.csv").accuracy >= floor
