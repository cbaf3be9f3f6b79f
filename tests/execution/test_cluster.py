"""A real scheduler and two workers, on loopback."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from distributed import Client

import kinetrace
from kinetrace import KinetraceError
from kinetrace.execution import cluster as cluster_module
from support import SMALL

_LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    with ExitStack() as stack:

        def dask(*arguments):
            command = [Path(sys.executable).with_name("dask"), *arguments, *_LOCAL, "--scheduler-file", "address.json"]
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        dask("scheduler", "--port", "0")
        workers = [dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        deadline = time.monotonic() + 60
        while not (folder / "address.json").exists() and time.monotonic() < deadline:
            time.sleep(0.2)
        with Client(scheduler_file=folder / "address.json", set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield SimpleNamespace(address=json.loads((folder / "address.json").read_text())["address"], workers=workers)


@pytest.fixture
def nothing_local(monkeypatch):
    def forbid():
        for name in ("run_tasks", "Threads"):
            monkeypatch.setattr(f"kinetrace.execution.spreading.{name}", None)

    return forbid


def test_the_commands_give_the_local_results(cluster, run, model_file, new_clips, tmp_path, nothing_local):
    (tmp_path / "empty.mp4").touch()
    commands = [
        ("predict", model_file, new_clips, "empty.mp4", "--json"),
        ("timeline", model_file, new_clips / "wave", "empty.mp4", "--json"),
        ("evaluate", new_clips, "--config", "small.toml", "--folds", "2", "--json"),
    ]
    expected = [run(*command) for command in commands]
    run("extract", new_clips, "-o", "here", "--features", "fisher", "--model", model_file)
    nothing_local()
    remote = ("--cluster", cluster.address, "--cache", "shared")
    assert [run(*command, *remote) for command in commands] == expected
    assert run("extract", new_clips, "-o", "there", "--features", "fisher", "--model", model_file, *remote)[0] == 0
    np.testing.assert_equal(*(dict(np.load(f"{side}/wave/person1_wave.npz")) for side in ("here", "there")))


def test_a_backbone(cluster, new_clips, i3d_weights, tmp_path, nothing_local):
    options = {"config": SMALL, "weights": i3d_weights}
    local = kinetrace.train(new_clips, "fusion", **options)
    nothing_local()
    remote = kinetrace.train(new_clips, "fusion", cluster=cluster.address, cache=tmp_path, **options)
    np.testing.assert_equal(remote.head.arrays(), local.head.arrays())


def test_a_worker_that_is_killed_midway_changes_nothing(cluster, model, clips, tmp_path, nothing_local):
    def killing(items, description, total):
        for number, item in enumerate(items):
            if (description, number) == ("Tracking", 3):
                worker = psutil.Process(cluster.workers[0].pid)
                for process in (worker, *worker.children()):
                    process.kill()
            yield item

    nothing_local()
    remote = kinetrace.train(clips, config=SMALL, cluster=cluster.address, cache=tmp_path, progress=killing)
    assert cluster.workers[0].poll() == -9
    np.testing.assert_equal(remote.head.arrays(), model.head.arrays())


def test_no_scheduler_and_no_shared_cache(clips, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "_CONNECT_SECONDS", 1)
    with pytest.raises(KinetraceError, match="cannot reach a Dask scheduler at nonsense://"):
        kinetrace.train(clips, cluster="nonsense://")
    task = cluster_module.Task(str(tmp_path), b"", b"", 1)
    with pytest.raises(KinetraceError, match="a worker cannot see the cache"):
        cluster_module._on_worker(task, b"", tmp_path / "features/.token", kinetrace.__version__, 1)
