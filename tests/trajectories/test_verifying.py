"""Cuts, noise and overlays are not motion."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetrace import TrackerSettings, extract_trajectories
from kinetrace.trajectories import verifying
from support import moving_square, one_level, texture

FIXED = TrackerSettings(camera="fixed")
FAINT = (texture(120, 160, grain=16) // 6 + 100).astype(np.uint8)


def noisy(frames, spread):
    random = np.random.default_rng(0)
    return [(frame + random.normal(0, spread, frame.shape)).clip(0, 255).astype(np.uint8) for frame in frames]


def with_clock(frames):
    return [
        cv2.putText(frame.copy(), f"{12 + n / 30:06.3f}", (4, 30), cv2.FONT_HERSHEY_SIMPLEX, 1, 255, 2, cv2.LINE_AA)
        for n, frame in enumerate(frames)
    ]


STILL_SCENES = {
    "cuts": [texture(120, 160, seed, grain=10) for seed in range(4) for _ in range(20)],
    "blended cuts": [
        cv2.addWeighted(texture(120, 160, n // 20, grain=10), 0.5, texture(120, 160, (n + 1) // 20, grain=10), 0.5, 0)
        for n in range(78)
    ],
    "a subject that jumps": [frame for frame in moving_square(4, step=(7, 0)) for _ in range(20)],
    "noise": noisy([FAINT] * 60, 25),
    "a clock": with_clock([FAINT] * 90),
}


@pytest.mark.kernels
@pytest.mark.parametrize("camera", ["fixed", "moving"])
@pytest.mark.parametrize("scene", STILL_SCENES)
def test_a_still_scene_has_next_to_no_trajectories(scene, camera, monkeypatch):
    def count():
        return len(extract_trajectories(STILL_SCENES[scene], tracker=TrackerSettings(camera=camera), jobs=1))

    assert count() < 5
    monkeypatch.setattr(verifying.Verifier, "verified", lambda self, paths, keep: keep)
    assert count() > 50


def test_real_motion_is_untouched(monkeypatch):
    verified = extract_trajectories(moving_square(40), jobs=1)
    monkeypatch.setattr(verifying.Verifier, "verified", lambda self, paths, keep: keep)
    np.testing.assert_array_equal(verified.header, extract_trajectories(moving_square(40), jobs=1).header)


def test_a_small_subject_is_found_amid_heavy_noise():
    frames = [np.tile(FAINT, (2, 2)) for _ in range(50)]
    for n, frame in enumerate(frames):
        frame[100:120, 60 + 2 * n : 80 + 2 * n] = cv2.threshold(texture(20, 20, 1), 128, 255, cv2.THRESH_BINARY)[1]
    found = extract_trajectories(noisy(frames, 25), tracker=FIXED, jobs=1)
    on_subject = np.hypot(found.points[:, -1, 0] - 70 - 2 * found.header[:, 0], found.points[:, -1, 1] - 110) < 30
    assert on_subject.sum() > 50
    assert on_subject.mean() > 0.9


def test_the_original_preset_stays_as_published():
    original = TrackerSettings(preset="original", camera="fixed")
    assert len(extract_trajectories(STILL_SCENES["cuts"], tracker=original, jobs=1)) > 50


@pytest.mark.kernels
@given(st.integers(0, 1000))
def test_the_kernels_match_numpy(seed):
    random, pyramid, rows = np.random.default_rng(seed), one_level(40, 32), np.array([0, 2])
    visits = (random.random((3, 6, 2)) * (40, 32)).astype(np.float32)
    moves = np.diff(visits[rows], axis=1)
    squares = np.square(moves).sum(axis=2)
    expected = (
        squares.max(axis=1),
        (squares[:, 1:] + squares[:, :-1]).max(axis=1),
        (moves[:, 1:] * moves[:, :-1]).sum(axis=(1, 2)),
    )
    np.testing.assert_allclose(verifying._moves(visits, rows), expected / squares.sum(axis=1), atol=1e-5)

    def patch(image, point):
        x, y = (point.round().astype(int) - 4).clip(0, (32, 24))
        return image[y : y + 8, x : x + 8].astype(float)

    earlier, later, found = texture(32, 40, seed), texture(32, 40, seed + 1), np.zeros((2, 2))
    images = pyramid.shrink(earlier), pyramid.shrink(later)
    verifying._add_changes(*images, pyramid.table, np.zeros(3, np.int32), visits, rows, 1, 4, found)
    changes = [[64 * np.var(patch(later, v[at]) - patch(earlier, v[1])) for v in visits[rows]] for at in (4, 1)]
    np.testing.assert_allclose(found, changes, rtol=1e-3)
