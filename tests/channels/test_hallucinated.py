import shutil

import numpy as np
import pytest

import kinetrace
from kinetrace import InputError, KinetraceError
from kinetrace.channels import local_targets
from kinetrace.channels.hallucinated import Hallucinated
from kinetrace.execution.runtime import Runtime
from kinetrace.features import pipeline, window_features
from kinetrace.networks.i3d import I3D
from support import SMALL, frames_of, rgb_frames, write_table, write_video

WITH_OFF = {
    "backbone": {"name": "i3d", "side": 32, "flow": True},
    "targets": SMALL["targets"] | {"streams": ["bow", "fv1", "off"]},
    "network": {"width": 8, "epochs": 1, "views": 0},
}


@pytest.mark.parametrize("config", [SMALL, WITH_OFF], ids=["default", "network"])
def test_prediction_computes_no_trajectory_and_no_flow(config, clips, new_clips, i3d_weights, tmp_path, monkeypatch):
    model = kinetrace.train(clips, "hallucinate", config=config, weights=i3d_weights, timelines=False, jobs=1)
    model.save(tmp_path / "model")
    for owner, name in ((pipeline, "_track"), (window_features, "tvl1_flow"), (I3D, "embed_flow")):
        monkeypatch.setattr(owner, name, lambda *_, name=name, **__: pytest.fail(f"{name} was called"))
    rgb_only = shutil.copy(i3d_weights / "rgb_imagenet.pt", tmp_path)
    model, video = kinetrace.load(tmp_path / "model"), new_clips / "wave/person0_wave.mp4"
    assert model.predict(video, weights=rgb_only, cache=tmp_path / "cold", jobs=1).label in model.classes


def count_unlabelled(monkeypatch):
    counts, sample = [], Hallucinated._sample
    monkeypatch.setattr(
        Hallucinated, "_sample", lambda self, data, run: counts.append(len(data.unlabelled)) or sample(self, data, run)
    )
    return counts


def test_unlabelled_footage_teaches_the_streams_but_never_holds_a_test_clip(
    clips, new_clips, i3d_weights, tmp_path, monkeypatch
):
    copy = write_video(tmp_path / "copy.avi", rgb_frames(clips / "jump/person0_jump.mp4"), codec="mpeg4")
    counts = count_unlabelled(monkeypatch)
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
    rows, counts = [], count_unlabelled(monkeypatch)
    for video in sorted(clips.glob("[jw]*/person[012]*")):
        fps = 12 if "person0" in video.name else 25
        rows.append((write_video(tmp_path / "v" / video.name, rgb_frames(video), fps=fps), video.parent.name, fps))
    table, config = write_table(tmp_path / "t.csv", "path,label,fold", rows), SMALL | {"backbone": {"side": 32}}
    kinetrace.evaluate(
        table, "hallucinate", config=config, backbone="i3d", unlabelled=tmp_path / "v", weights=i3d_weights, jobs=1
    )
    assert counts == [0, 0]


@pytest.fixture(scope="module")
def quick(i3d_weights):
    config = {"method": "hallucinate", "backbone": {"name": "i3d", "side": 32}}
    return {"config": config, "weights": i3d_weights, "jobs": 1}


@pytest.fixture(scope="module")
def learned(clips, quick):
    return kinetrace.train(clips, timelines=False, **quick)


def selection_of(frames, model, quick):
    runtime = Runtime.of(weights=quick["weights"], jobs=1)
    return pipeline.features_in_memory(frames, model.recipe.for_prediction, runtime)


def test_the_streams_alone_tell_new_clips_apart(learned, quick):
    channel, term = learned.head.channels["hallucinated"], learned.head.terms["fisher"]
    actions = [action for action in learned.classes for _ in range(3)]
    vectors = [channel.encode(selection_of(frames_of(action, n), learned, quick)) for n, action in enumerate(actions)]
    evidence = np.array([term.kernel.evidence(vector[term.columns]) for vector in vectors])
    assert [learned.classes[best] for best in (evidence - evidence.mean(axis=0)).argmax(axis=1)] == actions


def test_mirroring_changes_only_the_sign_of_direction(learned, quick):
    channel, frames = learned.head.channels["hallucinated"], frames_of("wave", 3)
    plain, turned = (channel.encode(selection_of([f[:, ::sign] for f in frames], learned, quick)) for sign in (1, -1))
    direction = channel.parts("")["direction"]
    assert np.linalg.norm(plain[direction]) > 0.3
    turned[direction] *= -1
    assert np.linalg.norm(turned - plain) < 0.03


def test_a_long_selection_in_pieces_is_as_it_is_whole(learned, quick, monkeypatch):
    channel, clip = learned.head.channels["hallucinated"], selection_of(frames_of("jump", 3), learned, quick)
    whole = channel.encode(clip)
    monkeypatch.setattr(local_targets, "_PIECE_SLICES", 3)
    assert local_targets.stretches_of(clip) == [range(3), range(3, 6), range(6, 8)]
    assert [local_targets.stretches_of(clip.between(*span)) for span in [(8, 16), (9, 10), (90, 99)]] == [
        [range(1, 3)],
        [range(1, 2)],
        [range(7, 8)],
    ]
    np.testing.assert_allclose(channel.encode(clip), whole, atol=1e-3)


def test_reused_streams_need_no_tracking_and_are_never_tested_on_their_own_footage(
    learned, clips, new_clips, quick, model, tmp_path, monkeypatch
):
    learned.save(donor := tmp_path / "donor")
    monkeypatch.setattr(pipeline, "_track", lambda *_, **__: pytest.fail("it tracked"))
    kinetrace.train(new_clips, streams=donor, timelines=False, **quick).save(tmp_path / "new")
    with pytest.raises(InputError, match=r"donor: its streams learned from .*, so they cannot be tested on that"):
        kinetrace.evaluate(clips, streams=donor, folds=2, **quick)
    with pytest.raises(KinetraceError, match="give --streams or --unlabelled"):
        kinetrace.train(new_clips, streams=donor, unlabelled=clips, **quick)
    with pytest.raises(InputError, match="has no crop, and so must this model"):
        kinetrace.evaluate(clips, streams=donor, crop=(0, 0, 99, 99), folds=2, **quick)
    with pytest.raises(KinetraceError, match="give --method hallucinate"):
        kinetrace.train(new_clips, streams=donor)
    with pytest.raises(InputError, match=r"typo\.mp4: no such file"):
        kinetrace.train(new_clips, unlabelled="typo.mp4", **quick)
    model.save(donor)
    with pytest.raises(InputError, match="has no streams to reuse"):
        kinetrace.train(new_clips, streams=donor, **quick)

    new = kinetrace.load(tmp_path / "new")
    np.testing.assert_equal(*(each.head.channels["hallucinated"].arrays() for each in (new, learned)))
    assert new.predict(frames_of("squat", 11), weights=quick["weights"], jobs=1).label == "squat"
    with pytest.raises(KinetraceError, match="was trained on all of these clips"):
        kinetrace.evaluate(clips, model=new, weights=quick["weights"], jobs=1)
