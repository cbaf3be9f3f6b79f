"""Clocks that are absent, bunched, clamped, or that jump."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kinetrace
from kinetrace import InputError, VideoSettings
from kinetrace.video.clock import Grid, Length
from kinetrace.video.reading import Reader
from kinetrace.video.timing import Cadence, Retimer, measure_cadence
from support import moving_square, write_video

FRAMES = moving_square(100, step=(0.8, 0))
EVEN = np.arange(100) / 25


def retimed(stamps, cadence=None):
    retimer = Retimer(cadence or measure_cadence(stamps))
    return np.array([retimer.seconds(*pair) for pair in pairwise([*stamps, None])])


def times_of(path, source_fps=None):
    return Reader(path, VideoSettings(), source_fps).clock().seconds[:-1]


@given(st.lists(st.none() | st.floats(-1e5, 1e5), max_size=40), st.booleans())
def test_time_advances_whatever_the_stamps(stamps, sparse):
    times = retimed([0.0, *stamps], Cadence.even(0.04, sparse=sparse))
    assert times[0] == pytest.approx(0)
    assert (np.diff(times) > 0.002).all()


@given(st.lists(st.floats(0.015, 3), min_size=1, max_size=40), st.floats(-100, 1e5))
def test_a_variable_rate_is_left_alone(intervals, start):
    times = np.cumsum([0, *intervals])
    assert retimed((start + times).tolist(), Cadence.even(0.04)) == pytest.approx(times, abs=1e-6)


def test_a_stretch_of_slow_motion_is_left_alone():
    times = np.cumsum([0] + [1 / 30] * 60 + [1 / 240] * 200 + [1 / 30] * 60)
    assert retimed(times.tolist(), Cadence.even(1 / 30)) == pytest.approx(times)


@given(st.lists(st.integers(4, 12), min_size=6, max_size=20), st.sampled_from([10, 25, 30]), st.floats(0, 0.01))
def test_frames_that_arrive_in_bunches_get_their_true_times(sizes, fps, apart):
    ends = np.cumsum(sizes)
    stamps = [end / fps - apart * later for size, end in zip(sizes, ends, strict=True) for later in range(size)[::-1]]
    assert retimed(stamps) == pytest.approx(np.arange(len(stamps)) / fps, abs=1e-6)


@pytest.mark.parametrize("apart", [0.001, 0.005, 0.01])
def test_bunches_that_begin_later_in_a_recording(apart):
    stamps = [n / 25 if n < 50 else (n // 5 * 5 + 4) / 25 - (4 - n % 5) * apart for n in range(100)]
    assert retimed(stamps, Cadence.even(0.04)) == pytest.approx(EVEN)


def test_bunches_of_two_seconds(tmp_path):
    numbers = np.arange(300)
    path = write_video(tmp_path / "a.mkv", FRAMES * 3, times=numbers // 50 * 2 + numbers % 50 * 0.001)
    assert times_of(path) == pytest.approx(numbers / 25, abs=1e-3)


@pytest.mark.parametrize("fps", [240, 1000])
def test_a_high_speed_camera_is_not_bunched(fps):
    stamps = np.delete(np.arange(500), [50, 51, 52, 200, 300, 301]) / fps
    assert 1 / measure_cadence(stamps.tolist()).period_seconds == pytest.approx(fps)
    assert retimed(stamps.tolist()) == pytest.approx(stamps)


def test_a_stray_stamp_among_sparse_ones_is_passed_over():
    stamps = [n / 25 if n % 7 == 0 else None for n in range(100)]
    stamps[20] = 25 / 25
    assert retimed(stamps) == pytest.approx(EVEN)


def clamped(back_at, by):
    """What a muxer makes of a clock that steps back."""
    stamps = list(EVEN - by * (np.arange(100) >= back_at))
    stamps[0] = max(stamps[0], 0)
    for n in range(1, 100):
        stamps[n] = max(stamps[n], stamps[n - 1] + 0.001)
    return stamps


@pytest.mark.parametrize(
    "stamps",
    [np.arange(100) // 5 * 0.2 + np.arange(100) % 5 * 0.001, clamped(30, 1.5), clamped(0, 2.6), clamped(70, 9)],
    ids=["bunched", "clamped", "clamped from the start", "clamped to the end"],
)
def test_a_file_whose_stamps_are(stamps, tmp_path):
    path = write_video(tmp_path / "a.mkv", FRAMES, times=stamps)
    assert times_of(path) == pytest.approx(EVEN, abs=0.039)  # a clamp may end between two frames
    facts = kinetrace.info(path)
    assert facts["fps"] == pytest.approx(25, rel=0.01)
    assert "have no timestamp, or a bunched one" in facts["problems"][0]


def test_a_program_stream_stamps_only_some_frames(tmp_path):
    path = write_video(tmp_path / "a.mpg", FRAMES, encoder={"crf": "30"})
    assert times_of(path) == pytest.approx(EVEN)
    assert "have no timestamp" in kinetrace.info(path)["problems"][0]


def test_a_clock_that_restarts(tmp_path):
    half = write_video(tmp_path / "half.ts", FRAMES[:50]).read_bytes()
    (path := tmp_path / "a.ts").write_bytes(half * 2)
    assert times_of(path) == pytest.approx(EVEN)
    assert "its clock goes back" in kinetrace.info(path)["problems"][0]


@pytest.mark.parametrize("jump", [40_000, 1e9])
def test_a_jump_is_a_gap_that_costs_nothing(tmp_path, jump):
    path = write_video(tmp_path / "a.mkv", FRAMES, times=EVEN + jump * (EVEN >= 2))
    clock = Reader(path, VideoSettings(fps=25)).clock()
    assert clock.gaps == pytest.approx(np.array([[2, 2 + jump]]), abs=1e-3)
    assert (clock.recorded_seconds, clock.steps[-1]) == pytest.approx((4, 224), abs=1e-3)
    assert Grid(Length(1), Length(0.5)).lay(clock)[0] % jump == pytest.approx(np.arange(8) / 2)
    assert "a gap with no frames and no label: from 0:00:02.00 to" in kinetrace.info(path)["problems"][0]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.h265", {"codec": "libx265", "encoder": {"x265-params": "vui-timing-info=0:log-level=none"}}),
        ("a.mjpeg", {"codec": "mjpeg", "pixels": "yuvj420p"}),
    ],
)
def test_a_raw_stream_gets_no_invented_rate(name, options, tmp_path):
    path = write_video(tmp_path / name, FRAMES[:20], fps=10, **options)
    facts = kinetrace.info(path)
    assert (facts["frames"], facts["fps"], facts["seconds"]) == (20, None, None)
    assert facts["problems"] == [f"{path}: states no frame rate; give it as --source-fps"]
    with pytest.raises(InputError, match="--source-fps"):
        Reader(path, VideoSettings(fps=25))
    assert times_of(path, 10) == pytest.approx(np.arange(20) / 10)


def test_a_stated_rate_is_kept(tmp_path):
    facts = kinetrace.info(write_video(tmp_path / "a.h264", FRAMES[:20], fps=10), source_fps=30)
    assert (facts["fps"], facts["seconds"]) == (10, 2)
    assert "states its own rate, 10 fps" in facts["problems"][0]


def test_arrays_take_a_rate():
    frames = Reader(FRAMES[::10], VideoSettings(fps=30), 10).frames()
    assert [frame.steps for frame in frames][1:] == [3] * 9


def test_the_fixed_clock_of_h263_is_no_rate(tmp_path):
    path = write_video(tmp_path / "a.h263", moving_square(20, size=(176, 144)), fps=10, codec="h263")
    assert kinetrace.info(path)["fps"] is None
