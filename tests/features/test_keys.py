import os
import subprocess
import sys

import pytest

import kinetrace
from kinetrace.execution.cache import Cache
from kinetrace.features import keys, pipeline
from kinetrace.features.keys import ContentKey, is_quick


@pytest.fixture
def large(tmp_path, monkeypatch):
    """A file that counts as large, a cache, and a list that grows whenever the file is read."""
    reads, digest_of = [], keys._digest_of
    monkeypatch.setattr(keys, "_SMALL_BYTES", 2)
    monkeypatch.setattr(keys, "_digest_of", lambda path: reads.append(path) or digest_of(path))
    (tmp_path / "a.mp4").write_bytes(b"first")
    return tmp_path / "a.mp4", Cache(tmp_path / "cache", 10**6), reads


def test_a_large_file_is_read_once_until_it_changes(large, monkeypatch):
    monkeypatch.setattr(keys, "_SETTLED_SECONDS", -1)
    path, cache, reads = large
    assert not is_quick(path, cache)
    first, again, other = (ContentKey(path, settings, cache).hex for settings in (1, 1, 2))
    assert first == again != other
    assert (len(reads), is_quick(path, cache)) == (1, True)

    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_bytes(b"other")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert ContentKey(path, 1, cache).hex != first


def test_a_file_that_was_just_written_is_not_trusted_to_stay(large):
    path, cache, reads = large
    assert ContentKey(path, 1, cache).hex == ContentKey(path, 1, cache).hex
    assert len(reads) == 2


def test_a_cached_prediction_starts_no_process(model, new_clips, monkeypatch):
    video, asked, spread = new_clips / "wave/person0_wave.mp4", [], pipeline.for_each_video
    first = model.predict(video)
    monkeypatch.setattr(
        pipeline, "for_each_video", lambda job, items, *a, **k: asked.extend(items) or spread(job, items, *a, **k)
    )
    assert (model.predict(video), asked) == (first, [])


def test_predicting_imports_nothing_heavy(clips, new_clips, tmp_path):
    kinetrace.train(clips, jobs=1).save(tmp_path / "model")
    for verb in ("predict", "timeline"):
        command = [sys.executable, "-X", "importtime", "-m", "kinetrace", verb, tmp_path / "model", new_clips / "wave"]
        imported = {
            line.split("|")[-1].strip()
            for line in subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
        }
        assert "numba" in imported
        assert not imported & {"sklearn", "scipy.special", "scipy.optimize", "matplotlib", "torch"}
