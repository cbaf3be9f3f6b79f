import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetrace.data import copies
from kinetrace.data.copies import common_clocks, find_copies
from kinetrace.video.signature import SIDE, UNIT, Signature, SignatureRecorder
from support import moving_square


def signature(changes):
    unit = changes / np.linalg.norm(changes, axis=(1, 2), keepdims=True)
    return Signature(
        np.arange(len(changes)), (UNIT * unit).round().astype(np.int8), np.ones(len(changes)), len(changes)
    )


def motion(seed, moments=30):
    return np.random.default_rng(seed).normal(size=(moments, SIDE, SIDE))


@given(st.integers(0, 40), st.booleans(), st.integers(0, 1000))
def test_a_noisy_trimmed_or_mirrored_copy_is_found_with_its_shift(skip, mirrored, seed):
    copy = (motion(seed, 60) + 0.25 * motion(seed + 1, 60))[skip:, :, :: -1 if mirrored else 1]
    found = find_copies(list(map(signature, [motion(seed, 60), motion(seed + 2), copy])))
    assert found == [(0, 2, -skip / 10)]


def test_copies_of_copies_share_a_clock():
    whole = motion(0, 200)
    parts = {"a": whole[20:100], "other": motion(1), "b": whole[40:170], "c": whole[120:]}
    clocks = common_clocks({name: signature(part) for name, part in parts.items()})
    assert clocks == {"a": ("a", 0), "other": ("other", 0), "b": ("a", 2), "c": ("a", pytest.approx(10))}


def test_a_movement_that_recurs_for_a_moment_is_no_copy():
    assert find_copies([signature(motion(0, 80)), signature(np.r_[motion(0, 80)[-12:], motion(1, 68)])]) == []


def test_comparisons_grow_with_the_videos_and_not_with_their_pairs(monkeypatch):
    counts, lookup = [], copies._lookup
    monkeypatch.setattr(copies, "_lookup", lambda *a: counts.append(len((found := lookup(*a))[0])) or found)
    totals = []
    for videos in (100, 1000):
        counts.clear()
        assert find_copies([signature(motion(seed)) for seed in [*range(videos), 7]]) == [(7, videos, 0)]
        totals.append(sum(counts))
    assert totals[1] < 12 * totals[0]


@pytest.mark.parametrize("bars", [((30, 30), (0, 0)), ((0, 0), (27, 27))])
def test_a_letterboxed_copy_is_found(bars):
    recorders = SignatureRecorder(), SignatureRecorder()
    for number, frame in enumerate(moving_square(50, step=(2, 1), start=(5, 5))):
        recorders[0].add(number / 25, frame)
        recorders[1].add(number / 25, np.pad(frame, bars, constant_values=3))
    assert find_copies([each.signature() for each in recorders]) == [(0, 1, 0)]
