import json
import subprocess
import sys

import pytest

import misbehaving
from kinetrace.execution.runtime import Runtime
from kinetrace.execution.spreading import for_each_video
from support import SMALL


def test_a_crash_or_a_hang_costs_only_its_own_video(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("KINETRACE_STALL_SECONDS", "4")
    names = ["hangs", "hangs with the GIL", "is slow", "crashes", "dies once", "talks", "fine"]
    results = list(for_each_video(misbehaving.job, [tmp_path / name for name in names], Runtime.of(jobs=4), ""))
    assert [str(result).removeprefix(f"{tmp_path}/") for result in results] == [
        "hangs: the decoder hung on it for 4 s",
        "hangs with the GIL: the decoder hung on it for 4 s",
        "is slow",
        "crashes: the process that read it crashed or was killed, twice (status -9)",
        *names[4:],
    ]
    assert caplog.messages == ["a note from talks"]


SCRIPT = """
import multiprocessing, kinetrace
multiprocessing.set_start_method("spawn")
print("once")
print(kinetrace.train({clips!r}, config={config!r}, jobs=2, cache="cache").training_clips)
"""


@pytest.mark.parametrize("way", ["a script without a guard", "a notebook"])
def test_workers_start_from(way, new_clips, tmp_path):
    code = SCRIPT.format(clips=str(new_clips), config=SMALL)
    (tmp_path / "script.py").write_text(code)
    cell = {"cell_type": "code", "source": code, "metadata": {}, "outputs": [], "execution_count": None, "id": "a"}
    (tmp_path / "a.ipynb").write_text(json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}))
    notebook = (
        "import nbclient, nbformat; done = nbclient.execute(nbformat.read('a.ipynb', 4)); "
        "print(*(each.text for each in done.cells[0].outputs if each.name == 'stdout'), sep='', end='')"
    )
    arguments = ["-c", notebook] if way == "a notebook" else ["script.py"]
    assert subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, text=True) == "once\n6\n"


def test_a_worker_leaves_standard_input_idle(tmp_path):
    """Windows cannot load NumPy while a thread waits on it."""
    assert list(for_each_video(misbehaving.input_is_null, [tmp_path], Runtime.of(jobs=1), "")) == [True]
