"""What a user's SOURCE names. Whatever is shown of an address is only its scheme, host and port."""

import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self
from urllib.parse import unquote, urlsplit

from kinetrace.errors import KinetraceError
from kinetrace.execution.runtime import PathLike

_PORTS = {"rtsp": 554, "http": 80, "https": 443}


@dataclass(frozen=True)
class Address:
    """
    Attributes
    ----------
    shown
        What messages call it.
    target
        A file, a camera's number or name, or a URL without its user and password. Its path and query may be secret too.
    """

    kind: Literal["file", "pipe", "camera", "rtsp", "http"]
    shown: str
    target: str = field(repr=False)
    host: str = ""
    port: int = 0
    user: str | None = field(default=None, repr=False)
    password: str = field(default="", repr=False)

    @classmethod
    def of(cls, source: PathLike | int) -> Self:
        """
        Examples
        --------
        >>> Address.of("rtsp://admin:p@ss@cam.local/live?token=abc")
        Address(kind='rtsp', shown='rtsp://cam.local', host='cam.local', port=554)
        """
        text = str(source) if isinstance(source, int) else os.fspath(source)
        if text == "-":
            return cls("pipe", "standard input", "")
        if os.path.exists(text):  # noqa: PTH110  # it is never too long a name for this
            path = Path(text)
            if path.is_char_device() and text.startswith(("/dev/video", "/dev/v4l/")):
                return cls("camera", text, text)
            return cls("file" if path.is_file() or path.is_dir() else "pipe", text, text)
        if text.isdecimal():
            return cls("camera", f"camera {text}", f"/dev/video{text}" if sys.platform == "linux" else text)
        if match := re.match(r"\s*([a-zA-Z][\w+.-]+):/+", text):
            return cls._of_url(match[1].lower(), text[match.end() :].strip())
        if re.search(r":.*@|[?&]\w+=|^[\w.-]+:\d+(/|$)", text):
            raise KinetraceError("the source is no file, and an address must begin with rtsp://, http:// or https://")
        return cls("file", text, text)

    @classmethod
    def _of_url(cls, scheme: str, rest: str) -> Self:
        if scheme not in _PORTS:
            raise KinetraceError(f"{scheme}:// cannot be watched; give rtsp://, http:// or https://, or pipe it to -")
        login, at, place = rest.rpartition("@")
        if re.search("[/?#]", login):
            raise KinetraceError(
                "the address can be read in two ways. In a password, write / as %2F, ? as %3F and # as %23; "
                "after the host, write @ as %40"
            )
        try:
            url = urlsplit(f"{scheme}://{place}")
            host, port = url.hostname, url.port or _PORTS[scheme]
        except ValueError:
            host = None
        if not host or not place.isascii() or re.search(r"[\0- \x7f]", place):
            raise KinetraceError(f"the address must have the form {scheme}://USER:PASSWORD@HOST:PORT/PATH, in ASCII")
        user, _, password = map(unquote, login.partition(":"))
        kind: Literal["rtsp", "http"] = "rtsp" if scheme == "rtsp" else "http"
        return cls(kind, f"{scheme}://{url.netloc}", url.geturl(), host, port, user if at else None, password)
