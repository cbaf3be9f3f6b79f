import json
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import faults
import kinetrace
from kinetrace import InputError
from kinetrace.evaluation import cross_validation
from support import SMALL, moving_square, write_table, write_video


def command(*words, **options):
    words = [
        sys.executable,
        "-m",
        "kinetrace",
        *map(str, words),
        "--method",
        "fisher",
        "--set",
        "fisher.gaussians=8",
        "--set",
        "fisher.sample_size=4000",
    ]
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def test_kills_and_damaged_files(tmp_path):
    trial = faults.run(tmp_path, kills=3, damaged=30, seed=0)
    assert trial.faults == []
    assert trial.seen["of them refused"] > 0


def test_a_cache_that_cannot_be_written(run, clips, model_file, tmp_path):
    (tmp_path / "file").touch()  # unlike permissions, this stops root too
    status, _, err = run(
        "train", clips, "-o", "m", "--config", "small.toml", "--method", "fisher", "--cache", "file/cache"
    )
    assert (status, err.count("the cache cannot be written (Not a directory)")) == (0, 1)
    assert (tmp_path / "m").read_bytes() == model_file.read_bytes()


@pytest.mark.parametrize(("room", "status"), [(80_000, 0), (10_000, 2)])
def test_a_disk_that_fills_up(new_clips, tmp_path, room, status):
    """A limit on file sizes stands in for it. The first leaves room for the model, but not for most cache entries."""
    (model := tmp_path / "model").write_text("an earlier model")
    full = command(
        *("train", new_clips, "-o", model, "--cache", tmp_path / "cache", "--set", "fisher.keep=0.1", "--no-timelines"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    err = full.communicate()[1]
    assert (full.returncode, "the cache cannot be written" in err) == (status, True)
    assert not list(tmp_path.rglob("*.partial"))
    if status:
        assert err.endswith("model: cannot be written (File too large)\n")
        assert model.read_text() == "an earlier model"
    else:
        np.testing.assert_equal(
            kinetrace.load(model).head.arrays(),
            kinetrace.train(new_clips, config=SMALL, overrides=["fisher.keep=0.1"]).head.arrays(),
        )


def test_two_runs_share_a_cache_that_is_too_small(clips, model_file, tmp_path):
    small = os.environ | {"KINETRACE_CACHE_LIMIT_GB": "0.002"}
    runs = [
        command("train", clips, "-o", tmp_path / name, "--cache", tmp_path / "cache", "-q", env=small) for name in "ab"
    ]
    assert [run.communicate()[1] for run in runs] == ["", ""]
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes() == model_file.read_bytes()


def test_an_install_folder_and_a_home_that_cannot_be_written(tmp_path):
    shutil.copytree(
        Path(kinetrace.__file__).parent, tmp_path / "kinetrace", ignore=shutil.ignore_patterns("__pycache__")
    )
    (blocked := tmp_path / "kinetrace/trajectories/__pycache__").touch()
    code = "import doctest, kinetrace.trajectories.texture as m; print(doctest.testmod(m).failed, m.__file__)"
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    env |= {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked)}
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=env, text=True).startswith(
        f"0 {tmp_path}"
    )


@pytest.mark.parametrize("method", ["fisher", "bow", "dtd"])
def test_vectors_on_disk_give_the_same_model(clips, monkeypatch, method):
    monkeypatch.setattr("kinetrace.channels.vectors._BLOCK", 4)
    expected = kinetrace.train(clips, method, config=SMALL)
    monkeypatch.setattr("kinetrace.channels.vectors.MOST_IN_MEMORY_BYTES", 0)
    np.testing.assert_equal(kinetrace.train(clips, method, config=SMALL).head.arrays(), expected.head.arrays())


def test_slow_folds_are_not_trained_again(clips, tmp_path, monkeypatch):
    monkeypatch.setattr("kinetrace.evaluation.saved_folds.WORTH_SAVING_SECONDS", 0)
    options, fits, fit = {"config": SMALL, "folds": 3, "cache": tmp_path}, [], cross_validation.fit
    first = kinetrace.evaluate(clips, **options)
    monkeypatch.setattr(cross_validation, "fit", lambda *a, **k: fits.append(1) or fit(*a, **k))
    assert (kinetrace.evaluate(clips, **options), len(fits)) == (first, 1)
    kinetrace.evaluate(clips, overrides=["fisher.c=1"], **options)
    assert len(fits) == 4


def test_extraction_skips_only_what_is_up_to_date(tmp_path):
    videos = [write_video(tmp_path / f"{name}.mp4", moving_square(20)) for name in "abc"]

    def files(**options):
        return [done.output.stat().st_ino for done in kinetrace.extract(videos, tmp_path / "out", **options)]

    before = files()
    write_video(videos[1], moving_square(25))
    with (tmp_path / "out/c.npz").open("r+b") as file:
        file.seek(9000)
        file.write(b"damage")
    after = files()
    assert np.equal(before, after).tolist() == [True, False, False]
    assert not np.equal(after, files(camera="fixed")).any()


@pytest.mark.parametrize("first", [0, 1])
def test_shards_share_out_the_videos(run, tmp_path, first):
    for number, name in enumerate(["a.mp4", "a.mkv", "b.mp4", "c.mp4"]):
        write_video(tmp_path / "in" / name, moving_square(17 + number))
    lines = [run("extract", "in", "-o", "out", "--shard", f"{first + n}/3")[1].splitlines() for n in (1, 2, 0)]
    assert sorted(map(len, lines)) == [1, 1, 2]
    assert sorted(line for part in lines for line in part) == sorted(run("extract", "in", "-o", "out")[1].splitlines())
    assert "from 0 to 3, not 4" in run("extract", "in", "-o", "out", "--shard", "4/3")[2]


def test_the_cache_command(run, model_file, new_clips, tmp_path):
    run("predict", model_file, new_clips, "--cache", "cache")
    (mine := tmp_path / "cache/features/boxing.features").write_text("mine")
    assert json.loads(run("cache", "--cache", "cache", "--json")[1])["entries"] == 6
    assert json.loads(run("cache", "clear", "--cache", "cache", "--json")[1])["bytes"] == 0
    assert list(mine.parent.iterdir()) == [mine]


def test_a_video_past_the_limit(model, tmp_path):
    video = write_video(tmp_path / "a.mkv", moving_square(20), times=np.arange(20) * 27_000)
    with pytest.raises(InputError, match="past the limit of 72 hours at frame 10"):
        model.predict(video)


def test_paths_in_a_table_are_local_files(clips, tmp_path):
    video = clips / "wave/person0_wave.mp4"
    (tmp_path / "Café").mkdir()
    shutil.copy(video, tmp_path / "Café/12:30 a.MP4")
    cells = [
        "cafe\u0301\\12:30 A.mp4",
        f"file:{video}",
        f"concat:{video}",
        f"subfile,,start,0,end,0,,:{video}",
        "pipe:0",
    ]
    facts = kinetrace.info(write_table(tmp_path / "t.csv", "path,label", [(f'"{cell}"', "a") for cell in cells]))
    assert [error.rpartition(": ")[2] for error in facts["unreadable"]] == ["no such file or folder"] * 4
