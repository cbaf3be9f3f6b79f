"""Files that players show, though they are cut, damaged or unusual."""

import struct
import subprocess
import sys

import av
import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

import kinetrace
from kinetrace import InputError, VideoSettings
from kinetrace.video import decoding
from kinetrace.video.finding import find_videos
from kinetrace.video.reading import Reader
from support import moving_square, write_late_video, write_video

FRAMES = moving_square(60, step=(1.5, 0))


def read(path):
    reader = Reader(path, VideoSettings())
    frames = np.array([frame.grey for frame in reader.frames()], float)
    assert reader.count() == len(frames)
    return frames


def assert_shows(path, frames, within=3):
    found = read(path)
    assert found.shape == np.shape(frames)
    assert np.abs(found - frames).mean(axis=(1, 2)).max() < within


def problems(path):
    return [problem.removeprefix(f"{path}: ") for problem in kinetrace.info(path)["problems"]]


def packets_of(path):
    with av.open(str(path)) as container:
        return [bytes(packet) for packet in container.demux() if packet.size]


def test_an_edit_list_hides_the_first_packets(tmp_path):
    path = write_video(tmp_path / "a.mp4", FRAMES, times=np.arange(-30, 30) / 25)
    assert len(packets_of(path)) == 60
    assert_shows(path, FRAMES[30:])
    assert kinetrace.extract_trajectories(path, jobs=1).header[:, 0].max() in (28, 29)  # of 30 frames, not of 60


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_the_main_stream_is_read_and_not_its_preview(tmp_path, name):
    with av.open(str(tmp_path / name), "w") as container:
        streams = [container.add_stream("libx264", rate=25) for _ in range(2)]
        for stream, size in zip(streams, [(64, 48), (160, 120)], strict=True):
            stream.codec_context.width, stream.codec_context.height = size
            stream.disposition = av.stream.Disposition.default
        for stream, frames in zip(streams, [FRAMES[:4], FRAMES], strict=True):
            for frame in [*(av.VideoFrame.from_ndarray(each, "gray") for each in frames), None]:
                container.mux(stream.encode(frame))
    assert_shows(tmp_path / name, FRAMES, within=5)
    assert problems(tmp_path / name) == ["of its 2 video streams, number 1 is read (160×120)"]


def test_pictures_that_start_after_the_sound(tmp_path):
    path = write_late_video(tmp_path / "a.mp4", FRAMES, seconds=3)
    assert Reader(path, VideoSettings()).video.start_seconds == pytest.approx(3, abs=0.01)
    assert problems(path)[0].startswith("a player shows its first frame at 3.00 s")


@pytest.mark.parametrize("bad", [[20, 30], [0], [59]])
def test_damaged_frames_keep_their_numbers(tmp_path, bad):
    path = write_video(tmp_path / "a.avi", FRAMES, codec="mjpeg", pixels="yuvj420p")
    content, packets = path.read_bytes(), packets_of(path)
    for number in bad:
        content = content.replace(packets[number], bytes(len(packets[number])))
    path.write_bytes(content)
    assert_shows(path, [FRAMES[abs(n - 1) if n in bad else n] for n in range(60)])
    assert problems(path) == [f"damaged frames, for which a neighbour stands in: {', '.join(map(str, bad))}"]


def test_damage_is_weighed_against_the_whole_video(tmp_path):
    def damaged(frames):
        path = write_video(tmp_path / "a.avi", frames, codec="mjpeg", pixels="yuvj420p")
        content = path.read_bytes()
        for packet in packets_of(path)[3:7]:
            content = content.replace(packet, bytes(len(packet)), 1)
        path.write_bytes(content)
        return path

    assert len(read(damaged(FRAMES * 3))) == 180
    with pytest.raises(InputError, match="damaged: 4 of its 60 frames cannot be decoded, from frame 3 on"):
        read(damaged(FRAMES))


def test_a_neighbour_stands_in_for_a_folders_bad_frame(tmp_path):
    folder = write_deep(tmp_path / "folder", FRAMES)
    (folder / "20.png").write_bytes(b"")
    assert_shows(folder, [*FRAMES[:20], FRAMES[19], *FRAMES[21:]])
    assert problems(folder) == ["damaged frames, for which a neighbour stands in: 20"]


