"""The forms in which a program can give its data, and what it gets back."""

import csv
import gc
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score

import kinetrace
from kinetrace import Clip, Dataset, InputError, KinetraceError, VideoClassifier, read_dataset
from support import SMALL, moving_square, rgb_frames, write_table

OPTIONS = {"config": SMALL, "jobs": 1}


@pytest.fixture(scope="module")
def videos(clips):
    return sorted(clips.glob("*/*"))


@pytest.fixture(scope="module")
def labels(videos):
    return [video.parent.name for video in videos]


def test_every_form_of_the_same_data_gives_the_same_model(videos, labels, clips, model):
    forms = [
        {"data": videos, "labels": labels},
        {"data": np.array(list(map(str, videos))), "labels": pd.Series(labels, index=range(100, 115))},
        {"data": pd.DataFrame({"Path": videos, "Label": pd.Categorical(labels), "notes": np.nan})},
        {"data": {"path": videos, "label": labels}},
        {"data": read_dataset(clips)},
        {"data": read_dataset(clips).clips},
        {"data": videos, "labels": pd.DataFrame({"label": labels})},
        {"data": Dataset([Clip(str(video), label) for video, label in zip(videos, labels, strict=True)])},
    ]
    assert all(kinetrace.train(**form, **OPTIONS).to_bytes() == model.to_bytes() for form in forms)


def test_a_dataframe_reads_as_its_file_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [("a.mp4", "01", 1, 0.00001, 2), ("a.mp4", "1", 1, 3, 4.125), ("b.mp4", "2", 2, "", "")]
    table = write_table(Path("t.csv"), "path,label,group,start,end", rows)
    assert [c.labels for c in read_dataset(pd.read_csv(table)).clips] == [("1",), ("1",), ("2",)]
    assert read_dataset(pd.read_csv(table, dtype={"label": str})).clips == read_dataset(table).clips


def test_arrays_are_judged_as_in_memory_and_leave_no_files(videos, labels, model):
    arrays = [np.array(rgb_frames(video)) for video in videos]
    grey = arrays[0][..., 1]
    data = read_dataset([arrays[0], iter(grey)], labels=[0, 1])
    paths = data.paths
    for path, frames in zip(paths, (arrays[0], grey), strict=True):
        assert model.predict(path, jobs=1).scores == model.predict(frames, jobs=1).scores
    del data
    gc.collect()
    assert not paths[0].parent.exists()
    result = kinetrace.evaluate(arrays, labels=labels, groups=list(range(5)) * 3, folds=2, source_fps=25, **OPTIONS)
    assert (result.clips, result.grouped, result.accuracy > 0.8) == (15, True, True)
    assert [trial.clip.path.stem for trial in result.trials] == [f"video-{n}" for n in range(15)]


def test_lists_of_labels_are_multi_label():
    data = read_dataset(["a", "b", "c"], labels=[["Run", "jump"], "run", []])
    assert ([clip.labels for clip in data.clips], data.multi_label) == ([("Run", "jump"), ("Run",), ()], True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": ["a", "b"]}, "needs a list of their classes, given as labels="),
        ({"data": ["a", "b"], "method": ["x", "y"]}, "give a list of classes as labels="),
        ({"data": ["a", "b"], "labels": ["x"]}, "has 2 videos, but 1 labels"),
        ({"data": ["a", "b"], "labels": ["x", np.nan]}, "video 1 has no label"),
        ({"data": ["a", "b"], "labels": ["x", "y"], "groups": [1, None]}, "video 1 has no group"),
        ({"data": ["a", np.zeros((20, 50, 50))], "labels": ["x", "y"]}, "video 1: frame 0 is float64"),
        ({"data": ["a", None], "labels": ["x", "y"]}, "video 1 is None"),
        ({"data": ["a", "b"], "labels": np.eye(2, dtype=int)}, "labels are columns of 0 and 1"),
        ({"data": ["a", "b"], "labels": {"a": "x", "b": "y"}}, "labels must be a list in the order of the videos"),
        ({"data": np.zeros((20, 50, 50, 3), np.uint8), "labels": ["x"]}, "this is one video"),
        ({"data": [], "labels": []}, "lists no videos"),
        ({"data": "clips", "labels": ["x"]}, "labels and groups go with a list of videos"),
        ({"data": pd.DataFrame({"film": ["a"], "label": ["x"]})}, "has no column 'path'"),
        ({"data": pd.DataFrame({"path": ["a", "b"], "label": ["x", None]})}, "line 2 has no label"),
        ({"data": pd.DataFrame({"path": ["a"], "label": [["x", "y"]]})}, "expected one name or number, not a list"),
    ],
)
def test_data_that_does_not_fit(arguments, message):
    with pytest.raises(KinetraceError, match=message):
        kinetrace.train(**arguments)


