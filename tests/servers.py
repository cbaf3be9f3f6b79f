"""Cameras on loopback for the tests of `watch`: an RTSP server with a publisher, and an HTTP server."""

import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
import pytest

MEDIAMTX = Path(__file__).parents[1] / ".venv/mediamtx/bin/mediamtx"
PASSWORD = "s3cr@t+word"

_CONFIG = """
logLevel: error
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: false
hls: false
webrtc: false
srt: false
authInternalUsers:
  - user: any
    permissions: [{{action: publish}}]
  - user: viewer
    pass: "{password}"
    permissions: [{{action: read}}]
paths:
  cam:
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def wait_for(condition, seconds=90):
    """The limit only keeps a failing test from hanging."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


class RtspCamera:
    """It shows whatever `frames` yields, at its rate, whether or not its server is up."""

    def __init__(self, folder, frames, fps=25):
        if not MEDIAMTX.exists():
            pytest.skip("mediamtx is not installed; `make test` does that")
        self.port, self._config, self._done = free_port(), folder / "mediamtx.yml", threading.Event()
        self._config.write_text(_CONFIG.format(port=self.port, password=PASSWORD))
        self.url = f"rtsp://viewer:{PASSWORD}@127.0.0.1:{self.port}/cam"
        self._thread = threading.Thread(target=self._publish, args=(iter(frames), fps))

    def start_server(self):
        self.server = subprocess.Popen([MEDIAMTX, self._config], cwd=self._config.parent)

    def kill_server(self):
        self.server.kill()
        self.server.wait()

    def __enter__(self):
        self.start_server()
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self.kill_server()
        self._thread.join()

    def _publish(self, frames, fps):
        options = {"rtsp_transport": "tcp", "timeout": "2000000"}
        while not self._done.wait(0.1):
            with suppress(av.FFmpegError), av.open(f"rtsp://127.0.0.1:{self.port}/cam", "w", "rtsp", options) as out:
                stream, began = out.add_stream("libx264", rate=fps), time.monotonic()
                stream.codec_context.options = {"tune": "zerolatency", "preset": "veryfast", "g": "10", "crf": "16"}
                for number, pixels in enumerate(frames):
                    if self._done.wait(max(began + number / fps - time.monotonic(), 0)):
                        return
                    if not number:
                        stream.codec_context.height, stream.codec_context.width = pixels.shape[:2]
                    frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
                    frame.pts, frame.time_base = number, Fraction(1, fps)
                    out.mux(stream.encode(frame))


@contextmanager
def http_server(answer):
    """`answer` takes each request's handler. It gives the server's address and the paths that were asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            with suppress(ConnectionError):
                answer(self)

        def begin(self, status, **headers):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name.replace("_", "-"), str(value))
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()
