from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetrace.video.decoding import SourceFrame
from kinetrace.video.pacing import MIN_STEPS, GreyFrame, _change, drop_repeats, thin
from support import moving_square

FRAMES = moving_square(12)


def steps_at(rate, fps, count=12):
    return [steps for _, steps in thin((SourceFrame(n, n / rate, None) for n in range(count)), fps)][1:]


def test_rates():
    assert steps_at(30000 / 1001, 30) == [1] * 11
    assert steps_at(60, 30) == [1] * 5
    assert steps_at(10, 30) == [3] * 11
    assert steps_at(25, 30) == pytest.approx([1.2] * 11)


@given(st.lists(st.floats(0.001, 0.3), min_size=1, max_size=50), st.floats(5, 60))
def test_thinning_keeps_the_clock(gaps, fps):
    kept = list(thin((SourceFrame(n, t, None) for n, t in enumerate(np.cumsum([0, *gaps]))), fps))
    for (before, _), (picture, steps) in pairwise(kept):
        assert steps >= MIN_STEPS
        assert steps == pytest.approx((picture.seconds - before.seconds) * fps, rel=0.06)


@given(st.lists(st.integers(1, 30), min_size=1, max_size=12))
def test_repeats_give_their_time_away_and_never_get_flow(holds):
    source = [frame for frame, hold in zip(FRAMES, holds, strict=False) for _ in range(hold)]
    paced = list(drop_repeats(GreyFrame(grey, number) for number, grey in enumerate(source)))
    assert sum(frame.steps for frame in paced) == len(source)
    assert sum(not frame.still for frame in paced) == len(holds)
    for earlier, later in pairwise(paced):
        assert later.still == np.array_equal(earlier.grey, later.grey)
        assert later.steps >= MIN_STEPS


def test_a_repeat_is_known_through_coding_noise():
    noise = np.random.default_rng(0)
    source = [(f + noise.integers(-3, 4, f.shape)).clip(0, 255).astype(np.uint8) for f in FRAMES for _ in range(2)]
    paced = drop_repeats(GreyFrame(grey, number) for number, grey in enumerate(source[1:]))
    assert [frame.steps for frame in paced if not frame.still][2:] == [2] * 10


def test_a_small_subject_is_not_taken_for_a_repeat():
    source = moving_square(10, side=8, step=(1, 0), size=(640, 480))
    assert len(list(drop_repeats(GreyFrame(grey, number) for number, grey in enumerate(source)))) == 10


@pytest.mark.kernels
@given(st.integers(1, 40), st.integers(1, 70))
def test_a_change_is_that_of_the_block_that_differs_most(height, width):
    a, b = np.random.default_rng([height, width]).integers(0, 256, (2, height, width), np.uint8)
    found = _change(a, b)
    if min(height, width) > 4:  # a smaller frame is mirrored more than once
        assert abs(found - cv2.blur(cv2.absdiff(a, b).astype(float), (8, 8)).max()) <= 0.5
