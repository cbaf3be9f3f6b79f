"""A frame that is sought is the one that reading from the start gives at that time."""

from contextlib import closing

import cv2
import numpy as np
import pytest
import tifffile

from kinetrace import InputError
from kinetrace.video.clock import frames_at
from kinetrace.video.decoding import pictures
from kinetrace.video.frame_index import index_frames
from kinetrace.video.seeking import Seeker
from support import moving_square, write_late_video, write_video

FRAMES = moving_square(100, step=(1, 0.3))
SHORT_GROUPS = {"encoder": {"g": "20"}}
OPEN_GROUPS = {"encoder": {"x264-params": "open-gop=1:keyint=20:b-adapt=0"}}


def assert_seeks_as_it_reads(path):
    index = index_frames(path, source_fps=25)
    read = [(each.seconds, each.image.to_ndarray(format="gray")) for each in pictures(index.video)]
    assert index.clock.duration == pytest.approx(read[-1][0] + 1 / index.video.fps, abs=1e-4)
    anywhere = np.random.default_rng(0).integers(len(read), size=12).tolist()
    with closing(Seeker(index)) as seeker:
        for place in [len(read) - 1, *anywhere, 0, *range(len(read))[30:20:-1]]:
            seconds, pixels = read[place]
            number = int(frames_at(index.clock, np.array(seconds)))
            assert index.clock.seconds[number] == pytest.approx(seconds, abs=1e-4)
            assert np.array_equal(seeker.image(number).to_ndarray(format="gray"), pixels), place
            if place in anywhere:
                seeker.close()  # so that the next is sought anew


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", SHORT_GROUPS),
        ("a.mp4", {"encoder": {"x264-params": "bframes=16:b-adapt=0:keyint=40"}}),
        ("a.mp4", {"times": np.arange(-30, 70) / 25, **SHORT_GROUPS}),
        ("a.mkv", {"times": np.random.default_rng(0).uniform(0.02, 0.2, 100).cumsum(), **SHORT_GROUPS}),
        ("a.mkv", {"times": np.arange(100) / 25 + 600 * (np.arange(100) > 50), **SHORT_GROUPS}),
        ("a.avi", OPEN_GROUPS),
        ("a.avi", {"codec": "mpeg4", "encoder": {"bf": "2"}}),
        ("a.avi", {"codec": "mjpeg", "pixels": "yuvj420p"}),
        ("a.ts", OPEN_GROUPS),
        ("a.h264", SHORT_GROUPS),
        ("a.mpg", {"codec": "mpeg2video", "encoder": {"bf": "2"}}),
        ("a.webm", {"codec": "libvpx", **SHORT_GROUPS}),
    ],
)
def test_containers_and_clocks(tmp_path, name, options):
    assert_seeks_as_it_reads(write_video(tmp_path / name, FRAMES, **options))


@pytest.mark.parametrize("name", ["a.ts", "a.h264"])
def test_streams_that_are_cut_or_joined(tmp_path, name):
    content = (path := write_video(tmp_path / name, FRAMES, **SHORT_GROUPS)).read_bytes()
    for changed in (content[len(content) // 4 // 188 * 188 :], content + content):
        path.write_bytes(changed)
        assert_seeks_as_it_reads(path)


def test_a_late_start_a_stack_and_a_folder(tmp_path):
    assert_seeks_as_it_reads(write_late_video(tmp_path / "late.mkv", FRAMES, seconds=2))
    tifffile.imwrite(tmp_path / "stack.tif", np.array(FRAMES, np.uint16) * 16, photometric="minisblack")
    assert_seeks_as_it_reads(tmp_path / "stack.tif")
    (folder := tmp_path / "frames").mkdir()
    for number, frame in enumerate(FRAMES):
        cv2.imwrite(str(folder / f"{number}.png"), frame)
    assert_seeks_as_it_reads(folder)
    with pytest.raises(InputError, match="--source-fps"):
        index_frames(folder)


def test_a_seek_decodes_little(tmp_path, monkeypatch):
    from kinetrace.video import frame_index

    index, decoded = index_frames(write_video(tmp_path / "a.mp4", FRAMES * 4, **SHORT_GROUPS)), []
    decode = frame_index.decode
    monkeypatch.setattr(frame_index, "decode", lambda *given: (decoded.append(1) or each for each in decode(*given)))
    with closing(Seeker(index)) as seeker:
        for number in (350, 349, 348, 351):
            seeker.image(number)
    assert len(decoded) < 45


def test_real_files(real_data):
    for path in [*real_data.glob("samples/awkward/*"), *real_data.glob("samples/hmdb51/*")]:
        assert_seeks_as_it_reads(path)
