from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kinetrace
from kinetrace import TrackerSettings
from kinetrace.execution.runtime import Runtime
from kinetrace.features.folding import MOST_DRAWN, Draw, weights_of
from kinetrace.features.pipeline import features_in_memory
from kinetrace.features.records import make_records, record_type, steps_of
from kinetrace.trajectories.mirroring import mirror
from support import frames_of

TRACKER = TrackerSettings()


@pytest.fixture(scope="module")
def auto(clips):
    return kinetrace.train(clips, jobs=1)


def selection_of(frames, model):
    return features_in_memory(frames, model.recipe.analysis, Runtime.of(jobs=1))


def cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def mirrored(rows, tracker):
    mirror(rows := rows.copy(), np.ones(len(rows), bool), tracker)
    return rows


@given(st.integers(1, 4), st.integers(1, 3), st.integers(0, 100))
def test_mirroring_twice_changes_nothing(spatial_cells, temporal_cells, seed):
    tracker = TrackerSettings(spatial_cells=spatial_cells, temporal_cells=temporal_cells)
    rows = np.random.default_rng(seed).random((3, tracker.width), np.float32)
    np.testing.assert_array_equal(mirrored(mirrored(rows, tracker), tracker), rows)


@pytest.mark.parametrize("name", TRACKER.sizes)
def test_mirrored_descriptors_are_those_of_the_mirrored_video(name):
    frames = frames_of("wave", 3)
    plain, flipped = (kinetrace.extract_trajectories(f) for f in (frames, [frame[:, ::-1] for frame in frames]))
    places = plain.header[:, [0, 1, 2, 6]] * [9, -1, 1, 9] + [0, frames[0].shape[1] - 1, 0, 0]
    distances = np.linalg.norm(places[:, None] - flipped.header[:, [0, 1, 2, 6]] * [9, 1, 1, 9], axis=2)
    near = distances.min(axis=1) < 1.5
    ours, theirs = plain.descriptors[near], flipped.descriptors[distances.argmin(axis=1)[near]]
    errors = [
        np.square(each - theirs)[:, TRACKER.columns[name]].sum(axis=1) for each in (mirrored(ours, TRACKER), ours)
    ]
    assert near.sum() > 20
    assert np.median(errors[0]) < np.median(errors[1]) / 5


def test_mirroring_a_video_negates_its_direction_and_keeps_the_rest(auto):
    frames = [np.roll(frame, 2 * t - 36, axis=1) for t, frame in enumerate(frames_of("wave", 3))]
    frames = [np.where(np.arange(160)[:, None] % 159, frame, 0) for frame in frames]
    plain, flipped = (selection_of(each, auto) for each in (frames, [frame[:, ::-1] for frame in frames]))
    ours, theirs = (auto.head.channels["fisher"].features(each).reshape(2, -1) for each in (plain, flipped))
    assert cosine(ours[0], theirs[0]) < -0.4
    assert cosine(ours[1], theirs[1]) > 0.6


def test_a_long_selection_is_drawn_from_end_to_end_and_its_shares_add_up(auto):
    selection = selection_of(frames_of("jump", 1) * 14, auto)
    draw = Draw.of(selection)
    middles = draw.records["middle"].repeat(np.rint(draw.shares * MOST_DRAWN).astype(int))
    assert selection.count > 2 * len(middles) == 2 * MOST_DRAWN
    assert np.histogram(middles, 4, (0, 36 * 14))[0] == pytest.approx(MOST_DRAWN / 4, rel=0.2)
    shares, intercept = auto.head.attribute(selection, 0)
    assert np.count_nonzero(shares) == selection.count
    assert shares.sum() + intercept == pytest.approx(auto.head.decide(selection)[0], abs=1e-3)


def test_windows_are_encoded_as_clips_are(auto):
    selection, spans = selection_of(frames_of("jump", 1), auto), np.array([[0, 20], [10, 30], [90, 99]])
    for span, decisions in zip(spans, auto.head.decide_windows(selection, spans), strict=True):
        np.testing.assert_array_equal(decisions, auto.head.decide(replace(selection, span=tuple(span))))


@given(st.integers(0, 100))
def test_a_weight_is_the_root_of_a_paths_spread(seed):
    descriptors = np.random.default_rng(seed).uniform(-0.1, 0.1, (5, TRACKER.width))
    records = make_records(record_type(TRACKER), 0.0, descriptors, travelled=30.0)
    spreads = steps_of(records, TRACKER).cumsum(axis=1).var(axis=1).sum(axis=1) ** 0.5
    np.testing.assert_allclose(weights_of(records, TRACKER), spreads**0.5, rtol=1e-3)
