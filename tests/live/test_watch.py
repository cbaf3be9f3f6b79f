"""The command, on files, on standard input, and on a real RTSP server."""

import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import numpy as np
import pytest

import kinetrace
from kinetrace.data.synthetic import render
from servers import PASSWORD, RtspCamera, wait_for
from support import rgb_frames, write_video

KEYS = ["event", "start", "end", "label", "score", "region", "box"]


def command(*arguments):
    return [Path(sys.executable).with_name("kinetrace"), "watch", *map(str, arguments), "--json", "--jobs", "1"]


@contextmanager
def watching(folder, *arguments):
    """The process, and functions that give its events and its messages so far."""
    out, err = folder / "out", folder / "err"
    with out.open("w") as stdout, err.open("w") as stderr:
        process = subprocess.Popen(command(*arguments), stdout=stdout, stderr=stderr)
    try:
        yield process, lambda: list(map(json.loads, out.read_text().split("\n")[:-1])), err.read_text
    finally:
        process.kill()
        process.wait()


def test_a_file_and_the_same_on_standard_input(auto_file, recording, run, tmp_path):
    video = write_video(tmp_path / "a.ts", rgb_frames(recording))
    status, out, _ = run("watch", auto_file, video, "--json")
    events = list(map(json.loads, out.splitlines()))
    assert (status, [list(each) for each in events]) == (0, [KEYS] * 6)
    assert [each["end"] is None for each in events] == [True, False] * 3
    assert subprocess.run(command(auto_file, "-"), input=video.read_bytes(), capture_output=True).stdout.decode() == out
    assert run("watch", auto_file, video, "--region", "all=0,0,160,120")[1].startswith("0:00:00.00\tstart\tall\tjump (")


def test_each_event_has_a_clip_that_replaces_nothing_and_can_be_judged(auto, recording, tmp_path):
    for _ in range(2):
        events = list(kinetrace.watch(auto, recording, clips=tmp_path, regions={"../a b": (0, 0, 160, 120)}))
    assert [each.clip for each in events[::2]] == [each.clip for each in events[1::2]]
    assert (events[0].clip.name, len(list(tmp_path.iterdir()))) == ("long_0-00-00_-a-b_jump_2.mp4", 6)
    first = events[1]
    assert len(rgb_frames(first.clip)) == pytest.approx(25 * (first.end + 2), abs=2)
    assert next(each for each in auto.predict_many(tmp_path) if each.path == first.clip).label == "jump"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gone.mp4"], "gone.mp4: no such file"),
        (["long.mp4", "--delay", "1000"], "delay must be a number from 0 to 600"),
        (["long.mp4", "--region", "a=0,0,500,100"], "runs outside the 160×120 frame"),
        (["long.mp4", "--region", "a=1,2,3"], "takes X,Y,W,H in whole pixels"),
        (["rtmp://me:secret@cam/live"], "rtmp:// cannot be watched"),
        (["long.mp4", "rtsp://me:secret@cam/live"], "extra argument"),
    ],
)
def test_mistakes(auto_file, recording, run, tmp_path, arguments, message):
    (tmp_path / "long.mp4").symlink_to(recording)
    status, out, err = run("watch", auto_file, *arguments)
    assert (status, out, message in err, "secret" in err) == (2, "", True, False)


@pytest.mark.parametrize("verb", ["watch", "timeline", "predict"])
def test_an_address_in_the_wrong_place_keeps_its_password(auto_file, run, verb):
    address = "rtsp://me:secret@127.0.0.1:1/live?token=secret"
    status, _, err = run(verb, *([address, auto_file] if verb == "watch" else [auto_file, address]))
    assert (status, "secret" in err, "watch" in err) == (2, False, True)


@pytest.fixture
def camera(tmp_path):
    frames = list(render("wave", np.random.default_rng(5), frames=200))
    with RtspCamera(tmp_path, cycle(frames + frames[-2:0:-1])) as camera:
        yield camera


def test_an_event_outlasts_the_server_and_is_ended_by_a_signal(auto_file, camera, tmp_path):
    with watching(tmp_path, auto_file, camera.url, "--delay", 2, "--clips", tmp_path / "clips") as (
        process,
        events,
        messages,
    ):
        wait_for(events)
        camera.kill_server()
        wait_for(lambda: "lost at" in messages())
        camera.start_server()
        wait_for(lambda: "missed" in messages())
        wait_for(lambda: Path(events()[0]["clip"]).exists())
        time.sleep(5)  # for any second start to show
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
        start, end = events()
    assert [(each["event"], each["label"]) for each in (start, end)] == [("start", "wave"), ("end", "wave")]
    assert start["start"] == end["start"] < end["end"] - 5
    assert PASSWORD.partition("@")[0] not in messages() + json.dumps(start)


def test_a_wrong_password_is_refused(auto_file, camera, run):
    status, _, err = run("watch", auto_file, camera.url.replace(PASSWORD, "hunter2"))
    assert (status, "asks for a user and a password" in err, "hunter2" in err) == (2, True, False)
