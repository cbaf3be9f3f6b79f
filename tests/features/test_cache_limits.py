"""A cache that is too small or full, and videos that change."""

import numpy as np
import pytest

from kinetrace import InputError
from kinetrace.execution.runtime import Runtime
from kinetrace.features import sources, track_table
from kinetrace.features.analysis import Analysis
from kinetrace.features.pipeline import features_of
from support import moving_square, write_video


@pytest.fixture
def video(tmp_path):
    return write_video(tmp_path / "a.mp4", moving_square(60, step=(1.5, 0)))


@pytest.fixture
def passes(monkeypatch):
    """Those in this process. A video's first is in a worker."""
    seen, begin = [], sources.VideoPass
    monkeypatch.setattr(sources, "VideoPass", lambda reader, *a: seen.append(reader.video.path) or begin(reader, *a))
    return seen


def segments(clip):
    return np.concatenate([rows for start in range(0, 60, 5) for rows in clip.between(start, start + 5).records()])


def test_a_video_larger_than_the_cache_evicts_nothing_and_is_tracked_once(video, tmp_path, passes):
    small = write_video(tmp_path / "b.mp4", moving_square(17))
    expected = segments(features_of(video, Analysis(), Runtime.of(jobs=1)))
    runtime = Runtime.of(jobs=1, cache=tmp_path / "cache", cache_limit_gb=0.7 * expected.nbytes / 1e9)
    features_of(small, Analysis(), runtime)
    before = list(runtime.cache.rglob("*.features"))
    clip = features_of(video, Analysis(), runtime)
    assert list(runtime.cache.rglob("*.features")) == before != []
    assert segments(clip).tobytes() == np.concatenate(list(clip.records())).tobytes() == expected.tobytes()
    assert passes == []


def test_without_a_cache_a_recording_is_not_tracked_for_each_segment(video, tmp_path, passes):
    (tmp_path / "file").touch()
    clip = features_of(video, Analysis(), Runtime.of(jobs=1, cache=tmp_path / "file/cache"))
    assert len(segments(clip)) == len(segments(clip)) == clip.count
    assert passes == [video]


@pytest.mark.parametrize("read", [segments, lambda clip: list(clip.records())], ids=["in segments", "whole"])
def test_a_changed_file_is_never_stored_under_the_old_ones_key(video, tmp_path, read):
    runtime, content = Runtime.of(jobs=1, cache=tmp_path / "cache"), video.read_bytes()
    clip = features_of(video, Analysis(), runtime)
    runtime.feature_cache.clear()
    write_video(video, moving_square(60, step=(0, 0.5)))
    with pytest.raises(InputError, match="it changed while it was in use"):
        read(clip)
    assert runtime.feature_cache.usage() == (0, 0)
    video.write_bytes(content)
    assert len(segments(clip)) == clip.count


def test_a_file_that_changes_while_it_is_tracked_is_not_kept(video, tmp_path, monkeypatch):
    begin, cache = sources.VideoPass, Runtime.of(cache=tmp_path / "cache").feature_cache
    monkeypatch.setattr(sources, "VideoPass", lambda *a: write_video(video, moving_square(30)) and begin(*a))
    with pytest.raises(InputError, match="it changed while it was in use"):
        track_table.tables_of_file(video, 1, analyses=[Analysis()], cache=cache, boxes=None)
    assert cache.usage() == (0, 0)
