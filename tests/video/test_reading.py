from fractions import Fraction

import cv2
import numpy as np
import pytest

from kinetrace import InputError, KinetraceError, VideoSettings
from kinetrace.video.decoding import pictures
from kinetrace.video.finding import find_videos
from kinetrace.video.probing import probe
from kinetrace.video.reading import Reader
from support import moving_square, texture, write_audio, write_video

FRAMES = moving_square(20)


def read(source, **settings):
    return [frame.grey for frame in Reader(source, VideoSettings(**settings)).frames()]


def difference(a, b):
    return np.abs(np.array(a, float) - b).mean()


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("a.mp4", "libx264", "yuv420p"),
        ("a.MOV", "libx264", "yuv444p10le"),
        ("a.avi", "mpeg4", "yuv420p"),
        ("b.avi", "libx264", "yuv420p"),
        ("c.avi", "mjpeg", "yuvj420p"),
        ("a.mkv", "ffv1", "gray"),
        ("a.webm", "libvpx", "yuv420p"),
        ("a.ts", "mpeg2video", "yuv420p"),
        ("a.wmv", "wmv2", "yuv420p"),
        ("a.gif", "gif", "gray"),
        ("12:30 é %d.mp4", "libx264", "yuv420p"),
    ],
)
def test_common_formats(tmp_path, name, codec, pixels):
    path = write_video(tmp_path / name, FRAMES, codec=codec, pixels=pixels)
    assert difference(read(path), FRAMES) < 3
    video = probe(path)
    assert video.fps == pytest.approx(25)
    assert [p.seconds for p in pictures(video)] == pytest.approx(np.arange(20) / 25)
    assert Reader(path, VideoSettings()).count() == 20


