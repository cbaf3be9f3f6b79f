import numpy as np
import pytest

import kinetrace
from kinetrace import KinetraceError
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
        assert model.classes[(model.method.learned["weights"] @ arrays["vector"]).argmax()] == "wave"
        assert np.linalg.norm(arrays["vector"]) == pytest.approx(5**0.5)
    with pytest.raises(KinetraceError, match="trained with method bow"):
        kinetrace.extract(new_clips, tmp_path, "bow", model=model)
