"""A setting with no effect gets a note."""

from pathlib import Path

import pytest

from kinetrace.model.options import read_options, split_options


@pytest.mark.parametrize(
    ("method", "options", "note"),
    [
        ("fisher", {"overrides": ["bow.words=9"]}, "bow.words has no effect: method fisher does not use that"),
        ("bow", {"overrides": ["fisher.c=9", "fisher.keep=1"]}, "fisher.c, fisher.keep have no effect"),
        (None, {"overrides": ["texture.side=99"]}, "texture.side has no effect"),
        ("backbone", {"camera": "fixed", "size": 99}, "tracker.camera, video.size have no effect"),
        ("fusion", {"overrides": ["targets.words=9"]}, "targets.words has no effect"),
        (None, {"camera": "moving", "subtract_background": True}, "tracker.camera has no effect: subtracting"),
        (None, {"size": 99, "overrides": ["video.size=50"]}, "--set video.size has no effect: the option size"),
        (None, {"weights": "w", "device": "cpu"}, "weights has no effect"),
        ("backbone", {"overrides": ["backbone.window=0", "backbone.hop=4"]}, "backbone.hop has no effect"),
        ("dtd", {"overrides": ["dtd.join=alone", "fisher.gaussians=4"]}, "fisher.gaussians has no effect"),
    ],
)
def test_a_note(method, options, note, caplog):
    split_options(method, None, options)
    assert caplog.messages[0].startswith(note)


@pytest.mark.parametrize("recipe", sorted(Path(__file__).parents[2].glob("recipes/*")), ids=lambda path: path.stem)
def test_the_papers_recipes_have_none(recipe):
    assert read_options(None, recipe, {"size": None, "seed": 1})[2] == {}


def test_compare_notes_only_what_no_method_uses(run, tmp_path):
    err = run("compare", tmp_path, "--set", "bow.words=9", "--set", "fisher.c=9", "--set", "texture.side=99")[2]
    assert [line.split()[1] for line in err.splitlines() if line.startswith("note")] == ["texture.side"]


def test_an_option_that_agrees_with_a_setting_has_none():
    assert read_options(None, None, {"crop": (0, 0, 50, 50), "overrides": ["video.crop=[0,0,50,50]"]})[2] == {}


def test_options_that_a_saved_model_or_a_verb_does_not_use(run, model_file, new_clips):
    video = new_clips / "jump/person0_jump.mp4"
    assert "note: weights has no effect" in run("predict", model_file, video, "--weights", "w")[2]
    assert "fisher.c has no effect: nothing is learned" in run("extract", video, "-o", "o", "--set", "fisher.c=9")[2]
    assert "--no-background has no effect" in run("evaluate", new_clips, "--model", model_file, "--no-background")[2]
