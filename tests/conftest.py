import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import kinetrace
from kinetrace.cli.main import main
from support import SMALL, SMALL_TOML, write_clips

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KINETRACE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("KINETRACE_TEST_DATA")
    if not folder:
        pytest.skip("KINETRACE_TEST_DATA does not name a folder of real videos")
    return Path(folder)


@pytest.fixture(scope="session")
def i3d_weights():
    from i3d_weights import weights_folder

    return weights_folder()


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """A folder of three synthetic classes, five clips each. Tests must not change it."""
    return write_clips(tmp_path_factory.mktemp("clips"), per_class=5, seed=0)


@pytest.fixture(scope="session")
def new_clips(tmp_path_factory):
    return write_clips(tmp_path_factory.mktemp("new_clips"), per_class=2, seed=1)


@pytest.fixture(scope="session")
def model(clips, _own_cache):
    return kinetrace.train(clips, config=SMALL, jobs=1)


@pytest.fixture(scope="session")
def model_file(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.safetensors"
    model.save(path)
    return path


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Run the command line in a fresh folder. It gives the exit status, the output and the messages."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    monkeypatch.setattr("signal.signal", lambda *_: None)
    (tmp_path / "small.toml").write_text(SMALL_TOML)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["kinetrace", *map(str, arguments), "--jobs", "1"])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run
