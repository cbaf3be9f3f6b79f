import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetrace import TrackerSettings
from kinetrace.trajectories.camera import Motion
from kinetrace.trajectories.foreground import steps_by_itself, travels_by_itself
from kinetrace.trajectories.live_tracks import LiveTracks
from kinetrace.trajectories.pyramid import Pyramid, flow_at

pytestmark = pytest.mark.kernels

PYRAMID = Pyramid(400, 300, TrackerSettings(max_scales=2))
START = np.array([52.0, 152.0])


def follow(moves, *, camera=(0, 0), steps=1.0):
    """One track through uniform flow fields."""
    live = LiveTracks(PYRAMID, 15, 1)
    live.seed((PYRAMID.grid_points == START).all(axis=1) & (PYRAMID.grid_levels == 0))
    cameras = PYRAMID.at_levels(np.array([[1, 0, camera[0]], [0, 1, camera[1]], [0, 0, 1]]))
    ended = []
    for move in moves:
        assert not ended
        flow = PYRAMID.empty(2)
        flow_at(flow, PYRAMID.table, 0)[:] = np.reshape(move, (2, 1, 1))
        ended = live.advance(Motion(cameras, flow, flow), steps)
    return ended[0]


def accepted_twin(points):
    steps = np.hypot(*np.diff(points, axis=0).T)
    inside = ((points > 0) & (points < (400, 300))).all()
    return inside and 3**0.5 <= points.std(axis=0).max() <= 50 and not steps.max() > max(20, 0.7 * steps.sum())


@given(st.integers(0, 1000), st.sampled_from([0, 0.3, 1, 12, -4]), st.sampled_from([0.1, 1]), st.sampled_from([0, 30]))
def test_pruning_matches_the_twin(seed, drift, jitter, jump):
    moves = np.random.default_rng(seed).normal((drift, 0), jitter, (15, 2))
    moves[7, 1] += jump
    points = START + np.cumsum([(0, 0), *moves], axis=0)
    paths = follow(moves)
    assert len(paths.points) == accepted_twin(points)
    np.testing.assert_allclose(paths.points, points[None][: len(paths.points)], atol=1e-3)


def test_a_slow_video_gives_the_same_track():
    np.testing.assert_allclose(follow([(8, 2)] * 4, steps=4.0).points, follow([(2, 0.5)] * 15).points, atol=1e-4)


@pytest.mark.parametrize(
    ("moves", "steps", "travels"),
    [([(0.9, 0)] * 15, False, False), ([(1.2, 0), (-1.2, 0), (0, 0)] * 5, True, False), ([(1.2, 0)] * 15, True, True)],
)
def test_foreground_ignores_the_camera(moves, steps, travels):
    paths = follow(moves, camera=(0, 3))
    np.testing.assert_allclose(paths.own_steps[0], moves, atol=1e-4)
    assert (steps_by_itself(paths)[0], travels_by_itself(paths)[0]) == (steps, travels)


def test_tracks_survive_the_growth_and_the_turning_of_the_rings():
    live, flow, random = LiveTracks(PYRAMID, 15, 2), PYRAMID.empty(2), np.random.default_rng(0)
    flow[:], inner = 0.5, (PYRAMID.grid_points < 150).all(axis=1)
    for number in range(200):
        live.seed(inner & (random.random(len(inner)) < number / 400))
        for paths in live.advance(Motion(PYRAMID.no_camera, flow, flow), 1.0):
            np.testing.assert_allclose(np.diff(paths.visits, axis=1), 0.5, atol=1e-4)
    assert len(paths.levels) > 50