def test_an_empty_packet_repeats_a_frame(tmp_path, monkeypatch):
    """As Theora has them. FFmpeg's other demuxers drop them, and PyAV cannot write Theora, so they are put in."""
    path = write_video(tmp_path / "a.mkv", FRAMES, codec="mpeg4", times=np.r_[0:30, 40:70] / 25)
    demux = decoding.packets_of

    def with_empty(path, container, stream):
        for number, packet in enumerate(demux(path, container, stream)):
            yield packet
            yield from [av.Packet()] * {29: 10, 59: 1}.get(number, 0)

    monkeypatch.setattr(decoding, "packets_of", with_empty)
    assert_shows(path, [*FRAMES[:30], *[FRAMES[29]] * 10, *FRAMES[30:], FRAMES[-1]])
    assert problems(path) == ["11 frames are stored empty, and repeat the one before"]


def test_hidden_frames_are_not_counted(tmp_path):
    packets = packets_of(path := write_video(tmp_path / "a.ivf", FRAMES, codec="libvpx"))
    packets[40] = bytes([packets[40][0] & ~0x10]) + packets[40][1:]
    frames = (struct.pack("<IQ", len(packet), n - (n > 40)) + packet for n, packet in enumerate(packets))
    path.write_bytes(path.read_bytes()[:32] + b"".join(frames))
    assert_shows(path, FRAMES[:40] + FRAMES[41:])


@pytest.mark.parametrize("share", [0.5, 0.7, 0.9])
def test_an_unfinished_recording_is_read_up_to_where_it_stops(tmp_path, share):
    path = write_video(tmp_path / "a.mp4", FRAMES, encoder={"g": "10", "bf": "0"}, movflags="frag_keyframe+empty_moov")
    packets, content = packets_of(path), path.read_bytes()[: int(share * path.stat().st_size)]
    path.write_bytes(content)
    assert_shows(path, FRAMES[: sum(packet in content for packet in packets)])
    assert problems(path) == ["the recording is unfinished, and is read up to where it stops"]


def test_junk_after_a_gifs_trailer(tmp_path):
    path = write_video(tmp_path / "a.gif", FRAMES, codec="gif", pixels="gray")
    path.write_bytes(path.read_bytes() + b"made with an editor\n" * 20)
    assert_shows(path, FRAMES)


@pytest.mark.parametrize("cut", ["inside the second chunk", "after the first"])
def test_an_opendml_file_that_is_cut(tmp_path, cut):
    content = write_video(tmp_path / "a.avi", FRAMES, codec="mpeg4").read_bytes()
    if cut == "inside the second chunk":
        content += b"RIFF" + struct.pack("<I", 1_000_000) + b"AVIX" + bytes(500)
    else:  # the muxer has left room for the index of indexes
        at = content.index(b"JUNK")
        index = struct.pack("<HBBI4s12xQII", 4, 0, 0, 1, b"00dc", 2 * len(content), 100, 60)
        content = content[:at] + b"indx" + content[at + 4 : at + 8] + index + content[at + 8 + len(index) :]
    (tmp_path / "a.avi").write_bytes(content)
    with pytest.raises(InputError, match="truncated"):
        read(tmp_path / "a.avi")


def test_an_uncommon_colour_matrix(tmp_path):
    path = write_video(tmp_path / "a.mp4", FRAMES, encoder={"x264-params": "colormatrix=YCgCo"})
    assert_shows(path, FRAMES)
    assert next(Reader(path, VideoSettings(size=60)).shots()).rgb.shape == (60, 80, 3)


def test_tags_that_are_not_utf8(tmp_path):
    path = write_video(tmp_path / "a.avi", FRAMES, codec="mpeg4")
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"\xe9t\xe9 "))
    assert_shows(path, FRAMES)


def test_motion_jpeg_2000_is_found(tmp_path):
    path = write_video(tmp_path / "a.mov", FRAMES[:5], codec="jpeg2000").rename(tmp_path / "a.mj2")
    assert list(find_videos(tmp_path)) == [path]
    assert_shows(path, FRAMES[:5])


def test_frames_with_a_colour_profile_and_a_percent_sign(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for number, frame in enumerate(FRAMES[:20]):
        Image.fromarray(frame).convert("RGB").save(tmp_path / f"5%d-{number}.png", icc_profile=profile)
    code = "import gc, sys, kinetrace; print(kinetrace.info(sys.argv[1])['frames']); gc.collect()"
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True) == "20\n"  # not a crash


