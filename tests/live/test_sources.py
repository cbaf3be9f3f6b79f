"""Addresses, and the frames that come from pipes and from HTTP."""

import base64
import os
import socket
import threading
import time
from itertools import islice

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetrace import InputError, KinetraceError
from kinetrace.live import feed
from kinetrace.live.address import Address
from kinetrace.live.feed import LiveFeed, Picture
from servers import free_port, http_server, wait_for
from support import moving_square, write_video

FRAMES = moving_square(50, step=(1, 0))


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(feed, "TIMEOUT_SECONDS", 1.5)
    monkeypatch.setattr(feed, "_RETRY_SECONDS", 0.2)


@pytest.fixture
def content(tmp_path):
    return write_video(tmp_path / "a.ts", FRAMES, encoder={"g": "10"}).read_bytes()


def pictures(source, source_fps=None):
    return (each for each in LiveFeed(Address.of(source), source_fps, threading.Event()) if isinstance(each, Picture))


def piped(tmp_path, chunks, seconds_apart=0.0):
    def write():
        with path.open("wb", buffering=0) as pipe:
            began = time.monotonic()
            for number, chunk in enumerate(chunks):
                time.sleep(max(began + number * seconds_apart - time.monotonic(), 0))
                pipe.write(chunk)

    os.mkfifo(path := tmp_path / "pipe")
    threading.Thread(target=write, daemon=True).start()
    return path


def jpegs(handler, count):
    handler.begin(200, Content_Type="multipart/x-mixed-replace; boundary=frame")
    for frame in FRAMES[:count]:
        jpeg = cv2.imencode(".jpg", frame)[1].tobytes()
        handler.wfile.write(
            b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
        )
        time.sleep(0.02)


@given(
    st.text("abXY019:@/?#%[]& ", min_size=1, max_size=8),
    st.sampled_from(
        ["rtsp://me:{}@cam/x", "HTTP://me:{}@cam:81", "rtsp://cam/x?pw={}", "me:{}@cam/x", "ftp://me:{}@cam"]
    ),
)
def test_nothing_that_is_shown_of_an_address_has_its_password(middle, form):
    try:
        shown = repr(Address.of(form.format(f"zq{middle}qz")))
    except KinetraceError as error:
        shown = str(error)
    assert "zq" not in shown
    assert "qz" not in shown


def test_what_a_source_names(tmp_path):
    (tmp_path / "0").touch()
    kinds = [Address.of(each).kind for each in ("-", 0, "1", tmp_path / "0", "gone.mp4", "12:30.mp4", "https://a.b/c")]
    assert kinds == ["pipe", "camera", "camera", "file", "file", "file", "http"]
    assert Address.of("rtsp://me:a%2Fb@c:d@[::1]:8554/x").password == "a/b@c:d"


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.ts", "libx264"), ("a.mkv", "libx264"), ("a.avi", "mpeg4"), ("a.h264", "libx264"), ("a.y4m", "rawvideo")],
)
def test_a_pipe_gives_every_frame_at_its_time(tmp_path, name, codec):
    pipe = piped(tmp_path, [write_video(tmp_path / name, FRAMES, codec=codec, fps=10).read_bytes()])
    np.testing.assert_allclose([each.seconds for each in pictures(pipe)], np.arange(50) / 10, atol=1e-3)


def test_a_pipe_with_no_rate_needs_one(tmp_path):
    content = write_video(tmp_path / "a.mjpeg", FRAMES, codec="mjpeg", pixels="yuvj420p").read_bytes()
    assert list(pictures(piped(tmp_path, [content]), source_fps=5))[-1].seconds == pytest.approx(9.8)
    (tmp_path / "pipe").unlink()
    with pytest.raises(InputError, match="states no frame rate"):
        list(pictures(piped(tmp_path, [content[:60_000]])))


def test_a_reader_that_is_too_slow_gets_fewer_frames_and_is_told(tmp_path, caplog):
    header, *frames = write_video(tmp_path / "a.y4m", FRAMES * 3, codec="rawvideo").read_bytes().split(b"FRAME\n")
    seconds = []
    for picture in pictures(piped(tmp_path, [header, *(b"FRAME\n" + each for each in frames)], 1 / 25)):
        seconds.append(picture.seconds)
        time.sleep(0.2)
    assert 2 <= len(seconds) < 50
    assert "falling behind" in caplog.text
    assert f"shed {150 - len(seconds)} of the" in caplog.text


