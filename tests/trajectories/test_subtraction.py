import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetrace import TrackerSettings, extract_trajectories
from kinetrace.trajectories.flow import SparseFlow
from kinetrace.trajectories.subtraction import on_foreground
from kinetrace.trajectories.vibe import ViBe
from kinetrace.video.pacing import GreyFrame
from support import moving_square, one_level, texture

BIDT, DT = TrackerSettings(subtract_background=True), TrackerSettings(camera="fixed")


@pytest.mark.kernels
@given(st.integers(1, 20), st.integers(1, 40), st.integers(0, 99))
def test_vibe_against_its_definition(height, width, seed):
    random, vibe = np.random.default_rng(seed), ViBe(seed=seed)
    first = random.integers(0, 256, (height, width), np.uint8)
    assert not vibe.foreground(first).any()
    neighbours = np.lib.stride_tricks.sliding_window_view(np.pad(first, 1, "edge"), (3, 3)).reshape(height, 1, width, 9)
    assert (vibe.samples[..., None] == neighbours).any(axis=-1).all()
    frame = (first + random.integers(-25, 26, first.shape)).clip(0, 255).astype(np.uint8)
    expected = (abs(vibe.samples.astype(int) - frame[:, None]) < 20).sum(axis=1) < 2
    np.testing.assert_array_equal(vibe.foreground(frame), expected)


def test_one_pixel_in_sixteen_updates_itself_and_a_neighbour_and_the_seed_says_which():
    def updated(seed):
        vibe = ViBe(seed=seed)
        for level in (100, 101):
            vibe.foreground(np.full((200, 200), level, np.uint8))
        return vibe.samples == 101

    assert updated(0).sum() == pytest.approx(2 * 200 * 200 / 16, rel=0.03)
    assert (updated(0) == updated(0)).all()
    assert (updated(0) != updated(1)).any()


def test_a_ghost_fades_and_gives_no_trajectories():
    empty, vibe = texture(120, 160) // 3, ViBe(seed=0)
    first = empty.copy()
    first[50:66, 50:66] = 255
    ghost = [vibe.foreground(frame).sum() for frame in [first] + [empty] * 1500]
    assert (ghost[1], ghost[-1]) == (14 * 14, 0)  # its rim has samples from outside
    assert len(extract_trajectories([first] + [empty] * 40, tracker=BIDT)) == 0


def test_two_foreground_pixels_of_nine_admit_a_point():
    frames = np.zeros((2, 40, 40), np.uint8)
    frames[1, [7, 21, 23], [7, 21, 23]] = 255
    pyramid = one_level(40, 40)
    first, second = on_foreground([GreyFrame(grey, n) for n, grey in enumerate(frames)], pyramid, 15)
    assert (first.idle, second.idle) == (True, False)
    assert pyramid.grid_points[second.points].tolist() == [[22, 22]]


def test_trajectories_keep_to_a_subject_that_is_there_from_the_start():
    frames = moving_square(40)
    found, dense = (extract_trajectories(frames, tracker=tracker, jobs=1) for tracker in (BIDT, DT))
    assert 0.3 * len(dense) < len(found) < len(dense)
    assert np.median(found.header[:, 5]) == pytest.approx(30, abs=2)
    np.testing.assert_equal(vars(extract_trajectories(frames, tracker=BIDT, jobs=2)), vars(found))


def test_a_moving_camera_gives_about_dense_trajectories_and_the_model_recovers():
    scene, vibe = texture(120, 400), ViBe(seed=0)
    pan = [scene[:, 4 * t : 4 * t + 160] for t in range(30)]
    found, dense = (len(extract_trajectories(pan, tracker=tracker)) for tracker in (BIDT, DT))
    assert 0.5 * dense < found < 1.1 * dense
    assert [vibe.foreground(frame).mean() for frame in [*pan, pan[0], pan[0]]][-1] < 0.001


def test_no_flow_is_computed_while_nothing_moves(monkeypatch):
    moving, calls, between = moving_square(25), [], SparseFlow.between
    expected = extract_trajectories(moving, tracker=BIDT, jobs=1)
    monkeypatch.setattr(SparseFlow, "between", lambda *given: calls.append(1) or between(*given))
    found = extract_trajectories(moving[:1] * 100 + moving, tracker=BIDT, jobs=1)
    assert len(calls) == 23
    assert len(found) == pytest.approx(len(expected), rel=0.1)
