import pytest

import kinetrace
from support import write_recording


@pytest.fixture(scope="session")
def auto(clips, _own_cache):
    return kinetrace.train(clips, jobs=1)


@pytest.fixture(scope="session")
def auto_file(auto, tmp_path_factory):
    auto.save(path := tmp_path_factory.mktemp("auto") / "auto.safetensors")
    return path


@pytest.fixture(scope="session")
def recording(tmp_path_factory):
    script = [("jump", 3), (None, 4), ("wave", 3), ("squat", 3), (None, 6)]
    write_recording(path := tmp_path_factory.mktemp("live") / "long.mp4", script)
    return path
