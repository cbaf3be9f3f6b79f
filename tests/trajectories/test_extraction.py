from dataclasses import replace
from typing import get_args

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fidelity import cosine
from footage import shaken
from kinetrace import TrackerSettings, VideoSettings, extract_trajectories
from kinetrace.trajectories.settings import Preset
from kinetrace.trajectories.tracker import PRESETS, track
from kinetrace.video.pacing import GreyFrame
from support import moving_square, texture, write_video

FRAMES = moving_square(40)
presets = pytest.mark.parametrize("preset", PRESETS)


def travel(found):
    """How far the tracks on the square go. Those on its rim are dragged by the background."""
    return np.percentile(found.points[:, -1] - found.points[:, 0], 80, axis=0)


def test_every_preset_has_parts():
    assert set(PRESETS) == set(get_args(Preset))


@presets
def test_a_square_that_moves_right(preset):
    found = extract_trajectories(FRAMES, tracker=TrackerSettings(preset=preset))
    assert [array.shape[1:] for array in vars(found).values()] == [(10,), (30,), (96,), (108,), (96,), (96,), (16, 2)]
    assert len(found) > 100
    np.testing.assert_allclose(travel(found), (30, 0), atol=1)
    np.testing.assert_allclose(np.median(found.shape, axis=0), [1 / 15, 0] * 15, atol=0.004)
    assert found.hof.reshape(-1, 9).mean(axis=0).argmax() == 0
    np.testing.assert_allclose((found.hog.reshape(-1, 32) ** 2).sum(axis=1), 1, atol=0.12)
    frame, mean_x, mean_y, std_x, _, _, _, x_position, _, t_position = found.header.T
    assert (np.diff(frame) >= 0).all()
    assert (frame.min(), frame.max()) == (15, 39)
    assert 30 < mean_y.min() < mean_y.max() < 90
    np.testing.assert_allclose(std_x, found.points[..., 0].std(axis=1), atol=1e-3)
    np.testing.assert_allclose([x_position, t_position], [mean_x / 160, (frame - 7.5) / 40], atol=1e-6)


def test_shake_alone_gives_almost_no_trajectories():
    frames = shaken([texture(120, 160)] * 40)
    uncompensated = extract_trajectories(frames, tracker=TrackerSettings(camera="fixed"))
    assert len(uncompensated) > 1000
    assert len(extract_trajectories(frames)) < 0.005 * len(uncompensated)


def test_shake_leaves_a_subjects_descriptors_alone():
    steady, shaking = extract_trajectories(shaken(FRAMES, pixels=0)), extract_trajectories(shaken(FRAMES))
    assert len(shaking) == pytest.approx(len(steady), rel=0.35)
    assert cosine(steady.hof.mean(axis=0), shaking.hof.mean(axis=0)) > 0.98
    assert np.median(cosine(shaking.shape, steady.shape.mean(axis=0))) > 0.95


@presets
def test_threads_do_not_change_the_result(preset, tmp_path):
    video = write_video(tmp_path / "v.mp4", shaken(moving_square(70, size=(320, 240))))
    one, three = (extract_trajectories(video, tracker=TrackerSettings(preset=preset), jobs=jobs) for jobs in (1, 3))
    assert len(one) > 100
    np.testing.assert_equal(vars(one), vars(three))


def test_positions_are_the_sources_whatever_is_analysed(tmp_path):
    large = [cv2.resize(frame, (480, 360)) for frame in moving_square(80, step=(1, 0))]
    path = write_video(tmp_path / "a.mp4", large, fps=50)
    found = extract_trajectories(path, video=VideoSettings(size=100, fps=25, crop=(30, 30, 450, 300)))
    np.testing.assert_allclose(travel(found), (90, 0), atol=3)
    assert found.header[:, 2].mean() == pytest.approx(180, abs=8)
    assert (found.header[:, 0].min(), found.header[:, 6].min()) == (30, 3)


def test_rate_and_repeats_do_not_change_the_features(tmp_path):
    smooth = moving_square(60, step=(1.5, 0))
    copies = {"smooth": (smooth, 30), "slow": (smooth[::2], 15), "repeated": (np.repeat(smooth[::2], 4, axis=0), 60)}
    means = []
    for name, (frames, fps) in copies.items():
        found = extract_trajectories(
            write_video(tmp_path / f"{name}.mp4", frames, fps=fps), video=VideoSettings(fps=30)
        )
        assert travel(found)[0] == pytest.approx(22.5, abs=1), name
        means.append(found.descriptors.mean(axis=0))
    assert cosine(np.array(means[1:]), means[0]).min() > 0.98


def test_parts_can_be_replaced_and_still_frames_need_no_flow():
    pairs = []

    def camera(pyramid, flow, earlier, later):
        pairs.append(later.frame.number)
        return PRESETS["fast"].camera(pyramid, flow, earlier, later)

    parts = replace(PRESETS["fast"], camera=camera, foreground=lambda paths: paths.levels == 1)
    frames = [*(GreyFrame(grey, n) for n, grey in enumerate(FRAMES[:10])), GreyFrame(FRAMES[9], 30, 21.0, still=True)]
    scales = np.concatenate([tracks.scales for tracks in track(frames, TrackerSettings(), parts=parts)])
    assert pairs == list(range(1, 10))
    np.testing.assert_allclose(scales, 2**0.5)


@pytest.mark.parametrize(
    "frames", [FRAMES[:15], [FRAMES[0]] * 20, [np.zeros((60, 60), np.uint8)] * 20, [f[:31] for f in FRAMES]]
)
def test_nothing_to_track_gives_empty_arrays(frames):
    assert extract_trajectories(frames).descriptors.shape == (0, 426)


@pytest.mark.kernels
@presets
@settings(max_examples=40)
@given(st.data())
def test_any_size_and_settings_give_finite_results(preset, data):
    def number(low, high):
        return data.draw(st.integers(low, high))

    length, patch = number(1, 8), number(4, 33)
    tracker = TrackerSettings(
        preset=preset,
        camera=data.draw(st.sampled_from(["moving", "fixed"])),
        length=length,
        patch=patch,
        stride=number(1, 40),
        spatial_cells=number(1, 4),
        temporal_cells=number(1, length),
        seed_every=number(1, 3),
    )
    size = (number(1, 90), number(1, 90))
    found = extract_trajectories(
        shaken(moving_square(12, size=size, start=(0, 0), step=(3, 1))), tracker=tracker, jobs=1
    )
    assert found.descriptors.shape[1] == tracker.width
    assert np.isfinite(found.descriptors).all()
    assert np.isfinite(found.header).all()


def test_small_quick_motion_is_kept(real_data):
    found = extract_trajectories(real_data / "samples/kth/boxing/person01_boxing_d1_uncomp.avi")
    assert 0.7 * 2001 <= len(found) <= 1.3 * 2001
