import json
import shlex
from pathlib import Path

import pytest

import kinetrace
from kinetrace import KinetraceError, Prediction
from kinetrace.data.clips import Clip
from kinetrace.evaluation.comparison import options_for
from kinetrace.evaluation.results import Trial, difference
from support import SMALL


def test_methods_share_folds_and_features_and_the_pick_can_be_trained(run, clips, tmp_path):
    options = ["--config", "small.toml", "--set", "bow.words=40", "--crop", "0,0,160,120", "--group-by", r"person\d"]
    status, out, err = run("compare", clips, *options, "--cache", "cache", "--folds", "3", "--json", "--plot", "a.png")
    result = json.loads(out)
    _, fisher, bow = result["methods"]
    assert (status, err[:45]) == (0, "Comparing auto, fisher, bow will take roughly")
    assert len(list((tmp_path / "cache").rglob("*.features"))) == 2 * 15  # within a budget for auto, and whole
    assert [fold["clips"] for fold in fisher["folds"]] == [fold["clips"] for fold in bow["folds"]]
    assert min(bow[name] for name in ("training_seconds", "prediction_cost", "model_bytes")) > 0
    assert bow["behind_best"]["within_noise"]
    assert (tmp_path / "a.png").read_bytes()[1:4] == b"PNG"
    assert run(*shlex.split(result["command"])[1:])[0] == 0
    recipe = kinetrace.load("model.safetensors").recipe
    assert (recipe.method, recipe.analysis.video.crop) == (result["pick"], (0, 0, 160, 120))


def test_a_backbone_beside_trajectories(clips, i3d_weights):
    result = kinetrace.compare(
        clips, ["backbone", "fisher"], config=SMALL, backbone="i3d", weights=i3d_weights, folds=2
    )
    assert result.pick == "fisher"
    assert result.picked.accuracy == kinetrace.evaluate(clips, config=SMALL, folds=2).accuracy
    with pytest.raises(KinetraceError, match="did you mean 'fusion'"):
        kinetrace.compare(clips, ["fisher", "fusoin"])


@pytest.mark.parametrize(("wins", "group_size", "noise"), [(0, 1, True), (4, 1, True), (12, 1, False), (12, 20, True)])
def test_what_counts_as_noise(wins, group_size, noise):
    def trials(wrong):
        said = [Prediction(path=None, labels=("b" if n < wrong else "a",)) for n in range(100)]
        return [Trial("1", Clip(Path(str(n)), ("a",)), n // group_size, each) for n, each in enumerate(said)]

    found = difference(trials(0), trials(wins), seed=0)
    assert (found.gain, found.within_noise) == (wins / 100, noise)


def test_only_hallucinate_is_given_streams():
    options = {"streams": "other.safetensors", "jobs": 1}
    assert [options_for(method, options) for method in ("auto", "hallucinate")] == [{"jobs": 1}, options]
