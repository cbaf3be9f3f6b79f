"""An output replaces an earlier output, and nothing else."""

import cv2
import numpy as np
import pytest

import kinetrace
from kinetrace import KinetraceError
from kinetrace.export.naming import name_outputs
from kinetrace.features.inputs import expand
from support import moving_square, texture, write_video

TABLE = "path,label,start,end\na.mp4,wave,0,2\n"
INPUTS = {
    "a title": f"Scored in March,,,\n{TABLE}".encode(),
    "many blank rows": (",,,\n" * 30_000 + TABLE).encode(),
    "semicolons and capitals": TABLE.replace(",", ";").upper().encode(),
    "UTF-16": TABLE.encode("utf-16"),
    "a lab's own columns": b"file;from;to;type\na.mp4;0;2;wave\n",
    "a timeline with a new row": b"start,end,label,score\r\n0.0,2.0,wave,0.9\r\n3.0,4.0,jump,\r\n",
    "a timeline from a spreadsheet": b"start,end,label,score\r\n0,2,wave,0.9\r\n",
    "a timeline made by a script": b"start,end,label,score\r\n0.0,2.0,wave,1.0\r\n",
    "subtitles with a note": b"WEBVTT\n\n00:00:00.000 --> 00:00:02.000\nwave\n\nNOTE checked\n",
    "corrected predictions": b"path,label,reason,score:a,score:b\r\nx.mp4,b,,0.900000,0.100000\r\n",
    "a config": b"[fisher]\ngaussians = 8\n",
    "boxes": b"0 120 40 200 230 1\n",
    "a workbook": b"PK\x03\x04\x14\0\0\0",
    "other weights": b'\x10\0\0\0\0\0\0\0{"__metadata__":{"format":"pt"}}',
}


@pytest.mark.parametrize("kind", INPUTS)
def test_no_input_is_overwritten(run, model, tmp_path, kind):
    (mine := tmp_path / "mine").write_bytes(INPUTS[kind])
    timelines = [f"timeline m a.mp4 --{option}" for option in ("csv", "vtt", "summary")]
    for command in ("predict m a.mp4 --csv", "train clips -o", *timelines):
        status, _, err = run(*command.split(), "mine")
        assert (status, "mine: is " in err, "will not be overwritten" in err) == (2, True, True)
    with pytest.raises(KinetraceError, match="will not be overwritten"):
        model.save(mine)
    assert mine.read_bytes() == INPUTS[kind]


def test_a_plot_does_not_replace_a_frame(run, tmp_path):
    cv2.imwrite(str(tmp_path / "0001.png"), texture(50, 50))
    assert "0001.png: is not a plot" in run("timeline", "m", ".", "--plot", "0001.png")[2]


@pytest.mark.parametrize("plot", ["a.png", "a.svg", "a.pdf"])
def test_the_same_command_replaces_its_own_outputs(run, model_file, new_clips, tmp_path, plot):
    video, short = new_clips / "jump/person0_jump.mp4", write_video(tmp_path / "short.mp4", moving_square(4))
    for _ in range(2):
        files = ["--csv", "a.csv", "--vtt", "a.vtt", "--summary", "a.json", "--plot", plot]
        assert run("timeline", model_file, video, *files)[0] == 0
        assert run("predict", model_file, video, short, "--csv", "b.csv")[0] == 0


def test_an_output_does_not_replace_one_of_another_kind(run, model_file, new_clips):
    video = new_clips / "jump/person0_jump.mp4"
    assert run("timeline", model_file, video, "--csv", "a.csv")[0] == 0
    assert "will not be overwritten" in run("predict", model_file, video, "--csv", "a.csv")[2]
    assert "will not be overwritten" in run("timeline", model_file, video, "--vtt", "a.csv")[2]


def test_two_runs_at_once_keep_both_of_their_namesakes(tmp_path, monkeypatch):
    videos = [write_video(tmp_path / name / "a.mp4", moving_square(n)) for name, n in (("x", 20), ("y", 30))]
    named = {video: name_outputs(expand(video)[0], tmp_path / "out", "trajectories") for video in videos}
    assert named[videos[0]][0].file == named[videos[1]][0].file  # neither has written anything yet
    monkeypatch.setattr("kinetrace.export.extracting.name_outputs", lambda inputs, *_: named[inputs[0].path])
    done = [kinetrace.extract(video, tmp_path / "out")[0] for video in videos]
    assert sorted(each.output for each in done) == sorted((tmp_path / "out").iterdir())
    assert [len(np.load(each.output)["header"]) for each in done] == [each.trajectories for each in done]
    monkeypatch.undo()
    assert [kinetrace.extract(video, tmp_path / "out")[0] for video in videos] == done
