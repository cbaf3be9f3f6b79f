import io
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from kinetrace import TrackerSettings, extract_trajectories
from kinetrace.cli import densetrack
from kinetrace.trajectories.text_output import as_text
from support import moving_square, write_video


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    write_video(tmp_path / "-a.mp4", moving_square(40))
    return lambda line, camera="moving": (densetrack.run("DenseTrackStab", camera, line.split()), *capsys.readouterr())


def table(text):
    return np.loadtxt(io.StringIO(text), ndmin=2)


@pytest.mark.parametrize(
    ("flags", "camera", "preset"),
    [("", "moving", "original"), ("", "fixed", "original"), ("--preset fast", "moving", "fast")],
)
def test_the_output_is_the_trackers(run, flags, camera, preset):
    status, out, err = run(f"-a.mp4 {flags}", camera)
    assert (status, err) == (0, "")
    assert re.fullmatch(r"\d+\t(-?\d+\.\d{6}\t){39}(\d\.\d{7}\t){396}", out.splitlines()[0])
    assert out.encode() == as_text(
        extract_trajectories("-a.mp4", tracker=TrackerSettings(preset=preset, camera=camera))
    )


@pytest.mark.parametrize(("flags", "first", "last"), [("-S 5 -E 35", 5, 35), ("-S5", 5, 39), ("-E 9999", 0, 39)])
def test_frame_ranges(run, flags, first, last):
    rows = table(run(f"-a.mp4 {flags}")[1])
    assert (rows[0, 0], rows[-1, 0]) == (first + 15, last)
    np.testing.assert_allclose(rows[:, 9], (rows[:, 0] - 7.5 - first) / (last - first + 1), atol=1e-6)


def test_descriptor_and_sampling_flags(run):
    rows = table(run("-a.mp4 -L 8 -W 3 -N 18 -s 3 -t 2 -A 2 -I 4")[1])
    assert rows.shape[1] == 10 + 16 + 33 * 9 * 2
    assert set(rows[:, 6]) == {1, 1.414214}
    assert set(rows[:, 0]) == set(range(8, 40, 4))


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("gone.avi", 255, "gone.avi: no such file"),
        ("-a.mp4 -L 0", 2, "-L must be a whole number from 1 to 300, not 0"),
        ("-a.mp4 -W -1", 2, "-W must be"),
        ("-a.mp4 -L 2", 2, "-L 2 is too short for 3 cells in time"),
        ("-a.mp4 -S 9 -E 3", 2, "-E must be 9"),
        ("-a.mp4 -S 40", 2, "ends at frame 39"),
        ("-a.mp4 -H gone.bb", 2, "gone.bb: no such file"),
    ],
)
def test_bad_input(run, line, status, message):
    found, out, err = run(line)
    assert (found, out, len(err.splitlines())) == (status, "", 1)
    assert message in err


def test_frames_smaller_than_a_patch(run, caplog):
    assert run("-a.mp4 -N 121")[:2] == (0, "")
    assert "160×120 are smaller than a patch of 121" in caplog.text


@pytest.mark.parametrize("program", ["DenseTrack", "DenseTrackStab"])
def test_a_closed_pipe_ends_it_quietly(run, program):
    command = [Path(sys.executable).with_name(program), "-a.mp4"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"15\t")
        process.stdout.close()
        assert (process.stderr.read(), process.wait(60)) == (b"", 0)
