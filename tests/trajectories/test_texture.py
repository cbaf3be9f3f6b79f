import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kinetrace
from kinetrace.trajectories.texture import Strokes, TextureSettings, draw_textures
from support import moving_square, texture, write_video


@pytest.mark.kernels
@given(st.integers(0, 60), st.integers(1, 5), st.integers(0, 99))
def test_drawing_against_numpy(count, canvases, seed):
    random = np.random.default_rng(seed)
    times, points, speeds = (random.random(shape).round(2) for shape in [count, (count, 6, 2), (count, 5)])
    expected = np.zeros((canvases, 16, 16), np.float32)
    x, y = np.minimum(points[:, :-1] * 16, 15).astype(int).T
    np.maximum.at(expected, (np.minimum(times * canvases, canvases - 1).astype(int), y, x), speeds.T)
    halves = [Strokes(times[at], points[at], speeds[at]) for at in (slice(7), slice(7, None))]
    found, owners = draw_textures(halves, TextureSettings(canvases=canvases, side=16))
    np.testing.assert_array_equal(found, expected)
    assert (speeds[owners[found > 0]].astype(np.float32) == found[found > 0, None]).any(axis=1).all()


def test_canvases_show_where_and_how_fast_in_order_of_time(tmp_path):
    video = write_video(tmp_path / "a.mp4", moving_square(50))
    (result,) = kinetrace.extract(video, tmp_path, "texture", jobs=1)
    canvases = np.load(result.output)["textures"]
    assert canvases.shape == (4, 165, 165)
    assert np.percentile(canvases[canvases > 0], 75) == pytest.approx(2, abs=0.1)
    rows, columns = np.transpose([np.argwhere(canvas).mean(axis=0) for canvas in canvases])
    assert rows == pytest.approx(60 / 120 * 165, abs=6)
    assert columns[0] + 15 < columns[1:3].mean() < columns[3] - 15
    assert cv2.imread(str(tmp_path / "a.texture.png")).shape == (167, 4 * 167, 3)


@pytest.mark.parametrize("frames", [3, 30])
def test_no_trajectory_gives_blank_canvases(tmp_path, frames):
    video = write_video(tmp_path / "a.mp4", [texture(120, 160)] * frames)
    (result,) = kinetrace.extract(video, tmp_path, "texture", subtract_background=True, jobs=1)
    np.testing.assert_array_equal(np.load(result.output)["textures"], np.zeros((4, 165, 165)))
