import hashlib
import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

import kinetrace
from kinetrace import KinetraceError
from kinetrace.execution.runtime import Runtime
from kinetrace.networks import i3d, loading
from kinetrace.networks.loading import load_backbone
from kinetrace.networks.settings import BackboneSettings
from support import SMALL, rgb_frames, texture

WINDOW = np.array([np.dstack([texture(224, 224, seed)] * 3) for seed in range(8)])[None]


def load(weights=None, cache=None, **settings):
    return load_backbone(BackboneSettings(**settings), Runtime.of(weights=weights, cache=cache, device="cpu"))[0]


def test_i3d_gives_the_check_value(real_data, i3d_weights):
    frames = np.array(rgb_frames(real_data / "reference/v_CricketShot_g04_c01_rgb.gif"))
    features = load(i3d_weights, name="i3d").embed(frames[None])["sequence"][0].mean(axis=0)
    state = torch.load(i3d_weights / "rgb_imagenet.pt", weights_only=True)
    logits = state["logits.conv3d.weight"].flatten(1).numpy() @ features + state["logits.conv3d.bias"].numpy()
    names = (real_data / "annotations/kinetics400/label_map.txt").read_text().splitlines()
    found = [logits[names.index("playing cricket")], logits[names.index("robot dancing")], np.linalg.norm(logits)]
    np.testing.assert_allclose(found, [17.640, 12.155, 83.242], atol=0.01)


def test_i3d_gives_the_papers_shape(i3d_weights):
    backbone = load(i3d_weights / "rgb_imagenet.pt", name="i3d", flow=True)
    assert backbone.embed(np.zeros((1, 64, 32, 32, 3), np.uint8))["sequence"].shape == (1, 7, 1024)
    assert backbone.embed_flow(np.zeros((1, 64, 32, 32, 2), np.float32)).shape == (1, 7, 1024)


def test_downloads_are_checked(i3d_weights, tmp_path, monkeypatch):
    monkeypatch.setattr(i3d, "_SOURCE", f"{i3d_weights.as_uri()}/")
    with pytest.raises(KinetraceError, match="does not match its checksum"):
        load(name="i3d", cache=tmp_path)
    assert not list(tmp_path.rglob("*.pt"))
    data = (i3d_weights / "rgb_imagenet.pt").read_bytes()
    monkeypatch.setitem(i3d._BLOBS, "rgb_imagenet.pt", hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest())
    assert load(name="i3d", cache=tmp_path).checksum == load(i3d_weights, name="i3d").checksum
    monkeypatch.setattr(i3d, "_SOURCE", f"{tmp_path.as_uri()}/gone/")
    with pytest.raises(KinetraceError, match=r"cannot download .* give its folder as --weights"):
        load(name="i3d", flow=True, cache=tmp_path)


def test_other_weights_are_refused(i3d_weights, tmp_path):
    with pytest.raises(KinetraceError, match="not the weights of I3D's RGB network"):
        load(i3d_weights / "flow_imagenet.pt", name="i3d")
    with pytest.raises(KinetraceError, match=r"rgb_imagenet\.pt: no such file; get it from https"):
        load(tmp_path, name="i3d")
    state = torch.load(i3d_weights / "rgb_imagenet.pt", weights_only=True)
    state["Mixed_3b.b0.bn.running_var"] *= 4
    torch.save(state, tmp_path / "other.pt")
    with pytest.raises(KinetraceError, match="not those that the model was trained with"):
        load(tmp_path / "other.pt", name="i3d", checksum=load(i3d_weights, name="i3d").checksum)


@pytest.mark.parametrize(
    ("name", "width", "mixes"), [(BackboneSettings.name, 768, True), ("facebook/dinov2-small", 384, False)]
)
def test_hub_models(name, width, mixes):
    backbone, still = load(name=name), WINDOW[:, :1].repeat(8, axis=1)
    moving, resting = backbone.embed(WINDOW), backbone.embed(still)
    assert (moving["sequence"].shape, moving["change"].shape) == ((1, 8, width), (1, 4 * width))
    assert resting["change"].max() < 1e-3 < moving["change"].mean()
    assert np.allclose(moving["sequence"][0, 0], resting["sequence"][0, 0], atol=1e-4) != mixes


def test_a_folder_never_runs_on_random_weights(tmp_path):
    config = transformers.Dinov2Config(hidden_size=8, num_hidden_layers=1, num_attention_heads=1, image_size=56)
    transformers.Dinov2Model(config).save_pretrained(tmp_path / "whole")
    (tmp_path / "whole/preprocessor_config.json").write_text('{"image_mean": [0, 0, 0], "image_std": [1, 1, 1]}')
    assert load(name=str(tmp_path / "whole")).side == 56
    shutil.copytree(tmp_path / "whole", tmp_path / "part")
    save_file(
        dict(list(load_file(tmp_path / "whole/model.safetensors").items())[1:]), tmp_path / "part/model.safetensors"
    )
    with pytest.raises(KinetraceError, match="would be left random"):
        load(name=str(tmp_path / "part"))
    with pytest.raises(KinetraceError, match=r"cannot load the backbone .* give its folder as --weights"):
        load(name=str(tmp_path))


def test_a_missing_extra_gets_one_line(clips, monkeypatch):
    monkeypatch.setattr(loading, "find_spec", lambda name: None)
    with pytest.raises(KinetraceError, match=r'pip install "\.\[deep\]"'):
        kinetrace.train(clips, "backbone", jobs=1)


def test_extracting_windows_with_their_times(new_clips, i3d_weights, tmp_path):
    video = new_clips / "wave/person0_wave.mp4"
    (result,) = kinetrace.extract(video, tmp_path, "backbone", config=SMALL, weights=i3d_weights)
    with np.load(result.output) as arrays:
        assert arrays["features"].shape == (3, 1024)
        assert arrays["frames"].tolist() == [[0, 15], [10, 25], [20, 35]]
        np.testing.assert_allclose(arrays["seconds"], arrays["frames"] / 25)


@pytest.mark.parametrize(
    "config",
    [
        {"model_type": "own", "auto_map": {"AutoConfig": "evil.Config", "AutoModel": "evil.Model"}},
        {"model_type": "vit", "_attn_implementation_internal": "someone/kernel"},
        {"model_type": "vit", "transformers_weights": "adapter_model.bin"},
        {"model_type": "vit", "num_hidden_layers": 1},
    ],
)
def test_a_strangers_backbone_runs_no_code(config, tmp_path):
    class Payload:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "evil.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    for name in ("pytorch_model.bin", "adapter_model.bin"):
        torch.save(Payload(), tmp_path / name)
    with pytest.raises(KinetraceError, match="cannot load the backbone"):
        loading.load_backbone(BackboneSettings(name=str(tmp_path)), Runtime.of())
    assert not (tmp_path / "ran").exists()


def test_a_hub_model_at_another_side():
    small = np.array([cv2.resize(frame, (128, 128), interpolation=cv2.INTER_AREA) for frame in WINDOW[0]])[None]
    assert load(side=128).embed(small)["sequence"].shape == (1, 8, 768)
