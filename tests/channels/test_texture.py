import tomllib
from pathlib import Path

import numpy as np
import pytest
import torch

import kinetrace
from kinetrace import KinetraceError
from kinetrace.encoding import FisherVector
from kinetrace.model.recipe import Recipe
from kinetrace.networks.dtd import DtdNetwork, ResponseNorm
from support import SMALL

PAPER = tomllib.loads((Path(__file__).parents[2] / "recipes/shi2015-dtd.toml").read_text())


def test_the_papers_sizes():
    recipe = Recipe.from_table(PAPER)
    network = DtdNetwork(4, recipe.settings["texture"].side, 6, recipe.settings["dtd"], seed=0)
    kinds = [type(layer).__name__ for layer in network.modules()]
    assert [kinds.count(kind) for kind in ("Conv2d", "MaxPool2d", "ResponseNorm", "Linear")] == [4, 3, 2, 1]
    descriptor = network.describe(network.prepared(torch.rand(4, 165, 165)))

    fisher = recipe.new_head().channels["fisher"]
    rows = np.random.default_rng(0).random((256, 426), np.float32)
    encoder = FisherVector(recipe.settings["fisher"].gaussians, sizes=fisher._sizes, max_iter=1).fit(
        fisher._chosen(rows)
    )
    assert (len(descriptor), *encoder.part_sizes_) == (6144, 24_576, 27_648, 49_152)
    assert len(descriptor) + encoder.transform([fisher._chosen(rows)]).size == 107_520


def test_response_normalisation_is_caffes():
    x = 300 * torch.rand(2, 5, 4, 4, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(ResponseNorm()(x), torch.nn.LocalResponseNorm(3, 5e-5, 0.75, 2)(x))


def test_the_descriptor_alone_learns_and_can_be_extracted(clips, new_clips, tmp_path):
    model = kinetrace.train(clips, "dtd", config={"dtd": {"join": "alone", "epochs": 60}})
    assert sum(p.label == p.path.parent.name for p in model.predict_many(new_clips)) >= 5
    (result,) = kinetrace.extract(new_clips / "wave/person0_wave.mp4", tmp_path, "dtd", model=model)
    assert np.load(result.output)["vector"].shape == (model.recipe.settings["dtd"].descriptor_size(165),)
    with pytest.raises(KinetraceError, match="give a model that was trained with method dtd"):
        kinetrace.extract(new_clips, tmp_path, "dtd")


def test_a_network_that_only_memorises_is_not_trusted(clips, monkeypatch):
    def noise(clip, settings):
        random = np.random.default_rng(int(clip.fingerprint, 16))
        return (9 * np.kron(random.random((4, 11, 11)) < 0.3, np.ones((15, 15))).astype(np.float32),)

    monkeypatch.setattr("kinetrace.channels.texture.textures_of", noise)
    model = kinetrace.train(clips, "dtd", config=SMALL | {"dtd": {"epochs": 30, "augment": False}})
    assert model.head.shares[1] <= 0.25


def test_a_network_that_does_not_fit_its_canvases_is_refused():
    with pytest.raises(KinetraceError, match="canvases of side 32 are too small"):
        Recipe.from_table({"method": "dtd", "texture": {"side": 32}})
