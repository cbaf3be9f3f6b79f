import shutil

import pytest

import kinetrace
from kinetrace import KinetraceError
from kinetrace.features import sources, window_features
from kinetrace.methods import hallucinate
from kinetrace.networks.i3d import I3D
from support import SMALL

WITH_OFF = {
    "backbone": {"name": "i3d", "side": 32, "flow": True},
    "targets": SMALL["targets"] | {"streams": ["bow", "fv1", "off"]},
}


@pytest.mark.parametrize("head", [{}, {"network": {"width": 8, "epochs": 1, "views": 0}}], ids=["svm", "network"])
def test_prediction_computes_no_trajectory_and_no_flow(head, clips, new_clips, i3d_weights, tmp_path, monkeypatch):
    kinetrace.train(clips, "hallucinate", config=WITH_OFF | head, weights=i3d_weights, jobs=1).save(tmp_path / "model")
    for owner, name in ((sources, "track"), (window_features, "tvl1_flow"), (I3D, "embed_flow")):
        monkeypatch.setattr(owner, name, lambda *_, name=name, **__: pytest.fail(f"{name} was called"))
    rgb_only = shutil.copy(i3d_weights / "rgb_imagenet.pt", tmp_path)
    model, video = kinetrace.load(tmp_path / "model"), new_clips / "wave/person0_wave.mp4"
    assert model.predict(video, weights=rgb_only, cache=tmp_path / "cold", jobs=1).label in model.classes


def test_unlabelled_footage_teaches_the_streams_but_never_holds_a_test_clip(clips, new_clips, i3d_weights, monkeypatch):
    counts, targets = [], hallucinate.window_targets

    def counting(recipe, data, runtime):
        counts.append(len(data.unlabelled))
        return targets(recipe, data, runtime)

    monkeypatch.setattr(hallucinate, "window_targets", counting)
    options = {"config": SMALL, "weights": i3d_weights, "jobs": 1}
    kinetrace.evaluate(clips, "hallucinate", unlabelled=[clips, new_clips], folds=2, **options)
    assert counts == [6, 6]
    with_footage = kinetrace.train(clips, "hallucinate", unlabelled=new_clips, **options)
    assert (counts[-1], with_footage.training_clips) == (6, 15)
    with pytest.raises(KinetraceError, match="was trained on all of these clips"):
        kinetrace.evaluate(new_clips, model=with_footage, weights=i3d_weights)
    with pytest.raises(KinetraceError, match="only hallucinate learns from unlabelled footage"):
        kinetrace.train(clips, unlabelled=new_clips)