def test_a_camera_that_drops_or_stalls_is_connected_again(caplog):
    def answer(handler):
        jpegs(handler, 40)
        if len(asked) == 2:
            done.wait(60)

    done = threading.Event()
    with http_server(answer) as (host, asked):
        seconds = [each.seconds for each in islice(pictures(f"http://{host}/cam"), 85)]
        done.set()
    assert (len(asked) >= 3, (np.diff(seconds) > 0).all(), np.diff(seconds).max() > 1.5) == (True, True, True)
    for words in ("the stream ended", "nothing came for 1.5 s", "missed"):
        assert words in caplog.text


def test_frames_that_are_only_late_are_no_break(tmp_path, content):
    pipe = piped(tmp_path, [content[:-2000], content[-2000:]], seconds_apart=0.7)
    assert [type(each) for each in LiveFeed(Address.of(pipe), None, threading.Event())] == [Picture] * 50


def test_a_connection_that_brings_bytes_and_no_video_is_let_go(content):
    def answer(handler):
        handler.begin(200)
        handler.wfile.write(content)
        try:
            while True:
                handler.wfile.write((b"\x47\x1f\xff\x10" + bytes(184)) * 200)  # padding
                time.sleep(0.01)
        finally:
            ended.append(True)

    ended = []
    with http_server(answer) as (host, _):
        assert len(list(islice(pictures(f"http://{host}/"), 60))) == 60
        wait_for(lambda: len(ended) == 2)


def test_a_file_on_a_server_is_read_once_with_its_password(content):
    def answer(handler):
        if handler.path == "/digest":
            handler.begin(401, WWW_Authenticate='Digest realm="cam", nonce="1"')
        elif handler.path == "/old":
            handler.begin(302, Location="/new")
        elif handler.headers["Authorization"] != f"Basic {base64.b64encode(b'me:se cret').decode()}":
            handler.begin(401, WWW_Authenticate='Basic realm="cam"')
        else:
            handler.begin(200, Content_Length=len(content))
            handler.wfile.write(content)

    with http_server(answer) as (host, _):
        assert len(list(pictures(f"http://me:se%20cret@{host}/old"))) == 50
        for address in (f"http://me:wrong@{host}/new", f"http://{host}/digest"):
            with pytest.raises(InputError, match=f"^http://{host}: it asks for a user and a password"):
                list(pictures(address))


def test_no_other_address_is_opened(tmp_path, monkeypatch):
    def answer(handler):
        if handler.path == "/moved":
            handler.begin(302, Location=f"http://{other}/a.ts")
        else:
            handler.begin(200, Content_Type="application/vnd.apple.mpegurl", Content_Length=len(playlist))
            handler.wfile.write(playlist)

    def redirect(server):
        with server.accept()[0] as client:
            client.recv(1000)
            client.sendall(f"RTSP/1.0 302 Found\r\nCSeq: 1\r\nLocation: rtsp://{other}/a\r\n\r\n".encode())

    with http_server(lambda handler: handler.begin(404)) as (other, strayed), http_server(answer) as (host, _):
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nhttp://{other}/a.ts\n#EXT-X-ENDLIST\n".encode()
        monkeypatch.setenv("http_proxy", f"http://{other}")
        monkeypatch.delenv("no_proxy", raising=False)
        with socket.create_server(("127.0.0.1", 0)) as rtsp:
            threading.Thread(target=redirect, args=(rtsp,), daemon=True).start()
            for source, message in (
                (f"http://{host}/moved", "leads to another address"),
                (f"rtsp://127.0.0.1:{rtsp.getsockname()[1]}/a", "leads to another address"),
                (f"http://{host}/list.m3u8", "A playlist is not followed"),
                (piped(tmp_path, [playlist]), "A playlist is not followed"),
            ):
                with pytest.raises(InputError, match=message):
                    list(pictures(source))
    assert strayed == []


def test_a_source_that_never_answers_is_an_error():
    with pytest.raises(InputError, match=r"^rtsp://127.0.0.1:\d+: Connection refused$"):
        list(pictures(f"rtsp://me:secret@127.0.0.1:{free_port()}/cam"))
