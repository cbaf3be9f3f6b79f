import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from kinetrace import TrackerSettings, VideoSettings, extract_trajectories
from kinetrace.execution.cache import Cache
from kinetrace.execution.runtime import Runtime
from kinetrace.features.analysis import Analysis
from kinetrace.features.pipeline import stream_features
from kinetrace.features.records import make_records, record_type, restore
from kinetrace.features.sampling import sample_descriptors
from kinetrace.video.probing import Orientation, VideoInfo
from support import moving_square, write_video

TRACKER = TrackerSettings()


@pytest.fixture
def video(tmp_path):
    return write_video(tmp_path / "a.mp4", moving_square(40))


@pytest.fixture
def runtime(tmp_path):
    return Runtime.of(jobs=1, cache=tmp_path / "cache")


def features(path, runtime, analysis=None):
    (clip,) = stream_features([path], analysis or Analysis(), runtime)
    return clip


def descriptors(clip):
    return np.concatenate(list(clip.batches()))


def entries(runtime):
    return list(runtime.cache.rglob("*.features"))


@pytest.mark.kernels
@given(arrays(np.float32, (3, 426), elements=st.floats(0, 1, width=32)), st.sampled_from([-1, 1]))
def test_quantising_is_close(values, sign):
    values[:, :30] *= sign
    error = abs(restore(make_records(record_type(TRACKER), 0.0, values), TRACKER) - values)
    assert error[:, 30:].max() <= 0.501 / 255
    assert (error[:, :30] <= np.sqrt(abs(values[:, :30])) / 127 + 2e-5).all()


@pytest.mark.kernels
@pytest.mark.parametrize("tracker", [TRACKER, TrackerSettings(spatial_cells=1, temporal_cells=1)], ids=["even", "odd"])
def test_compact_records_keep_the_usual_values(tracker):
    values = np.random.default_rng(0).uniform(0.02, 0.3, (50, tracker.width)).astype(np.float32)
    records = make_records(record_type(tracker, compact=True), 0.0, values)
    assert abs(restore(records, tracker) - values).max() < 0.015
    assert records.itemsize <= 300


def test_the_cache_is_small_and_keyed_by_content_and_settings(video, runtime):
    cold = features(video, runtime)
    np.testing.assert_allclose(descriptors(cold), extract_trajectories(video).descriptors, atol=0.005)
    assert (
        entries(runtime)[0].stat().st_size <= 498 * cold.count + 120 * 40
    )  # and for each frame its time and signature
    features(video, runtime, Analysis(tracker=TrackerSettings(camera="fixed")))
    assert len(entries(runtime)) == 2

    renamed = shutil.copy(video, video.with_name("b.mp4"))
    assert features(write_video(video, moving_square(30)), runtime).count < cold.count
    files = {entry.stat().st_ino for entry in entries(runtime)}
    warm = features(renamed, runtime)
    assert {entry.stat().st_ino for entry in entries(runtime)} == files
    assert (warm.count, warm.summary.steps, warm.fingerprint) == (cold.count, 39, cold.fingerprint)


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-500], lambda b: bytes([b[0] ^ 1]) + b[1:]])
def test_a_damaged_entry_is_computed_again(video, runtime, damage):
    clip = features(video, runtime)
    expected, (entry,) = descriptors(clip), entries(runtime)
    entry.write_bytes(damage(entry.read_bytes()))
    np.testing.assert_array_equal(descriptors(clip), expected)
    np.testing.assert_array_equal(descriptors(features(video, runtime)), expected)


def test_trimming_drops_the_least_recently_used_and_nothing_foreign(tmp_path):
    cache = Cache(tmp_path, limit_bytes=2500)
    (tmp_path / "mine.features").write_bytes(bytes(9000))
    for age, key in enumerate(letter * 40 for letter in "abc"):
        cache.write(key, [bytes(1000)])
        os.utime(tmp_path / f"{key}.features", (age, age))
    with cache.read("a" * 40) as entry:
        assert entry[1] == 1000
    cache.trim()
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["a" * 40, "c" * 40, "mine"]


def test_the_codebook_sample_is_shared_fairly(video, runtime):
    few = features(write_video(video.with_name("few.mp4"), moving_square(16, side=16)), runtime)
    many = features(video, runtime)
    fifth = -(-few.count // 5)
    size = 2 * fifth + 10
    assert 0 < fifth < size < many.count / 5
    sample = sample_descriptors([few, many], size, 0, runtime)
    own = {row.tobytes() for row in descriptors(few)}
    assert (len(sample), sum(row.tobytes() in own for row in sample)) == (size, fifth)


@pytest.mark.parametrize(
    ("videos", "size", "fps"),
    [
        ([(1920, 1080, 59.94)] * 3, 240, 30),
        ([(720, 576, 50)], 240, 25),
        ([(160, 120, 25), (160, 120, 25), (1280, 720, 30)], 120, 25),
        ([(240, 320, 9.99), (320, 240, None)], 240, 10),
    ],
)
def test_size_and_rate_come_from_the_typical_video(videos, size, fps):
    infos = [
        VideoInfo(path=Path(), width=w, height=h, fps=rate, pixel_aspect=1, orientation=Orientation(), codec="")
        for w, h, rate in videos
    ]
    assert Analysis().settled_by(infos).video == VideoSettings(size=size, fps=fps)
    assert Analysis(VideoSettings(size=300, fps=5)).settled_by(infos).video == VideoSettings(size=300, fps=5)
