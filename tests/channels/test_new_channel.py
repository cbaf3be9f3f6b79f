"""A new channel takes one file, as this one would be, and one line in `METHODS`."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
import pytest
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

import kinetrace
from kinetrace import KinetraceError
from kinetrace.channels.base import Channel, Encoded, unit
from kinetrace.channels.fisher import Fisher
from kinetrace.channels.words import Words
from kinetrace.execution.runtime import Runtime
from kinetrace.features.pipeline import stream_features
from kinetrace.model.methods import METHODS, Method
from kinetrace.settings import Settings, between
from support import CLASSES, SMALL, write_recording


@dataclass(frozen=True, kw_only=True)
class MeanSettings(Settings):
    power: Annotated[float, between(0.1, 2)] = 1.0


class Mean(Channel):
    """The mean descriptor, less that of the training clips."""

    sections: ClassVar = {"mean": MeanSettings}

    def __init__(self, analysis, mean):
        super().__init__(analysis)
        self.power, self.mean = mean.power, 0

    def fit(self, data, runtime):
        self.mean = np.mean(list(map(self.encode, data.selections)), axis=0)
        return Encoded(np.array(list(map(self.encode, data.selections))))

    def encode(self, selection):
        rows = np.vstack([np.zeros(self.analysis.tracker.width), *selection.batches()])
        return unit(np.mean(np.abs(rows) ** self.power, axis=0)) - self.mean

    def arrays(self):
        return {"mean": self.mean}

    def restore(self, arrays):
        self.mean = arrays["mean"]
        return self


def test_alone_it_gives_what_scikit_learn_makes_of_its_vectors(clips, new_clips, monkeypatch):
    monkeypatch.setitem(METHODS, "toy", Method({"mean": Mean}, weighed=False))
    model, videos = kinetrace.train(clips, "toy", jobs=1), [*sorted(clips.glob("*/*")), *new_clips.glob("*/*")]
    selections = list(stream_features(videos, model.recipe.analysis, Runtime.of(jobs=1)))
    vectors = np.array(list(map(model.head.channels["mean"].encode, selections)))
    peer = OneVsRestClassifier(SVC(C=100, kernel="linear")).fit(vectors[:15], [v.parent.name for v in videos[:15]])
    np.testing.assert_allclose(list(map(model.head.decide, selections)), peer.decision_function(vectors), atol=0.01)


def test_every_verb_works_with_it(clips, new_clips, tmp_path, monkeypatch):
    monkeypatch.setitem(METHODS, "toy", Method({"mean": Mean, "fisher": Fisher, "words": Words}))
    options = {"config": SMALL, "overrides": ["mean.power=0.5"], "jobs": 1}
    kinetrace.train(clips, "toy", **options).save(tmp_path / "model")
    model = kinetrace.load(tmp_path / "model")
    assert model.head.channels["mean"].power == 0.5
    assert (len(model.head.shares), model.head.shares.sum()) == (3, pytest.approx(1))
    assert [each.label for each in model.predict_many(new_clips)] == [name for name in CLASSES for _ in range(2)]
    assert kinetrace.compare(clips, ["toy"], folds=3, **options).picked.accuracy > 0.7
    assert kinetrace.explain(model, new_clips / "wave/person0_wave.mp4").label == "wave"
    write_recording(tmp_path / "long.mp4", [(None, 2), ("wave", 3)])
    assert kinetrace.timeline(model, tmp_path / "long.mp4", min_score=0.34).totals["wave"].seconds > 2
    with pytest.raises(KinetraceError, match=r"power must be a number from 0\.1 to 2, not 3"):
        kinetrace.train(clips, "toy", overrides=["mean.power=3"])
