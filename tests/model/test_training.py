import json
import shutil

import numpy as np
import pytest
import safetensors.numpy
from safetensors import safe_open

import kinetrace
from kinetrace import InputError, KinetraceError
from support import SMALL, moving_square, texture, write_table, write_video


def test_bad_videos_are_named_and_left_out(clips, model, tmp_path, caplog):
    shutil.copytree(clips, tmp_path / "clips")
    (tmp_path / "clips/wave/empty.mp4").touch()
    write_video(tmp_path / "clips/wave/short.mp4", moving_square(10))
    trained = kinetrace.train(tmp_path / "clips", config=SMALL, jobs=1)
    assert [error.cause[:9] for error in trained.skipped] == ["the file ", "too short"]
    assert [r.getMessage() for r in caplog.records if r.levelname == "ERROR"] == [
        str(error) for error in trained.skipped
    ]
    np.testing.assert_equal(trained.head.arrays(), model.head.arrays())


@pytest.mark.parametrize(
    ("labels", "message"), [("aaaa", "only one class, 'a'"), ("aaab", "class 'b' has only 1 clip, .* at least 2")]
)
def test_too_few_classes_or_clips(clips, tmp_path, labels, message):
    table = write_table(tmp_path / "t.csv", "path,label", zip(clips.glob("*/*"), labels, strict=False))
    with pytest.raises(InputError, match=message):
        kinetrace.train(table)


def test_a_full_size_codebook_on_few_clips_is_right_and_says_so(clips, new_clips):
    predictions = kinetrace.train(clips, jobs=1).predict_many(new_clips, jobs=1)
    assert min(p.scores[p.path.parent.name] for p in predictions) > 0.6


def test_a_class_with_no_readable_clip(clips, tmp_path):
    rows = [(path, "a") for path in clips.glob("wave/*")] + [("gone.mp4", "b"), ("lost.mp4", "b")]
    with pytest.raises(InputError, match="class 'b' has no usable clip"):
        kinetrace.train(write_table(tmp_path / "t.csv", "path,label", rows), jobs=1)


def test_a_class_that_will_claim_still_clips_is_named(clips, tmp_path, caplog):
    shutil.copytree(clips, tmp_path / "clips")
    for seed in range(3):
        write_video(tmp_path / f"clips/jump/frozen{seed}.mp4", [texture(120, 160, seed)] * 20)
    shutil.copy(clips / "wave/person0_wave.mp4", tmp_path / "clips/squat")
    model = kinetrace.train(tmp_path / "clips", config=SMALL, jobs=1)
    assert (model.still_classes, model.resting_classes) == (("jump",), ())
    assert kinetrace.timeline(model, tmp_path / "clips/jump/frozen0.mp4", min_score=0).intervals == []
    assert "class 'jump' has almost no trajectories in 3 of its 8 clips" in caplog.text
    assert "person0_wave.mp4 are identical, but have different labels" in caplog.text


def test_settings_reach_the_model(clips, new_clips, tmp_path):
    config = tmp_path / "config.toml"
    config.write_text('[video]\nsize = 64\n[fisher]\ngaussians = 4\njoint = true\ndescriptors = ["mbhx", "hof"]\n')
    kinetrace.train(clips, "fisher", config=config, size=100, crop=(20, 0, 120, 120), camera="fixed", jobs=1).save(
        tmp_path / "m"
    )
    model = kinetrace.load(tmp_path / "m")
    assert model.recipe.analysis.video == kinetrace.VideoSettings(
        size=100, fps=25, crop=(20, 0, 120, 120), crop_frame=(160, 120)
    )
    assert model.recipe.analysis.tracker.camera == "fixed"
    assert model.head.terms["fisher"].kernel.arrays["weights"].shape == (3, 2 * 4 * (54 + 48) + 1)
    assert model.predict(new_clips / "wave/person0_wave.mp4").label == "wave"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[fisher]\ngausians = 4", r"unknown setting 'gausians' in \[fisher\]; did you mean 'gaussians'"),
        ("[fisher]\ngaussians = 0", "gaussians must be a whole number from 1 to 4,096, not 0"),
        ("[fisher]\nc = 'high'", "c must be a number"),
        ("method = 'svm'", "method cannot be 'svm'; choose from auto, fisher, bow, dtd, backbone"),
        ("[network]", "the default method uses no backbone"),
        ("method = 'backbone'\n[backbone]\nchecksum = 5", "checksum must be text"),
        ("method = 'fusion'\n[network]\nmultitask = true", "multitask is a form of method hallucinate"),
        ("method = 'backbone'\n[backbone]\nname = 'i3d'\n[network]\nconv = ['haf']", "set frames = 64"),
        ("video = 3", "expected a table"),
        ("[video]\ncrop = [1, 2]", "crop must be 4 whole numbers"),
        ("[video", "line 1|end of document"),
    ],
)
def test_bad_configs(clips, tmp_path, text, message):
    (tmp_path / "config.toml").write_text(text)
    with pytest.raises(KinetraceError, match=f"config.toml: .*({message})"):
        kinetrace.train(clips, config=tmp_path / "config.toml")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "not a kinetrace model"),
        (lambda data: data[:-100], "truncated"),
        (lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:], "checksum"),
        (lambda data: data.replace(b"jump", b"jumq"), "checksum"),
        (lambda data: data.replace(b'format\\": 2', b'format\\": 3'), "newer kinetrace"),
        (lambda data: safetensors.numpy.save({"a": np.ones(2)}), "not a kinetrace model"),
    ],
)
def test_bad_model_files(model_file, tmp_path, damage, message):
    (tmp_path / "bad.safetensors").write_bytes(damage(model_file.read_bytes()))
    with pytest.raises(InputError, match=f"bad.safetensors: .*{message}"):
        kinetrace.load(tmp_path / "bad.safetensors")


def test_the_metadata_is_plain_json(model_file):
    with safe_open(model_file, "numpy") as file:
        facts = json.loads(file.metadata()["kinetrace"])
    assert (facts["format"], facts["classes"]) == (2, ["jump", "squat", "wave"])
    assert (facts["recipe"]["video"]["size"], facts["recipe"]["tracker"]["preset"]) == (120, "fast")
