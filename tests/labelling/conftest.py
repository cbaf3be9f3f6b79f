import shutil

import pytest

from support import write_recording

SCRIPT = [("jump", 2), (None, 2), ("wave", 2), (None, 2)] * 4


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    """A folder of two synthetic recordings of 32 s, and their true rows. In both, `SCRIPT` says what happens when."""
    folder = tmp_path_factory.mktemp("recordings")
    return folder, [row for seed in range(2) for row in write_recording(folder / f"day{seed}.mp4", SCRIPT, seed=seed)]


@pytest.fixture
def here(recordings, tmp_path, monkeypatch):
    """A working folder with those in `videos/`."""
    shutil.copytree(recordings[0], tmp_path / "videos")
    monkeypatch.chdir(tmp_path)
    return tmp_path
