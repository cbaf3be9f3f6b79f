"""Hub models are pinned to a commit, and never converted. A folder of files stands in for the hub."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub.errors import EntryNotFoundError
from safetensors.torch import load_file, save_file

import kinetrace
from kinetrace import KinetraceError
from kinetrace.networks import loading, snapshots
from kinetrace.networks.hub import HubBackbone

TINY = Path(__file__).parents[1] / "model/format1/tiny-backbone"
CONFIG = {"backbone": {"name": "someone/tiny", "frames": 2}}


class Hub:
    def __init__(self, folder):
        self.folder, self.asked = folder, []

    def publish(self, commit):
        self.main = commit
        return shutil.copytree(TINY, self.folder / commit)

    def download(self, name, file, revision):
        self.asked.append(revision)
        if not (path := self.folder / (revision or self.main) / file).exists():
            raise EntryNotFoundError(file)
        return str(path)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    hub = Hub(tmp_path / "hub")
    monkeypatch.setattr(snapshots, "hf_hub_download", hub.download)
    monkeypatch.setattr("transformers.modeling_utils.auto_conversion", lambda *_, **__: pytest.fail("it asked"))
    loading._load.cache_clear()
    yield hub
    loading._load.cache_clear()


def test_a_model_keeps_its_revision_when_upstream_changes(hub, new_clips, tmp_path):
    hub.publish("a" * 40)
    video, model = new_clips / "jump/person0_jump.mp4", kinetrace.train(new_clips, "backbone", config=CONFIG, jobs=1)
    model.save(tmp_path / "model")
    weights = hub.publish("b" * 40) / "model.safetensors"
    save_file({name: 2 * tensor for name, tensor in load_file(TINY / "model.safetensors").items()}, weights)
    loading._load.cache_clear()
    assert kinetrace.info(tmp_path / "model")["backbone"]["revision"] == "a" * 40
    assert kinetrace.load(tmp_path / "model").predict(video, cache=tmp_path / "cold") == model.predict(video)


def test_a_model_without_safetensors_is_refused(hub, new_clips):
    folder = hub.publish("a" * 40)
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(KinetraceError, match="no safetensors weights were found"):
        kinetrace.train(new_clips, "backbone", config=CONFIG, jobs=1)
    assert set(hub.asked) == {None, "a" * 40}


def test_weights_in_shards(hub):
    folder, whole = hub.publish("a" * 40), HubBackbone(str(TINY), None, torch.device("cpu"))
    (folder / "model.safetensors").unlink()
    whole.network.save_pretrained(folder, max_shard_size=10_000)
    assert HubBackbone("someone/tiny", None, torch.device("cpu")).checksum == whole.checksum
    assert len(hub.asked) > 5


@pytest.mark.parametrize(("device", "together"), [("cpu", True), ("mps", False)])
def test_only_one_thread_at_a_time_drives_mps(device, together):
    backbone, both = HubBackbone(str(TINY), None, torch.device("cpu")), threading.Barrier(2)
    backbone.device = torch.device(device)

    def meets_the_other(_):
        with backbone._running():
            try:
                return both.wait(10 if together else 0.3) >= 0
            except threading.BrokenBarrierError:
                return False

    with ThreadPoolExecutor(2) as pool:
        assert np.all(list(pool.map(meets_the_other, range(2)))) == together
