"""Labels and times of sources whose clocks are odd, unknown or far slower than the model's."""

import cv2
import numpy as np
import pytest

import kinetrace
from kinetrace import InputError
from support import SMALL, rgb_frames, write_late_video, write_recording, write_table, write_video

ONSETS = {"jump": 0, "wave": 4, "squat": 8}


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    path = tmp_path_factory.mktemp("recording") / "a.mp4"
    write_recording(path, [("jump", 2), (None, 2), ("wave", 2), (None, 2), ("squat", 2)])
    return rgb_frames(path)


def onsets(found):
    return {each.label: each.start for each in found.intervals}


def write_folder(folder, frames):
    folder.mkdir(parents=True)
    for number, frame in enumerate(frames):
        cv2.imwrite(str(folder / f"{number}.png"), frame[..., ::-1])
    return folder


def test_a_gap_gets_no_windows_and_no_label(model, frames, tmp_path, caplog):
    times = np.arange(250) / 25 + 40_000 * (np.arange(250) >= 25)  # in the middle of the jump
    video = write_video(tmp_path / "a.mkv", frames, times=times)
    for _ in ("cold", "cached"):
        caplog.clear()
        found = kinetrace.timeline(model, video, min_score=0.34, jobs=1)
        assert "a gap with no frames and no label: from 0:00:01.00 to 11:06:41.00" in caplog.text
    assert len(found.times) < 50
    assert found.totals["wave"].first_onset == pytest.approx(40_004, abs=0.6)
    assert not [each for each in found.intervals if each.start < 40_001 and each.end > 1]


def test_a_gap_is_not_learned(frames, tmp_path):
    video = write_video(tmp_path / "a.mkv", frames, times=np.arange(250) / 25 + 1000 * (np.arange(250) >= 75))
    rows = [(video, "a", 0, 1), (video, "a", 1.5, 2.5), (video, "b", 1004, 1006), (video, "b", 1008, 1010)]
    table = write_table(tmp_path / "t.csv", "path,label,start,end", [*rows, (video, "a", 500, 502)])
    model = kinetrace.train(table, config=SMALL, background=False, jobs=1)
    assert "line 6: the segment of a.mkv from 500 to 502 s lies in a gap" in str(model.skipped[0])
    assert kinetrace.info(table)["seconds"] == 10


def test_subtitles_are_on_the_players_clock(run, model_file, frames, tmp_path):
    write_late_video(tmp_path / "a.mp4", frames[:100], seconds=3)
    assert run("timeline", model_file, "a.mp4", "--vtt", "a.vtt")[0] == 0
    assert (tmp_path / "a.vtt").read_text().startswith("WEBVTT\n\n00:00:03.000 --> 00:00:0")


@pytest.mark.parametrize("kind", ["raw", "folder"])
def test_a_source_fps_gives_true_times(model, frames, tmp_path, kind, caplog):
    if kind == "raw":
        video = write_video(tmp_path / "a.mjpeg", frames[::2], codec="mjpeg", pixels="yuvj420p")
        with pytest.raises(InputError, match="states no frame rate; give it as --source-fps"):
            kinetrace.timeline(model, video, jobs=1)
    else:
        video = write_folder(tmp_path / "a", frames[::2])
        kinetrace.timeline(model, video, jobs=1)
        assert "taken to be at 25 fps; if not, give --source-fps" in caplog.text
    found = kinetrace.timeline(model, video, source_fps=12.5, min_score=0.34, jobs=1)
    assert (found.duration, onsets(found)) == (10, pytest.approx(ONSETS, abs=0.6))


def test_arrays_at_another_rate(model, frames):
    assert model.predict(frames[100:150:3], source_fps=25 / 3, jobs=1).label == "wave"
    assert model.predict(frames[100:124:2], jobs=1).reason.startswith("too short")
    assert model.predict(frames[100:124:2], source_fps=12.5, jobs=1).reason is None


def test_training_on_frames_invents_no_rate(new_clips, tmp_path, caplog):
    for video in new_clips.glob("[jw]*/*"):
        folder = write_folder(tmp_path / "clips" / video.parent.name / video.stem, rgb_frames(video))
    model = kinetrace.train(tmp_path / "clips", config=SMALL, jobs=1)
    assert model.recipe.analysis.video.fps is None
    assert "no clip states a rate" in caplog.text
    assert model.predict(folder, jobs=1).label == folder.parent.name
    with pytest.raises(InputError, match="--source-fps"):
        kinetrace.timeline(model, folder, jobs=1)
    assert kinetrace.timeline(model, folder, source_fps=12, jobs=1).duration == 3
    assert kinetrace.train(tmp_path / "clips", config=SMALL, source_fps=12, jobs=1).recipe.analysis.video.fps == 12


def test_a_video_far_slower_than_the_model_gets_the_cause(model, frames, tmp_path):
    video = write_video(tmp_path / "a.mp4", frames[::5], fps=5)
    cause = "too few frames: it has 5 a second, and a model of 25 fps needs 6; train one with --fps 5"
    assert model.predict(video, jobs=1).reason == cause
    with pytest.raises(InputError, match=cause):
        kinetrace.timeline(model, video, jobs=1)


def test_a_model_that_learned_from_slow_videos_takes_them(new_clips, tmp_path):
    for video in new_clips.glob("[jw]*/*"):
        slow = write_video(tmp_path / video.parent.name / video.name, rgb_frames(video)[::2], fps=5)
    kinetrace.train(tmp_path, config=SMALL, fps=25, jobs=1).save(tmp_path / "model")
    assert kinetrace.load(tmp_path / "model").predict(slow, jobs=1).label == slow.parent.name


def test_a_camera_that_idles_while_nothing_moves_is_not_too_slow(model, frames, tmp_path):
    times = np.r_[np.arange(80) / 2, 40 + np.arange(50) / 25]
    video = write_video(tmp_path / "a.mkv", [frames[100]] * 80 + frames[100:150], times=times)
    assert model.predict(video, jobs=1).label == "wave"
