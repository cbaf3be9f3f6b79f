"""Opening a live source, and nothing but that: no proxy is used, and no playlist or redirection leads elsewhere."""

import os
import re
import socket
import stat
import sys
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from http.client import HTTPException
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple
from urllib.error import HTTPError, URLError
from urllib.parse import quote, urlsplit

import av
from av.container import InputContainer

from kinetrace.errors import InputError
from kinetrace.live.address import Address
from kinetrace.video.containers import LENIENT_TAGS

TIMEOUT_SECONDS = 10.0

_ELSEWHERE = "it leads to another address, which is not opened; give that one"
_REFUSED = "it asks for a user and a password, or refuses those that were given"
_NOT_VIDEO = "not a stream of video. A playlist is not followed, and a plain MP4 file cannot be read in order"
_CAMERA_FORMATS = {"linux": "v4l2", "darwin": "avfoundation", "win32": "dshow"}


class RefusedError(InputError):
    """Trying again at once would not help."""


class Opened(NamedTuple):
    """What `is_finite` has a known end. It waits for its reader, and would begin anew if it were opened again."""

    container: InputContainer
    is_finite: bool


@contextmanager
def opened(address: Address, closed: Event) -> Iterator[Opened]:
    """Errors, also those inside the block, become an `InputError` that has none of the address's secrets."""
    try:
        with ExitStack() as stack:
            found = _OPENERS[address.kind](address, stack, closed)
            stack.enter_context(found.container)
            yield found
    except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
        raise RefusedError(address.shown, _REFUSED) from None
    except HTTPError as error:
        error.close()
        if error.code in (401, 403):
            raise RefusedError(address.shown, _REFUSED) from None
        raise InputError(address.shown, f"it answers with HTTP status {error.code}") from None
    except (av.FFmpegError, OSError, HTTPException, ValueError) as error:
        raise InputError(address.shown, cause_of(error.reason if isinstance(error, URLError) else error)) from None


def cause_of(error: object) -> str:
    """An error's own text may quote the address."""
    if isinstance(error, av.ExitError | TimeoutError):
        return f"nothing came for {TIMEOUT_SECONDS:g} s"
    if isinstance(error, av.InvalidDataError | av.EOFError):
        return _NOT_VIDEO
    return str(getattr(error, "strerror", None) or "the connection broke")


def _open(target: Any, layout: str | None = None, protocols: str = "none", **options: str) -> InputContainer:
    timeout = None if isinstance(target, _Unbuffered) else (TIMEOUT_SECONDS, 1.2 * TIMEOUT_SECONDS)  # the feed is first
    options |= {"protocol_whitelist": protocols}
    return av.open(target, "r", layout, container_options=options, timeout=timeout, **LENIENT_TAGS)


class _Unbuffered:
    """Gives FFmpeg what has come, without waiting for as much as it asks for."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self.read = read


def _pipe(address: Address, stack: ExitStack, closed: Event) -> Opened:
    descriptor = os.open(address.target, os.O_RDONLY) if address.target else os.dup(0)
    stack.callback(os.close, descriptor)
    if os.isatty(descriptor):
        raise RefusedError(address.shown, "it is a terminal; pipe a video into it")
    return Opened(_open(_Unbuffered(partial(os.read, descriptor))), stat.S_ISREG(os.fstat(descriptor).st_mode))


def _camera(address: Address, stack: ExitStack, closed: Event) -> Opened:
    layout, target = _CAMERA_FORMATS.get(sys.platform, "v4l2"), address.target
    if layout == "v4l2" and not Path(target).exists():
        raise RefusedError(address.shown, f"there is no {target}")
    if layout == "avfoundation":
        return Opened(_open(f"{target}:none", layout, framerate="30"), is_finite=False)
    if layout == "dshow":
        cameras = [each.name for each in av.enumerate_input_devices(layout) if "video" in each.media_types]
        if int(target) >= len(cameras):
            raise InputError(address.shown, f"there are {len(cameras)} cameras, and they count from 0")
        target = f"video={cameras[int(target)]}"
    return Opened(_open(target, layout), is_finite=False)


def _rtsp(address: Address, stack: ExitStack, closed: Event) -> Opened:
    """FFmpeg cannot be told to follow no redirection, so the server is asked first. Over TCP no other port is used."""
    with socket.create_connection((address.host, address.port), TIMEOUT_SECONDS) as server:
        server.sendall(f"DESCRIBE {address.target} RTSP/1.0\r\nCSeq: 1\r\nAccept: application/sdp\r\n\r\n".encode())
        with server.makefile("rb") as reply:
            if re.match(rb"RTSP/\S+ +3", reply.readline(1000)):
                raise RefusedError(address.shown, _ELSEWHERE)
    login = "" if address.user is None else f"{quote(address.user, safe='')}:{quote(address.password, safe='')}@"
    url = address.target.replace("://", f"://{login}", 1)
    return Opened(_open(url, "rtsp", "tcp", rtsp_transport="tcp", allowed_media_types="video"), is_finite=False)


def _http(address: Address, stack: ExitStack, closed: Event) -> Opened:
    """By Python's client, which checks certificates and can be kept to one server."""

    class SameServer(urllib.request.HTTPRedirectHandler):
        def redirect_request(self, request: Any, reply: Any, code: int, text: str, headers: Any, url: str) -> Any:
            if urlsplit(url)[:2] != urlsplit(address.target)[:2]:
                raise RefusedError(address.shown, _ELSEWHERE)
            return super().redirect_request(request, reply, code, text, headers, url)

    class Closing(urllib.request.BaseHandler):
        def http_response(self, request: Any, reply: Any) -> Any:
            """Also the replies that only ask for a password, which the client would leave open."""
            return stack.enter_context(reply)

        https_response = http_response

    logins = urllib.request.HTTPPasswordMgrWithDefaultRealm()
    if address.user is not None:
        logins.add_password(None, address.shown, address.user, address.password)
    handlers = (urllib.request.HTTPDigestAuthHandler(logins), urllib.request.HTTPBasicAuthHandler(logins))
    client = urllib.request.build_opener(urllib.request.ProxyHandler({}), SameServer, Closing, *handlers)
    try:
        reply = client.open(address.target, timeout=TIMEOUT_SECONDS)
    except ValueError:  # it cannot log in as the server asks
        raise RefusedError(address.shown, _REFUSED) from None
    if reply.headers.get_content_maintype() == "image" and reply.length:
        raise RefusedError(address.shown, "it gives a single picture; give the address of its video stream")
    layout = "mpjpeg" if reply.headers.get_content_maintype() == "multipart" else None
    is_finite = bool(reply.length) and not layout

    def read(size: int) -> bytes:
        if closed.is_set() or (not (content := reply.read1(size)) and reply.length):  # bytes may come, and no video
            raise ConnectionError
        return content

    return Opened(_open(_Unbuffered(read), layout), is_finite)


_OPENERS = {"pipe": _pipe, "camera": _camera, "rtsp": _rtsp, "http": _http}