def test_the_classifier_in_scikit_learn(videos, labels, new_clips, caplog):
    numbers = np.repeat([3, 20, 200], 5)  # as text they sort otherwise
    classifier = VideoClassifier(**OPTIONS)
    assert clone(classifier).get_params() == classifier.get_params()
    assert cross_val_score(classifier, videos, numbers, groups=list(range(5)) * 3, cv=GroupKFold(3)).mean() > 0.8
    search = GridSearchCV(classifier, {"method": ["auto", "bow"]}, cv=3, scoring="neg_log_loss", error_score="raise")
    search.fit(pd.DataFrame({"path": videos}), numbers)
    new = sorted(new_clips.glob("*/*"))
    assert search.predict(new).tolist() == [3, 3, 20, 20, 200, 200]
    np.testing.assert_allclose(search.predict_proba([moving_square(4)]), [[1 / 3] * 3])
    assert "given the commonest class: too short" in caplog.text
    assert len(search.transform(new)) == 6
    with pytest.raises(InputError, match="has segments or regions, and only whole videos can be used here"):
        search.predict(pd.DataFrame({"path": new, "start": 0, "end": 1}))
    with pytest.raises(InputError, match=r"gone\.mp4"):
        search.predict(["gone.mp4"])


def test_shortened_vectors_keep_inner_products_and_classes(model, new_clips):
    videos = sorted(new_clips.glob("*/*"))
    whole, short, tiny = (model.transform(videos, width=width, jobs=1) for width in (None, 2000, 2))
    np.testing.assert_allclose(short @ short.T, whole @ whole.T, atol=0.1)
    distances = np.linalg.norm(tiny[:, None] - tiny, axis=2) + np.eye(6)
    assert distances.argmin(axis=1).tolist() == [1, 0, 3, 2, 5, 4]
    np.testing.assert_array_equal(model.transform(videos[3:4], width=2000, jobs=1)[0], short[3])
    with pytest.raises(InputError, match="too short"):
        model.transform([moving_square(4)], jobs=1)


def test_evaluate_gives_each_clips_prediction(clips, videos, run):
    command = ("evaluate", clips, "--config", "small.toml", "--folds", 2, "--json", "--csv", "tests.csv")
    figures = json.loads(run(*command)[1])
    rows = list(csv.DictReader((table := Path("tests.csv")).read_text().splitlines()))
    assert sorted(row["path"] for row in rows) == list(map(str, videos))
    assert np.mean([int(row["right"]) for row in rows]) == figures["accuracy"]
    for row, said in zip(rows, figures["predictions"], strict=True):
        assert ([row["true"]], row["fold"], row["predicted"]) == (
            said["true"],
            said["fold"],
            "".join(said["predicted"]),
        )
        assert float(row["score:wave"] or 0) == pytest.approx(said["scores"].get("wave", 0), abs=1e-6)
    assert run(*command)[0] == 0
    table.write_bytes(table.read_bytes().replace(b",jump,jump,", b",wave,jump,"))
    assert "will not be overwritten" in run(*command)[2]
