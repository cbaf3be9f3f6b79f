import re
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import kinetrace
from deletion import drops
from kinetrace import InputError, KinetraceError
from kinetrace.encoding import BagOfWords, FisherVector
from kinetrace.execution.runtime import Runtime
from kinetrace.features.pipeline import features_of
from support import SMALL, moving_square, rgb_frames, texture, write_recording, write_video


@given(
    st.sampled_from(
        [FisherVector(3, sizes=(4, 6)), FisherVector(5, joint=True, keep=None), BagOfWords(4, sizes=(4, 6))]
    ),
    st.integers(0, 99),
)
def test_a_projector_gives_each_rows_own_term(encoder, seed):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(200, 10)).astype(np.float32)
    direction = random.normal(size=sum(encoder.fit(rows).part_sizes_))
    np.testing.assert_allclose(
        encoder.codebook_.projector(direction)(rows[:9]), encoder.transform(rows[:9, None]) @ direction, atol=2e-3
    )


@pytest.mark.parametrize("power", ["gamma", "none", "asinhe", "sigme", "axmin"])
def test_the_shares_add_up_under_every_normalisation(clips, new_clips, tmp_path, power):
    model = kinetrace.train(clips, config=SMALL, overrides=[f"fisher.power={power}"], jobs=1)
    faint = write_video(tmp_path / "faint.mp4", moving_square(16, side=14))  # partly on the axis of stillness
    for video, label in ((new_clips / "wave/person0_wave.mp4", "wave"), (faint, "jump")):
        found = kinetrace.explain(model, video, label=label, jobs=1)
        assert found.shares.sum() == pytest.approx(found.decision - found.intercept, abs=1e-3)


@pytest.mark.deep
def test_the_networks_shares_lack_only_what_blank_canvases_score(clips, new_clips):
    model = kinetrace.train(
        clips, "dtd", config={"dtd": SMALL["dtd"] | {"join": "concatenated"}, "fisher": SMALL["fisher"]}
    )
    found = kinetrace.explain(model, video := new_clips / "wave/person0_wave.mp4")
    clip, part = features_of(video, model.recipe.analysis, Runtime.of()), model.head.channels["texture"]
    blank = part.features(clip.between(0, 0)) / np.linalg.norm(part.features(clip))
    assert found.other == pytest.approx(
        model.head.terms["texture"].kernel.arrays["weights"][model.classes.index(found.label)] @ blank, abs=0.01
    )


@pytest.mark.deep
def test_the_papers_exact_network_lacks_only_its_backbone_part(clips, new_clips, i3d_weights, monkeypatch):
    config = SMALL | {"network": {"width": 16, "epochs": 2, "views": 0}}
    model = kinetrace.train(clips, "fusion", config=config, weights=i3d_weights)
    monkeypatch.setattr(model.head._learner.network.haf, "forward", lambda x: x.new_zeros(len(x), 16))
    found = kinetrace.explain(model, new_clips / "wave/person0_wave.mp4", weights=i3d_weights)
    assert found.shares.any()
    assert found.other == pytest.approx(0, abs=2e-3)


def test_deleting_the_top_trajectories_matters_most(model, new_clips):
    top, at_random = np.mean([drops(model, video)[:2] for video in sorted(new_clips.glob("*/*"))], axis=0)
    assert top > 3 * abs(at_random)


def test_points_are_in_the_sources_pixels_and_seconds(model, tmp_path):
    video = write_video(tmp_path / "a.mp4", moving_square(40, size=(320, 240), step=(4, 0), side=80))
    found = kinetrace.explain(model, video, jobs=1)
    exact = kinetrace.extract_trajectories(video, video=model.recipe.analysis.video)
    np.testing.assert_allclose(found.points, exact.points, atol=0.01)
    np.testing.assert_allclose(found.middles, (exact.header[:, 0] - 7.5) / 25, atol=1e-4)


def test_the_command_draws_a_stretch_in_each_format(run, model_file, tmp_path):
    write_recording(tmp_path / "long.mp4", [("jump", 2), ("wave", 2)])
    for name in ("a.mp4", "a.mp4", "a.gif", "a.gif", "a.png"):  # its own drawings may be replaced
        status, out, _ = run("explain", model_file, "long.mp4", "-o", name, "--start", "0:02", "--end", "4")
        assert (status, out[: len(name) + 12]) == (0, f"Wrote {name}: wave")
    assert re.search(r"\d+% speaks for wave and \d+% against. The evidence is strongest at 0:00:0[23]", out)
    assert len(rgb_frames(tmp_path / "a.mp4")) == 50
    with Image.open(tmp_path / "a.gif") as gif:
        assert 15 < gif.n_frames < 30
    red, _, blue = np.asarray(Image.open(tmp_path / "a.png"), int)[60:-80].T
    assert (red > blue + 100).sum() > (blue > red + 50).sum() > 0
    write_recording(tmp_path / "mine.mp4", [("jump", 1)])
    assert "mine.mp4: was not drawn by kinetrace" in run("explain", model_file, "long.mp4", "-o", "mine.mp4")[2]
    assert "must end in .mp4 or .gif or .png" in run("explain", model_file, "long.mp4", "-o", "a.avi")[2]


def test_what_cannot_be_explained(model, tmp_path):
    still = write_video(tmp_path / "a.mp4", [texture(120, 160)] * 30)
    with pytest.raises(InputError, match="no label to explain: no motion"):
        kinetrace.explain(model, still)
    with pytest.raises(KinetraceError, match="no class 'wav'; did you mean 'wave'"):
        kinetrace.explain(model, still, label="wav")


def test_extract_draws_what_was_kept_and_what_was_the_cameras(run, new_clips, tmp_path):
    assert run("extract", new_clips / "wave/person0_wave.mp4", "-o", "out", "--draw")[0] == 0
    red, green, _ = rgb_frames(tmp_path / "out/person0_wave.trajectories.mp4")[14][30:].astype(int).T
    assert (red > green + 50).sum() > (green > red + 50).sum() > 100


def test_drawings_are_not_taken_for_footage_and_pictures_are_not_replaced(run, model_file, new_clips, tmp_path):
    shutil.copytree(new_clips / "wave", "in")
    first, again = (run("extract", "in", "-o", "in", "--draw")[1] for _ in range(2))
    assert (first, len(first.splitlines())) == (again, 2)
    Image.new("L", (4, 4)).save("mine.png")
    assert (
        "mine.png: was not drawn by kinetrace" in run("explain", model_file, "in/person0_wave.mp4", "-o", "mine.png")[2]
    )


def test_a_busy_moment_can_be_seen_through(model, tmp_path):
    video = write_video(tmp_path / "a.mp4", moving_square(30, size=(320, 240), step=(4, 0), side=130, start=(30, 50)))
    found = kinetrace.explain(model, video, label="wave", jobs=1)
    kinetrace.draw_explanation(found, tmp_path / "a.png", jobs=1)
    red, _, blue = np.asarray(Image.open(tmp_path / "a.png"), int)[60:-80].T
    assert len(found.shares) > 500
    assert 0.002 < (abs(red - blue) > 40).mean() < 0.05