@pytest.mark.parametrize("degrees", [90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_rotation_metadata(tmp_path, degrees, mirrored):
    stored = [np.rot90(frame[:, ::-1] if mirrored else frame, -degrees // 90) for frame in FRAMES]
    path = write_video(tmp_path / "a.mp4", stored, display=(degrees, mirrored))
    assert difference(read(path), FRAMES) < 3
    assert difference(read(path, crop=(10, 20, 80, 60)), np.array(FRAMES)[:, 20:80, 10:90]) < 3
    assert read(path, size=60)[0].shape == (60, 80)


def test_non_square_pixels(tmp_path):
    squeezed = [cv2.resize(frame, (120, 120), interpolation=cv2.INTER_AREA) for frame in FRAMES]
    path = write_video(tmp_path / "a.mp4", squeezed, aspect=Fraction(4, 3))
    assert difference(read(path, size=120), FRAMES) < 5


def test_a_crop_follows_a_copy_at_another_resolution(tmp_path):
    path = write_video(tmp_path / "a.mp4", [cv2.resize(frame, (480, 360)) for frame in FRAMES])
    cropped = read(path, size=60, crop=(10, 20, 80, 60), crop_frame=(160, 120))
    assert difference(cropped, np.array(FRAMES)[:, 20:80, 10:90]) < 5
    with pytest.raises(InputError, match="the crop is for 160×90 frames, and these are 480×360"):
        read(path, crop=(10, 20, 80, 60), crop_frame=(160, 90))
    with pytest.raises(InputError, match="runs outside the 480×360 frame"):
        read(path, crop=(400, 0, 100, 100))


def test_variable_rate_keeps_its_times(tmp_path):
    times = np.cumsum([0] + [0.04] * 12 + [0.1] * 7)
    video = probe(write_video(tmp_path / "a.mkv", FRAMES, times=times))
    assert video.fps == pytest.approx(25)
    assert [p.seconds for p in pictures(video)] == pytest.approx(times)


@pytest.mark.parametrize("claimed", [0, 7, 500])
def test_a_wrong_frame_count_is_ignored(tmp_path, claimed):
    path = write_video(tmp_path / "a.avi", FRAMES, codec="mpeg4")
    data = bytearray(path.read_bytes())
    for chunk, offset in ((b"avih", 24), (b"strh", 40)):
        start = data.index(chunk) + offset
        assert int.from_bytes(data[start : start + 4], "little") == 20
        data[start : start + 4] = claimed.to_bytes(4, "little")
    path.write_bytes(data)
    assert len(read(path)) == 20


def test_a_folder_of_frames_is_read_in_number_order(tmp_path):
    folder = tmp_path / "clip"
    folder.mkdir()
    for number, frame in enumerate(FRAMES):
        cv2.imwrite(str(folder / f"frame{number}.png"), frame)
    cv2.imwrite(str(folder / "cover1.jpg"), texture(30, 30))
    (folder / "._frame1.png").write_bytes(b"resource fork")
    assert list(find_videos(tmp_path)) == [folder]
    assert difference(read(folder), FRAMES) == 0


@pytest.mark.parametrize("names", [("ann_{}", "bo_{}"), ("clip1_{}", "clip2_{}")])
def test_two_clips_in_one_folder_of_frames_are_refused(tmp_path, names):
    for name in names:
        for number in range(10):
            (tmp_path / f"{name.format(number)}.png").touch()
    with pytest.raises(InputError, match=f"several series of frames, from {names[0].format(0)}.png and"):
        read(tmp_path)


def test_gaps_and_subfolders_hide_no_frames(tmp_path):
    (tmp_path / "thumbs").mkdir()
    for name in [*range(10), *range(14, 20), "thumbs/1", "thumbs/2"]:
        cv2.imwrite(str(tmp_path / f"{name}.png"), FRAMES[0])
    assert next(find_videos(tmp_path)) == tmp_path
    assert probe(tmp_path).problems == ("4 frames are missing, the first after 9.png",)


def test_arrays_of_the_wrong_kind_are_refused():
    with pytest.raises(KinetraceError, match="frame 0 is float64"):
        read([np.zeros((50, 50))])
    with pytest.raises(KinetraceError, match=r"frame 1 has shape \(50, 50\)"):
        read([FRAMES[0], texture(50, 50)])
    with pytest.raises(KinetraceError, match="no frames"):
        read([])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("missing.mp4", None, "no such file"),
        ("empty.mp4", b"", "is empty"),
        ("text.mp4", b"some words\n" * 100, "not a video"),
        ("notes.txt", b"some words\n" * 100, "not a video"),
        ("list.mp4", b"ffconcat version 1.0\nfile good.mp4\n", "not a video"),
    ],
)
def test_what_is_no_video_is_refused(tmp_path, name, content, cause):
    write_video(tmp_path / "good.mp4", FRAMES)
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read(tmp_path / name)


def test_audio_is_refused(tmp_path):
    with pytest.raises(InputError, match="audio but no video"):
        read(write_audio(tmp_path / "a.mp4"))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {}),
        ("a.mp4", {"movflags": "faststart"}),
        ("a.avi", {"codec": "mpeg4"}),
        ("a.mkv", {}),
        ("a.gif", {"codec": "gif", "pixels": "gray"}),
    ],
)
def test_a_truncated_file_is_refused(tmp_path, name, options):
    path = write_video(tmp_path / name, FRAMES, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 4 // 5])
    with pytest.raises(InputError, match="truncated"):
        read(path)


def test_every_real_sample_reads(real_data):
    expected = {
        "-video-with-dash-.mp4": (5, 1, 1),
        "av1_video.mkv": (125, 360, 640),
        "h265_10bits.mp4": (30, 200, 200),
        "no_duration.webm": (74, 720, 1280),
        "pigs_in_a_polka.gif": (30, 273, 314),
        "video_180.mov": (3, 320, 568),
        "video_90.mov": (3, 568, 320),
        "video_270.mov": (3, 568, 320),
        "RATRACE_wave_f_nm_np1_fr_goo_37.avi": (72, 240, 560),
    }
    for path in find_videos(real_data / "samples"):
        frames, video = read(path), probe(path)
        assert np.shape(frames) == expected.pop(path.name, (len(frames), video.height, video.width))
        assert Reader(path, VideoSettings()).count() == len(frames)
        gaps = np.diff([p.seconds for p in pictures(video)]) * video.fps
        assert np.median(gaps) == pytest.approx(1, abs=0.02), path
        assert (abs(gaps - 1) > 0.2).mean() < 0.05, path
    assert not expected