def write_deep(path, frames):
    if path.suffix == ".mkv":
        return write_video(path, frames, codec="ffv1", pixels="gray16le", encoder={"g": "1"})
    if path.suffix == ".tif":
        tifffile.imwrite(path, np.array(frames))
        return path
    path.mkdir()
    for number, frame in enumerate(frames):
        cv2.imwrite(str(path / f"{number}.png"), frame)
    return path


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("name", ["a.mkv", "a.tif", "folder"])
def test_deep_pixels_are_read_at_their_own_range(tmp_path, name, bits):
    frames = [frame // 20 for frame in FRAMES[:3]] + FRAMES[3:20]  # the lamp is off at first
    deep = [(frame * ((2**bits - 1) / 255)).round().astype(np.uint16) for frame in frames]
    deep[5][7, 7] = 65000  # a hot pixel
    assert_shows(path := write_deep(tmp_path / name, deep), frames, within=1)
    assert bits == 16 or problems(path) == [f"its values from 0 to {2**bits - 1} are shown as black to white"]


@pytest.mark.parametrize("scale", [lambda f: f.astype(np.uint16) * 4 + 29_000, lambda f: f.astype(np.float32) / 9 - 20])
def test_a_thermal_cameras_narrow_range_is_stretched(tmp_path, scale):
    found = read(write_deep(tmp_path / "a.tif", list(map(scale, FRAMES))))
    assert np.corrcoef(found.ravel(), np.ravel(FRAMES))[0, 1] > 0.999
    assert np.ptp(found) > 200


def test_an_overlay_in_the_types_white_does_not_darken_the_rest(tmp_path):
    deep = np.array(FRAMES, np.uint16) * 16
    deep[:, :10, :60] = 65535
    assert np.abs(read(write_deep(tmp_path / "a.tif", deep)) - FRAMES)[:, 10:].max() <= 1


STACKS = {
    "OME": lambda path: tifffile.imwrite(path, np.array(FRAMES), ome=True, metadata={"axes": "TYX"}),
    "ImageJ": lambda path: tifffile.imwrite(path, np.array(FRAMES), imagej=True),
    "plain": lambda path: tifffile.imwrite(path, np.array(FRAMES)),
    "deflated": lambda path: tifffile.imwrite(path, np.array(FRAMES), compression="zlib"),
    "in colour": lambda path: tifffile.imwrite(path, np.stack([FRAMES] * 3, axis=-1)),
    "page by page": lambda path: [tifffile.imwrite(path, frame, append=True) for frame in [*FRAMES, FRAMES[0][:9]]],
    "with one header": lambda path: tifffile.imwrite(path, np.array(FRAMES), imagej=True, truncate=True),
    "LZW": lambda path: Image.fromarray(FRAMES[0]).save(
        path, save_all=True, append_images=list(map(Image.fromarray, FRAMES[1:])), compression="tiff_lzw"
    ),
}


@pytest.mark.parametrize("kind", STACKS)
def test_each_stack_is_a_clip(tmp_path, kind):
    paths = [tmp_path / f"fly{number}.tif" for number in range(3)]
    for path in paths:
        STACKS[kind](path)
    assert list(find_videos(tmp_path)) == paths
    assert_shows(paths[0], FRAMES, within=0.1)
    assert kinetrace.info(paths[0])["fps"] is None


def test_imagejs_frame_interval_is_a_rate_and_its_channels_are_not_time(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.array(FRAMES), imagej=True, metadata={"axes": "TYX", "finterval": 0.1})
    assert kinetrace.info(tmp_path / "a.tif")["seconds"] == 6
    tifffile.imwrite(tmp_path / "b.tif", np.stack([FRAMES] * 2, axis=1), imagej=True, metadata={"axes": "TCYX"})
    with pytest.raises(InputError, match="is a hyperstack of 60 T × 2 C"):
        read(tmp_path / "b.tif")


def test_channels_are_not_time_in_any_stack(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([FRAMES] * 2, axis=1))
    with pytest.raises(InputError, match=r"is a hyperstack of 60 . × 2"):
        read(tmp_path / "a.tif")


@pytest.mark.parametrize("share", [0.3, 0.6, 0.97])
@pytest.mark.parametrize("kind", STACKS)
def test_a_truncated_stack_is_refused(tmp_path, kind, share, capfd):
    STACKS[kind](path := tmp_path / "a.tif")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=r"a\.tif: the file is truncated"):
        read(path)
    assert not capfd.readouterr().err


def test_a_folder_of_floating_point_tiffs(tmp_path):
    for number, frame in enumerate(FRAMES):
        tifffile.imwrite(tmp_path / f"{number}.tif", frame.astype(np.float32) / 255)
    assert_shows(tmp_path, FRAMES, within=0.1)


def test_a_folder_of_single_tiffs_is_one_clip(tmp_path):
    for number, frame in enumerate(FRAMES):
        tifffile.imwrite(tmp_path / f"{number}.tif", frame)
    assert list(find_videos(tmp_path)) == [tmp_path]
    assert_shows(tmp_path, FRAMES, within=0.1)
