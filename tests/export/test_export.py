import numpy as np
import pytest

import kinetrace
from kinetrace import KinetraceError
from kinetrace.execution.runtime import Runtime
from kinetrace.features.pipeline import features_of
from support import moving_square, write_video


def test_the_file_holds_the_trajectories(tmp_path):
    video = write_video(tmp_path / "in/day/a.mp4", moving_square(30))
    write_video(tmp_path / "in/short.mp4", moving_square(3))
    moving, short = kinetrace.extract(tmp_path / "in", tmp_path / "out", jobs=1)
    assert moving.output == tmp_path / "out/day/a.npz"
    with np.load(moving.output) as arrays:
        np.testing.assert_equal(dict(arrays), vars(kinetrace.extract_trajectories(video)))
        assert moving.trajectories == len(arrays["hog"]) > 0
    with np.load(short.output) as arrays:
        assert arrays["points"].shape == (0, 16, 2)


def test_namesakes_never_overwrite_each_other(tmp_path):
    names = ["x/a.mp4", "y/a.mp4", "y/a.mkv", "z/A.mp4", "later/a.mp4"]
    videos = [write_video(tmp_path / name, moving_square(20 + n)) for n, name in enumerate(names)]
    results = kinetrace.extract(videos[:4], tmp_path / "out", jobs=1) + kinetrace.extract(videos[4], tmp_path / "out")
    assert len({result.output.name.lower() for result in results}) == 5
    assert kinetrace.extract(videos[::-1], tmp_path / "out", jobs=1) == results[::-1]
    for result in results:
        with np.load(result.output) as arrays:
            assert len(arrays["header"]) == result.trajectories


def test_vectors_under_a_models_codebook(model, new_clips, tmp_path):
    (result,) = kinetrace.extract(new_clips / "wave/person0_wave.mp4", tmp_path, "fisher", model=model)
    with np.load(result.output) as arrays:
        assert (
            model.classes[(model.head.terms["fisher"].kernel.arrays["weights"][:, :-1] @ arrays["vector"]).argmax()]
            == "wave"
        )
        assert np.linalg.norm(arrays["vector"]) == pytest.approx(5**0.5)
    with pytest.raises(KinetraceError, match="trained with method bow"):
        kinetrace.extract(new_clips, tmp_path, "bow", model=model)


@pytest.mark.parametrize(("window", "step", "rows"), [("21f", None, 36), (0.8, "0,5s", 3)])
def test_windows_are_centred_and_cut_short_at_the_ends(model, new_clips, tmp_path, window, step, rows):
    video = new_clips / "wave/person0_wave.mp4"
    (result,) = kinetrace.extract(video, tmp_path, "fisher", model=model, window=window, step=step)
    found, clip = np.load(result.output), features_of(video, model.recipe.analysis, Runtime.of())
    assert len(found["features"]) == len(found["centre_seconds"]) == rows
    np.testing.assert_allclose(found["seconds"], found["frames"] / 25)
    if step is None:
        assert found["frames"][[0, 15, -1]].tolist() == [[0, 10], [5, 25], [25, 35]]
        assert found["centre_frames"].tolist() == list(range(36))
    for (first, last), count, vector in list(zip(*map(found.get, ("frames", "trajectories", "features")), strict=True))[
        ::2
    ]:
        alone = clip.between(first, last + 1)
        assert count == alone.count
        np.testing.assert_allclose(vector, model.head.channels["fisher"].features(alone), atol=2e-3)


def test_a_backbone_on_windows_of_ones_own(new_clips, i3d_weights, tmp_path):
    def features(name, **windows):
        config = {"backbone": {"name": "i3d", "side": 64, "hop": 4}}
        video = new_clips / "wave/person0_wave.mp4"
        return np.load(
            kinetrace.extract(video, tmp_path / name, "backbone", config=config, weights=i3d_weights, **windows)[
                0
            ].output
        )

    usual, centred = features("usual"), features("centred", window="16f", step="4f")
    assert centred["frames"][[0, 2, -1]].tolist() == [[0, 7], [0, 15], [24, 35]]
    np.testing.assert_array_equal(centred["features"][2:8], usual["features"])
