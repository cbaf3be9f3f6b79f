"""The maps that the streams start from, and the frames that they are made of."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetrace.execution.cache import Cache
from kinetrace.features.analysis import Analysis
from kinetrace.features.map_table import maps_of_file, maps_of_frames
from kinetrace.video.motion_maps import MIRROR_SIGNS, SIDE, UNIT, motion_maps
from kinetrace.video.resizing import resized
from kinetrace.video.windows import ColourFrame, at_each_step
from support import frames_of, rgb_frames, texture, write_video


def drifting(across, down):
    scene = texture(SIDE + 20, SIDE + 20, grain=12).astype(np.float32)
    shifts = [np.array([[1, 0, across * n - 10], [0, 1, down * n - 10]], float) for n in range(5)]
    return np.array([cv2.warpAffine(scene, shift, (SIDE, SIDE)) for shift in shifts])[..., None].repeat(3, axis=3)


def test_the_maps_show_which_way_edges_move():
    right, up, still = (
        np.median(motion_maps(drifting(*step))[0, 2:5], axis=(1, 2)) / UNIT for step in [(1, 0), (0, -1), (0, 0)]
    )
    assert right[0] < -0.4 < 0.4 < up[1]
    assert abs(right[1]) + abs(up[0]) < abs(right[0]) / 2
    assert still.tolist() == [0, 0, 0]


def test_mirroring_changes_only_signs():
    frames, signs = drifting(1.5, 0.5), np.array(MIRROR_SIGNS)[:, None, None]
    assert np.abs(motion_maps(frames[:, :, ::-1]) - motion_maps(frames)[..., ::-1] * signs).max() <= 1


def test_the_table_outlives_its_cache_entry(tmp_path):
    video, cache = write_video(tmp_path / "a.mp4", frames_of("wave", 0)), Cache(tmp_path / "cache", 10**9)
    table, in_memory = maps_of_file(video, 1, Analysis(), cache), maps_of_frames(rgb_frames(video), Analysis())
    assert (table.count, maps_of_frames(frames_of("wave", 0)[:2], Analysis()).count) == (8, 1)
    np.testing.assert_equal(table.slices(-1, 10), in_memory.slices(-1, 10))
    assert cache.clear() > 0
    np.testing.assert_equal(table.slices(2, 5), in_memory.slices(2, 5))
    assert [each.any() for each in table.slices(6, 10)] == [True, True, False, False]


@given(st.lists(st.floats(0.75, 5), max_size=20))
def test_each_step_gets_the_frame_on_screen(steps):
    times = np.cumsum([0, *steps])
    shown = [shot.number for shot in at_each_step(ColourFrame(None, n, 0, at) for n, at in enumerate(times))]
    assert shown == (times.searchsorted(np.arange(int(times[-1] + 1e-6) + 1) + 1e-6, "right") - 1).tolist()


@pytest.mark.kernels
@given(st.tuples(*[st.integers(1, 60)] * 4), st.booleans())
def test_resizing_averages_areas_or_interpolates(sizes, shrinks):
    (height, new_height), (width, new_width) = (sorted(pair, reverse=shrinks) for pair in (sizes[:2], sizes[2:]))
    frame = np.random.default_rng(0).integers(256, size=(height, width, 3), dtype=np.uint8)
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    wanted = cv2.resize(frame.astype(np.float32), (new_width, new_height), interpolation=method)
    assert np.abs(resized(frame, (new_width, new_height)) - wanted).max() < 0.75
