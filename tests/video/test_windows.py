import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kinetrace.video.squares import squares
from kinetrace.video.windows import ColourFrame, sliding_windows, whole_clip, with_successors


def shots(count, steps=1.0, rgb=None):
    return (ColourFrame(rgb, number, number / 25, number * steps) for number in range(count))


def seen(window):
    return [window.shots[i].number for i in window.order]


def test_sliding_windows():
    windows = list(sliding_windows(shots(41), length=16, hop=16, frames=4))
    assert [seen(window) for window in windows] == [[0, 4, 8, 12], [16, 20, 24, 28], [25, 29, 33, 37]]
    assert [(window.first.number, window.last.number) for window in windows] == [(0, 15), (16, 31), (25, 40)]
    assert [seen(window) for window in sliding_windows(shots(4), length=16, hop=16, frames=8)] == [
        [0, 0, 1, 1, 2, 2, 3, 3]
    ]


@given(st.integers(1, 200), st.sampled_from([0.8, 1.0, 3.0]), st.integers(2, 40), st.integers(1, 40))
def test_windows_come_in_order_and_reach_the_end(count, steps, length, hop):
    windows = list(sliding_windows(shots(count, steps), length=length, hop=hop, frames=8))
    for ends in ([w.first.at for w in windows], [w.last.at for w in windows]):
        assert ends == sorted(ends)
    assert windows[0].first.number == 0
    assert (count - 1) * steps - windows[-1].last.at < hop / 2 + steps
    assert all(len(seen(w)) == 8 and w.last.at - w.first.at < length + steps for w in windows)


@given(st.integers(1, 3000))
def test_a_whole_clip_is_looped_or_sampled_evenly(count):
    (window,) = whole_clip(shots(count), frames=16)
    expected = np.arange(16) % count if count <= 16 else np.arange(16) * count / 16
    np.testing.assert_allclose(seen(window), expected, atol=max(count / 32, 1))


def test_a_slow_clip_keeps_its_pace_and_flow_its_neighbours():
    assert seen(next(whole_clip(shots(4, 2.0), frames=8))) == [0, 1, 1, 2, 2, 3, 3, 0]
    (window,) = whole_clip(with_successors(shots(600)), frames=8)
    assert [shot.after.number - shot.number for shot in window.shots] == [1] * 8


@given(st.integers(0, 30))
def test_a_person_crop_holds_the_person(view):
    picture = np.zeros((120, 200, 3), np.uint8)
    picture[30:90, 150:170] = 255
    (window,) = whole_clip(shots(1, rgb=picture), frames=2)
    (square,) = squares(window, 60, "person", view, np.array([[150.0, 30, 170, 90]]))
    rows, columns = (square[..., 0] > 127).any(axis=1).sum(), (square[..., 0] > 127).any(axis=0).sum()
    assert 60 / 1.4 - 2 <= rows <= 60
    assert abs(rows - 3 * columns) <= 4
