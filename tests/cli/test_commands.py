import csv
import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from kinetrace.cli.app import app
from kinetrace.cli.terminal import Terminal
from support import moving_square, write_video


def test_help_imports_nothing_heavy():
    script = "import sys, kinetrace.cli.app; print({'numpy', 'numba', 'av', 'cv2', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
    assert "predict" in subprocess.check_output([sys.executable, "-m", "kinetrace", "--help"], text=True)


def test_train_then_predict(run, clips, new_clips):
    status, out, err = run("train", clips, "-o", "models/m.safetensors", "--config", "small.toml")
    assert (status, err) == (0, "")
    assert "3 classes, 15 clips, analysed at 120 px and 25 fps with the fast preset" in out
    status, out, _ = run("predict", "models/m.safetensors", new_clips / "wave", "--json")
    lines = [json.loads(line) for line in out.splitlines()]
    assert status == 0
    assert [(list(line), line["label"]) for line in lines] == [(["path", "label", "scores"], "wave")] * 2


def test_one_bad_video_does_not_end_a_batch(run, model_file, new_clips, tmp_path):
    (tmp_path / "empty.mp4").touch()
    write_video(tmp_path / "short.mp4", moving_square(4))
    good = new_clips / "jump/person0_jump.mp4"
    status, out, err = run("predict", model_file, "empty.mp4", "short.mp4", "gone.mp4", good, "--json")
    short, judged = map(json.loads, out.splitlines())
    assert status == 1
    assert err.splitlines() == ["error: empty.mp4: the file is empty", "error: gone.mp4: no such file or folder"]
    assert (short["label"], short["reason"][:9], judged["label"]) == (None, "too short", "jump")
    assert run("predict", model_file, "empty.mp4")[0] == 2
    assert run("extract", "empty.mp4", good, "-o", "out")[0] == 1
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["person0_jump.npz"]


def test_names_stay_text(run, clips, tmp_path):
    for old, new in (("jump", "=1+1"), ("wave", "[bold]:smile:波")):
        shutil.copytree(clips / old, tmp_path / "clips" / new)
    (tmp_path / "clips/=1+1/[red]\x1b.mp4").touch()
    status, _, err = run("train", "clips", "-o", "m", "--config", "small.toml")
    assert (status, err) == (1, "error: clips/=1+1/[red]\\x1b.mp4: the file is empty\n")
    shutil.copy(clips / "jump/person0_jump.mp4", "@a.mp4")
    _, out, _ = run("predict", "m", "@a.mp4", clips / "wave/person0_wave.mp4", "--csv", "out.csv")
    assert "\t[bold]:smile:波 (" in out
    assert run("predict", "m", "@a.mp4", clips / "wave/person0_wave.mp4", "--csv", "out.csv")[0] == 0  # over its own
    header, first, _ = csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert header == ["path", "label", "reason", "score:=1+1", "score:[bold]:smile:波"]
    assert first[:2] == ["'@a.mp4", "'=1+1"]


def test_evaluate(run, clips, model_file, new_clips):
    status, out, _ = run("evaluate", clips, "--config", "small.toml", "--folds", "2")
    assert status == 0
    for expected in ("95% interval", "Majority baseline", "not grouped", "Recall", "True \\ predicted"):
        assert expected in out
    result = json.loads(run("evaluate", new_clips, "--model", model_file, "--json")[1])
    keys = "accuracy accuracy_interval mean_class_accuracy mean_average_precision majority_baseline grouped"
    assert {*keys.split(), "per_class", "confusion", "folds"} <= set(result)
    assert result["confusion"] == [[2, 0, 0], [0, 2, 0], [0, 0, 2]]


def test_info(run, clips, model_file, tmp_path):
    video = json.loads(run("info", clips / "wave/person0_wave.mp4", "--json")[1])
    assert [video[key] for key in ("width", "height", "frames", "fps", "seconds")] == [160, 120, 36, 25, 1.44]
    assert "jump, squat, wave" in run("info", model_file)[1]
    shutil.copytree(clips, "clips")
    (tmp_path / "clips/wave/empty.mp4").touch()
    write_video(tmp_path / "clips/wave/short.mp4", moving_square(15))
    status, out, err = run("info", "clips")
    assert (status, err) == (1, "error: clips/wave/empty.mp4: the file is empty\n")
    assert "jump: 5; squat: 5; wave: 7" in out
    assert "short.mp4: too short" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train nowhere -o m", "nowhere: no such file or folder"),
        ("train . -o m", "holds no videos"),
        ("train . -o .", "it is a folder"),
        ("train . -o m --method fischer", "did you mean 'fisher'"),
        ("train . -o m --crop 1,2,3", "--crop takes X,Y,W,H"),
        ("train . -o m --size 5", "size must be a whole number from 32"),
        ("train small.toml -o small.toml", "is an input, and will not be overwritten"),
        ("predict small.toml a.mp4", "not a kinetrace model"),
        ("predict m --csv a.mp4 b.mp4", "a.mp4: is a video, and will not be overwritten"),
        ("predict m --csv a.txt b.txt", "a.txt: is stored data, and will not be overwritten"),
        ("predict m a.mp4 --csv a.csv", "a.csv: is a table of labels"),
        ("predict m a.mp4 --csv other", "other: is a model"),
        ("info nothing.mp4", "nothing.mp4: no such file"),
    ],
)
def test_what_cannot_be_done_gets_one_line(run, model_file, tmp_path, arguments, message):
    shutil.copy(model_file, "other")
    (tmp_path / "a.csv").write_text("path,label,score\n")
    (tmp_path / "a.mp4").write_text("precious")
    (tmp_path / "a.txt").write_text("15\t61.100849\t")
    status, out, err = run(*arguments.split())
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert message in err


def test_demo(run):
    status, out, _ = run("demo", "-o", "demo", "--method", "bow")
    verdicts = [line.split("\t") for line in out.splitlines()[-4:]]
    assert status == 0
    assert "synthetic clips" in out
    assert [verdict.split()[0] for _, verdict in verdicts] == ["jump", "kick", "squat", "wave"]


@pytest.mark.parametrize("command", ["", *(each.callback.__name__ for each in app.registered_commands)])
def test_help_shows_no_python_types(command):
    result = CliRunner().invoke(app, [*command.split(), "--help"], prog_name="kinetrace")
    status, out = result.exit_code, result.output
    assert (status, out.startswith(f"Usage: kinetrace {command}"), "--help" in out) == (0, True, True)
    assert not set("<>{}") & set(out)


def test_the_time_left_does_not_count_compiling(monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr("kinetrace.cli.terminal.time", SimpleNamespace(monotonic=lambda: now[0]))
    for number in Terminal(quiet=False).progress(range(30), "Tracking", 30):
        now[0] += 40 if number == 0 else 1
    assert capsys.readouterr().err == "Tracking: 17 of 30, about 13 s left\n"
