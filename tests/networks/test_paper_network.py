from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from kinetrace import TrackerSettings
from kinetrace.channels.targets import Targets, TargetSettings
from kinetrace.encoding import PowerNormalizer
from kinetrace.execution.cache import Cache
from kinetrace.execution.runtime import Runtime
from kinetrace.networks.learner import Learner
from kinetrace.networks.settings import NetworkSettings
from kinetrace.networks.streams import Network, Stream, power_normalise

TINY = NetworkSettings(width=16, total_sketch=24, epochs=12, batch_size=8, learning_rate=3e-3)


def shapes(module):
    return [tuple(weight.shape) for name, weight in module.named_parameters() if name.endswith("weight")]


def test_the_papers_layers():
    with torch.device("meta"):
        fc, conv = (Stream((1024, 7, 2), 1000, NetworkSettings(), conv=flag) for flag in (False, True))
        sizes = {"bow": 1000, "fv1": 54_528, "fv2": 54_528}
        plain, several = (Network((1024, 7, 2), sizes, 51, NetworkSettings(sketches=n), exact=False) for n in (1, 4))
    assert shapes(fc) == [(1024, 1024 * 7 * 2), (1000, 1024)]
    assert shapes(conv) == [(1016, 1024, 3, 2), (1008, 1016, 3, 1), (1000, 1008, 3, 1)]
    assert (len(plain.prednet[0].buckets), shapes(plain.prednet)) == (4000, [(2000,), (51, 2000)])
    assert len(several.prednet[0].buckets) == 13_000


@given(st.sampled_from(["asinhe", "sigme", "axmin", "none"]), st.integers(0, 100))
def test_power_normalisation_is_the_encoders(kind, seed):
    x = np.random.default_rng(seed).normal(size=(3, 500))
    np.testing.assert_allclose(power_normalise(torch.tensor(x), kind, None), PowerNormalizer(kind).transform(x))


@pytest.mark.parametrize("power", ["asinhe", "sigme", "axmin", "none"])
@pytest.mark.parametrize("name", ["bow", "fv1"])
def test_a_stream_can_reach_its_target(power, name):
    """At the paper's sizes: a bag of words fits a stream, and half a Fisher vector is sketched to it."""
    random = np.random.default_rng(0)
    pooled = random.poisson(random.exponential(5, 1000)) if name == "bow" else random.laplace(size=54_528)
    targets = Targets(TargetSettings(), TrackerSettings(), power, None)
    target = torch.tensor(targets.normalised(pooled.astype(np.float32))[None])
    torch.manual_seed(0)
    network = Network((4, 1, 1), {name: target.numel()}, 2, NetworkSettings(power=power), exact=False)
    (wanted,), x = network.sketched({name: target}).values(), torch.ones(1, 4, 1, 1)
    optimiser = torch.optim.Adam(network.streams.parameters(), 1e-4)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.01, 400)
    for _ in range(400):
        optimiser.zero_grad()
        (error := (network.hallucinate(x)[f"{name}_0"] - wanted).square().sum()).backward()
        optimiser.step()
        schedule.step()
    # SigmE and AxMin give nothing beyond ±1, and the sums of a sketch may lie there.
    beyond = (wanted - wanted.clip(-1, 1)).square().sum() if power in ("sigme", "axmin") else 0
    assert (error - beyond) / wanted.square().sum() < 0.05


def learn(settings, folder, progress=None):
    """Classes and targets that are both plain functions of the input. The last ten rows are unlabelled."""
    inputs = np.random.default_rng(0).normal(size=(1, 74, 3, 7, 1)).astype(np.float32)
    labels = np.eye(2)[(inputs[0, :, 0].sum(axis=(1, 2)) > 0).astype(int)]
    labels[-10:] = np.nan
    learner = Learner(settings, exact=False)
    learner.build((3, 7, 1), {"bow": 21}, 2, seed=0)
    wanted, runtime = (
        learner.sketch({"bow": inputs[0].reshape(74, -1) / 5}),
        Runtime.of(device="cpu", progress=progress),
    )
    learner.fit(inputs, wanted, labels, multi_label=False, cache=Cache(folder, 10**9), runtime=runtime)
    got = learner.network.hallucinate(torch.tensor(inputs[0]))
    error = np.mean([np.square(got[key].detach().numpy() - wanted[key]).mean() for key in wanted])
    return learner, (learner.logits(inputs[0], {}).argmax(axis=1) == labels.argmax(axis=1))[:-10].mean(), error


@pytest.mark.parametrize(
    "change",
    [{}, {"conv": ("haf", "bow")}, {"sketches": 3}, {"sketch_targets": False, "total_sketch": 0}, {"multitask": True}],
    ids=str,
)
def test_both_losses_are_learned(change, tmp_path):
    settings = replace(TINY, power="none", **change)
    _, accuracy, error = learn(settings, tmp_path)
    assert accuracy > 0.85
    assert error < learn(replace(settings, alpha=0.0), tmp_path)[2]


def test_interrupted_training_resumes_to_the_same_result(tmp_path, monkeypatch):
    monkeypatch.setattr("kinetrace.networks.checkpoints._SECONDS_BETWEEN_SAVES", 0)

    def interrupting(epochs, description, total):
        for epoch in epochs:
            if epoch == 5:
                raise KeyboardInterrupt
            yield epoch

    with pytest.raises(KeyboardInterrupt):
        learn(TINY, tmp_path / "a", interrupting)
    totals = []
    resumed = learn(TINY, tmp_path / "a", lambda epochs, _, total: totals.append(total) or epochs)[0]
    assert totals == [7]
    np.testing.assert_equal(resumed.arrays(), learn(TINY, tmp_path / "b")[0].arrays())
