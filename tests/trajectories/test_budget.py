import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetrace import TrackerSettings
from kinetrace.trajectories.budget import Budget
from kinetrace.trajectories.tracker import track
from kinetrace.video.pacing import GreyFrame
from support import moving_square


@given(st.integers(0, 1000), st.integers(2, 20), st.sampled_from([3, 40, 2000]))
def test_it_holds_in_the_long_run_and_the_weights_stand_for_all(seed, rate, usual):
    random, budget, described = np.random.default_rng(seed), Budget(rate, 15), 0
    for step in range(1500):
        keep = np.r_[True, random.random(usual * (6 if step % 15 == 0 else 1)) < 0.5]
        chosen, weight = budget.chosen(keep, step)
        assert not (chosen & ~keep).any()
        assert chosen.sum() * weight == pytest.approx(keep.sum())
        described += chosen.sum()
    assert described <= rate * (1500 + 400)


def test_little_motion_and_a_brief_event_are_described_whole():
    budget = Budget(12, 15)
    counts = [5] * 500 + [60] * 15
    assert {budget.chosen(np.ones(count, bool), step)[1] for step, count in enumerate(counts)} == {1}


def test_what_is_described_is_as_it_would_be_without_it():
    frames = [GreyFrame(grey, n) for n, grey in enumerate(moving_square(40))]
    every, some = (list(track(frames, TrackerSettings(), budget=budget)) for budget in (None, 0.5))
    assert sum(len(each.points) for each in some) < sum(len(each.points) for each in every) / 2
    for whole, part in zip(every, some, strict=True):
        rows = (part.points[:, None] == whole.points).all(axis=(2, 3)).argmax(axis=1)
        np.testing.assert_allclose(part.descriptors, whole.descriptors[rows], atol=0.01)
