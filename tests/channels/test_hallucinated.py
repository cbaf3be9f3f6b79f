import shutil

import pytest

import kinetrace
from kinetrace import KinetraceError
from kinetrace.channels import hallucinated
from kinetrace.features import pipeline, window_features
from kinetrace.networks.i3d import I3D
from support import SMALL, rgb_frames, write_table, write_video

WITH_OFF = {
    "backbone": {"name": "i3d", "side": 32, "flow": True},
    "targets": SMALL["targets"] | {"streams": ["bow", "fv1", "off"]},
}


@pytest.mark.parametrize("head", [{}, {"network": {"width": 8, "epochs": 1, "views": 0}}], ids=["svm", "network"])
def test_prediction_computes_no_trajectory_and_no_flow(head, clips, new_clips, i3d_weights, tmp_path, monkeypatch):
    kinetrace.train(clips, "hallucinate", config=WITH_OFF | head, weights=i3d_weights, jobs=1).save(tmp_path / "model")
    for owner, name in ((pipeline, "_track"), (window_features, "tvl1_flow"), (I3D, "embed_flow")):
        monkeypatch.setattr(owner, name, lambda *_, name=name, **__: pytest.fail(f"{name} was called"))
    rgb_only = shutil.copy(i3d_weights / "rgb_imagenet.pt", tmp_path)
    model, video = kinetrace.load(tmp_path / "model"), new_clips / "wave/person0_wave.mp4"
    assert model.predict(video, weights=rgb_only, cache=tmp_path / "cold", jobs=1).label in model.classes


def test_unlabelled_footage_teaches_the_streams_but_never_holds_a_test_clip(
    clips, new_clips, i3d_weights, tmp_path, monkeypatch
):
    copy = write_video(tmp_path / "copy.avi", rgb_frames(clips / "jump/person0_jump.mp4"), codec="mpeg4")
    counts, targets = [], hallucinated.window_targets

    def counting(recipe, data, runtime):
        counts.append(len(data.unlabelled))
        return targets(recipe, data, runtime)

    monkeypatch.setattr(hallucinated, "window_targets", counting)
    options = {"config": SMALL, "weights": i3d_weights, "jobs": 1}
    kinetrace.evaluate(clips, "hallucinate", unlabelled=[clips, new_clips, copy], folds=2, **options)
    assert counts == [6, 6]
    with_footage = kinetrace.train(clips, "hallucinate", unlabelled=new_clips, **options)
    assert (counts[-1], with_footage.training_clips) == (6, 15)
    with pytest.raises(KinetraceError, match="was trained on all of these clips"):
        kinetrace.evaluate(new_clips, model=with_footage, weights=i3d_weights)
    with pytest.raises(KinetraceError, match="only hallucinate learns from unlabelled footage"):
        kinetrace.train(clips, unlabelled=new_clips)


def test_test_clips_stay_out_of_the_footage_when_a_fold_chooses_another_rate(clips, i3d_weights, tmp_path, monkeypatch):
    rows, counts, targets = [], [], hallucinated.window_targets
    for video in sorted(clips.glob("[jw]*/person[012]*")):
        fps = 12 if "person0" in video.name else 25
        rows.append((write_video(tmp_path / "v" / video.name, rgb_frames(video), fps=fps), video.parent.name, fps))
    monkeypatch.setattr(
        hallucinated, "window_targets", lambda r, d, t: counts.append(len(d.unlabelled)) or targets(r, d, t)
    )
    table, config = write_table(tmp_path / "t.csv", "path,label,fold", rows), SMALL | {"backbone": {"side": 32}}
    kinetrace.evaluate(
        table, "hallucinate", config=config, backbone="i3d", unlabelled=tmp_path / "v", weights=i3d_weights, jobs=1
    )
    assert counts == [0, 0]
