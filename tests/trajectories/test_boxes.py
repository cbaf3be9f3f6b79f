import cv2
import numpy as np
import pytest

import kinetrace
from kinetrace import InputError, KinetraceError, TrackerSettings, VideoSettings, extract_trajectories
from kinetrace.trajectories.boxes import read_boxes
from kinetrace.trajectories.warping import _warp
from support import moving_square, texture, write_video

CLEAN = "0 1 2 3.5 4 0.9 5 6 7 8 0.1\n1\n2 -5 -5 900 900 1\n"

# A subject that fills most of the frame, so that it is taken for the background unless it is boxed.
CLOSE_UP = moving_square(17, side=200, size=(320, 200), start=(20, 0), step=(2, 0))
BOXES = [[(10 + 2 * t, -50, 230 + 2 * t, 1e9)] for t in range(17)]


def on_subject(found):
    return ((found.header[:, 1] > 60) & (found.header[:, 1] < 210)).sum()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffframe left top right bottom score\r\n\r\n" + CLEAN.replace("\n", " \r\n"),
        CLEAN.replace(" ", "\t").replace(".", ","),
        CLEAN.replace(" ", ";").replace(".", ","),
        CLEAN.replace(" ", ", ").replace("\n1\n", "\n1,,,,,\n"),
        CLEAN.replace("0.1\n", "0.1 9 9\n").replace("\n1\n", "\n1.000000e+00\n"),
    ],
)
def test_box_files_as_people_save_them(tmp_path, text):
    (tmp_path / "a.bb").write_bytes(text.encode())
    found = [boxes.tolist() for boxes in read_boxes(tmp_path / "a.bb")]
    assert found == [[[1, 2, 3.5, 4], [5, 6, 7, 8]], [], [[-5, -5, 900, 900]]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no line starts with a frame number"),
        ("0 1 2 3 4\n", "line 1: a box needs left, top, right, bottom and confidence"),
        ("0\n1 1 2 x 4 1\n", "line 2: 'x' is not a number"),
        ("0 1 2 nan 4 1\n", "'nan' is not a number"),
        (CLEAN, "has boxes for 3 frames, but 17 are needed"),
    ],
)
def test_bad_box_files(tmp_path, text, message):
    (tmp_path / "a.bb").write_text(text)
    with pytest.raises(InputError, match=f"a.bb: .*{message}"):
        extract_trajectories(CLOSE_UP, boxes=tmp_path / "a.bb")


@pytest.mark.kernels
@pytest.mark.parametrize("preset", ["fast", "original"])
def test_boxes_keep_a_subject_out_of_the_camera_estimate(preset):
    tracker = TrackerSettings(preset=preset)
    assert on_subject(extract_trajectories(CLOSE_UP, tracker=tracker)) < 50
    assert on_subject(extract_trajectories(CLOSE_UP, tracker=tracker, boxes=BOXES)) > 1000
    outside = extract_trajectories(CLOSE_UP, tracker=tracker, boxes=[[(-90, -90, -9, -9), (400, 0, 1e30, 50)]] * 17)
    np.testing.assert_equal(vars(outside), vars(extract_trajectories(CLOSE_UP, tracker=tracker)))


def test_boxes_in_extract_are_in_the_sources_pixels(tmp_path):
    video = write_video(tmp_path / "videos/a.mp4", CLOSE_UP)
    write_video(tmp_path / "videos/b.mp4", CLOSE_UP)
    (tmp_path / "a.bb").write_text("".join(f"{t} {' '.join(map(str, box))} 1\n" for t, (box,) in enumerate(BOXES)))
    boxed, missing = kinetrace.extract(tmp_path / "videos", tmp_path / "out", boxes=tmp_path, size=160, jobs=1)
    assert boxed.trajectories == len(extract_trajectories(video, boxes=BOXES, video=VideoSettings(size=160))) > 1000
    assert "b.bb: no such file" in str(missing)
    write_video(tmp_path / "videos/day2/a.mp4", CLOSE_UP)
    assert "day2/a.bb: no such file" in str(
        kinetrace.extract(tmp_path / "videos", tmp_path / "out", boxes=tmp_path, jobs=1)[2]
    )
    with pytest.raises(KinetraceError, match="must be a folder"):
        kinetrace.extract(tmp_path / "videos", tmp_path / "out", boxes=tmp_path / "a.bb")


@pytest.mark.kernels
def test_the_warp_matches_the_twin():
    earlier, later, out = texture(50, 70), texture(50, 70, seed=1), np.empty((50, 70), np.uint8)
    camera = np.array([[1.02, 0.03, -2.3], [-0.01, 0.97, 3.1], [1e-4, 0, 1]])
    _warp(earlier, later, camera, out)
    x, y = cv2.perspectiveTransform(np.mgrid[:70, :50].T.astype(np.float32), camera).transpose(2, 0, 1)
    expected = np.where((x > 5) & (x < 64) & (y > 5) & (y < 44), cv2.remap(later, x, y, cv2.INTER_LINEAR), earlier)
    assert abs(out.astype(int) - expected).max() <= 2
